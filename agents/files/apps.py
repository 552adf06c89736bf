from django.apps import AppConfig

from agents import signals


class FilesConfig(AppConfig):
    name = "agents.files"

    def ready(self) -> None:
        from agents.files.actions import delete_unused_uploads

        signals.swept.connect(signals.at_most_every(600, delete_unused_uploads), weak=False)
