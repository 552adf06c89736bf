import secrets

from fable_site.accounts.models import Person


def create_if_nobody() -> tuple[str, str] | None:
    """The name and generated password of a new admin, on a site that has no people yet."""
    if Person.objects.exists():
        return None
    password = secrets.token_urlsafe(15)
    Person.objects.create_user("admin", password=password, roles=["admin"])
    return "admin", password
