"""A SQLite file, opened so that SQLite writes nothing and opens no other."""

import sqlite3
import statistics
from array import array
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from earnest.core.errors import ToolError
from earnest.support.errors import UsageError
from earnest.tools._database.connection import Column, Connection, DatabaseError, Row, Table
from earnest.tools._database.dialects import is_plain_name
from earnest.tools.sql.values import quoted

MAX_VALUE_BYTES = 20_000_000

_UNSAFE = ("load_extension", "fts3_tokenizer", "pragma_", "sqlite_")


class SQLite:
    """The file that follows `sqlite://` in a URL."""

    product = "SQLite"

    def __init__(self, location: str) -> None:
        if not location.startswith("/"):
            raise UsageError("A SQLite URL has three slashes: sqlite:///shop.db, or sqlite:////full/path.db.")
        self._path = Path(location[1:]).expanduser().absolute()
        if not self._path.exists():
            self._path = Path(unquote(location[1:].partition("?")[0])).expanduser().absolute()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        if not self._path.is_file():
            raise ToolError(
                f"There is no database file {self._path}; check the path. A full one has four slashes "
                "after sqlite:."
            )
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as connection:
                yield _Connection(connection)
        except sqlite3.Error as error:
            is_busy = "locked" in str(error)
            raise ToolError(f"Cannot read {self._path}: {error}.", retry=is_busy) from error


class _Connection(Connection):
    dialect = "sqlite"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.create_aggregate("median", 1, _Median)  # type: ignore[arg-type]
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")  # A result and its count of rows are then of the same moment.

    def tables(self) -> list[Table]:
        names = self._connection.execute(
            """SELECT name FROM sqlite_master
               WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
        )
        return [Table("main", name, name if is_plain_name(name) else quoted(name)) for (name,) in names]

    def columns(self, table: Table) -> list[Column]:
        columns = []
        for _, name, declared, *_, hidden in self.rows(f"PRAGMA table_xinfo({quoted(table.name)})"):
            # Whatever type it declares, a column may hold text.
            if hidden != 1:
                columns.append(Column(name, declared.upper(), is_text=True))
        return columns

    @contextmanager
    def select(self, sql: str) -> Iterator[tuple[list[str], Iterator[Row]]]:
        try:
            with closing(self._connection.execute(sql)) as cursor:
                yield [column[0] for column in cursor.description or ()], cursor
        except (sqlite3.Error, ValueError) as error:
            raise DatabaseError(str(error)) from error

    def unsafe(self, functions: Collection[str]) -> list[str]:
        return [name for name in functions if name.startswith(_UNSAFE)]

    def interrupt(self) -> None:
        self._connection.interrupt()


class _Median:
    """The aggregate that most builds of SQLite lack."""

    def __init__(self) -> None:
        self._numbers = array("d")

    def step(self, value: Any) -> None:
        if isinstance(value, int | float):
            self._numbers.append(value)

    def finalize(self) -> float | None:
        return statistics.median(self._numbers) if self._numbers else None
