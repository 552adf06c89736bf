from django.db.models import QuerySet
from ninja import Schema

from agents.models import Task


class TaskFilter(Schema):
    status: Task.Status | None = None
    agent: str | None = None

    def apply(self, tasks: QuerySet[Task]) -> QuerySet[Task]:
        return tasks.filter(**self.model_dump(include={"status", "agent"}, exclude_none=True))
