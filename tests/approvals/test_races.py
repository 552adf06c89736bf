"""Two workers on PostgreSQL, where transactions really overlap."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.testing import call
from tests import sites


@pytest.fixture(scope="module")
def site():
    with sites.Site(cluster=True, workers=2) as running:
        yield running


def released_together(site, turns):
    """Holds every write behind the pause switch, then lets them all go at the same moment."""
    site.api().put("/pause", json={"paused": True}).raise_for_status()
    tasks = [site.launch(turn, "Done.") for turn in turns]
    sites.until(lambda: all(site.get(f"/tasks/{task}")["blocked"] == "pause" for task in tasks))
    site.api().put("/pause", json={"paused": False}).raise_for_status()

    def settled(task):
        return site.get(f"/tasks/{task}")["status"] == "completed" or site.get("/approvals", task=task)["items"]

    sites.until(lambda: all(map(settled, tasks)))


def test_ten_payments_of_99_do_not_all_slip_under_a_cap(site):
    cap = {"amount": "args.amount", "limit": 300, "hours": 24}
    site.post("/rules", name="Small", tool="pay_keyed", action="allow", when="args.amount < 100", cap=cap)
    released_together(site, [call("pay_keyed", ref="capped", amount=99)] * 10)
    assert len(site.ledger("capped")) == 3


def test_of_ten_tasks_on_one_subject_a_rule_allows_one(site):
    site.post("/rules", name="Any", tool="pay", action="allow", when="args.ref == 'shared'")
    released_together(site, [call("pay", ref="shared", amount=amount) for amount in range(10)])
    assert len(site.ledger("shared")) == 1


def test_of_decisions_at_the_same_moment_one_wins(site):
    card = site.card(task := site.launch(call("pay", ref="contested", amount=1), "Done."))
    tries = [(site.api(name), verb) for name in ("ann", "bob", "admin") for verb in ("approve", "reject")]
    with ThreadPoolExecutor(len(tries)) as pool:
        answers = list(pool.map(lambda t: t[0].post(f"/approvals/{card['id']}/{t[1]}", json={"revision": 1}), tries))
    [won] = [answer.json() for answer in answers if answer.status_code != 409]
    site.reaches(task, "completed")
    assert len(site.ledger("contested")) == (won["status"] == "approved")
