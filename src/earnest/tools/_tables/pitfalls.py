"""Where a query's result would mislead with no error: a wrong order, cells with no value, a day cut short."""

from collections.abc import Iterable, Iterator

from earnest.core.errors import ToolError
from earnest.tools._tables import views
from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import Selection
from earnest.tools._tables.statement import Statement
from earnest.tools._tables.table import Table
from earnest.tools.sql import spellings
from earnest.tools.sql.values import quoted

Used = list[tuple[Table, Column]]
"""The columns that a query names."""

_ROWS_SAMPLED = 2000
_MOST_COLUMNS_UNNAMED = 50


def refuse_wrong_order(statement: Statement, used: Used) -> None:
    for table, column in used:
        name = column.name
        if statement.orders_by(name) and views.is_out_of_order(table, column):
            raise ToolError(
                f"{name} has times in several time zones; order by {quoted(views.in_utc(column))}."
            )
        if column.kind == "text" and (statement.orders_by(name) or statement.compares_size_of(name)):
            sample = table.query(f"SELECT {column.cell} FROM data LIMIT {_ROWS_SAMPLED}")
            if pair := spellings.missorted_figures(text for (text,) in sample):
                raise ToolError(
                    f"{name} holds figures as text, where {pair[0]!r} is more than {pair[1]!r}; "
                    f"if units agree, write regexp_replace({quoted(name)}, '[^0-9.-]', '', 'g')::DOUBLE."
                )


def notes_on(statement: Statement, used: Used, tables: Iterable[Table]) -> Iterator[str]:
    """A column that can be read in two ways raises a `ToolError`."""
    for table, column in used:
        everything = Selection(table)
        everything.account(column, fate="with no value")
        everything.note_spellings(column)
        yield from everything.notes
        yield from _days_cut_short(statement, table, column)
    for table in tables:
        yield from _unread_cells(table) if statement.gives_every_column else table.notes


def _days_cut_short(statement: Statement, table: Table, column: Column) -> Iterator[str]:
    for day in statement.last_days(column.name) if column.kind == "date" else ():
        is_later = f"{column.reading} != date_trunc('day', {column.reading})"
        is_that_day = f"{column.reading}::DATE = try_cast($day AS DATE)"
        if table.query(f"SELECT 1 FROM data WHERE {is_that_day} AND {is_later} LIMIT 1", {"day": day}):
            yield spellings.midnight_note(column.name, day)


def _unread_cells(table: Table) -> list[str]:
    """The table's notes, and those on cells that `*` shows as empty though they are not."""
    everything = Selection(table)
    for column in table.columns[:_MOST_COLUMNS_UNNAMED]:
        if column.kind != "text" and not column.doubt:
            everything.account(column, f"(FROM data WHERE {column.cell} IS NOT NULL)", fate="with no value")
    return everything.notes
