from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from agents.errors import Invalid
from approvals.audit.verification import Broken, Head, Verification


class Command(BaseCommand):
    help = "Checks that the audit log has not been altered."

    def add_arguments(self, parser: CommandParser) -> None:
        verify = parser.add_subparsers(required=True).add_parser("verify", help="Check every entry, and print the head")
        verify.add_argument("--head", help="A head printed earlier, which the chain must still pass through")

    def handle(self, *args: Any, head: str | None = None, **options: Any) -> None:
        try:
            found = Verification(None if head is None else Head.parse(head)).run()
        except (Broken, Invalid) as error:
            raise CommandError(str(error)) from error
        erased = f", {found.erased:,} with their content erased on record" if found.erased else ""
        self.stdout.write(f"The audit log is intact: {found.entries:,} entries{erased}.")
        if head:
            self.stdout.write("It holds everything up to the head that you gave.")
        self.stdout.write(f"Head: {found.head}")
