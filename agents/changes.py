"""What a task changed: its writes and what came of each, from the log and never from the model's words."""

from collections import defaultdict
from collections.abc import Sequence

from agents.models import Call, Task


def of(tasks: Sequence[Task]) -> dict[int, list[Call]]:
    """Each task's writes in order, in one query. An invalid call never got as far as being a write."""
    found: dict[int, list[Call]] = defaultdict(list)
    if ids := [task.pk for task in tasks if task.last_seq > 1]:
        writes = Call.objects.filter(task__in=ids, write=True).defer("facts").order_by("task", "seq")
        for call in writes:
            if call.outcome != Call.Outcome.INVALID:
                found[call.task_id].append(call)
    return found
