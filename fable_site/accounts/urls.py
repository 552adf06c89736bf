from django.contrib.auth import views
from django.urls import path

urlpatterns = [
    path("login/", views.LoginView.as_view(template_name="accounts/login.html", next_page="/"), name="login"),
    path("logout/", views.LogoutView.as_view(next_page="login"), name="logout"),
]
