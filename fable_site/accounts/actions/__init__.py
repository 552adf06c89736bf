"""Every change to people, groups, tokens and passwords. Pages, the API and the commands all come through here."""

from fable_site.accounts.actions.actors import SHELL
from fable_site.accounts.actions.credentials import (
    change_password,
    create_link,
    create_token,
    open_link,
    revoke_link,
    revoke_token,
    set_password,
    use_link,
)
from fable_site.accounts.actions.groups import add_group, delete_group, ensure_group, set_members
from fable_site.accounts.actions.identities import admit, connect_identity
from fable_site.accounts.actions.people import add_person, change_person, end_sessions, set_active, set_own_email

__all__ = [
    "SHELL",
    "add_group",
    "add_person",
    "admit",
    "change_password",
    "change_person",
    "connect_identity",
    "create_link",
    "create_token",
    "delete_group",
    "end_sessions",
    "ensure_group",
    "open_link",
    "revoke_link",
    "revoke_token",
    "set_active",
    "set_members",
    "set_own_email",
    "set_password",
    "use_link",
]
