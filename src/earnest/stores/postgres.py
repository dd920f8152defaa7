"""Postgres: a journal that many machines share."""

import re
import time
from collections.abc import Generator, Sequence
from typing import Any
from urllib.parse import unquote

import psycopg

from earnest.core.store import LEASE_SECONDS
from earnest.stores.database import Database, QueryResult
from earnest.support.database_urls import postgres_settings

RECONNECT_SECONDS = 5.0
SILENCE_SECONDS = 35.0
"""A server that works gives up on a statement before this."""
_SCHEMA_LOCK = 0x4541524E
_CONNECTION_DEFAULTS = {
    "application_name": "earnest",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
# The server ends a frozen worker's transaction, and so frees its row, before its lease runs out.
_SESSION = f"""
    SET idle_in_transaction_session_timeout = {LEASE_SECONDS * 500:.0f};
    SET statement_timeout = '30s';
    SET default_transaction_isolation = 'read committed';
    SET client_encoding = 'UTF8'
"""


class _Connection(psycopg.Connection[Any]):
    """A connection that hangs up on a silent server, which TCP alone may never notice."""

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._until_silence(gen), *args, **options)

    def _until_silence(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The same exchange. psycopg tells it, several times a second, whether the socket is ready."""
        last_heard = time.monotonic()
        ready = None
        while True:
            try:
                ready = yield exchange.send(ready)
            except StopIteration as done:
                return done.value
            if ready:
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > SILENCE_SECONDS:
                self.close()
                raise psycopg.OperationalError(f"it gave no answer for {SILENCE_SECONDS:g} seconds")


class Postgres(Database):
    """A connection to a Postgres database."""

    dialect = "postgres"
    now = "CAST(extract(epoch FROM clock_timestamp()) AS DOUBLE PRECISION)"
    column_types = {"serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytes": "BYTEA"}
    driver_errors = (psycopg.Error, UnicodeError)

    def __init__(self, url: str) -> None:
        self._settings: dict[str, Any] = _CONNECTION_DEFAULTS | postgres_settings(url, "The store")
        self._connection: psycopg.Connection[Any] | None = None
        self._patient_until = 0.0
        self.identity = url
        self.name = unquote(re.sub(r"//.*@", "//", url).partition("?")[0])
        super().__init__()

    def tables(self) -> set[str]:
        """Earnest's tables only, so that the journal can live in an application's database."""
        listed = self.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ '^earnest_'"
        )
        return {name for (name,) in listed.rows}

    def adopt(self) -> None:
        if self.execute("SHOW transaction_read_only").rows == [("on",)]:
            raise self.failure("it is read-only")

    def lock_schema(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)

    def scrub(self) -> None:
        """The server's own vacuum does this."""

    def shrink(self) -> bool:
        """The server's own vacuum makes the space free for later runs."""
        return False

    def _is_broken(self) -> bool:
        return self._connection is not None and self._connection.closed

    def _execute(self, sql: str, values: Sequence[Any]) -> QueryResult:
        if self._connection is None or not (self._in_transaction or _is_open(self._connection)):
            self._connection = self._connect()
        statement = sql.replace("%", "%%").replace("?", "%s")
        cursor = self._connection.execute(statement, [_escape(value) for value in values])
        rows = []
        if cursor.rownumber is not None:  # The statement returns rows.
            rows = [tuple(_unescape(cell) for cell in row) for row in cursor.fetchall()]
        return QueryResult(rows, cursor.rowcount)

    def _begin(self, sync: bool) -> None:
        # Every commit is synced: a writer outlives the server's crash, and must find its events there.
        self.retry(lambda: self.execute("BEGIN"))

    def _connect(self) -> psycopg.Connection[Any]:
        """Wait out a restart of the server, but only once for each connection that is lost."""
        if self._connection is not None:
            self._disconnect()
            self._patient_until = time.monotonic() + RECONNECT_SECONDS
        while True:
            try:
                # ClientCursor sends a statement as one message. With the usual several, a worker frozen
                # between two of them would not count as idle, and would keep its locks.
                connection = _Connection.connect(
                    autocommit=True, cursor_factory=psycopg.ClientCursor, **self._settings
                )
                connection.execute(_SESSION)
                return connection
            except psycopg.OperationalError:
                if time.monotonic() > self._patient_until:
                    raise
                time.sleep(0.2)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _is_open(connection: psycopg.Connection[Any]) -> bool:
    """Notice, with no round trip, that the server hung up while the connection lay idle."""
    try:
        # The first read may only take in the server's parting message.
        connection.pgconn.consume_input()
        connection.pgconn.consume_input()
    except psycopg.OperationalError:
        return False
    return not connection.closed


def _escape(value: Any) -> Any:
    """A value with any NUL in its text spelled another way, as Postgres text cannot hold one."""
    if not isinstance(value, str):
        return value
    return value.replace("\x01", "\x01\x03").replace("\x00", "\x01\x02")


def _unescape(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return value.replace("\x01\x02", "\x00").replace("\x01\x03", "\x01")
