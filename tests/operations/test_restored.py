"""What a restored copy does with each kind of unfinished work."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from agents import actions, switches
from agents.batches.models import Batch, Row
from agents.errors import Conflict
from agents.models import Pause
from agents.schedules.models import Schedule
from agents.testing import call, together, work
from approvals import actions as cards
from approvals.models import Approval, Rule
from fable_site.operations import restored


def restore(admin):
    """Then lifts the pause, which must not be all that holds a write back."""
    call_command("restore", mark=True)
    assert "Writes are paused" in restored.make_safe() and restored.make_safe() is None
    assert Pause.objects.get().agent == "*"
    switches.set_paused(admin, "*", False)
    work()


def pending():
    return list(Approval.objects.filter(status="pending").values_list("kind", flat=True))


@pytest.mark.parametrize("tool", ["pay", "pay_keyed"])
@pytest.mark.parametrize("state", ["waiting", "approved", "paused"])
def test_a_write_that_had_not_started_can_no_longer_be_approved(launch, admin, ledger, tool, state):
    if state == "paused":
        Rule.objects.create(name="all", tool="*", action="allow")
        switches.set_paused(admin, "*", True)
    trial = launch(call(tool, ref="A", amount=5), "Done.")
    card = Approval.objects.first()
    if state == "approved":
        cards.approve(admin, card.pk, 1)
    restore(admin)
    assert pending() == ["outcome"] and trial.task.status == "waiting" and trial.changes == [(tool, "unknown")]
    if card:
        with pytest.raises(Conflict):
            cards.approve(admin, card.pk, 1)
    assert trial.resolve(True).status == "completed" and ledger() == []


def test_one_that_did_not_happen_needs_a_person_when_it_is_asked_for_again(launch, admin, ledger):
    trial = launch(call("pay", ref="A", amount=5), call("pay", ref="A", amount=5), "Done.")
    restore(admin)
    Rule.objects.create(name="all", tool="*", action="allow")
    trial.resolve(False)
    assert pending() == ["approval"] and ledger() == []
    assert trial.approve().status == "completed" and len(ledger()) == 1


def test_a_rejection_in_the_copy_stands_and_an_open_outcome_card_is_not_doubled(launch, admin):
    trial = launch(together(call("pay", ref="A", amount=5, then="crash"), call("pay", ref="B", amount=5)), "Done.")
    trial.approve()
    cards.reject(admin, Approval.objects.get(status="pending", kind="approval").pk, 1)
    restore(admin)
    assert trial.changes == [("pay", "unknown"), ("pay", "rejected")] and pending() == ["outcome"]


def test_a_task_with_no_open_write_is_stopped_until_somebody_resumes_it(launch, admin):
    done, asking = launch("Done."), launch(call("ask_user", question="Which?"), "Done.")
    queued, _ = actions.launch(admin, "bank", "Go.")
    restore(admin)
    queued.refresh_from_db()
    assert [done.task.status, asking.task.status, queued.status] == ["completed", "failed", "failed"]
    assert "restored from a backup" in queued.error and pending() == []
    actions.resume(admin, asking.task_id)
    work()
    assert asking.task.status == "completed"


def test_schedules_and_batches_do_not_launch_what_the_original_may_have(admin):
    then, common = timezone.now() - timedelta(days=2), {"agent": "bank", "prompt": "Pay.", "owner": admin}
    Schedule.objects.create(cron="0 9 * * *", time_zone="UTC", next_at=then, due_at=then, **common)
    batch = Batch.objects.create(columns=["a"], concurrency=1, due_at=then, **common)
    Row.objects.create(batch=batch, number=1, cells=["x"])
    restore(admin)
    assert Schedule.objects.get().due_at > timezone.now()
    assert (Row.objects.get().state, Batch.objects.get().due_at) == ("failed", None)
