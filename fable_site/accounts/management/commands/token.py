from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from fable_site.accounts import tokens
from fable_site.accounts.models import Person


class Command(BaseCommand):
    help = "Prints a new API token for a person."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(tokens.issue(Person.objects.get(username=options["name"])))
