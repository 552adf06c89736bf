from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from fable_site.operations import backup
from fable_site.operations.management.base import FileCommand, require_embedded


class Command(FileCommand):
    help = "Writes the embedded database, the files and the secret key to one zip file. The site may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", nargs="?", type=Path, default=Path(), help="a file, or a folder (default: this one)"
        )
        parser.add_argument("--force", action="store_true", help="replace the file if it exists")

    def handle(self, *args: Any, path: Path, force: bool, **options: Any) -> None:
        require_embedded()
        if path.is_dir():
            path /= f"fable-{timezone.now():%Y%m%d-%H%M%S}.zip"
        contents = backup.write(path, force)
        self.stdout.write(f"Wrote {path}. Tasks: {contents.tasks:,}. Files: {contents.files:,}.")
        if contents.missing:
            self.stdout.write(f"Files that were erased meanwhile, or had been lost: {contents.missing:,}.")
        if contents.has_key:
            self.stdout.write("It holds the secret key and is not encrypted, so keep it private.")
        else:
            self.stdout.write("FABLE_SECRET_KEY is not in it. Keep that too: the copy will not start without it.")
