"""The tables as a model is shown them, in bounded time and space however many there are."""

import time
from contextlib import suppress

from earnest.core.errors import ToolError
from earnest.support.text import clip
from earnest.tools._database.connection import Column, Connection, DatabaseError, Table
from earnest.tools._database.samples import samples_of
from earnest.tools.sql import limits
from earnest.tools.sql.values import quoted

MAX_DETAIL_CHARS = 8000
MAX_NAMES_CHARS = 4000
SECONDS_FOR_A_TABLE = 2.0
SECONDS_FOR_ALL = 10.0

_MOST_COLUMNS = 60


def overview(connection: Connection, tables: list[Table]) -> list[str]:
    """A line for each table, with a few values if all of them fit. Past the limit, tables are only named."""
    columns: dict[Table, list[Column]] = {}
    lines: dict[Table, str] = {}
    room = MAX_DETAIL_CHARS
    for table in tables:
        with suppress(DatabaseError):  # Such as a view whose table is gone.
            columns[table] = connection.columns(table)
            line = _line(table, [f"{quoted(each.name)} {each.type}".strip() for each in columns[table]])
            room -= len(line)
            if room < 0 and lines:
                break
            lines[table] = line

    deadline = time.monotonic() + SECONDS_FOR_ALL
    for table, bare in lines.items():
        if room <= 0 or time.monotonic() > deadline:
            break
        with suppress(DatabaseError, ToolError), limits.time_limit(connection.interrupt, SECONDS_FOR_A_TABLE):
            lines[table] = _line_with_values(connection, table, columns[table])
            room -= len(lines[table]) - len(bare)

    others = [table.shown for table in tables if table not in lines]
    if not others:
        return list(lines.values())
    names = clip(", ".join(others), MAX_NAMES_CHARS)
    return [*lines.values(), f"Other tables, whose columns SELECT * ... LIMIT 1 shows: {names}."]


def _line_with_values(connection: Connection, table: Table, columns: list[Column]) -> str:
    samples = samples_of(connection, table, columns[: _MOST_COLUMNS + 1])
    return _line(table, [f"{quoted(each.column.name)} {each.type} ({each.extent()})" for each in samples])


def _line(table: Table, columns: list[str]) -> str:
    if len(columns) > _MOST_COLUMNS:
        columns = [*columns[:_MOST_COLUMNS], "and more"]
    return f"Table {table.shown} has {', '.join(columns)}."
