from agents.testing.trial import work


def test_the_reason_reaches_the_model_and_nothing_runs(pay, decide, approver, ledger):
    trial = pay()
    assert decide(approver, trial, "reject", comment="客户已经退过款了").json()["status"] == "rejected"
    work()
    [told] = trial.script.told
    assert told["is_error"] and "ann rejected" in told["content"] and "客户已经退过款了" in told["content"]
    assert (trial.changes, ledger()) == ([("pay", "rejected")], [])


def test_one_rejection_ends_a_quorum_even_from_somebody_who_had_approved(rule, pay, decide, approver, bob):
    rule("ask", approvals=3)
    trial = pay()
    decide(approver, trial), decide(bob, trial)
    assert decide(approver, trial, "reject").json()["decided_by"] == ["ann"]


def test_only_somebody_who_could_approve_may(rule, pay, decide, approver, operator):
    rule("ask", group="finance")
    trial = pay()
    assert [decide(who, trial, "reject").status_code for who in (approver, operator)] == [403, 403]
