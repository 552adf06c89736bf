"""Takes the place of Django's: a superuser would have every permission, with no role to show it or to take away."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used here. Run `fable adduser NAME --role admin`."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError(self.help)
