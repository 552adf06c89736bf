from django.apps import AppConfig

from agents import signals


class AuditConfig(AppConfig):
    name = "approvals.audit"

    def ready(self) -> None:
        from approvals.audit import chain, recording

        signals.changed.connect(recording.record)
        signals.swept.connect(chain.sweep)
