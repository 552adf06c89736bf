from django.apps import AppConfig

from agents import signals


class NotifyConfig(AppConfig):
    name = "approvals.notify"

    def ready(self) -> None:
        from approvals.notify import outbox, retention, threads, timers

        signals.changed.connect(outbox.record)
        signals.swept.connect(signals.at_most_every(10, timers.ring), weak=False)
        signals.swept.connect(signals.at_most_every(60, retention.clear_old), weak=False)
        signals.swept.connect(threads.start_due)
        signals.stopping.connect(threads.finish)
