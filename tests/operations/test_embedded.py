"""Requests, the doctor and backups, on a real `fable up`."""

import json
import socket
import stat
import zipfile
from contextlib import ExitStack

import httpx2
import pytest

from agents import limits
from agents.testing import call
from tests import sites

MB = 2**20


def begin(site, head, body=b"", path="/api/v1/tasks"):
    connection = socket.create_connection(("127.0.0.1", site.port), timeout=60)
    connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n".encode() + body)
    return connection


def test_a_chunked_body_is_read(site):
    body = json.dumps({"agent": "bank", "prompt": f"In pieces. {site.model.script('Done.').tag}"}).encode()
    response = site.api().post("/tasks", content=iter([body[:9], body[9:]]))
    assert response.status_code == 201 and response.request.headers["Transfer-Encoding"] == "chunked"


def test_an_oversized_request_is_refused_by_its_header_alone(site):
    with begin(site, f"Content-Length: {limits.REQUEST_BYTES + 1}") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_and_a_chunked_one_as_it_passes_the_limit(site):
    response = site.api().post("/tasks", content=(b" " * MB for _ in range(11)))
    assert response.status_code == 413 and "10 MB" in response.json()["detail"]


def test_files_may_be_larger_but_not_a_strangers(site):
    def upload(size, **headers):
        return site.api().post("/files", files={"file": ("a.bin", b"x" * size)}, headers=headers)

    assert upload(limits.FILE_BYTES).json()["size"] == limits.FILE_BYTES
    assert upload(limits.FILE_BYTES + 2 * MB).status_code == 413
    assert "Sign in" in upload(11 * MB, Authorization="Bearer nobody").json()["detail"]


def test_slow_senders_hold_no_thread_and_half_a_request_does_nothing(site):
    body, before = b'{"agent": "bank", "prompt": "Half."}', site.get("/tasks")["items"]
    head = f"Authorization: Bearer {site.tokens['admin']}\r\nContent-Length: {len(body) + 1}"
    with ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(begin(site, head, body))
        assert httpx2.get(f"{site.url}/healthz", timeout=30, trust_env=False).status_code == 200
    assert len(site.get("/tasks")["items"]) == len(before)


def test_the_doctor_passes_a_sound_site(site):
    site.model.script("OK.")
    said = site.run("doctor").stdout
    assert "1 alive" in said and "claude-fable-5-2 answers" in said


def test_the_doctor_reports_every_fault_where_start_up_would_stop_at_one(site):
    nowhere = f"127.0.0.1:{sites.free_port()}"
    urls = {
        "FABLE_DATABASE_URL": f"postgresql://me:hunter2hunter2@{nowhere}/x",
        "FABLE_REDIS_URL": f"redis://{nowhere}",
    }
    done = site.run("doctor", check=False, FABLE_AGENTS="no_such.py", **urls)
    assert done.returncode == 1 and "3 of these" in done.stderr and "hunter2" not in done.stdout
    assert all(name in done.stdout for name in ("FABLE_DATABASE_URL", "FABLE_REDIS_URL", "FABLE_AGENTS"))


def test_the_doctor_finds_a_wrong_key_a_refused_model_and_a_dead_server(site):
    (site.folder / "broken.py").write_text(
        "from agents import Agent, MCPServer\n"
        "a = Agent(name='a', instructions='Help.', tools=[MCPServer(command=['no-such-program'])])\n"
    )
    site.model.script("OK.", window=1)
    said = site.run("doctor", check=False, FABLE_AGENTS="broken.py", FABLE_SECRET_KEY="another key").stdout
    assert [line.split()[1] for line in said.splitlines() if line.startswith("FAIL")] == ["Database", "Model", "MCP"]


@pytest.mark.parametrize("damage", ["not a zip", "cut short", "another zip", "encrypted"])
def test_a_bad_backup_changes_nothing(site, tmp_path, damage):
    with zipfile.ZipFile(path := tmp_path / "bad.zip", "w") as archive:
        archive.writestr("notes.txt" if damage == "another zip" else "fable.sqlite3", "SQLite format 3\0" * 99)
        archive.filelist[0].flag_bits |= damage == "encrypted"
    if damage == "not a zip":
        path.write_text("Hello.")
    done = site.run("restore", str(path), check=False, FABLE_HOME=str(tmp_path / "home"))
    assert "Nothing was changed" in done.stderr and not (tmp_path / "home/fable.sqlite3").exists()


def test_a_copy_restored_after_the_world_moved_on_pays_nothing_twice():
    with sites.Site() as site:
        file = site.api().post("/files", files={"file": ("a.txt", b"kept")}).json()["id"]
        waiting = site.launch(call("pay", ref="W", amount=1), "Done.", files=[file])
        running = site.launch(call("pay_keyed", ref="R", amount=1, seconds=100), "Done.")
        card = site.card(waiting)
        site.decide(site.card(running))
        sites.until(lambda: site.ledger("R"))
        site.run("backup", "copy.zip")
        assert stat.S_IMODE((site.folder / "copy.zip").stat().st_mode) == 0o600
        assert "--force" in site.run("backup", "copy.zip", check=False).stderr
        assert "already running" in site.run("restore", "copy.zip", "--force", check=False).stderr
        site.decide(card)
        site.reaches(waiting, "completed")
        site.web.stop()

        site.run("restore", "copy.zip", FABLE_HOME=str(site.folder / "new"))
        assert (site.folder / "new/secret_key").read_text() == (site.folder / "home/secret_key").read_text()
        assert "--force" in site.run("restore", "copy.zip", check=False).stderr
        (site.folder / "home/secret_key").write_text("The backup must bring its own.")
        site.run("restore", "copy.zip", "--force")
        assert list(site.folder.glob("home/replaced-*/fable.sqlite3"))
        site.web.start()
        assert "Writes are paused" in site.log and site.api().get(f"/files/{file}").content == b"kept"
        assert site.api().post(f"/approvals/{card['id']}/approve", json={"revision": 1}).status_code == 409
        for task in (waiting, running):
            site.decide(site.card(task, "outcome"), "resolve", happened=True, comment="The bank has it.")
            site.reaches(task, "completed")
        assert [entry["ref"] for entry in site.ledger()] == ["R", "W"]
        site.run("audit", "verify")
