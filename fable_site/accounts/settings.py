"""Settings for sign-in and people, included by fable_site.settings."""

ACCOUNT_APPS = ["fable_site.accounts"]
ACCOUNT_MIDDLEWARE = ["django.contrib.auth.middleware.LoginRequiredMiddleware"]

AUTH_USER_MODEL = "accounts.Person"
AUTHENTICATION_BACKENDS = ["fable_site.accounts.backends.RoleBackend"]
LOGIN_URL = "/login/"
