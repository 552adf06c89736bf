from django.urls import path

from fable_site.operations import health

urlpatterns = [path("healthz", health.healthz, name="healthz")]
