import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from agents.errors import Refusal
from approvals.rules import actions, files
from approvals.rules.warnings import Reviewer


class Command(BaseCommand):
    help = "Writes the rules to a JSON file, or reads them from one."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        export = verbs.add_parser("export", help="Write every rule.")
        export.add_argument("file", nargs="?", default="-", help="Default: standard output.")
        load = verbs.add_parser("import", help="Add the file's rules, and change those of the same name. All or none.")
        load.add_argument("file", nargs="?", default="-", help="Default: standard input.")
        load.add_argument("--prune", action="store_true", help="Also delete the rules that are not in the file.")
        load.add_argument("--dry-run", action="store_true", help="Say what would change, and change nothing.")

    def handle(self, *args: Any, verb: str, file: str, **options: Any) -> None:
        try:
            if verb == "import":
                self._load(file, options["prune"], options["dry_run"])
            elif file == "-":
                self.stdout.write(files.written())
            else:
                Path(file).write_text(files.written() + "\n", encoding="utf-8")
        except OSError as error:
            raise CommandError(f"{file}: {error.strerror}.") from None
        except Refusal as refusal:
            raise CommandError(f"Nothing was imported.\n{refusal}") from None

    def _load(self, file: str, prune: bool, dry_run: bool) -> None:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            wanted = files.read(stream.read(files.MOST_BYTES + 1))
        done, reviewer = actions.load(wanted, prune, dry_run), Reviewer()
        for fate, rule in done:
            self.stdout.write(f"{fate:<10}{rule.name}")
            for warning in [] if fate in ("kept", "deleted") else reviewer.warnings(rule.terms):
                self.stderr.write(f"Warning about {rule.name}: {warning}")
        if any(fate == "kept" for fate, _ in done):
            self.stdout.write("The kept rules are not in the file. --prune deletes them.")
        if dry_run:
            self.stdout.write("This was a dry run: nothing was changed.")
