"""Logs what people did, and what stragglers left, since the task last looked."""

from agents import jsontext, sql
from agents.engine import outcomes
from agents.engine.gate import Decision, gate
from agents.engine.invoke import Attempt
from agents.engine.run import Run
from agents.engine.transcript import Call

REFUSALS = {
    "rejected": "{by} rejected this call, so it did not run.",
    "denied": "This call was denied by a rule and did not run.",
    "expired": "The request for approval expired with no decision, so this call did not run.",
}


def take(run: Run) -> None:
    """Decisions come first: a late result is judged against the answer that a person has already given."""
    transcript = run.transcript
    with run.journal.locked(taking_pokes=True):
        waiting = {call.card: call for call in [*transcript.open_calls, *transcript.doubted.values()] if call.card}
        for decision in gate().decisions(run.task, list(waiting)) if waiting else []:
            _decide(run, waiting[decision.approval], decision)
        taken = sql.query("DELETE FROM agents_instruction WHERE task_id = %s RETURNING id, kind, data", [run.task.pk])
        for _, kind, text in sorted(taken):
            _obey(run, kind, jsontext.loads(text))


def _decide(run: Run, call: Call, decision: Decision) -> None:
    edited = decision.arguments if decision.arguments != call.arguments else None
    logged = vars(decision) | {"arguments": edited, "comment": decision.comment or None, "by": decision.by or None}
    run.journal.add("decision", call, **logged)
    run.journal.index.exact.pop(call.id, None)
    if decision.status == "answered":
        run.close(call, "ok", decision.comment)
    elif decision.status == "resolved":
        outcomes.take_answer(run, call, decision)
    elif decision.status in REFUSALS:
        reason = f" Reason: {decision.comment}" if decision.comment else ""
        run.close(call, decision.status, REFUSALS[decision.status].format(by=", ".join(decision.by)) + reason)


def _obey(run: Run, kind: str, data: jsontext.Json) -> None:
    if kind == "late":
        outcomes.take_late(run, run.transcript.calls[data["call"]], Attempt(**data["attempt"]))
    elif kind == "cancel":
        if not run.transcript.end:
            run.stop("cancelled", **data)
    else:
        run.journal.add(kind, **data)
