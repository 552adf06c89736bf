"""A payment service that accepts anything, so that only the preview stands between the model and a bad refund."""

from decimal import Decimal

import pytest

from agents import Agent, ToolError, tool
from agents.testing import call
from agents.testing.trial import work
from tests.bank import record


@pytest.fixture
def orders():
    return {"new": {"eligible": True, "balance": Decimal("80")}, "old": {"eligible": False}}


@pytest.fixture
def refund(launch, orders):
    def look(order: str, amount: Decimal) -> dict:
        if not orders[order]["eligible"]:
            raise ToolError("This order is too old to refund.")
        return dict(orders[order])

    @tool(preview=look, subject="order")
    def refund(order: str, amount: Decimal) -> str:
        """Refund any amount of any order."""
        record("refund", order, amount=amount)
        return "Refunded."

    shop = Agent(name="shop", instructions="Refund.", tools=[refund])
    return lambda order, amount=10: launch(call("refund", order=order, amount=amount), "Done.", agent=shop)


def test_an_ineligible_order_is_not_refunded_even_under_an_allow_rule(rule, refund, ledger):
    rule("allow", tool="refund")
    trial = refund("old")
    assert "too old" in trial.script.told[0]["content"]
    assert (trial.task.approvals.count(), ledger()) == (0, [])


def test_an_edit_cannot_reach_an_ineligible_order(refund, decide, approver):
    refused = decide(approver, refund("new"), arguments={"order": "old", "amount": 10})
    assert (refused.status_code, refused.json()["detail"]) == (422, "This order is too old to refund.")


def test_an_order_that_becomes_ineligible_after_approval_is_not_refunded(refund, orders, ledger):
    trial = refund("new")
    orders["new"]["eligible"] = False
    assert (trial.approve().status, ledger()) == ("completed", [])


def test_rules_see_the_facts(rule, refund):
    rule("allow", "facts.eligible && args.amount <= facts.balance", tool="refund")
    assert [refund("new", amount).task.status for amount in (81, 80)] == ["waiting", "completed"]


def test_a_failed_preview_asks_a_person_once(rule, refund, card, ledger):
    rule("allow", tool="refund")
    trial = refund("unheard of")
    assert "KeyError" in card(trial).preview_error and ledger() == []
    assert (trial.approve().status, len(ledger())) == ("completed", 1)


def test_facts_that_moved_are_asked_about_again(refund, orders, decide, card, approver, ledger):
    decide(approver, trial := refund("new"))
    orders["new"]["balance"] = Decimal("5")
    work()
    again = card(trial)
    assert (again.pending, again.revision, again.votes.count(), ledger()) == (True, 2, 0, [])
    assert (again.earlier_facts["balance"], again.facts["balance"]) == (80, 5)
    assert decide(approver, trial, revision=1).status_code == 409
    assert (trial.approve(by=approver).status, len(ledger())) == ("completed", 1)
