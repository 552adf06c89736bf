import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from fable_site.accounts.models import Person
from fable_site.accounts.roles import ROLES


class Command(BaseCommand):
    help = "Adds a person."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", action="append", required=True, choices=list(ROLES))
        parser.add_argument("--password-stdin", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if options["password_stdin"] else None
        Person.objects.create_user(options["name"], password=password, roles=options["role"])
