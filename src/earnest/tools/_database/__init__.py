"""The `query` tool over a SQLite or Postgres database."""

import re
from collections.abc import Sequence

from earnest.core.errors import ToolError
from earnest.core.tool import Tool
from earnest.support.errors import UsageError, require
from earnest.support.expect import expect_type
from earnest.tools._database.connection import Database

__all__ = ["database"]

_SCHEME = re.compile(r"(sqlite|postgres)(?:ql)?(?:\+\w+)?://")  # SQLAlchemy's URLs also name a driver.


def database(url: str, *, tables: Sequence[str] | None = None, name: str = "query") -> list[Tool]:
    """A read-only `query` tool over `sqlite:///shop.db` or `postgresql://user@host/shop`.

    It offers every table and view that it may read, or else those in `tables`.
    """
    expect_type("A database's URL", url, str, "text, as in sqlite:///shop.db")
    require("sqlglot", "database")
    from earnest.tools._database.query import Queries

    queries = Queries(_database_at(url), [tables] if isinstance(tables, str) else tables)
    try:
        description = queries.description()
    except ToolError as error:
        raise UsageError(str(error)) from None
    return [Tool(queries.query, name, description, effect="read", has_notes=True)]


def _database_at(url: str) -> Database:
    scheme = _SCHEME.match(url)
    if not scheme:  # The URL is not repeated, as it may hold a password.
        raise UsageError(
            "The database's URL is of no kind that is known; write sqlite:///FILE, "
            "or postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        )
    rest = url[scheme.end() :]
    if scheme[1] == "sqlite":
        from earnest.tools._database.sqlite import SQLite

        return SQLite(rest)
    require("psycopg", "postgres")
    from earnest.tools._database.postgres import Postgres

    return Postgres(f"postgresql://{rest}")
