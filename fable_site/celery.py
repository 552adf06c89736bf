from celery import Celery

app = Celery("fable", fixups=[])  # The engine manages its database connections itself.
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
