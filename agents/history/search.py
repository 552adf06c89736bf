"""Finds tasks by a substring of their words. This and its migration are all that differ between the two databases."""

from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from agents import sql
from agents.history import spelling
from agents.models import Task

WINDOW = 3000
MOST_TRIGRAMS = 48
NEW, INDEXED, FTS = "history_newtext", "history_indexedtext", "history_trigrams"


def matching(tasks: QuerySet[Task], text: str) -> QuerySet[Task]:
    """By the index, which costs in proportion to the number of matches."""
    term = spelling.spell(text)
    narrowed, parameters = _by_index(spelling.widen(term))
    return tasks.filter(pk__in=RawSQL(_holders("TRUE", narrowed), [term, *parameters, term]))


def newest(tasks: QuerySet[Task], text: str, count: int) -> list[int]:
    """The ids of the newest matches. A term too common for the index is common enough to be among the newest tasks."""
    ids = tasks.order_by("-pk").values_list("pk", flat=True)
    if not (window := list(ids[:WINDOW])):
        return []
    among = f"task_id IN ({','.join(map(str, window))})"
    found = sorted((pk for (pk,) in sql.query(_holders(among, among), [spelling.spell(text)] * 2)), reverse=True)
    if len(found) < count and len(window) == WINDOW:
        older = matching(tasks.filter(pk__lt=window[-1]), text)
        found += older.order_by("-pk").values_list("pk", flat=True)[: count - len(found)]
    return found[:count]


def _holders(new: str, indexed: str) -> str:
    """One statement, so that text on its way from one table to the other is seen in one of them."""
    holds = "instr(spelt, %s) > 0" if connection.vendor == "sqlite" else "strpos(spelt, %s) > 0"
    return (
        f"SELECT task_id FROM {NEW} WHERE {new} AND {holds} "
        f"UNION SELECT task_id FROM {INDEXED} WHERE {indexed} AND {holds}"
    )


def _by_index(terms: list[str]) -> tuple[str, list[Any]]:
    if not terms:
        return "TRUE", []
    if connection.vendor == "sqlite":
        query = " OR ".join(f"({' AND '.join(_trigrams(term))})" for term in terms)
        return f"id IN (SELECT rowid FROM {FTS} WHERE {FTS} MATCH %s)", [query]
    return "spelt LIKE ANY(%s)", [[f"%{term}%" for term in terms]]


def _trigrams(term: str) -> list[str]:
    """The index stores no positions, which keeps it small, so it is asked for trigrams and not for a phrase."""
    starts = range(0, len(term) - 2, len(term) // MOST_TRIGRAMS + 1)
    return [f'"{term[start : start + 3]}"' for start in starts]
