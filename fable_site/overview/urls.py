from django.urls import path

from fable_site.overview import views

urlpatterns = [path("", views.overview, name="overview")]
