from django.apps import AppConfig

from agents import signals


class OperationsConfig(AppConfig):
    name = "fable_site.operations"

    def ready(self) -> None:
        from fable_site.operations import retention, tally

        signals.swept.connect(signals.at_most_every(retention.EVERY_SECONDS, retention.sweep), weak=False)
        signals.swept.connect(signals.at_most_every(tally.EVERY_SECONDS, tally.save), weak=False)
        signals.model_asked.connect(tally.note)
        signals.stopping.connect(tally.save)
