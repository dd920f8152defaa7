"""The `query` tool: one SELECT over the tables, in a database that can reach nothing else."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from earnest.core.errors import ToolError
from earnest.support.errors import require
from earnest.support.text import clip
from earnest.tools._tables import pitfalls, views
from earnest.tools._tables.catalog import Catalog
from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import extent
from earnest.tools._tables.statement import Statement
from earnest.tools._tables.table import SETTINGS, Table
from earnest.tools.sql import limits, misses
from earnest.tools.sql.results import Found, Sql, description
from earnest.tools.sql.values import quoted

MAX_SPILL = "4GB"

# The words that name a table only in quotes.
_KEYWORDS = (
    "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
)


class Queries:
    """Runs queries over a catalog's tables."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._duckdb = require("duckdb", "tables")
        self._lock = threading.Lock()  # Queries take turns, so that they share one allowance of memory.
        self._shown: dict[str, str] = {}
        for name in catalog.places:
            simple = views.plain_name(name)
            is_taken = simple in self._shown or simple in catalog.places
            self._shown[name if is_taken else simple] = name
        self._names = self._shown | {name: name for name in catalog.places}

    def description(self) -> str:
        with self._new_database() as database:
            keywords = {word for (word,) in database.execute(_KEYWORDS).fetchall()}
        tables = [
            views.described(quoted(shown) if shown.lower() in keywords else shown, self._catalog[name])
            for shown, name in self._shown.items()
        ]
        return description("DuckDB", tables)

    def query(self, sql: Sql) -> dict[str, Any]:
        with self._lock, self._new_database() as database:
            sql = self._with_its_table(database, sql)
            statement = Statement(database, sql)
            tables = self._tables_of(statement)
            used = [
                (table, column)
                for table in dict.fromkeys(tables.values())
                for column in table.columns
                if statement.names(column.name)
            ]
            pitfalls.refuse_wrong_order(statement, used)
            notes = list(pitfalls.notes_on(statement, used, tables.values()))
            _confine(database, tables)
            found = Found(notes)
            try:
                with limits.time_limit(database.interrupt):
                    relation = database.sql(sql)
                    found.read(relation.columns, relation.limit(limits.MAX_ROWS + 1).fetchall())
                    found.absent = list(_absent_texts(statement, used))
                    found.counts = self._counts(database, statement)
                    if found.is_cut_short:
                        found.total = len(database.sql(sql))
            except self._duckdb.Error as error:
                raise ToolError(_explained(error, tables)) from error
        return found.result(f"{column.name} has {extent(table, column)}." for table, column in used)

    @contextmanager
    def _new_database(self) -> Iterator[Any]:
        with tempfile.TemporaryDirectory(prefix="earnest-query-") as spill:
            settings = SETTINGS | {"temp_directory": spill, "max_temp_directory_size": MAX_SPILL}
            # Otherwise a name in a query could stand for one of this process's variables.
            with self._duckdb.connect(config=settings | {"python_enable_replacements": False}) as database:
                database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                yield database

    def _with_its_table(self, database: Any, sql: str) -> str:
        """The query, with the FROM that it left out if only one table can be meant."""
        if len(self._shown) != 1 or not Statement(database, sql).lacks_from:
            return sql
        [table] = self._shown
        return f"FROM {quoted(table)} {sql}"

    def _tables_of(self, statement: Statement) -> dict[str, Table]:
        known = {name.casefold() for name in self._names}
        for name in statement.tables:
            if name.casefold() not in known:
                raise misses.no_such_table(name, self._shown)
        tables = {name: self._catalog[own] for name, own in self._names.items() if statement.mentions(name)}
        if not tables:
            raise misses.no_table(self._shown)
        return tables

    def _counts(self, database: Any, statement: Statement) -> list[int]:
        counts = []
        for sql in statement.row_counts():
            # A subquery that refers to the query around it has no count of its own.
            with suppress(self._duckdb.BinderException, self._duckdb.CatalogException):
                counts.append(database.execute(sql).fetchall()[0][0])
        return counts


def _confine(database: Any, tables: dict[str, Table]) -> None:
    """Give the database these tables, and take away for good all other files and the network."""
    for name, table in tables.items():
        database.execute(f"CREATE OR REPLACE VIEW {quoted(name)} AS {views.view_of(table)}")
    database.execute("SET allowed_paths = ?", [[str(views.typed_copy(table)) for table in tables.values()]])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")


def _absent_texts(statement: Statement, used: list[tuple[Table, Column]]) -> Iterator[str]:
    """Notes on the texts that are sought and that no row has. A near miss raises a `ToolError`."""
    for name, text in statement.texts_sought():
        holders = [
            pair for pair in used if pair[1].name.casefold() == name.casefold() and pair[1].kind == "text"
        ]
        values = []
        for table, column in holders:
            # The text itself sorts first, so the limit cannot hide it.
            values += table.query(
                f"""SELECT DISTINCT {column.cell} AS text FROM data WHERE text IS NOT NULL
                    ORDER BY lower(text) != lower($sought) LIMIT {misses.MOST_VALUES_COMPARED}""",
                {"sought": text},
            )
        spellings = [value for (value,) in values]
        if holders and text.lower() not in map(str.lower, spellings):
            yield misses.absent_text(name, text, spellings)


def _explained(error: Exception, tables: dict[str, Table]) -> str:
    """DuckDB's message, which names a near miss, without its copy of the query."""
    message = clip(" ".join(str(error).partition("\nLINE ")[0].split()), 400)
    message = message.partition(" Either add it to")[0]  # It suggests ANY_VALUE, which gives a wrong answer.
    if "Referenced" not in message:
        return message
    columns = [column.name for table in tables.values() for column in table.columns]
    return misses.with_columns(message, columns)
