"""What each release stored opens, whole, in this one. make.py says what is in each archive."""

import tarfile
from pathlib import Path

import pytest

from agents.testing import call
from tests.sites import Site


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_site_opens_and_its_waiting_tasks_finish(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    with Site(FABLE_HOME=str(tmp_path)) as site:
        # The scripted model refuses the stored thinking blocks unless the conversation is replayed unchanged.
        scripts = [site.model.script(call("echo", text=""), "Done.") for _ in range(3)]
        site.decide(site.card(1), by="ann")
        site.decide(site.card(3, "question"), "answer", text="A-1")
        assert [site.reaches(task, "completed")["result"] for task in (1, 2, 3)] == ["Done.", "已付款。", "Done."]
        assert [(entry["tool"], entry["amount"]) for entry in site.ledger()] == [("pay", "250")]
        assert not any(script.refusals for script in scripts)
        assert site.api().get("/files/1").content == b"sample notes"
        assert [task["reference"] for task in site.get("/tasks", q="付款")["items"]] == ["T-77"]
        assert [len(site.get(path)["items"]) for path in ("/rules", "/schedules")] == [1, 1]
        site.run("audit", "verify")
