"""Plain statements for the paths that run on every step, where building a queryset costs more than running it.

All of it is SQL that SQLite and PostgreSQL read alike.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from django.db import DatabaseError, InterfaceError, connections
from django.db.models import Model

from agents.jsontext import Json

ROWS_PER_STATEMENT = 200

# Hundreds of threads may wait on a model. Letting only a few at a time into the database keeps the pool small.
_slots = threading.BoundedSemaphore(6)
_thread = threading.local()


@contextmanager
def borrowed(urgent: bool = False) -> Iterator[None]:
    """For threads outside a request: uses the database, then gives a pooled connection back.

    A heartbeat or a socket is `urgent`: it does not queue behind the tasks.
    """
    connection = connections["default"]
    if connection.in_atomic_block or getattr(_thread, "borrowing", False):
        yield
        return
    with nullcontext() if urgent else _slots:
        _thread.borrowing = True
        try:
            yield
        except (DatabaseError, InterfaceError):
            connection.close()
            raise
        finally:
            _thread.borrowing = False
            if connection.settings_dict["CONN_MAX_AGE"] == 0:
                connection.close()


def query(statement: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connections["default"].cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


def prepared(model: type[Model], values: Json) -> list[Any]:
    """The values as the model's fields would send them."""
    connection, fields = connections["default"], _fields(model)
    return [fields[name].get_db_prep_save(value, connection) for name, value in values.items()]


def insert(model: type[Model], rows: Sequence[Json], on_conflict: str = "") -> None:
    """Inserts rows that all have the same column names in the same order."""
    for start in range(0, len(rows), ROWS_PER_STATEMENT):
        chunk = rows[start : start + ROWS_PER_STATEMENT]
        columns = ", ".join(f'"{name}"' for name in chunk[0])
        places = ", ".join([f"({', '.join(['%s'] * len(chunk[0]))})"] * len(chunk))
        parameters = [value for row in chunk for value in prepared(model, row)]
        with connections["default"].cursor() as cursor:
            cursor.execute(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {places} {on_conflict}", parameters)


@cache
def _fields(model: type[Model]) -> Json:
    return {field.attname: field for field in model._meta.concrete_fields}
