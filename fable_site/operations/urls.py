from django.urls import path

from fable_site.operations import health, metrics, views

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("readyz", health.readyz, name="readyz"),
    path("metrics", metrics.metrics, name="metrics"),
    path("tasks/<int:task_id>/erase/", views.erase, name="erase"),
]
