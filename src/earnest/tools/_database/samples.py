"""What a table's columns hold, judged by its first rows. All of a large table would take too long."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from earnest.support.text import clip
from earnest.tools._database.connection import Column, Connection, Table
from earnest.tools._database.dialects import name_in
from earnest.tools.sql.values import cell

SAMPLE_ROWS = 2000

_MOST_LISTED = 6
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.+Z-]+)?")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
# These may be very large, and say nothing in a few words.
_NOT_SAMPLED = ("BLOB", "BYTEA")


@dataclass(frozen=True)
class Sample:
    """The first values of a column that are not NULL."""

    column: Column
    values: list[Any]
    is_whole: bool

    @property
    def texts(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str) and value]

    @property
    def is_numbers(self) -> bool:
        """Most of its values are numbers. SQLite lets the rest be text."""
        return 2 * sum(type(value) in (int, float) for value in self.values) > len(self.values)

    @property
    def is_dates(self) -> bool:
        return self.is_text_like(_DATE)

    @property
    def is_numbers_as_text(self) -> bool:
        return self.column.is_text and self.is_text_like(_NUMBER)

    @property
    def type(self) -> str:
        """Its declared type. In SQLite there may be none."""
        return self.column.type or ("NUMERIC" if self.is_numbers else "TEXT")

    def extent(self) -> str:
        """What the column holds, in a few words."""
        if self.column.type in _NOT_SAMPLED:
            return "binary data"
        if not self.values:
            return "no values" if self.is_whole else "no values in the first rows"
        if self.is_numbers or self.is_dates:
            ordered = [value for value in self.values if isinstance(value, str) == self.is_dates]
            span = f"{min(ordered)} to {max(ordered)}"
            return span if self.is_whole else f"{span} in the first rows"
        common = [value for value, _ in Counter(self.values).most_common()]
        listed = [
            repr(clip(value, 40) if isinstance(value, str) else value) for value in common[:_MOST_LISTED]
        ]
        if len(common) > _MOST_LISTED or not self.is_whole:
            listed.append("...")
        return ", ".join(listed)

    def is_text_like(self, form: re.Pattern[str]) -> bool:
        filled = [value for value in self.values if value != ""]
        return bool(filled) and all(isinstance(value, str) and form.fullmatch(value) for value in filled)


def samples_of(connection: Connection, table: Table, columns: list[Column]) -> list[Sample]:
    if not columns:
        return []
    dialect = connection.dialect
    listed = ["NULL" if column.type in _NOT_SAMPLED else name_in(dialect, column.name) for column in columns]
    source = name_in(dialect, table.schema, table.name)
    with connection.select(f"SELECT {', '.join(listed)} FROM {source} LIMIT {SAMPLE_ROWS}") as (_, rows):
        cells = [list(map(cell, row)) for row in rows]
    return [
        Sample(column, [row[place] for row in cells if row[place] is not None], len(cells) < SAMPLE_ROWS)
        for place, column in enumerate(columns)
    ]
