"""{% load rules %}: rules in words, for any page."""

from itertools import islice
from typing import Any

from django import template

from agents.jsontext import Json
from agents.pages.wording import label
from approvals import rulebook
from approvals.policy import Terms
from approvals.rules.sentences import sentence

register = template.Library()
register.filter("sentence", sentence)


@register.simple_tag(takes_context=True)
def rules_for(context: Any, agent: str, tool: str) -> list[Terms]:
    """{% rules_for agent.name tool.name as rules %}: those that could apply, at one query for the whole page."""
    request = context["request"]
    if not hasattr(request, "rulebook"):
        request.rulebook = rulebook.current()
    return request.rulebook.covering(tool, agent)


@register.filter
def in_brief(arguments: Json) -> str:
    """Enough of a call's arguments to tell it from others."""
    given = (f"{label(name)}: {str(value)[:60]}" for name, value in arguments.items() if value not in ("", None))
    return " · ".join(islice(given, 5))
