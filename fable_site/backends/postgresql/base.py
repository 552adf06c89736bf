"""Django's PostgreSQL backend, with prepared statements on request, and a pool that notices a restart for free."""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from django.db.backends.postgresql import base

STATEMENTS_KEPT = 500


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if self.pool and _has_hung_up(connection):  # type: ignore[attr-defined]
            # Its neighbours went the same way. The pool's own check would find them one by one, sleeping in between.
            connection.close()
            self.pool.putconn(connection)  # type: ignore[attr-defined]
            self.pool.drain()  # type: ignore[attr-defined]
            connection = super().get_new_connection(conn_params)
        return connection

    def run_prepared(self, statement: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        """A quarter of the cost of Django's cursor, which quotes each value and has the statement planned again."""
        self.ensure_connection()
        self.validate_no_broken_transaction()
        self.connection.prepared_max = STATEMENTS_KEPT
        with self.wrap_database_errors:
            cursor = psycopg.Cursor(self.connection).execute(statement, parameters, prepare=True)
            return cursor.fetchall() if cursor.rownumber is not None else []


def _has_hung_up(connection: Any) -> bool:
    """An idle connection has nothing to read unless the server is closing it."""
    watch = select.poll()
    watch.register(connection.fileno(), select.POLLIN)
    return bool(watch.poll(0))
