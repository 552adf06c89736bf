from dataclasses import replace

import pytest

from agents import tool
from agents.errors import Invalid
from agents.testing import call
from agents.testing.trial import work
from tests.bank import bank


def paying(amount):
    return {"ref": "A-1", "amount": amount}


def test_the_edit_is_what_runs_and_the_model_is_told(pay, decide, approver, ledger):
    answer = decide(approver, trial := pay(100), arguments=paying("61.50")).json()
    assert (answer["revision"], answer["original_arguments"]["amount"]) == (2, "100")
    work()
    assert [entry["amount"] for entry in ledger()] == ["61.50"]
    assert "edited" in str(trial.script.told) and "61.50" in str(trial.script.told)


@pytest.mark.parametrize("arguments", [paying("lots"), paying("NaN"), {}, paying(1) | {"to": "me"}])
def test_an_edit_is_validated(pay, decide, card, approver, arguments):
    assert decide(approver, trial := pay(), arguments=arguments).status_code == 422
    assert (card(trial).pending, card(trial).revision) == (True, 1)


def test_an_edit_that_a_rule_denies_is_not_saved(rule, pay, decide, card, approver):
    rule("deny", "args.amount > 1000")
    assert decide(approver, trial := pay(), arguments=paying(5000)).status_code == 403
    assert (card(trial).pending, card(trial).arguments["amount"]) == (True, "25")


def test_an_edit_drops_earlier_votes_and_counts_as_the_editors(rule, pay, decide, approver, bob):
    rule("ask", approvals=2)
    decide(approver, trial := pay())
    answer = decide(bob, trial, arguments=paying(30)).json()
    assert (answer["status"], [vote["by"] for vote in answer["votes"]]) == ("pending", ["bob"])
    assert decide(approver, trial, revision=1).status_code == 409
    assert decide(approver, trial).json()["status"] == "approved"


def test_the_same_arguments_are_a_plain_vote(pay, decide, approver):
    answer = decide(approver, pay(), arguments=paying(25)).json()
    assert (answer["status"], answer["revision"], answer["original_arguments"]) == ("approved", 1, None)


def test_an_edit_can_put_the_call_before_other_people(rule, pay, decide, approver):
    rule("ask", "args.amount > 1000", group="finance")
    answer = decide(approver, pay(), arguments=paying(5000)).json()
    assert (answer["status"], answer["votes"], answer["required"][0]["group"]) == ("pending", [], "finance")


def test_somebody_who_is_excluded_cannot_edit_their_way_out(rule, pay, decide, admin):
    rule("ask", "args.amount > 1000", exclude_launcher=True)
    assert decide(admin, pay(5000, by=admin), arguments=paying(5)).status_code == 403


def test_a_plan_is_not_edited_knows_no_rules_and_approves_no_write(rule, launch, ledger):
    rule("deny", tool="set_*")
    turns = call("set_plan", items=["Pay"]), call("pay", ref="A", amount=1), "Done."
    trial = launch(*turns, agent=replace(bank, plan="approve"))
    with pytest.raises(Invalid, match="cannot be edited"):
        trial.approve(arguments={"items": ["Pay twice"]})
    trial.approve()
    assert ([each.tool for each in trial.waiting], ledger()) == (["pay"], [])


@pytest.mark.parametrize(("asked", "edited"), [(1, True), (False, 0), ([{"on": 1}], [{"on": True}])])
def test_an_edit_between_a_flag_and_a_number_is_an_edit(launch, asked, edited):
    ran = []

    @tool
    def put(values: dict) -> None:
        """Store some settings."""
        ran.append(repr(values["a"]))

    trial = launch(call("put", values={"a": asked}), "Done.", agent=replace(bank, tools=[put]))
    trial.approve(arguments={"values": {"a": edited}})
    assert ran == [repr(edited)] and "edited" in str(trial.script.told)


def test_a_fact_that_turns_from_a_number_into_a_flag_has_moved(launch, card):
    facts = iter([1, True, True])

    @tool(preview=lambda: {"open": next(facts)})
    def close() -> None:
        """Close the account."""

    trial = launch(call("close"), "Done.", agent=replace(bank, tools=[close]))
    trial.approve()
    assert (card(trial).pending, card(trial).revision) == (True, 2)
