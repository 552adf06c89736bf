from django.urls import path

from agents.files import views

urlpatterns = [path("files/<int:file_id>/", views.download, name="file")]
