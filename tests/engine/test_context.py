"""What a tool is given: state, files and inputs, and never a mask in place of a value."""

import pytest
from pydantic import BaseModel

from agents import ToolContext, tool
from agents.errors import Invalid
from agents.testing import call, together
from tests.bank import pay

KEY = "sk-ant-sample-0123456789"
VALUES = {"key": KEY, "object": object(), "one": 1, "true": True}


@tool(local=True)
def keep(ctx: ToolContext, kind: str) -> None:
    """Keep a value."""
    ctx.state["kept"] = VALUES[kind]


@tool
def spend(ctx: ToolContext) -> dict:
    """Use what was kept."""
    return ctx.state


@tool(read_only=True)
def read_settings() -> str:
    """Read a file that has a key in it."""
    return f"KEY={KEY}"


def outputs(trial):
    return [each.result["output"] for each in trial.calls if each.tool == "spend"]


@pytest.mark.parametrize("kind", ["key", "object"])
def test_state_that_cannot_be_stored_as_it_is_stays_as_it_was(launch, agent_with, kind):
    turns = [call("keep", kind="one"), call("keep", kind=kind), call("spend"), "Done."]
    trial = launch(*turns, agent=agent_with(keep, spend))
    trial.approve()
    assert outputs(trial) == ['{"kept": 1}'] and "was not kept" in trial.calls[1].result["note"]
    assert KEY not in str(trial.steps)


def test_a_local_call_does_not_change_state_under_an_earlier_write(launch, agent_with):
    turn = together(call("keep", kind="one"), call("spend"), call("keep", kind="true"), call("spend"))
    trial = launch(turn, "Done.", agent=agent_with(keep, spend))
    trial.approve(), trial.approve()
    assert outputs(trial) == ['{"kept": 1}', '{"kept": true}']


def test_a_local_call_need_not_wait_for_a_write_that_cannot_see_state(launch, agent_with):
    turn = together(call("pay", ref="a", amount=1), call("keep", kind="one"), call("pay", ref="b", amount=1))
    assert len(launch(turn, agent=agent_with(keep, pay)).waiting) == 2


@pytest.mark.parametrize(("before", "outcome"), [([call("read_settings")], "invalid"), ([], "pending")])
def test_a_mask_is_not_written_back_in_place_of_its_secret(launch, agent_with, before, outcome):
    turns = [*before, call("pay", ref="a", amount=1, note="KEY=[secret]"), "Done."]
    assert launch(*turns, agent=agent_with(read_settings, pay)).calls[-1].outcome == outcome


def test_inputs_with_a_secret_are_refused(launch, agent_with):
    class Inputs(BaseModel):
        note: str

    with pytest.raises(Invalid, match=r"note.*secret"):
        launch("Done.", agent=agent_with(inputs=Inputs), inputs={"note": KEY})


@pytest.mark.django_db(transaction=True)
def test_an_async_tool_reaches_files(launch, agent_with):
    @tool(read_only=True)
    async def report(ctx: ToolContext) -> str:
        """Write a report."""
        ctx.files.add("report.txt", "好")
        return ctx.files["report.txt"].decode()

    assert launch(call("report"), "Done.", agent=agent_with(report)).calls[0].result["output"] == "好"
