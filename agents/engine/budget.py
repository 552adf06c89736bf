"""What a model call costs, and the limits that are checked before each one."""

from decimal import Decimal

from django.conf import settings
from django.utils import timezone

from agents import sql
from agents.declare.agent import Agent
from agents.engine.transcript import Transcript
from agents.models import DailySpend
from agents.providers import DEMO
from agents.providers.interface import Usage


def price(model: str, usage: Usage) -> Decimal | None:
    """In US dollars, or None if the model's price is not known."""
    if model == DEMO:
        return Decimal(0)
    import genai_prices

    prefix, _, name = model.partition(":")
    provider, name = ("openai", name) if prefix in ("openai", "openai-text") else ("anthropic", model)
    counts = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
    )
    try:
        return genai_prices.calc_price(counts, name, provider_id=provider).total_price
    except (LookupError, ValueError):
        return None


def record(cost: Decimal) -> None:
    if settings.FABLE_DAILY_BUDGET_USD is not None:
        add = "ON CONFLICT (day) DO UPDATE SET usd = agents_dailyspend.usd + excluded.usd"
        sql.insert(DailySpend, [{"day": timezone.now().date(), "usd": cost}], add)


def site_budget_spent() -> str | None:
    """A sentence that says so, if the site has a daily budget and has used it."""
    limit = settings.FABLE_DAILY_BUDGET_USD
    if limit is None:
        return None
    with sql.borrowed():
        spent = DailySpend.objects.filter(day=timezone.now().date()).values_list("usd", flat=True).first() or 0
    if spent < limit:
        return None
    return f"The site's daily budget of ${limit} is spent. Try after midnight UTC, or raise FABLE_DAILY_BUDGET_USD."


def limit_reached(agent: Agent, transcript: Transcript) -> str | None:
    if len(transcript.turns) >= agent.max_turns:
        return f"Stopped at the turn limit of {agent.max_turns}. Resume the task to allow as many again."
    if transcript.spent >= Decimal(str(agent.budget_usd)):
        return f"Stopped at the budget of ${agent.budget_usd:g}. Resume the task to allow as much again."
    return site_budget_spent()
