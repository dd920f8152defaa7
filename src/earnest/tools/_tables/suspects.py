"""Choosing the rows that may be totals, so that a large table need not be judged row by row."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from earnest.tools._tables import storage, totals
from earnest.tools._tables.entries import Entry
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.storage import Copy, literal
from earnest.tools._tables.total_words import SQL_PATTERN, names_a_total

ALL_JUDGED = 5000
ALL_SEARCHED = 200_000
_COLUMNS_SEEN = 40
_AT_START = 1000
_AT_END = 60
_LARGEST = 100
_COLUMNS_RANKED = 6
_FAR_LARGER = 30


def without_totals(database: Any, copy: Copy, notes: Notes) -> Copy:
    """The copy less the rows that add up others, each of which gets a note."""
    rows = _Rows(database, copy)
    lines = []
    for verdict in totals.judge(rows.suspects(), rows.columns, copy.size):
        notes.add(verdict.line, verdict.note)
        if verdict.is_total:
            lines.append(verdict.line)
    if not lines:
        return copy
    listed = "string_split(" + literal(" ".join(map(str, lines))) + ", ' ')::BIGINT[]"
    return storage.rewritten(database, copy, f"line NOT IN (SELECT unnest({listed})) ORDER BY line")


def with_totals_noted(database: Any, copy: Copy, notes: Notes) -> Copy:
    """The same copy, with a note on each row that seems to add up others."""
    rows = _Rows(database, copy)
    for verdict in totals.judge(rows.suspects(), rows.columns, copy.size):
        if verdict.is_total:
            notes.add(verdict.line, "kept, though it looks like a total of other rows")
    return copy


class _Rows:
    def __init__(self, database: Any, copy: Copy) -> None:
        self._database = database
        self._copy = copy
        self.columns = copy.columns[:_COLUMNS_SEEN]
        self.amounts = [f"{column.reading}::DOUBLE" for column in self.columns if column.kind == "number"]
        self._cells = ", ".join(column.cell for column in self.columns)
        self._fields = f"line, [{self._cells}], [{', '.join(self.amounts)}]"

    def suspects(self) -> Iterator[Entry]:
        """Every row of a small table. Of a large one, its ends and the rows that stand out."""
        if self._copy.size <= ALL_JUDGED:
            return iter(self._run("true"))
        if not self.amounts:
            return iter(())
        start = self._run("true", _AT_START)
        end = self._run("true", _AT_END, offset=self._copy.size - _AT_END)
        keys = self._keys(start)
        if self._copy.size > ALL_SEARCHED and not self._has_signs(start, end, keys):
            return iter(())
        picked = [f"line <= {start[-1].line:d}", f"line >= {end[0].line:d}", self._among_largest()]
        picked += [f"{self.columns[place].reading} IS NULL" for place in keys]
        picked.append(self._says(SQL_PATTERN))
        words = totals.possible_total_words(list(islice(self._entries(picked), ALL_JUDGED)), self.columns)
        picked += [self._says(re.escape(word)) for word in words]
        return self._entries(picked)

    def _keys(self, start: list[Entry]) -> list[int]:
        """The columns of names and dates that nearly every row fills."""
        return [
            place
            for place, column in enumerate(self.columns)
            if (column.kind != "number" or not place)
            and sum(not entry.cells[place] for entry in start) < len(start) / 100
        ]

    def _has_signs(self, start: list[Entry], end: list[Entry], keys: list[int]) -> bool:
        """Whether totals show near the start, at the end, or as the largest figure."""
        if any(totals.judge(iter(start), self.columns, self._copy.size)):
            return True
        peaks = []
        for amount in self.amounts[:_COLUMNS_RANKED]:
            [(largest,)] = self._all(f"SELECT max({amount}) FROM {self._copy.rows}")
            if largest is not None:
                peaks += self._run(f"{amount} = '{largest!r}'::DOUBLE", 1)
        for entry in end[-3:] + peaks:
            if names_a_total(" ".join(filter(None, entry.cells))) or not all(entry.cells[at] for at in keys):
                return True
        return _towers(start[0], start[1:]) or _towers(end[-1], end[:-3])

    def _among_largest(self) -> str:
        ranked = (
            f"SELECT line FROM {self._copy.rows} ORDER BY abs({amount}) DESC LIMIT {_LARGEST}"
            for amount in self.amounts[:_COLUMNS_RANKED]
        )
        return f"list_contains({[line for sql in ranked for (line,) in self._all(sql)]}, line)"

    def _says(self, pattern: str) -> str:
        # A number or date that could be read has no words, and is slow to spell.
        texts = [
            column.cell
            if column.kind == "text"
            else f"CASE WHEN {column.reading} IS NULL THEN {column.cell} END"
            for column in self.columns
        ]
        return f"regexp_matches(concat_ws(' ', {', '.join(texts)}), {literal(pattern)}, 'i')"

    def _run(self, condition: str, limit: int = ALL_JUDGED, offset: int = 0) -> list[Entry]:
        """The first rows that meet a condition, as if they were a table of their own."""
        rows = f"{self._copy.rows} WHERE {condition} LIMIT {limit:d} OFFSET {offset:d}"
        entries: list[Entry] = []
        before = (0.0,) * len(self.amounts)
        for place, (line, cells, values) in enumerate(self._all(f"SELECT {self._fields} FROM {rows}")):
            entries.append(Entry(line, place, cells, values, before))
            before = entries[-1].after
        return entries

    def _entries(self, conditions: list[str]) -> Iterator[Entry]:
        """The rows that meet any of the conditions, each with the sums of all the rows before it."""
        sums = [f"sum(coalesce({amount}, 0)) OVER (ROWS UNBOUNDED PRECEDING)" for amount in self.amounts]
        summed = (
            f"SELECT *, row_number() OVER () - 1 AS place, [{', '.join(sums)}] AS sums FROM {self._copy.rows}"
        )
        with self._database.cursor() as cursor:
            cursor.execute(
                f"SELECT {self._fields}, place, sums FROM ({summed}) WHERE {' OR '.join(conditions)}"
            )
            while batch := cursor.fetchmany(1000):
                for line, cells, values, place, after in batch:
                    before = tuple(total - (value or 0) for total, value in zip(after, values, strict=True))
                    yield Entry(line, place, cells, values, before)

    def _all(self, sql: str) -> list[Any]:
        return list(self._database.execute(sql).fetchall())


def _towers(entry: Entry, others: list[Entry]) -> bool:
    """Whether one of a row's figures is far larger than those of other rows."""
    columns = zip(entry.amounts, zip(*(other.amounts for other in others), strict=True), strict=True)
    return any(abs(amount) > _FAR_LARGER * sum(map(abs, column)) / len(column) for amount, column in columns)
