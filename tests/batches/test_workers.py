"""Schedules and batches with several real workers on PostgreSQL."""

from datetime import datetime
from itertools import accumulate

import pytest

from tests import sites

RACE = """
import threading
from datetime import timedelta
from django.db import connection
from django.utils import timezone
from agents.schedules import clock
from agents.schedules.models import Schedule

def worker():
    barrier.wait()
    clock.fire_due()
    connection.close()

for days in (3, 2, 1):
    missed = timezone.now() - timedelta(days=days)
    Schedule.objects.update(next_at=missed, due_at=missed)
    barrier, threads = threading.Barrier(6), [threading.Thread(target=worker) for _ in range(6)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
"""


@pytest.fixture(scope="module")
def cluster():
    with sites.Site(cluster=True, workers=2) as running:
        yield running


def test_racing_workers_fire_each_time_once(cluster):
    body = {"agent": "bank", "prompt": cluster.model.script("Done.").tag, "cron": "0 0 29 2 *"}
    ids = [cluster.post("/schedules", **body)["id"] for _ in range(5)]
    cluster.shell(RACE)
    assert [len(cluster.get(f"/schedules/{each}/tasks")["items"]) for each in ids] == [3] * 5
    assert {schedule["status"] for schedule in cluster.get("/schedules")["items"]} == {"active"}


def test_racing_workers_launch_each_row_once_within_the_concurrency(cluster):
    rows = "\n".join(["n", *map(str, range(40))])
    prompt = "{n} " + cluster.model.script("Done.").tag
    batch = cluster.post("/batches", agent="payroll", prompt=prompt, csv=rows, concurrency=3)
    sites.until(lambda: cluster.get(f"/batches/{batch['id']}")["status"] == "completed", 120)
    tasks = cluster.get("/tasks", agent="payroll")["items"]
    assert sorted(int(task["prompt"].split()[0]) for task in tasks) == list(range(40))
    moves = (("created_at", 1), ("finished_at", -1))
    events = sorted((datetime.fromisoformat(task[name]), move) for task in tasks for name, move in moves)
    assert max(accumulate(move for _, move in events)) == 3
    assert "Traceback" not in cluster.log
