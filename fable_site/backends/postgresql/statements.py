"""Runs prepared statements, several in one round trip.

psycopg lets go of the interpreter several times for each statement, and with hundreds of threads every one of those
is a hand-over. Here a whole batch is one blocking call to libpq.
"""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult


class Statements:
    """Belongs to one connection, for as long as that lives."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        connection.prepare_threshold = None  # Once it has prepared statements of its own, a rollback deallocates all.
        self.connection, self.adapters = connection, Transformer(connection)
        self.names: dict[str, bytes] = {}
        self.waiting: list[bytes] = []

    def add(self, statement: str, parameters: Sequence[Any]) -> None:
        name = self.names.get(statement) or self._prepare(statement, len(parameters))
        values = b",".join([b"NULL" if value is None else self.adapters.as_literal(value) for value in parameters])
        self.waiting.append(b"EXECUTE %b(%b)" % (name, values) if values else b"EXECUTE %b" % name)

    def send(self) -> list[tuple[Any, ...]]:
        """Runs what is waiting, up to the first that fails. Returns the rows of the last."""
        self.adapters.set_pgresult(result := self._run())
        rows = self.adapters.load_rows(0, result.ntuples, tuple)
        self.adapters.set_pgresult(None)  # It may hold megabytes.
        return rows

    def commit(self) -> None:
        if not self.waiting and self.connection.pgconn.transaction_status == TransactionStatus.IDLE:
            return
        self.waiting.append(b"COMMIT")
        if self._run().command_status != b"COMMIT":  # PostgreSQL rolls a failed transaction back without an error.
            raise psycopg.InternalError("A statement in this transaction had failed, so it was rolled back.")

    def _run(self) -> PGresult:
        batch, self.waiting, link = self.waiting, [], self.connection.pgconn
        if not self.connection.autocommit and link.transaction_status == TransactionStatus.IDLE:
            level = self.connection.isolation_level
            batch.insert(0, f"BEGIN ISOLATION LEVEL {level.name.replace('_', ' ')}".encode() if level else b"BEGIN")
        return self._checked(link.exec_(b";".join(batch)))

    def _prepare(self, statement: str, count: int) -> bytes:
        name, numbered = b"fable_%d" % len(self.names), statement % tuple(f"${n + 1}" for n in range(count))
        self._checked(self.connection.pgconn.prepare(name, numbered.encode()))
        self.names[statement] = name
        return name

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
            return result
        if self.connection.pgconn.status == ConnStatus.BAD:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)
