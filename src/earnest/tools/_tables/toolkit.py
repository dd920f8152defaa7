"""The tools that need no SQL. Their docstrings are what a model reads, so they are short."""

from collections.abc import Sequence
from typing import Any, Literal

from earnest.core.errors import ToolError
from earnest.tools._tables import analysis
from earnest.tools._tables.aggregates import Measure, Operation, Period
from earnest.tools._tables.catalog import Catalog
from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import Condition, Selection, extent, one_of
from earnest.tools.sql.values import plain

MAX_ROWS = 100
MAX_COLUMNS_SHOWN = 50
Order = Literal["highest", "lowest"]


class Toolkit:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def aggregate(self, column: str, operation: Operation, *, table: str) -> dict[str, Any]:
        """One figure for a whole column. Gives {"value"}, and for min or max its "date" too."""
        return Measure(Selection(self._catalog[table]), column, operation).overall()

    def describe_table(self, *, table: str) -> dict[str, Any]:
        """Count the rows and list the columns."""
        source = self._catalog[table]
        everything = Selection(source)
        columns = {}
        for column in _shown(everything, source.columns):
            columns[column.name] = column.doubt or f"{column.kind}: {extent(source, column)}"
            if not column.doubt:
                everything.account(column, fate="with no value")
        return everything.result(
            table=table, rows=source.size, column_count=len(source.columns), columns=columns
        )

    def breakdown(
        self,
        column: str,
        operation: Operation,
        where: Sequence[Condition] = (),
        group_by: str = "",
        period: Period | None = None,
        order: Order | None = None,
        *,
        table: str,
    ) -> dict[str, Any]:
        """One figure for the rows that match `where`, as {"value"}. Dates are YYYY[-MM[-DD]].

        With group_by or period, it gives {"groups": [{"group", "value"}]}.
        """
        measure = Measure(Selection(self._catalog[table], where), column, operation)
        if not group_by and not period:
            return measure.overall()
        return measure.by_group(group_by, period, one_of(order, Order) if order else "group", MAX_ROWS)

    def find_rows(
        self,
        where: Sequence[Condition] = (),
        sort_by: str = "",
        order: Order = "highest",
        limit: int = 5,
        columns: Sequence[str] = (),
        *,
        table: str,
    ) -> dict[str, Any]:
        """Show a few rows that match. Gives {"found": [rows], "total_rows"}."""
        if limit < 1:
            raise ToolError(f"limit is {limit}; use 1 to {MAX_ROWS}.")
        selection = Selection(self._catalog[table], where)
        source, sort, sorted_by = selection.table, "line", None
        if sort_by:
            by = source.column(sort_by)
            selection.account(by, fate="sorted last")
            sort = f"{by.key} {'DESC' if one_of(order, Order) == 'highest' else 'ASC'} NULLS LAST, line"
            sorted_by = f"{by.name}, {order} first"
        shown = _shown(selection, [source.column(name) for name in columns] or source.columns)
        fields = ", ".join(f"{'NULL' if column.doubt else column.value}, {column.cell}" for column in shown)
        found = selection.query(
            f"SELECT {fields} FROM (FROM {selection.rows} ORDER BY {sort} LIMIT {min(limit, MAX_ROWS):d})"
            f" ORDER BY {sort}"
        )
        # A cell that cannot be read is shown as it was written.
        rows = [
            {
                column.name: plain(cell if value is None else value)
                for column, value, cell in zip(shown, row[::2], row[1::2], strict=True)
            }
            for row in found
        ]
        [(total,)] = selection.query(f"SELECT count(*) FROM {selection.rows}")
        if not total:
            selection.notes.append(selection.why_empty())
        return selection.result(found=rows, total_rows=total, sorted_by=sorted_by)

    def analyze(
        self,
        test: analysis.Test,
        column: str,
        other: str = "",
        where: Sequence[Condition] = (),
        *,
        table: str,
    ) -> dict[str, Any]:
        """Only for a question about significance: a p-value against another column, or time."""
        selection = Selection(self._catalog[table], where)
        run = getattr(analysis, one_of(test, analysis.Test))
        if selection.is_empty():
            raise selection.refuse("")
        subject = selection.table.column(column).needs(test, "number")
        against = selection.table.first_of("date") if test == "trend" else None
        if other:
            against = selection.table.column(other)
        if against is None:
            raise ToolError(f"{test} needs a second column; name it as other.")
        if against is subject:
            raise ToolError(f"column and other are both {subject.name}; pick two different columns.")
        figures = run(selection, subject, against)
        return selection.result(test=test, column=subject.name, other=against.name, **figures)


def _shown(selection: Selection, columns: list[Column]) -> list[Column]:
    if len(columns) > MAX_COLUMNS_SHOWN:
        selection.notes.append(f"Only the first {MAX_COLUMNS_SHOWN} of {len(columns)} columns are shown.")
    return columns[:MAX_COLUMNS_SHOWN]
