"""One figure from a column: over a selection, or for each group in it."""

import math
from typing import Any, Literal

from earnest.core.errors import ToolError
from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import Selection, one_of
from earnest.tools.sql.values import plain

Operation = Literal["mean", "sum", "min", "max", "count", "median", "std", "distinct", "first", "last"]
Period = Literal["year", "quarter", "month", "week", "day"]

# Over `v`, the value; `k`, its key; and `moment`, its place in time.
_SQL = {
    "mean": "favg(v)",
    "sum": "fsum(v)",
    "min": "arg_min(v, k)",
    "max": "arg_max(v, k)",
    "count": "count(v)",
    "median": "avg(v) FILTER (abs(2 * place - size - 1) <= 1)",
    "std": "stddev_samp(v)",
    "distinct": "count(DISTINCT k)",
    "first": "arg_min(v, (moment, line))",
    "last": "arg_max(v, (moment, line))",
}
_PERIODS = {
    "year": "strftime({0}, '%Y')",
    "quarter": "strftime({0}, '%Y-Q') || quarter({0})",
    "month": "strftime({0}, '%Y-%m')",
    "week": "strftime({0}, '%G-W%V')",
    "day": "strftime({0}, '%Y-%m-%d')",
}
_PICKS = {"min": "k, line", "max": "k DESC, line", "first": "moment, line", "last": "moment DESC, line DESC"}


class Measure:
    """An operation on a column, over the selected rows that can give it a value."""

    def __init__(self, selection: Selection, name: str, operation: str) -> None:
        self._selection = selection
        self._operation = one_of(operation, Operation)
        column = selection.table.column(name)
        self._column = column
        if selection.is_empty() and operation != "count":
            raise selection.refuse("")
        if operation in ("min", "max"):
            column.needs(operation, "number", "date")
        elif operation in ("mean", "sum", "median", "std"):
            column.needs(operation, "number")
        if operation == "count":  # A cell counts whether or not it can be read.
            filled = f"CASE WHEN {column.reading} IS NULL THEN {column.cell} ELSE '' END"
            column = Column(column.name, filled, "text", filled)
        selection.account(column)
        if operation == "distinct":
            selection.note_spellings(column)
        self._dates = column if column.kind == "date" else selection.table.first_of("date")
        moment = "line"
        if operation in ("first", "last") and self._dates:
            moment = self._dates.key
            selection.account(self._dates)
        self._source = f"""(FROM (SELECT *, {column.value} AS v, {column.key} AS k, {moment} AS moment
                            FROM {selection.rows}) WHERE v IS NOT NULL AND moment IS NOT NULL)"""
        self._figure = _SQL[operation]
        if operation == "sum" and column.is_huge:
            self._figure = "sum(v)"

    def overall(self) -> dict[str, Any]:
        """The figure for the whole selection."""
        [(value, rows)] = self._selection.query(f"SELECT {self._figure}, count(*) FROM {self._input()}")
        if value is None:
            raise self._too_few()
        if self._selection.is_empty():
            self._selection.notes.append(self._selection.why_empty())
        place = {}
        if self._operation in _PICKS:
            place = self._place()
        return self._result(value=self._plain(value), **place, rows=rows)

    def by_group(self, name: str | None, period: str | None, order: str, limit: int) -> dict[str, Any]:
        """The figure for each value of a column, each period, or each pair of the two."""
        table = self._selection.table
        by = table.column(name) if name else table.first_of("date")
        if by is None:
            raise ToolError("period needs a date column, and this table has none; use group_by.")
        groups = [(by, period)]
        if period and by.kind != "date":
            dates = (table.first_of("date") or by).needs("period", "date")
            groups = [(by, None), (dates, period)]
        keys, labels = zip(*(self._grouping(*group) for group in groups), strict=True)
        sort = {"highest": "figure DESC NULLS LAST, ", "lowest": "figure, ", "group": ""}[order]
        found = self._selection.query(
            f"""SELECT {self._figure} AS figure, count(*), count(*) OVER (), sum(count(*)) OVER (),
                {", ".join(labels)} FROM {self._input(*keys)} GROUP BY {", ".join(keys)}
                ORDER BY {sort}{", ".join(keys)} LIMIT {limit:d}"""
        )
        if not found:
            raise self._too_few()
        shown = [
            {"group": _label(parts), "value": self._plain(value), "rows": rows}
            for value, rows, _, _, *parts in found
        ]
        title = ", ".join(_title(column, period) for column, period in groups)
        _, _, total_groups, total_rows, *_ = found[0]
        return self._result(group_by=title, groups=shown, total_groups=total_groups, rows=total_rows)

    def _input(self, *keys: str) -> str:
        """SQL for the rows that the figure is taken from.

        A median is taken from ranks: a sort can spill to disk, which DuckDB's own median cannot.
        """
        if self._operation != "median":
            return self._source
        group = f"PARTITION BY {', '.join(keys)}" if keys else ""
        return f"""(SELECT *, row_number() OVER ranked AS place, count(*) OVER ranked AS size
            FROM {self._source}
            WINDOW ranked AS ({group} ORDER BY v ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))"""

    def _grouping(self, column: Column, period: str | None) -> tuple[str, str]:
        """SQL for a group's key and for its label. Cells with no value form a group of their own."""
        self._selection.account(column, self._source, "grouped as (none)")
        self._selection.note_spellings(column)
        if period:
            key = _PERIODS[one_of(period, Period)].format(column.value)
            return key, f"min({key})"
        return column.key, f"min({column.value})"

    def _place(self) -> dict[str, Any]:
        """Where a picked value stands: its date, and its label or else its line."""
        label, dates = self._selection.table.columns[0], self._dates
        if not dates or dates is self._column:
            date = "NULL"
        elif dates.doubt:
            date = dates.cell  # It cannot be read, so it is shown as written.
        else:
            date = dates.value
        order = _PICKS[self._operation]
        [(line, when, name)] = self._selection.query(
            f"SELECT line, {date}, {label.cell} FROM {self._source} ORDER BY {order} LIMIT 1"
        )
        place = {"date": plain(when)}
        if label.kind == "text":
            place["row"] = plain(name)
        if self._operation in ("min", "max"):
            extreme = f"SELECT {self._operation}(k) FROM {self._source}"
            [(ties,)] = self._selection.query(f"SELECT count(*) FROM {self._source} WHERE k = ({extreme})")
            if ties > 1:
                self._selection.notes.append(f"{ties} rows have this value; the first in the file is shown.")
        if not any(place.values()):
            return {"line": line}
        return place

    def _plain(self, value: Any) -> Any:
        if isinstance(value, float) and not math.isfinite(value):
            raise ToolError(
                f"The {self._operation} of {self._column.name} overflows; filter out huge values."
            )
        if self._operation in ("mean", "std"):
            return plain(value, digits=10)
        return plain(value)

    def _too_few(self) -> ToolError:
        return self._selection.refuse(f"{self._column.name} has too few values for {self._operation}.")

    def _result(self, **fields: Any) -> dict[str, Any]:
        unit = None
        if self._operation not in ("count", "distinct"):
            unit = self._column.unit or None
        return self._selection.result(
            operation=self._operation, column=self._column.name, unit=unit, **fields
        )


def _title(column: Column, period: str | None) -> str:
    if period:
        return f"{period} of {column.name}"
    return column.name


def _label(parts: list[Any]) -> Any:
    labels = ["(none)" if part is None else plain(part) for part in parts]
    if len(labels) == 1:
        return labels[0]
    return labels
