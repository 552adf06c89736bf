from django.urls import path

from agents.schedules import views

urlpatterns = [
    path("schedules/", views.index, name="schedules"),
    path("schedules/new/", views.write, name="new_schedule"),
    path("schedules/<int:schedule_id>/", views.detail, name="schedule"),
    path("schedules/<int:schedule_id>/edit/", views.write, name="edit_schedule"),
    path("schedules/<int:schedule_id>/pause/", views.pause, name="pause_schedule"),
    path("schedules/<int:schedule_id>/resume/", views.resume, name="resume_schedule"),
    path("schedules/<int:schedule_id>/run/", views.run_now, name="run_schedule"),
    path("schedules/<int:schedule_id>/delete/", views.delete, name="delete_schedule"),
]
