from django.apps import AppConfig

from agents import signals


class SchedulesConfig(AppConfig):
    name = "agents.schedules"

    def ready(self) -> None:
        from agents.schedules.clock import fire_due

        signals.swept.connect(fire_due)
