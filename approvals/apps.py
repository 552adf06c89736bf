from django.apps import AppConfig

from agents import signals


class ApprovalsConfig(AppConfig):
    name = "approvals"

    def ready(self) -> None:
        from approvals import caps, chores

        for seconds, chore in ((0, chores.expire), (0, chores.bind), (24 * 3600, caps.forget_old)):
            signals.swept.connect(signals.at_most_every(seconds, chore), weak=False)
