from django.apps import AppConfig

from agents import signals


class HistoryConfig(AppConfig):
    name = "agents.history"

    def ready(self) -> None:
        from agents.history import indexing

        signals.text_added.connect(indexing.add)
        signals.swept.connect(signals.at_most_every(indexing.EVERY_SECONDS, indexing.catch_up), weak=False)
