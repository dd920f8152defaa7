"""The rows that some conditions pick, and an account of those that a result cannot rest on."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from typing_extensions import TypedDict  # Pydantic refuses the standard one before Python 3.12.

from earnest.core.errors import ToolError
from earnest.support.text import clip
from earnest.tools._tables.cells import NUMBER, UNIT, tidy
from earnest.tools._tables.columns import Column, folded
from earnest.tools._tables.notes import rows_text
from earnest.tools._tables.table import Table
from earnest.tools.sql.values import plain

Comparison = Literal["=", "!=", "<", "<=", ">", ">=", "contains"]
MAX_CONDITIONS = 20
_ALL_COUNTED = 200_000
_ROWS_GLANCED_AT = 20_000
_WITHIN = {
    "=": "{value} >= {start} AND {value} < {end}",
    "!=": "({value} < {start} OR {value} >= {end})",
    "<": "{value} < {start}",
    "<=": "{value} < {end}",
    ">": "{value} >= {end}",
    ">=": "{value} >= {start}",
}


class Condition(TypedDict):
    column: str
    op: Comparison
    value: str


class Selection:
    """The rows of a table that meet some conditions.

    `rows` is the SQL for the picked rows, and `notes` gathers what a result must say of the others.
    """

    def __init__(self, table: Table, where: Sequence[Condition] = ()) -> None:
        if len(where) > MAX_CONDITIONS:
            raise ToolError(f"There are over {MAX_CONDITIONS} conditions; use fewer.")
        self.table = table
        self.notes = list(table.notes)
        self._values: dict[str, Any] = {}
        self._tested = [table.column(condition["column"]) for condition in where]
        tests, texts = ["true"], []
        for column, condition in zip(self._tested, where, strict=True):
            op, value = one_of(condition["op"], Comparison), tidy(str(condition["value"]))
            tests.append(self._test(column, op, value))
            texts.append(f"{column.name} {op} {clip(value, 60) or '(empty)'}")
        self.text = " and ".join(texts)
        self._test_sql = " AND ".join(tests)
        self.rows = f"(FROM data WHERE {self._test_sql})"
        for column in self._tested:
            # Only a row that no other condition rules out could have changed the result.
            self.account(column, f"(FROM data WHERE ({self._test_sql}) IS NULL)")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.table.query(sql, self._values)

    def account(self, column: Column, rows: str = "", fate: str = "left out") -> None:
        """Note the cells of a column that give no value, and how the rest were read."""
        gaps = self.query(
            f"""SELECT {column.cell} IS NULL AS empty, count(*), min(line), arg_min({column.cell}, line)
                FROM {rows or self.rows} WHERE {column.value} IS NULL GROUP BY empty ORDER BY empty"""
        )
        for empty, count, line, cell in gaps:
            why = "is empty"
            if not empty:
                why = f"is not a {column.kind} ({clip(cell, 40)!r})"
            self.notes.append(f"{rows_text(count, line)} {fate}: {column.name} {why}.")
        if column.note:
            self.notes.append(column.note)

    def note_spellings(self, column: Column) -> None:
        if column.kind == "text":
            for one, other in self.query(
                f"""SELECT min({column.cell}) AS one, max({column.cell}) AS other
                    FROM (SELECT DISTINCT {column.cell} FROM {self.rows})
                    GROUP BY {column.key} HAVING one != other ORDER BY one LIMIT 1"""
            ):
                spellings = f"{clip(one, 40)!r} and {clip(other, 40)!r}"
                self.notes.append(f"Spellings such as {spellings} in {column.name} count as one value.")

    def is_empty(self) -> bool:
        return not self.query(f"SELECT 1 FROM {self.rows} LIMIT 1")

    def why_empty(self) -> str:
        if not self.table.size:
            return "The table has no rows."
        ranges = dict.fromkeys(f"{column.name} has {extent(self.table, column)}" for column in self._tested)
        return f"No row has {self.text}; {'; '.join(ranges)}."

    def refuse(self, why: str) -> ToolError:
        if self.is_empty():
            why = self.why_empty()
        return ToolError(" ".join([why, *dict.fromkeys(self.notes)]))

    def result(self, **fields: Any) -> dict[str, Any]:
        for column in self._tested:
            self.note_spellings(column)
        fields |= {"where": self.text or None, "notes": list(dict.fromkeys(self.notes)) or None}
        return {name: value for name, value in fields.items() if value is not None}

    def _bind(self, value: Any) -> str:
        name = f"v{len(self._values)}"
        self._values[name] = value
        return f"${name}"

    def _test(self, column: Column, op: str, value: str) -> str:
        """One condition as SQL."""
        if not value and op == "=":
            return f"{column.cell} IS NULL"
        if not value and op == "!=":
            return f"{column.cell} IS NOT NULL"
        if op == "contains":
            return f"contains(lower(coalesce({column.cell}, '')), lower({self._bind(value)}))"
        if column.kind == "date":
            start, end = map(self._bind, _period(value, column))
            is_instant = ":" in value and datetime.fromisoformat(value).tzinfo is not None
            return _WITHIN[op].format(value=column.key if is_instant else column.value, start=start, end=end)
        if column.kind == "number":
            return f"{column.value} {op} {self._bind(_number(value, column))}"
        if op not in ("=", "!="):
            column.needs(f"The comparison {op}", "number", "date")
        return f"coalesce({column.key}, '') {op} {folded(self._bind(value))}"


def one_of(choice: str, literal: Any) -> str:
    """The choice, if the `Literal` has it. Direct calls are not validated, and these words choose SQL."""
    if choice not in get_args(literal):
        raise ToolError(f"{clip(str(choice), 60)!r} is not valid; use {', '.join(get_args(literal))}.")
    return choice


def extent(table: Table, column: Column) -> str:
    """What a column holds, in a few words."""
    if column.kind == "text":
        # Counting the values of a large table would take longer than reading it did.
        is_large = table.size > _ALL_COUNTED
        rows = f"SELECT {column.cell} FROM data WHERE {column.cell} IS NOT NULL"
        if is_large:
            rows += f" LIMIT {_ROWS_GLANCED_AT}"
        common = table.query(
            f"""SELECT min({column.cell}) AS text, count(*) OVER () FROM ({rows})
                GROUP BY {column.key} ORDER BY count(*) DESC, text LIMIT 6"""
        )
        if not common:
            return "no values"
        listed = ", ".join(repr(clip(text, 40)) for text, _ in common)
        total = common[0][1]
        if is_large:
            return f"{listed}, and perhaps others"
        if total > len(common):
            listed += f", ... ({total} values)"
        return listed
    [(low, high)] = table.query(f"SELECT min(v), max(v) FROM (SELECT {column.value} AS v FROM data)")
    if low is None:
        return "no values"
    return f"{plain(low)} to {plain(high)}"


def _number(text: str, column: Column) -> int | float:
    digits = re.sub(f"{UNIT}|[, ]", "", text)
    try:
        if NUMBER["."].fullmatch(text):
            if re.fullmatch(r"-?\d{1,30}", digits):
                return int(digits)
            return float(digits)
    except ValueError:
        pass
    raise ToolError(f"{column.name} holds numbers, and {clip(text, 60)!r} is not one; write it like 1234.5.")


def _period(text: str, column: Column) -> tuple[datetime, datetime]:
    """The start and end of the year, month, day or moment that a text names."""
    try:
        parts = re.fullmatch(r"(\d{4})(?:[-/](\d\d?))?(?:[-/](\d\d?))?", text)
        if not parts:
            if ":" not in text:
                raise ValueError("it has no time of day")
            moment = datetime.fromisoformat(text)
            start = moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
            return start, start + timedelta(microseconds=1)
        year, month, day = (int(part or 1) for part in parts.groups())
        start = datetime(year, month, day)
        if parts[3]:
            return start, start + timedelta(days=1)
        if parts[2] and month < 12:
            return start, datetime(year, month + 1, 1)
        return start, datetime(year + 1, 1, 1)
    except (ValueError, OverflowError) as error:
        raise ToolError(
            f"{column.name} holds dates, not {clip(text, 60)!r}; write 2024, 2024-03 or 2024-03-31."
        ) from error
