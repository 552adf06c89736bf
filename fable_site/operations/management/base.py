import sqlite3
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from fable_site.accounts.management.base import PeopleCommand


class FileCommand(PeopleCommand):
    """Also says in a line what went wrong with a file."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except OSError as error:
            raise CommandError(f"{error}. Check the path, its permissions and the room on its disk.") from None
        except sqlite3.Error as error:
            raise CommandError(f"SQLite says: {error}. `fable doctor` may say why.") from None


def require_embedded() -> None:
    if settings.FABLE_DATABASE_URL:
        raise CommandError("This is for the embedded set-up. For PostgreSQL use pg_dump, then `fable restore --mark`.")
