"""API tokens. Only their hash is stored."""

import hashlib
import secrets

from fable_site.accounts.models import Person, Token


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(person: Person) -> str:
    token = "fable_" + secrets.token_hex(24)
    Token.objects.create(person=person, digest=digest(token))
    return token


def owner(token: str) -> Person | None:
    return Person.objects.filter(tokens__digest=digest(token), is_active=True).first()
