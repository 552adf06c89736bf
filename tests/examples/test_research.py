from dataclasses import replace

import pytest

from agents.examples.research import agent


def plans(trial):
    return [step["plan"] for step in trial.steps if "plan" in step]


@pytest.mark.parametrize(
    ("prompt", "answer", "row"),
    [
        (agent.examples[0], "Estimate it", "| Cirrus | $7 | $19 | ~$57 (estimate) |"),
        (agent.examples[0], "Leave it blank", "| Cirrus | $7 | $19 |  |"),
        ("what do our rivals charge?", "please don't estimate", "| Cirrus | $7 | $19 |  |"),
        (agent.examples[2], "估算", "| Cirrus | $7 | $19 | ~$57 （估算） |"),
    ],
)
def test_it_plans_first_and_asks_about_the_missing_price(ask, prompt, answer, row):
    trial = ask(agent, prompt)
    assert trial.calls[0].tool == "set_plan"
    assert "Cirrus Business" in trial.waiting[0].arguments["question"]
    result = trial.answer(answer).result
    assert row in result and "| Acme | $9 | $24 | $49 |" in result
    assert [item["status"] for item in plans(trial)[-1]["items"]] == ["done"] * 4
    assert any("Cirrus Business" in plan.get("reason", "") for plan in plans(trial))


def test_it_asks_nothing_when_no_price_is_missing_and_plans_again_for_a_follow_up(ask):
    trial = ask(agent, agent.examples[1])
    assert "| Borealis | $29 |" in trial.task.result and "| Cirrus" not in trial.task.result
    assert "~$57" in trial.follow_up("Now all prices, and estimate any gaps").result
    assert [item["status"] for item in plans(trial)[-1]["items"]] == ["done"] * 6


def test_a_rejected_plan_runs_nothing(ask):
    trial = ask(replace(agent, plan="approve"), agent.examples[0])
    assert "Not now" in trial.reject("Not now").result
    assert [call.tool for call in trial.calls] == ["set_plan"]
