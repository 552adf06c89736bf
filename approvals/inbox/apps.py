from django.apps import AppConfig

from agents import signals


class InboxConfig(AppConfig):
    name = "approvals.inbox"

    def ready(self) -> None:
        from approvals.inbox.presence import forget_lapsed

        signals.swept.connect(signals.at_most_every(300, forget_lapsed), weak=False)
