from django.db import models

from agents.models import Task


class Text(models.Model):
    """Some of a task's words, as `spelling` writes them."""

    # No constraint: checking it would have the indexer wait for tasks that are being deleted, and they for it.
    task = models.ForeignKey(Task, models.CASCADE, related_name="+", db_constraint=False)
    spelt = models.TextField()

    class Meta:
        abstract = True


class NewText(Text):
    """Waits here for a few seconds, where adding it is cheap and searches read it directly."""


class IndexedText(Text):
    """Under the trigram index, which the database itself keeps in step with these rows."""
