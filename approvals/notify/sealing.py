"""URLs and secrets are stored encrypted, so that a copy of the database alone gives none of them away."""

import base64

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    return _cipher().decrypt(sealed).decode()


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac(__name__, "key", algorithm="sha256").digest()))
