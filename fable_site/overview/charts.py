"""Stacked bars, laid out in percentages: the chart stretches to any width while its text keeps its size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from agents.pages.wording import money
from fable_site.overview.counting import COST_UNITS
from fable_site.overview.figures import Period, Tasks

OUTCOMES = {"completed": "Completed", "failed": "Failed", "cancelled": "Cancelled", "active": "In progress"}
AGENTS_DRAWN = 6
BAR_SHARE = 0.7
THINNEST = 0.8  # Percent of the height, so that one failure in a thousand still shows.
DATE_LABELS = 5


class Series(NamedTuple):
    name: str
    colour: str
    query: str | None  # What it adds to a day's link. None if no list holds just these tasks.


class Amount(NamedTuple):
    value: float
    words: str
    unknown: bool = False


class Bar(NamedTuple):
    series: Series
    words: str
    url: str
    y: str
    height: str  # Empty if there is nothing to draw.


class Column(NamedTuple):
    day: str
    x: str
    middle: str
    bars: list[Bar]
    labelled: bool
    unknown_at: str  # The height of the mark that says that there is more than the bars show.


@dataclass
class Chart:
    series: list[Series]
    columns: list[Column]
    width: str
    ticks: list[tuple[str, str]]


def tasks(period: Period) -> Chart:
    series = [Series(name, status, f"&status={status}") for status, name in OUTCOMES.items()]
    counts = [[getattr(period.days[day.isoformat()], status) for status in OUTCOMES] for day in period.dates]
    amounts = [[Amount(count, f"{count:,}" if count else "") for count in day] for day in counts]
    return draw(period.dates, series, amounts, 1, lambda count: f"{count:,.0f}")


def cost(period: Period) -> Chart:
    names = list(period.agents)
    groups = [[name] for name in names[:AGENTS_DRAWN]]
    series = [Series(name, f"series-{n}", f"&agent={name}") for n, [name] in enumerate(groups)]
    if others := names[AGENTS_DRAWN:]:
        groups.append(others)
        series.append(Series("Others", "series-other", None))
    amounts = [
        [_spent([period.agent_days[name, day.isoformat()] for name in group]) for group in groups]
        for day in period.dates
    ]
    return draw(period.dates, series, amounts, 0.01, lambda usd: money(round(usd, 2)).removesuffix(".00"))


def draw(
    dates: Sequence[date], series: list[Series], amounts: list[list[Amount]], unit: float, words: Callable[[float], str]
) -> Chart:
    marks = scale(max(sum(amount.value for amount in day) for day in amounts), unit)
    slot, every = 100 / len(dates), math.ceil(len(dates) / DATE_LABELS)
    columns = []
    for place, (day, stack) in enumerate(zip(dates, amounts, strict=True)):
        top, bars, link = 100.0, [], f"/tasks/?since={day}&until={day}"
        for each, amount in zip(series, stack, strict=True):
            height = amount.value and max(100 * amount.value / marks[-1], THINNEST)
            top -= height
            url = link + each.query if each.query and amount.words else ""
            bars.append(Bar(each, amount.words, url, f"{top:.2f}%", f"{height:.2f}%" if height else ""))
        columns.append(
            Column(
                day=f"{day:%b} {day.day}",
                x=f"{slot * (place + (1 - BAR_SHARE) / 2):.2f}%",
                middle=f"{slot * (place + 0.5):.2f}%",
                bars=bars,
                labelled=(len(dates) - 1 - place) % every == 0,
                unknown_at=f"{top:.2f}%" if any(amount.unknown for amount in stack) else "",
            )
        )
    ticks = [(f"{100 - 100 * mark / marks[-1]:.2f}%", words(mark)) for mark in marks]
    return Chart(series, columns, f"{slot * BAR_SHARE:.2f}%", ticks)


def scale(highest: float, unit: float) -> list[float]:
    """Up to five round marks from zero, the last at or above `highest`, and none finer than `unit`."""
    units = max(highest / unit, 1)
    power = 10 ** max(math.floor(math.log10(units / 4)), 0)
    step = next(power * factor for factor in (1, 2, 5, 10) if 4 * power * factor >= units)
    return [n * step * unit for n in range(math.ceil(units / step) + 1)]


def _spent(group: list[Tasks]) -> Amount:
    if not any(each.tasks for each in group):
        return Amount(0, "")
    spent = Tasks(unpriced=sum(each.unpriced for each in group), cost_units=sum(each.cost_units for each in group))
    return Amount(spent.cost_units / COST_UNITS, cost_in_words(spent), bool(spent.unpriced))


def cost_in_words(tasks: Tasks) -> str:
    return money(tasks.cost_usd) + (" + unknown" if tasks.unpriced and tasks.cost_usd else "")
