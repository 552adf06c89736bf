"""URLs and secrets are stored encrypted, so that a copy of the database alone gives none of them away."""

import base64

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac

SALT = "approvals.notify.sealing"  # Part of the key: under another, nothing that is stored can be read.


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str) -> str:
    return _cipher().decrypt(sealed).decode()


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac(SALT, "key", algorithm="sha256").digest()))
