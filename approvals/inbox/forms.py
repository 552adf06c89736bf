"""What the inbox's forms send. The actions check the meaning; this checks only the shape."""

import re
from typing import Literal

from django.http import HttpRequest

from agents.errors import Invalid

NUMBER = re.compile(r"[0-9]{1,18}")
INCOMPLETE = "The form is incomplete. Reload the page and try again."


def number(text: str) -> int:
    if not NUMBER.fullmatch(text):
        raise Invalid(INCOMPLETE)
    return int(text)


def revision(request: HttpRequest) -> int:
    return number(request.POST.get("revision", ""))


def text(request: HttpRequest, name: str) -> str:
    return request.POST.get(name, "").replace("\r\n", "\n")


def verb(request: HttpRequest) -> Literal["approve", "reject"]:
    match request.POST.get("verb"):
        case "approve":
            return "approve"
        case "reject":
            return "reject"
    raise Invalid(INCOMPLETE)


def shown(request: HttpRequest) -> list[tuple[int, int]]:
    """The ticked cards, each as "id:revision"."""
    pairs = (each.partition(":") for each in request.POST.getlist("shown"))
    return [(number(approval_id), number(seen)) for approval_id, _, seen in pairs]
