"""Django's PostgreSQL backend, with prepared statements on request, and a pool that notices a restart for free."""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

STATEMENTS_KEPT = 500


class DatabaseWrapper(base.DatabaseWrapper):
    _suspect: set[str] = set()  # The aliases whose pool has just failed, for every thread.
    _warm: dict[Any, Any] = {}  # For each pool, at most one connection.

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if self.alias in self._suspect:
            # The pool would have each caller wait out its time-out, and requests would queue behind them for minutes.
            psycopg.connect(**conn_params).close()
            self._suspect.discard(self.alias)
        try:
            return self._live_connection(conn_params)
        except psycopg.OperationalError:
            self._suspect.add(self.alias)
            raise

    def _live_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = self._warm.pop(self.pool, None) or super().get_new_connection(conn_params)
        if self.pool and _has_hung_up(connection):
            # Its neighbours went the same way. The pool's own check would find them one by one, sleeping in between.
            connection.close()
            self.pool.putconn(connection)
            self.pool.drain()
            connection = super().get_new_connection(conn_params)
        return connection

    def _close(self) -> None:
        """Keeps one connection aside. The pool hands them out in rotation, so on a quiet site each would be cold."""
        connection = self.connection
        idle = self.pool and connection.autocommit and connection.pgconn.transaction_status == TransactionStatus.IDLE
        if idle and connection._pool is self.pool and self._warm.setdefault(self.pool, connection) is connection:
            self.connection = None
        else:
            super()._close()  # type: ignore[misc]

    def close_pool(self) -> None:
        if connection := self._warm.pop(self.pool, None):
            connection.close()
        super().close_pool()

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
