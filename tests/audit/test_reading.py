import csv
import io
import json
from datetime import UTC, datetime

import pytest
import time_machine

from agents.models import Task
from agents.signals import announce
from agents.testing import call
from approvals.audit import exports, filters


@pytest.fixture
def entries(person, admin):
    filters.Entry.objects.all().delete()
    formula = person("=cmd", "operator")
    for day, by, agent in [(1, admin, "bank"), (2, formula, "bank"), (3, None, "payroll")]:
        with time_machine.travel(datetime(2026, 3, day, 23, 59, tzinfo=UTC)):
            action = "task.launched" if by else "task.failed"
            announce(action, by, Task(pk=day, agent=agent), prompt='退款, "now"\n')


@pytest.mark.parametrize(
    ("query", "tasks"),
    [
        ("agent=bank&person=&task=&since=", [2, 1]),
        ("action=task.failed", [3]),
        ("person=admin&agent=bank", [1]),
        ("task=2&action=task.launched", [2]),
        ("since=2026-03-02&until=2026-03-02", [2]),
        ("until=2026-03-02", [2, 1]),
        ("person=%00", []),
    ],
)
def test_filters(entries, api, admin, query, tasks):
    assert [item["task"] for item in api(admin).get(f"/api/v1/audit?{query}").json()["items"]] == tasks


@pytest.mark.parametrize("query", ["task=x", f"task={10**30}", "until=9999-12-31", "since=2026-02-30", "cursor=-1"])
def test_bad_filters_are_refused(api, admin, query):
    assert api(admin).get(f"/api/v1/audit?{query}").status_code == 422


@pytest.mark.parametrize("path", ["/api/v1/audit", "/api/v1/audit/export"])
def test_only_admins_read_the_log(api, approver, path):
    assert api(approver).get(path).status_code == 403


def test_exports_hold_every_match_and_no_formula(entries, api, admin, monkeypatch):
    monkeypatch.setattr(exports, "ROWS_AT_ONCE", 2)
    lines = api(admin).get("/api/v1/audit/export?until=2026-03-03").getvalue().splitlines()
    assert [json.loads(line)["task"] for line in lines] == [1, 2, 3]
    text = api(admin).get("/api/v1/audit/export?format=csv&task=2").getvalue().decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(text))
    assert (row["person"], json.loads(row["details"])) == ("'=cmd", {"prompt": '退款, "now"\n'})


def test_the_choices_come_from_the_log(entries):
    assert filters.distinct("agent") == ["bank", "payroll"]


def test_the_page_filters_exports_and_is_for_admins(entries, browse, admin, approver):
    page = browse(admin).get("/audit/?agent=bank&task=&since=2026-03-02")
    assert [row["entry"].task for row in page.context["rows"]] == [2]
    assert "Task launched" in page.text and "退款" in page.text
    assert len(browse(admin).get("/audit/export.jsonl?agent=bank").getvalue().splitlines()) == 2
    assert browse(admin).get("/audit/?task=x").status_code == 422
    assert {browse(approver).get(path).status_code for path in ("/audit/", "/audit/export.csv")} == {403}


def test_an_entry_that_was_tampered_with_can_still_be_read(entries, browse, admin):
    filters.Entry.objects.filter(task=1).update(content="scribbled on")
    assert "scribbled on" in browse(admin).get("/audit/").text


def test_a_refund_is_recorded_from_launch_to_execution(launch, operator, approver):
    trial = launch(call("pay", ref="A-1", amount=25), "Done.", by=operator)
    trial.approve(by=approver, arguments={"ref": "A-1", "amount": "19.50"})
    recorded = {entry.action: entry for entry in filters.Entry.objects.filter(task=trial.task_id)}
    people = [recorded[action].person for action in ("task.launched", "approval.edited", "approval.approved")]
    assert people == ["olga", "ann", "ann"]
    assert recorded["call.started"].details["arguments"]["amount"] == "19.50"
