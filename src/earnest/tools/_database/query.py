"""The `query` tool: one SELECT over a database's own tables."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from earnest.core.errors import ToolError
from earnest.support.text import clip, counted
from earnest.tools._database import pitfalls
from earnest.tools._database.connection import Column, Connection, Database, DatabaseError, Table
from earnest.tools._database.dialects import name_in, text_in
from earnest.tools._database.overview import overview
from earnest.tools._database.samples import Sample, samples_of
from earnest.tools._database.statement import Statement
from earnest.tools.sql import limits, misses
from earnest.tools.sql.results import Found, Sql, description
from earnest.tools.sql.values import quoted

SECONDS_TO_COUNT = 10.0

_UNKNOWN_COLUMN = re.compile(r'no such column: (?:.*\.)?(.+)|column (?:\w+\.)?"?(.+?)"? does not exist')


class Queries:
    """Runs queries over a database's tables, or over the `wanted` ones."""

    def __init__(self, database: Database, wanted: Sequence[str] | None) -> None:
        self._database = database
        self._wanted = wanted

    def description(self) -> str:
        with self._database.connect() as connection:
            tables = self._tables(connection)
            if not tables:
                raise ToolError("The database has no table that can be read; check its URL and its grants.")
            return description(
                self._database.product, ["Division keeps its fraction.", *overview(connection, tables)]
            )

    def query(self, sql: Sql) -> dict[str, Any]:
        with self._database.connect() as connection:
            tables = self._tables(connection)
            statement = Statement(sql, connection.dialect, tables[0] if len(tables) == 1 else None)
            return _Query(connection, statement, _tables_read(statement, tables)).run()

    def _tables(self, connection: Connection) -> list[Table]:
        tables = connection.tables()
        if self._wanted is None:
            return tables
        by_name = {table.name: table for table in reversed(tables)}
        by_name |= {f"{table.schema}.{table.name}": table for table in tables}
        by_name |= {table.shown: table for table in tables}
        for name in self._wanted:
            if name not in by_name:
                raise misses.no_such_table(str(name), [table.shown for table in tables])
        return list(dict.fromkeys(by_name[name] for name in self._wanted))


def _tables_read(statement: Statement, tables: list[Table]) -> list[Table]:
    names = [table.shown for table in tables]
    read = []
    for reference in statement.tables:
        meant = [table for table in tables if statement.means(reference, table)]
        if not meant:
            raise misses.no_such_table(".".join(part.name for part in reference.parts), names)
        read += meant
    if not read:
        raise misses.no_table(names)
    return list(dict.fromkeys(read))


class _Query:
    """One query, with the lesser ones that say what its result rests on."""

    def __init__(self, connection: Connection, statement: Statement, tables: list[Table]) -> None:
        self._connection = connection
        self._statement = statement
        self._tables = tables
        self._columns: list[tuple[Table, Column]] = []
        self._found = Found()

    def run(self) -> dict[str, Any]:
        found = self._found
        try:
            with limits.time_limit(self._connection.interrupt):
                self._columns = [
                    (table, each) for table in self._tables for each in self._connection.columns(table)
                ]
                self._refuse_unsafe_functions()
                self._avoid_pitfalls()
                self._read()
                found.absent = list(self._absent_texts())
        except DatabaseError as error:
            raise ToolError(self._explained(str(error))) from error
        self._account()
        return found.result(self._ranges())

    def _refuse_unsafe_functions(self) -> None:
        known = {name.lower() for table, column in self._columns for name in (table.name, column.name)}
        for name in self._connection.unsafe(self._statement.functions(known)):
            raise ToolError(f"{name}() is not available, as it may do more than read the tables.")

    def _avoid_pitfalls(self) -> None:
        dialect, uses_of = self._connection.dialect, self._statement.uses_of
        at_risk = [
            (table, column)
            for table, column in self._columns
            if pitfalls.may_mislead(column, uses_of(column.name), dialect)
        ]
        for _, sample in self._samples(at_risk):
            uses = uses_of(sample.column.name)
            pitfalls.refuse_misuse(sample, uses, dialect)
            self._found.notes += pitfalls.notes_on(sample, uses)

    def _read(self) -> None:
        query = f"({self._statement.sql}) AS found"
        with self._connection.select(f"SELECT * FROM {query} LIMIT {limits.MAX_ROWS + 1}") as (names, rows):
            self._found.read(names, rows)
        if self._found.is_cut_short:
            [(self._found.total,)] = self._connection.rows(f"SELECT count(*) FROM {query}")

    def _account(self) -> None:
        """Look over the rows behind the result. If that takes too long, the result still stands."""
        found = self._found
        try:
            with limits.time_limit(self._connection.interrupt, SECONDS_TO_COUNT) as is_late:
                found.counts = list(self._counts(is_late))
                if self._connection.dialect == "sqlite":
                    found.notes += self._texts_among_numbers()
        except (ToolError, DatabaseError):
            found.notes.append("The rows that the result rests on could not all be looked over in time.")

    def _counts(self, is_late: Callable[[], bool]) -> Iterator[int]:
        for sql in self._statement.row_counts():
            try:
                yield self._connection.rows(sql)[0][0]
            except DatabaseError:  # A subquery that refers to the query around it has no count of its own.
                if is_late():
                    raise

    def _absent_texts(self) -> Iterator[str]:
        """Notes on the texts that are sought and that no row has. A near miss raises a `ToolError`."""
        for name, text in self._statement.texts_sought():
            holders = [
                self._names(table, column)
                for table, column in self._columns
                if column.is_text and column.name.lower() == name.lower()
            ]
            if holders and not any(self._has_text(*holder, text) for holder in holders):
                values = [value for holder in holders for value in self._texts_in(*holder)]
                yield misses.absent_text(name, text, values)

    def _has_text(self, table: str, column: str, text: str) -> bool:
        sought = text_in(self._connection.dialect, text)
        return bool(self._connection.rows(f"SELECT 1 FROM {table} WHERE {column} = {sought} LIMIT 1"))

    def _texts_in(self, table: str, column: str) -> list[str]:
        rows = self._connection.rows(
            f"SELECT DISTINCT substr({column}, 1, 200) FROM {table} LIMIT {misses.MOST_VALUES_COMPARED}"
        )
        return [value for (value,) in rows if isinstance(value, str)]

    def _texts_among_numbers(self) -> Iterator[str]:
        for table, sample in self._samples(self._named_columns()):
            name = sample.column.name
            if not sample.is_numbers:
                continue
            table_name, column_name = self._names(table, sample.column)
            [(count, text)] = self._connection.rows(
                f"SELECT count(*), min({column_name}) FROM {table_name} WHERE typeof({column_name}) = 'text'"
            )
            if count:
                yield (
                    f"{name} has text such as {clip(text, 40)!r} in {counted(count, 'row')} of "
                    f"{table.shown}. SQLite adds text up as 0, and sorts it above every number."
                )

    def _ranges(self) -> Iterator[str]:
        samples = []
        with (
            suppress(DatabaseError, ToolError),
            limits.time_limit(self._connection.interrupt, SECONDS_TO_COUNT),
        ):
            samples = [sample for _, sample in self._samples(self._named_columns())]
        for sample in samples:
            yield f"{sample.column.name} has {sample.extent()}."

    def _named_columns(self) -> list[tuple[Table, Column]]:
        return [(table, column) for table, column in self._columns if self._statement.uses_of(column.name)]

    def _samples(self, columns: list[tuple[Table, Column]]) -> Iterator[tuple[Table, Sample]]:
        for table in self._tables:
            own = [column for holder, column in columns if holder == table]
            for sample in samples_of(self._connection, table, own):
                yield table, sample

    def _names(self, table: Table, column: Column) -> tuple[str, str]:
        dialect = self._connection.dialect
        return name_in(dialect, table.schema, table.name), name_in(dialect, column.name)

    def _explained(self, message: str) -> str:
        """The database's message. For a column that is not there, the near miss and the others follow."""
        message = clip(" ".join(message.split()), 400)
        unknown = _UNKNOWN_COLUMN.match(message)
        if not unknown:
            return message
        name = unknown[1] or unknown[2]
        columns = {column.name.lower(): column.name for _, column in self._columns}
        message = f"There is no column {name!r} there."
        for near in get_close_matches(name.lower(), columns, n=1):
            message += f" Did you mean {quoted(columns[near])}?"
        return misses.with_columns(message, [column.name for _, column in self._columns])
