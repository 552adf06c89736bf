from django.apps import AppConfig

from agents import signals


class BatchesConfig(AppConfig):
    name = "agents.batches"

    def ready(self) -> None:
        from agents.batches import feeder

        signals.swept.connect(feeder.feed)
        signals.changed.connect(feeder.refill)
