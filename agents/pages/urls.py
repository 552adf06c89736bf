from django.urls import path

from agents.pages import views

urlpatterns = [
    path("banners/", views.banners, name="banners"),
]
