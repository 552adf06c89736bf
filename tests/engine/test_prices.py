from decimal import Decimal

from genai_prices.data import providers
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.engine import prices
from agents.providers.interface import Usage

PREFIXES = {"anthropic": "", "openai": "openai:"}
MODELS = [PREFIXES[each.id] + model.id for each in providers if each.id in PREFIXES for model in each.models]
COUNTS = st.integers(0, 400_000)


def listed(model, usage):
    try:
        return prices._listed(model, usage).total_price
    except (LookupError, ValueError):
        return None


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.builds(Usage, COUNTS, COUNTS, COUNTS, COUNTS))
def test_every_model_costs_what_the_list_says(usage):
    assert {model: prices.price(model, usage) for model in MODELS} == {model: listed(model, usage) for model in MODELS}


def test_a_known_price_and_an_unknown_one():
    assert prices.price("claude-fable-5", Usage(1000, 100, 2000, 400)) == Decimal("0.022")
    assert prices.price("openai:no-such-model", Usage(1000, 100)) is None
