import json
from unittest.mock import Mock

import pytest

from agents import Route
from agents.providers import claude
from agents.providers.interface import ModelError
from agents.testing import Turn, call, together
from tests.bank import echo, lookup, pay

ROUTES = [Route("accounts", "Balances", [lookup]), Route("payments", "Sending money", [pay])]


def offered(request):
    return {tool["name"] for tool in request["tools"]} & {"echo", "lookup", "pay"}


def test_a_question_waits_for_its_answer(launch):
    trial = launch(call("ask_user", question="Estimate?", choices=["Yes", "No"]), "Done.")
    assert trial.task.status == "waiting"
    assert trial.answer("留空").status == "completed" and trial.script.told[0]["content"] == "留空"


@pytest.mark.parametrize("answer", ['{"choice": "accounts"}', "Accounts, I think."])
def test_the_model_sees_only_its_routes_tools_and_can_switch(launch, agent_with, answer):
    turns = [call("pay", ref="a", amount=1), call("switch_route", route="payments"), call("pay", ref="a", amount=1)]
    trial = launch(*turns, "Done.", agent=agent_with(echo, routes=ROUTES), script={"aside": answer})
    router, *main = trial.script.requests
    assert router["model"] == "claude-haiku-5-5" and "tools" not in router
    assert [offered(request) for request in main] == [{"echo", "lookup"}] * 2 + [{"echo", "pay"}]
    assert [each.outcome for each in trial.calls] == ["invalid", "ok", "pending"]
    assert trial.approve().status == "completed"


def test_a_router_that_names_no_route_leaves_the_choice_to_the_model(launch, agent_with):
    trial = launch("Hello.", agent=agent_with(echo, routes=ROUTES), script={"aside": "No idea."})
    assert (trial.task.status, offered(trial.script.requests[-1])) == ("completed", {"echo"})


def test_nothing_runs_before_a_plan_and_one_item_is_in_progress(launch, agent_with, ledger):
    trial = launch(
        call("lookup", ref="early"),
        together(call("set_plan", items=["Find", "Pay", "Tell"]), call("lookup", ref="planned")),
        call("update_plan", item=3, status="in_progress"),
        call("update_plan", item=1, status="done"),
        call("set_plan", items=["Apologise"], reason="No funds"),
        "Done.",
        agent=agent_with(plan=True),
    )
    assert [each.outcome for each in trial.calls] == ["invalid", "ok", "ok", "error", "ok", "ok"]
    assert [entry["ref"] for entry in ledger()] == ["planned"]
    assert trial.script.told[0]["content"] == "1. [done] Find\n2. [in_progress] Apologise"


def test_approving_a_plan_approves_no_write(launch, agent_with, ledger):
    turn = together(call("set_plan", items=["Pay"]), call("lookup", ref="a"), call("pay", ref="a", amount=1))
    trial = launch(turn, "Done.", agent=agent_with(plan="approve"))
    assert ([each.tool for each in trial.waiting], ledger()) == (["set_plan"], [])
    trial.approve()
    assert ([each.tool for each in trial.waiting], [entry["tool"] for entry in ledger()]) == (["pay"], ["lookup"])


def test_a_rejected_plan_lets_nothing_run(launch, agent_with, ledger):
    trial = launch(
        together(call("set_plan", items=["Go"]), call("lookup", ref="a")), "OK.", agent=agent_with(plan="approve")
    )
    assert (trial.reject("No.").status, ledger()) == ("completed", [])


@pytest.mark.parametrize(("options", "window"), [({"context_tokens": 6000}, 10**6), ({}, 8000)])
def test_a_long_task_is_shortened_and_keeps_its_goal_and_its_writes(launch, agent_with, ledger, options, window):
    reads = [call("lookup", ref=str(n), size=3000) for n in range(30)]
    script = {"window": window, "aside": "Half way."}
    trial = launch(
        call("pay", ref="P", amount=7),
        *reads,
        "Done.",
        prompt="Never over 150.",
        agent=agent_with(**options),
        script=script,
    )
    assert trial.approve().status == "completed"
    assert [entry["ref"] for entry in ledger()] == ["P", *map(str, range(30))]
    opening = trial.script.requests[-1]["messages"][0]["content"][0]["text"]
    assert "Never over 150." in opening and "Half way." in opening and '- pay {"ref":"P","amount":"7"' in opening
    assert sum(len(json.dumps(request, separators=(",", ":"))) // 4 > 8000 for request in trial.script.requests) <= 1


def test_one_result_larger_than_the_whole_context_is_clipped(launch):
    trial = launch(call("lookup", ref="a", size=45_000), "Done.", script={"window": 4000})
    assert trial.task.status == "completed" and "read_output" in trial.script.told[0]["content"]


def test_a_reply_that_fills_the_window_shortens_the_context(launch):
    reads = [call("lookup", ref=str(n), size=3000) for n in range(5)]
    trial = launch(*reads, Turn("Done.", faults=["model_context_window_exceeded"]))
    assert trial.task.result == "Done." and [s["reason"] for s in trial.steps if s["kind"] == "segment"] == [
        "start",
        "context",
    ]


def test_a_prompt_that_can_never_fit_fails(launch):
    assert "does not fit" in launch("Done.", prompt="word " * 4000, script={"window": 2000}).task.error


def test_a_large_write_does_not_fill_every_later_segment(launch):
    reads = [call("lookup", ref=str(n), size=3000) for n in range(12)]
    write = call("pay", ref="P", amount=7, note="n" * 24_000)
    trial = launch(write, call("pay", ref="Q", amount=8, note="n" * 24_000), *reads, "Done.", script={"window": 9000})
    trial.approve()
    assert trial.approve().status == "completed"
    assert '"ref":"P","amount":"7"' in trial.script.requests[-1]["messages"][0]["content"][0]["text"]


def test_a_router_that_fails_names_its_setting(launch, agent_with, monkeypatch):
    monkeypatch.setattr(claude, "complete", Mock(side_effect=ModelError("The model was not found.")))
    assert "FABLE_ROUTER_MODEL" in launch("Done.", agent=agent_with(routes=ROUTES)).task.error
