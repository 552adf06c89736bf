from django.urls import path

from approvals.rules import views

urlpatterns = [
    path("rules/", views.rules, name="rules"),
    path("rules/new/", views.edit, name="new_rule"),
    path("rules/<int:rule_id>/", views.edit, name="rule"),
    path("rules/<int:rule_id>/delete/", views.delete, name="delete_rule"),
]
