"""Several workers sweep at once, each on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from agents import signals
from agents.history import indexing
from agents.history.models import IndexedText, NewText
from agents.models import Task
from fable_site.overview import rollup
from fable_site.overview.figures import Period
from fable_site.overview.models import Block, Stale


def test_every_task_is_counted_and_indexed_once(transactional_db, admin, monkeypatch):
    monkeypatch.setattr(rollup, "BLOCK_TASKS", 8)
    monkeypatch.setattr(indexing, "BATCH_ROWS", 8)
    then = timezone.now() - timedelta(hours=1)
    tasks = Task.objects.bulk_create(
        Task(agent="bank", launched_by=admin, status="waiting", created_at=then) for _ in range(120)
    )
    for task in tasks:
        indexing.add(task, ["some words"])

    def sweep():
        while not changing.done() or NewText.objects.exists():
            indexing.catch_up()
            rollup.catch_up()
            assert Period(admin).total.tasks == 120
        connection.close()

    def change():
        for task in tasks[::2]:
            with transaction.atomic():
                Task.objects.filter(pk=task.pk).update(status="completed")
                signals.announce("task.completed", task=task)
        connection.close()

    with ThreadPoolExecutor(4) as threads:
        changing = threads.submit(change)
        for job in [changing, *[threads.submit(sweep) for _ in range(3)]]:
            job.result()
    while Block.objects.count() < 14 or Stale.objects.filter(block__in=Block.objects.values("pk")).exists():
        rollup.catch_up()
    total = Period(admin).total
    assert (total.completed, total.active, IndexedText.objects.count()) == (60, 60, 120)
