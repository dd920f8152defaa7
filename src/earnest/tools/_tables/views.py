"""A table as SQL sees it: typed columns under the file's own names."""

import re
from pathlib import Path

from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import extent
from earnest.tools._tables.table import Table
from earnest.tools.sql.values import quoted

_MOST_COLUMNS_DESCRIBED = 60
_SQL_TYPES = {"number": "DOUBLE", "date": "DATE", "text": "TEXT"}


def plain_name(table: str) -> str:
    """A name for a table that needs no quotes."""
    name = re.sub(r"\W+", "_", table).strip("_")
    return name if name.isidentifier() else f"t_{name}"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def described(name: str, table: Table) -> str:
    """The table's name, and its columns with their kinds and a few values."""
    columns = []
    for column in table.columns[:_MOST_COLUMNS_DESCRIBED]:
        held = "ambiguous" if column.doubt else extent(table, column)
        columns.append(f"{quoted(column.name)} {_SQL_TYPES[column.kind]} ({held})")
    if len(table.columns) > _MOST_COLUMNS_DESCRIBED:
        columns.append("and more")
    return f"Table {name} has {', '.join(columns)}."


def typed_copy(table: Table) -> Path:
    """A Parquet file of the table's values, which is written on first use and lasts as long as it does."""
    path = table.folder / "typed.parquet"
    if not path.exists():
        partial = path.with_suffix(".partial")
        values = ", ".join(f"{column.reading} AS c{place}" for place, column in enumerate(table.columns))
        table.query(f"COPY (SELECT {values} FROM data) TO {literal(str(partial))} (FORMAT parquet)")
        partial.replace(path)
    return path


def view_of(table: Table) -> str:
    """The SELECT that gives the typed copy its names."""
    columns = [
        f"{_value(column, f'c{place}')} AS {quoted(column.name)}"
        for place, column in enumerate(table.columns)
    ]
    return f"SELECT {', '.join(columns)} FROM read_parquet({literal(str(typed_copy(table)))})"


def _value(column: Column, stored: str) -> str:
    if column.doubt:  # Only a query that reads the column fails.
        return f"error({literal(column.doubt)})"
    # As in the other tools, text is compared and grouped without regard to case.
    return f"{stored}::VARCHAR COLLATE NOCASE" if column.kind == "text" else stored
