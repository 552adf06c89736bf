"""The FABLE_OIDC_* settings, checked at start-up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from fable_site.accounts.roles import ROLES

PROVIDER_ID = "sso"
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Configuration:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    scopes: list[str]
    groups_claim: str
    roles: Pairs  # (the provider's group, our role)
    groups: Pairs  # (the provider's group, our group)

    def allauth_app(self) -> dict[str, Any]:
        options = {"server_url": self.issuer, "scope": self.scopes, "oauth_pkce_enabled": True}
        credentials = {"client_id": self.client_id, "secret": self.client_secret}
        return {"provider_id": PROVIDER_ID, "name": self.name, "settings": options, **credentials}


def current() -> Configuration:
    assert settings.FABLE_OIDC, "Single sign-on is off."
    return settings.FABLE_OIDC


def read(environment: Mapping[str, str]) -> Configuration | None:
    def setting(name: str, default: str = "") -> str:
        return environment.get(f"FABLE_OIDC_{name}", "").strip() or default

    issuer, client_id = setting("ISSUER").rstrip("/"), setting("CLIENT_ID")
    if not (issuer or client_id):
        return None
    if not (issuer and client_id):
        raise ImproperlyConfigured("Single sign-on needs both FABLE_OIDC_ISSUER and FABLE_OIDC_CLIENT_ID.")
    if not _is_private(issuer):
        raise ImproperlyConfigured("FABLE_OIDC_ISSUER must be an https:// address, unless it is on localhost.")
    roles = _pairs("FABLE_OIDC_ROLES", setting("ROLES"))
    if unknown := [role for _, role in roles if role not in ROLES]:
        raise ImproperlyConfigured(f"FABLE_OIDC_ROLES names the role {unknown[0]}. The roles are {', '.join(ROLES)}.")
    return Configuration(
        issuer=issuer,
        client_id=client_id,
        client_secret=setting("CLIENT_SECRET"),
        name=setting("NAME", "single sign-on"),
        scopes=sorted({"openid", *setting("SCOPES", "profile email").replace(",", " ").split()}),
        groups_claim=setting("GROUPS_CLAIM", "groups"),
        roles=roles,
        groups=_pairs("FABLE_OIDC_GROUPS", setting("GROUPS")),
    )


def _is_private(issuer: str) -> bool:
    """The ID token is trusted because it comes straight from the provider, so that connection must be private."""
    try:
        address = urlsplit(issuer)
    except ValueError:
        return False
    schemes = ("https", "http") if address.hostname in ("localhost", "127.0.0.1") else ("https",)
    return bool(address.hostname) and address.scheme in schemes


def _pairs(name: str, text: str) -> Pairs:
    """Split at the last "=". With a ";" anywhere, that separates entries, so that LDAP names can hold commas."""
    entries = [entry.rpartition("=") for entry in text.split(";" if ";" in text else ",") if entry.strip()]
    pairs = [(theirs.strip(), " ".join(ours.split())) for theirs, _, ours in entries]
    if not all(theirs and ours for theirs, ours in pairs):
        raise ImproperlyConfigured(f"{name} must look like PROVIDER_GROUP=NAME,PROVIDER_GROUP=NAME.")
    return pairs
