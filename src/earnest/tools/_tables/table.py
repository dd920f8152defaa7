"""A table that has been read, and the DuckDB database that computes over its copy."""

import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earnest.core.errors import ToolError
from earnest.support.errors import choices, require
from earnest.support.text import clip
from earnest.tools._tables.cells import tidy
from earnest.tools._tables.columns import Column
from earnest.tools._tables.storage import Copy

MEMORY_MB = 192
SETTINGS = {
    "memory_limit": f"{MEMORY_MB}MB",
    "threads": 2,  # Each thread has buffers of its own, which must fit in that limit.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # The operating system has one.
}


def connect(spill: Path, **settings: Any) -> Any:
    """A database in memory that spills into a folder."""
    config = SETTINGS | {"temp_directory": str(spill)} | settings
    database = require("duckdb", "tables").connect(config=config)
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


class Engine:
    """The database that some tables share. Queries take turns, so that each has all its memory."""

    def __init__(self, spill: Path) -> None:
        self._duckdb = require("duckdb", "tables")
        self._database = connect(spill)
        self._lock = threading.Lock()

    def run(self, sql: str, values: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        with self._lock:
            try:
                return list(self._database.execute(sql, values).fetchall())
            except (self._duckdb.DataError, self._duckdb.OperationalError) as error:
                raise ToolError(f"This cannot be computed ({cause_of(error)}); select fewer rows.") from error

    def close(self) -> None:
        self._database.interrupt()  # A call that timed out may still be running at exit.
        self._database.close()


class Table:
    """One reading of a file's table, which never changes. The SQL table is `data(line, c0, c1, ...)`."""

    def __init__(self, copy: Copy, engine: Engine) -> None:
        self.copy = copy
        self.size = copy.size
        self.columns = copy.columns
        self.notes = list(copy.notes)
        self._engine = engine

    def query(self, sql: str, values: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        """Run a SELECT."""
        used = {name: value for name, value in (values or {}).items() if re.search(rf"\${name}\b", sql)}
        return self._engine.run(f"WITH data AS NOT MATERIALIZED {self.copy.rows} {sql}", used)

    def column(self, name: str) -> Column:
        wanted = tidy(str(name)).casefold()
        for column in self.columns:
            if column.name.casefold() == wanted:
                return column
        valid = choices(wanted, (column.name for column in self.columns))
        raise ToolError(f"There is no column {clip(str(name), 60)!r}; use {clip(valid, 1000)}.")

    def first_of(self, kind: str) -> Column | None:
        return next((column for column in self.columns if column.kind == kind), None)


def cause_of(error: Exception) -> str:
    return clip(str(error).partition("\n")[0].rstrip("."), 200)
