"""The research agent: it plans first, and asks rather than invents. The companies and prices are made up."""

from typing import Any

from agents import Agent, ToolError, tool
from agents.examples.research.rules import stand_in

PRICES = {
    "Acme": {"Starter": 9, "Team": 24, "Business": 49},
    "Borealis": {"Starter": 12, "Team": 29, "Business": 65},
    "Cirrus": {"Starter": 7, "Team": 19, "Business": None},
}


@tool(read_only=True, title="List the competitors")
def list_competitors() -> list[str]:
    """Name the sample competitors whose prices can be looked up."""
    return list(PRICES)


@tool(read_only=True, title="Look up prices")
def get_prices(competitor: str) -> dict[str, Any]:
    """Give one competitor's price for each tier, in USD a seat a month. A null price is one that is not published.
    To compare several competitors, call this for all of them in one turn.

    Args:
        competitor: As list_competitors gave it.
    """
    if (name := competitor.strip().title()) not in PRICES:
        raise ToolError(f"There is no data on {competitor}.", suggestion=f"Use one of: {', '.join(PRICES)}.")
    return {"competitor": name, "prices": PRICES[name]}


agent = Agent(
    name="research",
    description="Plans first, then compares three sample competitors' prices in a table.",
    instructions="""
        You compare competitors' prices, from sample data. Say in your answer that the data is a sample.

        Find the competitors, look up their prices, and answer with a Markdown table that has a row for each
        competitor and a column for each tier, followed by one sentence on what stands out.

        When a price that you need is not published, revise the plan and ask whether to estimate it or leave it blank,
        unless the request already says. Mark an estimate in its cell, such as "~$57 (estimate)", and say how you
        reached it. Never give an estimate as if it were a published price.
    """,
    tools=[list_competitors, get_prices],
    plan=True,
    examples=[
        "Compare our three competitors' prices in a table.",
        "How do Acme and Borealis compare on the Team tier?",
        "比较三家竞争对手的价格，并整理成表格。",
    ],
    stand_in=stand_in,
)
