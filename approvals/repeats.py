"""A write that repeats an earlier one is never let through by a rule."""

from datetime import timedelta

from django.utils import timezone

from agents import jsontext, sql
from agents.engine.gate import Proposal
from agents.models import Call, Task

SUBJECT_WINDOW = timedelta(hours=24)

_IN_LINEAGE = """
WITH RECURSIVE lineage(id) AS (
    SELECT CAST(%s AS bigint)
    UNION ALL SELECT source_id FROM agents_task JOIN lineage USING (id) WHERE source_id IS NOT NULL
)
SELECT arguments FROM agents_call
WHERE task_id IN (SELECT id FROM lineage) AND tool = %s AND started_at IS NOT NULL
"""
_ON_SUBJECT = "SELECT 1 FROM agents_call WHERE subject = %s AND subject > '' AND started_at > %s LIMIT 1"


def why_repeat(task: Task, proposal: Proposal) -> str:
    """How the call repeats one that has started, or "". It names no other task: the reader may not see that one."""
    arguments = jsontext.loads_exact(jsontext.dumps_exact(proposal.arguments.exact))
    if any(jsontext.loads_exact(text) == arguments for (text,) in sql.query(_IN_LINEAGE, [task.pk, proposal.tool])):
        return "The same call has already started in this task or the one it was forked from, so no rule may allow it."
    since = sql.prepared(Call, {"started_at": timezone.now() - SUBJECT_WINDOW})
    if proposal.subject and sql.query(_ON_SUBJECT, [proposal.subject, *since]):
        return "A write on the same subject started within the last 24 hours, so no rule may allow this one."
    return ""
