"""A table as SQL sees it: typed columns under the file's own names."""

import re
from pathlib import Path

from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import extent
from earnest.tools._tables.storage import literal
from earnest.tools._tables.table import Table
from earnest.tools.sql.values import quoted

_MOST_COLUMNS_DESCRIBED = 60
_MOST_ROWS_SEARCHED = 1_000_000
_SQL_TYPES = {"number": "DOUBLE", "date": "TIMESTAMP", "text": "TEXT"}


def plain_name(table: str) -> str:
    """A name for a table that needs no quotes."""
    name = re.sub(r"\W+", "_", table).strip("_")
    return name if name.isidentifier() else f"t_{name}"


def described(name: str, table: Table) -> str:
    """The table's name, and its columns with their kinds and a few values."""
    columns = []
    for column in table.columns[:_MOST_COLUMNS_DESCRIBED]:
        held = "ambiguous" if column.doubt else extent(table, column)
        columns.append(f"{quoted(column.name)} {_type_of(table, column)} ({held})")
    if len(table.columns) > _MOST_COLUMNS_DESCRIBED:
        columns.append("and more")
    return f"Table {name} has {', '.join(columns)}."


def typed_copy(table: Table) -> Path:
    """The one file that the table's view reads."""
    return table.copy.path


def view_of(table: Table) -> str:
    """The SELECT that gives the typed copy its names."""
    columns = [f"{_value(table, column)} AS {quoted(column.name)}" for column in table.columns]
    columns += [
        f"{column.key} AS {quoted(in_utc(column))}"
        for column in table.columns
        if is_out_of_order(table, column)
    ]
    return f"SELECT {', '.join(columns)} FROM {table.copy.rows}"


def is_out_of_order(table: Table, column: Column) -> bool:
    """Whether times with several offsets, as they are written, are not in the order that they happened."""
    if not column.instant or column.doubt:
        return False
    steps_back = f"{column.reading} < lag({column.reading}) OVER (ORDER BY {column.key}, {column.reading})"
    return bool(table.query(f"SELECT 1 FROM data QUALIFY {steps_back} LIMIT 1"))


def in_utc(column: Column) -> str:
    return f"{column.name} (UTC)"


def _type_of(table: Table, column: Column) -> str:
    """Dates with no time of day are DATE, so that the difference of two is a number of days."""
    if column.kind == "date" and not column.doubt and table.size <= _MOST_ROWS_SEARCHED:
        timed = f"SELECT 1 FROM data WHERE {column.reading} != date_trunc('day', {column.reading}) LIMIT 1"
        if not table.query(timed):
            return "DATE"
    return _SQL_TYPES[column.kind]


def _value(table: Table, column: Column) -> str:
    if column.doubt:  # Only a query that reads the column fails.
        return f"error({literal(column.doubt)})"
    if _type_of(table, column) == "DATE":
        return f"({column.reading})::DATE"
    # As in the other tools, text is compared and grouped without regard to case.
    return f"{column.cell}::VARCHAR COLLATE NOCASE" if column.kind == "text" else column.reading
