import time
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from fable_site.operations import retention
from fable_site.operations.management.base import FileCommand

REST_SECONDS = 0.1  # On SQLite a writer in another process polls for its turn, up to this far apart.


class Command(FileCommand):
    help = "Deletes the tasks that ended more than some days ago. The site may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        default = settings.FABLE_RETENTION_DAYS
        parser.add_argument("--days", type=int, default=default, help="default: FABLE_RETENTION_DAYS")
        parser.add_argument("--dry-run", action="store_true", help="only count them")

    def handle(self, *args: Any, days: int | None, dry_run: bool, **options: Any) -> None:
        if not (days and 1 <= days <= 36_500):
            raise CommandError("Give --days, from 1 to 36500, or set FABLE_RETENTION_DAYS.")
        before, deleted = retention.cutoff(days), 0
        which = f"Tasks that ended before {before:%Y-%m-%d %H:%M} UTC"
        if dry_run:
            self.stdout.write(f"{which}: {retention.expired(before).count():,}. Nothing was deleted.")
            return
        while count := retention.delete_some(before):
            deleted += count
            time.sleep(REST_SECONDS)
        kept = retention.expired(before).count()
        self.stdout.write(f"{which}: {deleted:,} deleted" + (f", {kept:,} kept for their forks." if kept else "."))
