"""Stores a data folder made by this release: `python -m tests.releases.make`. Never remake an earlier release's."""

import os
import signal
import sqlite3
import tarfile
import tomllib
from contextlib import closing
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from agents.testing import call  # noqa: E402
from tests.sites import ROOT, Site  # noqa: E402

if __name__ == "__main__":
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with Site() as site:
        upload = site.api().post("/files", files={"file": ("notes.txt", b"sample notes")}).json()
        waiting = site.launch(call("lookup", ref="A-1"), call("pay", ref="A-1", amount=250), files=[upload["id"]])
        site.card(waiting)
        cap = {"amount": "args.amount", "limit": 100, "hours": 24}
        site.post("/rules", name="Small payments", tool="pay", action="allow", when="args.amount < 50", cap=cap)
        site.reaches(site.launch(call("pay", ref="B-2", amount=5), "已付款。", reference="T-77"), "completed")
        site.card(site.launch(call("ask_user", question="Which account?")), "question")
        schedule = site.post("/schedules", agent="bank", prompt="Report.", cron="0 9 * * 1", time_zone="Europe/Paris")
        site.post(f"/schedules/{schedule['id']}/pause")
        site.run("audit", "verify")
        site.web.stop(signal.SIGTERM)
        home = Path(site.env["FABLE_HOME"])
        with closing(sqlite3.connect(home / "fable.sqlite3")) as database:
            database.execute("VACUUM")
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "x:xz") as archive:
            for name in ("fable.sqlite3", "secret_key", "files"):
                archive.add(home / name, name)
