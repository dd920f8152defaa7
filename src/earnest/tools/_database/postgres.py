"""A Postgres database, in a read-only transaction that is never committed."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import Any, cast

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader

from earnest.core.errors import ToolError
from earnest.support.credentials import is_plain_word
from earnest.support.database_urls import postgres_settings, without_password
from earnest.support.known_secrets import register_secret
from earnest.tools._database.connection import Column, Connection, DatabaseError, Row, Table
from earnest.tools.sql import limits

_DEFAULTS = {"application_name": "earnest", "connect_timeout": 10}
_SETTINGS = """
    SET LOCAL statement_timeout = {milliseconds};
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL DateStyle = ISO;
"""
# A superuser may read the server's files. Where row security would hide rows from this role, a query fails.
_WITHOUT_SUPERUSER = """
    SET LOCAL temp_file_limit = '4GB';
    SET LOCAL row_security = off;
    SET LOCAL ROLE pg_read_all_data;
"""
_FIRST_VERSION_WITH_THAT_ROLE = 140_000
_TABLES = """
    SELECT nspname, relname, c.oid::regclass::text, NOT pg_table_is_visible(c.oid) AS needs_schema
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
      AND nspname !~ '^pg_' AND nspname != 'information_schema'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY needs_schema, nspname, relname
"""
_COLUMNS = """
    SELECT attname, upper(format_type(atttypid, NULL)), typcategory = 'S'
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attnum
"""
# Postgres marks as volatile each function that reads a file, sends a signal or changes a setting.
_UNSAFE = """
    SELECT DISTINCT lower(proname) FROM pg_proc
    WHERE lower(proname) = ANY(%s) AND proname NOT IN ('random', 'clock_timestamp', 'system', 'bernoulli')
      AND (provolatile = 'v' OR proname ~ '^pg_|_to_xml|^current_setting$')
"""
_SHORT_TYPES = {
    "CHARACTER VARYING": "TEXT",
    "DOUBLE PRECISION": "DOUBLE",
    "TIMESTAMP WITHOUT TIME ZONE": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
}


class Postgres:
    """The database at a `postgresql://` URL."""

    product = "PostgreSQL"

    def __init__(self, url: str) -> None:
        self._settings = _DEFAULTS | postgres_settings(url, "The database") | {"client_encoding": "UTF8"}
        self._name = without_password(url)
        password = str(self._settings.get("password", ""))
        if not is_plain_word(password):
            register_secret(password)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with closing(psycopg.connect(**cast(Any, self._settings))) as connection:
                yield _Connection(connection)
        except psycopg.Error as error:
            cause = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
            if "password" in cause:
                fix = "put the password in the URL that you pass (--database), or set PGPASSWORD"
                raise ToolError(f"Cannot read {self._name} ({cause}); {fix}.") from None
            is_passing = isinstance(error, psycopg.OperationalError)
            raise ToolError(f"Cannot read {self._name}: {cause}.", retry=is_passing) from None


class _Connection(Connection):
    dialect = "postgres"

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection = connection
        connection.read_only = True
        # A result and its count of rows are then of the same moment.
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.prepare_threshold = None  # A pooler may not keep prepared statements.
        for kind in ("date", "timestamp", "timestamptz", "interval"):
            connection.adapters.register_loader(kind, _TimeAsText)
        # The server ends the query itself if this process dies.
        connection.execute(_SETTINGS.format(milliseconds=round((limits.MAX_SECONDS + 5) * 1000)))
        is_superuser = connection.info.parameter_status("is_superuser") == "on"
        if is_superuser and connection.info.server_version >= _FIRST_VERSION_WITH_THAT_ROLE:
            self._stop_being_superuser()

    def _stop_being_superuser(self) -> None:
        # The search path may name "$user", whose schema must still be found afterwards.
        self._connection.execute(
            """SELECT set_config('search_path', string_agg(quote_ident(name), ','), true)
               FROM unnest(current_schemas(false)) AS name"""
        )
        self._connection.execute(_WITHOUT_SUPERUSER)

    def tables(self) -> list[Table]:
        return [Table(*row) for row in self._connection.execute(_TABLES)]

    def columns(self, table: Table) -> list[Column]:
        found = self._connection.execute(_COLUMNS, [table.shown])
        return [Column(name, _SHORT_TYPES.get(kind) or kind, is_text) for name, kind, is_text in found]

    @contextmanager
    def select(self, sql: str) -> Iterator[tuple[list[str], Iterator[Row]]]:
        # Rows are streamed, so that memory holds one at a time. That protocol takes a single statement.
        try:
            with (
                self._connection.transaction(),
                self._connection.cursor() as cursor,
                closing(cast(Generator[Row], cursor.stream(sql))) as rows,
            ):
                first = list(islice(rows, 1))
                yield [column.name for column in cursor.description or ()], chain(first, rows)
        except (psycopg.Error, ValueError) as error:
            if self._connection.closed:
                raise
            raise DatabaseError(_message(error)) from error

    def unsafe(self, functions: Collection[str]) -> list[str]:
        return [name for (name,) in self._connection.execute(_UNSAFE, [list(functions)])]

    def interrupt(self) -> None:
        with suppress(psycopg.Error):
            self._connection.cancel_safe(timeout=5)


class _TimeAsText(Loader):
    """Python's types have no room for `infinity`, or for an interval in months."""

    def load(self, data: Buffer) -> str:
        return bytes(data).decode().removesuffix(" 00:00:00")


def _message(error: Exception) -> str:
    """The server's message and its hint, without its copy of the query."""
    if isinstance(error, psycopg.Error) and error.diag.message_primary:
        return f"{error.diag.message_primary}. {error.diag.message_hint or ''}".strip()
    return str(error)
