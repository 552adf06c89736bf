"""Django's PostgreSQL backend, with prepared statements on request, and a pool that notices a restart for free."""

import select
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from fable_site.backends.postgresql.statements import Statements

KEPT_WARM = 3


class DatabaseWrapper(base.DatabaseWrapper):
    _suspect: set[str] = set()  # The aliases whose pool has just failed, for every thread.
    _warm: defaultdict[Any, list[Any]] = defaultdict(list)  # By pool.

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if self.alias in self._suspect and not self._warm[self.pool]:
            # The pool would have each caller wait out its time-out, and requests would queue behind them for minutes.
            psycopg.connect(**conn_params).close()
            self._suspect.discard(self.alias)
        try:
            return self._live_connection(conn_params)
        except psycopg.OperationalError:
            self._suspect.add(self.alias)
            raise

    def _live_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = next(self._take_warm(), None) or super().get_new_connection(conn_params)
        if self.pool and _has_hung_up(connection):
            # Its neighbours went the same way. The pool's own check would find them one by one, sleeping in between.
            for each in (connection, *self._take_warm()):
                each.close()
                self.pool.putconn(each)
            self.pool.drain()
            connection = super().get_new_connection(conn_params)
        return connection

    def _close(self) -> None:
        """Keeps a few connections aside, the last one on top. The pool goes in rotation, so each would be cold."""
        self._statements.waiting.clear()
        connection = self.connection
        idle = self.pool and connection.autocommit and connection.pgconn.transaction_status == TransactionStatus.IDLE
        spare = idle and connection._pool is self.pool and not self.pool.get_stats()["requests_waiting"]
        if spare and len(warm := self._warm[self.pool]) < KEPT_WARM:
            self.connection = None
            warm.append(connection)
        else:
            super()._close()  # type: ignore[misc]

    def _take_warm(self) -> Iterator[Any]:
        with suppress(IndexError):
            while True:
                yield self._warm[self.pool].pop()

    def close_pool(self) -> None:
        for connection in self._take_warm():
            connection.close()
        super().close_pool()

    def run_prepared(self, statement: str, parameters: Sequence[Any], wait: bool) -> list[tuple[Any, ...]]:
        """In a transaction, a statement that nobody will `wait` for travels with the next one, or with the commit."""
        self.ensure_connection()
        self.validate_no_broken_transaction()
        with self.wrap_database_errors:
            self._statements.add(statement, parameters)
            return self._statements.send() if wait or self.autocommit else []

    @property
    def _statements(self) -> Statements:
        if not hasattr(self.connection, "statements"):
            self.connection.statements = Statements(self.connection)
        return self.connection.statements

    def create_cursor(self, name: str | None = None) -> Any:
        """Everything else that Django runs, savepoints included, takes a new cursor first."""
        if self._statements.waiting:
            self._statements.send()
        return super().create_cursor(name)

    def _commit(self) -> None:
        if self.connection:
            with self.wrap_database_errors:
                self._statements.commit()

    def _rollback(self) -> None:
        if self.connection:
            self._statements.waiting.clear()
        super()._rollback()  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        self._statements.waiting.clear()  # Whatever came before the savepoint was sent with it.
        super()._savepoint_rollback(sid)  # type: ignore[misc]


def _has_hung_up(connection: Any) -> bool:
    """An idle connection has nothing to read unless the server is closing it."""
    watch = select.poll()
    watch.register(connection.fileno(), select.POLLIN)
    return bool(watch.poll(0))
