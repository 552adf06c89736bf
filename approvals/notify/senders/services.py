"""Chat, mail and the rest, through Apprise. It is slow to load, so it is imported on first use."""

import logging
import re
from functools import cache
from typing import Any
from urllib.parse import unquote

from agents.errors import Invalid
from agents.secrets import MASK
from approvals.notify.models import Delivery
from approvals.notify.sealing import unseal
from approvals.notify.senders import DEADLINE_SECONDS, Undelivered
from approvals.notify.wording import Message

ON_THE_SERVER = {
    *("dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "swiftdialog", "windows"),  # Desktops.
    *("syslog", "rsyslog", "blink1", "cups", "cupss"),  # Logs, lights and printers.
}


def check(url: str) -> str:
    """The name to show in place of the URL."""
    return str(_service(url).service_name)


def send(delivery: Delivery, message: Message) -> None:
    import apprise

    url = unseal(delivery.channel.sealed_url)
    try:
        service = _service(url)
    except Invalid as refusal:
        raise Undelivered(str(refusal)) from None
    body, form = (
        (_markdown(message.body), "markdown") if service.notify_format == "markdown" else (message.body, "text")
    )
    sender = apprise.Apprise(service, asset=_asset())
    with sender.notify(body, message.title, body_format=form, timeout=DEADLINE_SECONDS) as result:
        if not result:
            said = next((entry.message for entry in result.logs()), "The service did not take it.")
            raise Undelivered(_without(url, said))


def _markdown(body: str) -> str:
    """For a service that reads nothing else, where Apprise would escape the link. Only our own links are live."""
    return re.sub(r"https?://\S+", r"[Open in Fable Console](\g<0>)", re.sub(r"\n+", "\n\n", body))


def _service(url: str) -> Any:
    import apprise

    scheme = re.match(r"([a-z0-9]+)://", url, re.IGNORECASE)
    if scheme and scheme[1].lower() in ON_THE_SERVER:
        raise Invalid("That kind of URL acts on the server itself. Use a chat, mail or push service.")
    try:
        service = scheme and apprise.Apprise.instantiate(url, asset=_asset())
    except Exception:  # Each service parses its own, and some raise.
        service = None
    if service is None:
        raise Invalid("Apprise cannot read this URL. It should look like slack://TokenA/TokenB/TokenC.")
    if not service.enabled:
        raise Invalid(f"{service.service_name} needs a Python package that is not installed. Apprise's docs name it.")
    return service


@cache
def _asset() -> Any:
    import apprise

    # Their lines can quote a URL. Apprise's still reach the result of each call.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").setLevel(logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    return apprise.AppriseAsset(
        app_id="Fable Console",
        app_desc="Fable Console",
        image_url_mask="",
        image_url_logo="",
        reject_path="*",  # Some URLs name a template or a key, which would be read from the server's disk.
        allow_templates=False,
        http_redirects=False,
        pgp_autogen=False,
        pem_autogen=False,
    )


def _without(url: str, text: str) -> str:
    """Any part of the URL after its scheme may be the secret one."""
    parts = set(re.split(r"[/:@?&=,#]", url.partition("://")[2]))
    for part in sorted(parts | set(map(unquote, parts)), key=len, reverse=True):
        if len(part) > 3:
            text = text.replace(part, MASK)
    return text
