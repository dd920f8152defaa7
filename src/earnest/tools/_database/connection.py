"""What the query tool needs of a database, whichever kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Row = tuple[Any, ...]
Dialect = Literal["sqlite", "postgres"]


class DatabaseError(Exception):
    """The database refused a statement. The message is its own."""


@dataclass(frozen=True)
class Table:
    """A table or a view."""

    schema: str
    name: str
    shown: str
    """Its name as a query should write it."""
    needs_schema: bool = False


@dataclass(frozen=True)
class Column:
    """A column, with its type as the database names it."""

    name: str
    type: str
    is_text: bool


class Connection(ABC):
    """A connection through which the database lets nothing be changed."""

    dialect: Dialect

    @abstractmethod
    def tables(self) -> list[Table]:
        """The user's own tables and views, of those that may be read."""

    @abstractmethod
    def columns(self, table: Table) -> list[Column]: ...

    @abstractmethod
    def select(self, sql: str) -> AbstractContextManager[tuple[list[str], Iterator[Row]]]:
        """The names of a query's columns, and its rows as they arrive. It may raise a `DatabaseError`."""

    @abstractmethod
    def unsafe(self, functions: Collection[str]) -> list[str]:
        """Those of these functions that could reach past the tables, even where nothing may be written."""

    @abstractmethod
    def interrupt(self) -> None:
        """Stop the statement that is running. Another thread calls this."""

    def rows(self, sql: str) -> list[Row]:
        with self.select(sql) as (_, rows):
            return list(rows)


class Database(Protocol):
    """Where a database is. Each query has a connection of its own, so none can leave anything to the next."""

    product: str

    def connect(self) -> AbstractContextManager[Connection]:
        """A new connection, or a `ToolError` that says why there is none."""
