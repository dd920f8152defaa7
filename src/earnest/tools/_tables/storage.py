"""A table's typed copy: a Parquet file that holds each cell's text and its value.

Column 0 is stored as `t0`, the text; `v0`, the number or date; and `i0`, a time with an offset, in UTC.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from earnest.tools._tables.cells import tidy_sql
from earnest.tools._tables.columns import Column

SAMPLE_ROWS = 2000
FEW_CELLS = 100
_CELLS_SAMPLED = 60_000
_CELLS_IN_A_GROUP = 250_000
_MOST_CONVERTED = 40
"""The SQL that reads a column takes about 1 MB, so the rest of a wide table is read when it is used."""


@dataclass(frozen=True)
class Copy:
    """A table as it is stored."""

    path: Path
    size: int
    columns: list[Column]
    cells: list[str]
    """SQL for each column's text."""
    line: str = "line"
    """SQL for a row's line number."""
    name: str = ""
    """What tells it from the other tables of its file."""
    notes: list[str] = dataclasses.field(default_factory=list)

    @property
    def file(self) -> str:
        return f"read_parquet({literal(str(self.path))}, hive_partitioning = false)"

    @property
    def rows(self) -> str:
        """SQL for the rows, with all that the columns' `cell` and `reading` refer to."""
        cells = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(self.cells))
        return f"(SELECT {self.line} AS line, {cells}, COLUMNS('^[vit][0-9]') FROM {self.file})"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def store(database: Any, rows: str, columns: list[Column], path: Path) -> Copy:
    """Copy `rows(line, c0, c1, ...)`, whose text is tidy."""
    fields, converted = ["line"], _to_convert(columns, [])
    for place, column in enumerate(columns):
        fields.append(f"{column.cell} AS t{place}")
        if place in converted:
            fields += _values(column, place)
    selected = f"SELECT {', '.join(fields)} FROM {_with_plain_values(rows, columns)}"
    size = _write(database, selected, columns, path)
    return Copy(path, size, _as_stored(columns, converted), [f"t{place}" for place in range(len(columns))])


def store_in_bulk(
    database: Any, rows: str, is_odd: str, columns: list[Column], path: Path, first_line: int, lean: list[int]
) -> Copy:
    """Copy `rows(c0, c1, ...)` as they were parsed, with the least work, and with a column `is_odd`.

    Text is tidied when it is used, and a plain number or date is stored without its text. The `lean` columns
    are taken to hold nothing else. If they do, the row is marked as odd or `is_in_range` is false.
    """
    fields, cells, converted = [], [], _to_convert(columns, lean)
    for place, column in enumerate(columns):
        cell = tidy_sql(f"t{place}")
        if place not in converted:
            fields.append(f"{column.cell} AS t{place}")
        elif not column.plain:
            fields += [f"{column.cell} AS t{place}", *_values(column, place, is_tidy=False)]
        elif place in lean:
            fields.append(f"p{place} AS v{place}")
            cell = column.plain.written.format(f"v{place}")
        else:
            text = f"CASE WHEN {_is_plain(column, f'p{place}')} THEN NULL ELSE {column.cell} END"
            fields += [f"{text} AS t{place}", *_values(column, place, is_tidy=False)]
            cell = f"coalesce({cell}, {column.plain.written.format(f'v{place}')})"
        cells.append(cell)
    if lean:  # A row that is short, empty or a header has a gap, so only such rows need a closer look.
        gaps = [f"p{place} IS NULL" for place in lean] + [f"{columns[-1].cell} IS NULL"]
        unread = " OR ".join(f"(p{place} IS NULL AND c{place} != '')" for place in lean)
        is_odd = f"CASE WHEN {' OR '.join(gaps)} THEN {unread} OR {is_odd} ELSE false END"
    selected = f"SELECT {is_odd} AS is_odd, {', '.join(fields)} FROM {_with_plain_values(rows, columns)}"
    size = _write(database, selected, columns, path)
    return Copy(path, size, _as_stored(columns, converted), cells, line=f"file_row_number + {first_line:d}")


def is_in_range(database: Any, copy: Copy, places: list[int]) -> bool:
    """Whether these columns are free of what a cast reads and we do not, such as NaN and the year 24."""
    extremes = (_is_plain(copy.columns[at], f"{end}(v{at})") for at in places for end in ("min", "max"))
    sql = f"SELECT {', '.join(extremes)} FROM {copy.file}"
    return not places or False not in database.execute(sql).fetchall()[0]


def rewritten(database: Any, copy: Copy, kept: str, line: str = "line") -> Copy:
    """The copy with only the rows that meet a condition, and perhaps with other line numbers."""
    partial = copy.path.with_suffix(".partial")
    rows = f"SELECT {line} AS line, COLUMNS('^[vit][0-9]') FROM {copy.rows} WHERE {kept}"
    size = _write(database, rows, copy.columns, partial)
    partial.replace(copy.path)
    return dataclasses.replace(copy, size=size, line="line")


def rows_to_sample(width: int) -> int:
    return max(min(SAMPLE_ROWS, _CELLS_SAMPLED // width), 3 * FEW_CELLS)


def sample(database: Any, rows: str, width: int) -> list[list[str]]:
    """Each column's cells from all over `rows(line, c0, c1, ...)`."""
    [(size,)] = database.execute(f"SELECT count(*) FROM {rows}").fetchall()
    spread = f"hash(line) % {size // rows_to_sample(width) + 1} = 0"
    found = database.execute(f"SELECT * EXCLUDE (line) FROM {rows} WHERE {spread}").fetchall()
    samples = [[row[place] for row in found if row[place]] for place in range(width)]
    if len(found) == size:
        return samples
    return topped_up(database, rows, samples)


def topped_up(database: Any, rows: str, samples: list[list[str]]) -> list[list[str]]:
    """The samples, with each sparse column sampled by itself."""

    def filled(cell: str) -> list[str]:
        sql = f"SELECT {cell} FROM {rows} WHERE {cell} IS NOT NULL LIMIT {SAMPLE_ROWS}"
        return [text for (text,) in database.execute(sql).fetchall()]

    return [filled(f"c{place}") if len(cells) < FEW_CELLS else cells for place, cells in enumerate(samples)]


def _to_convert(columns: list[Column], lean: list[int]) -> set[int]:
    """The places of the columns whose values are stored."""
    others = [place for place, column in enumerate(columns) if column.kind != "text" and place not in lean]
    return {*lean, *others[:_MOST_CONVERTED]}


def _with_plain_values(rows: str, columns: list[Column]) -> str:
    plain = [f"{column.plain.reading} AS p{place}" for place, column in enumerate(columns) if column.plain]
    return f"(SELECT {', '.join(['*', *plain])} FROM {rows})"


def _is_plain(column: Column, value: str) -> str:
    lowest = "-infinity" if column.kind == "number" else "0999-12-31"
    return f"({value} > '{lowest}' AND {value} < 'infinity')"


def _values(column: Column, place: int, is_tidy: bool = True) -> list[str]:
    def on_tidy_text(sql: str) -> str:
        if is_tidy:
            return sql
        return f"list_transform([{tidy_sql(column.cell)}], lambda {column.cell}: {sql})[1]"

    value = on_tidy_text(column.reading)
    if column.plain:
        is_plain = _is_plain(column, f"p{place}")
        value = f"CASE WHEN {is_plain} THEN p{place} WHEN {column.cell} != '' THEN {value} END"
    if column.is_huge:
        value = f"({value})::DECIMAL(38)"  # Parquet would round a HUGEINT.
    if column.instant:
        return [f"{value} AS v{place}", f"{on_tidy_text(column.instant)} AS i{place}"]
    return [f"{value} AS v{place}"]


def _as_stored(columns: list[Column], converted: set[int]) -> list[Column]:
    stored = []
    for place, column in enumerate(columns):
        if place in converted:
            reading = f"v{place}::HUGEINT" if column.is_huge else f"v{place}"
            instant = f"i{place}" if column.instant else ""
            column = dataclasses.replace(column, reading=reading, instant=instant)
        elif column.plain and column.plain.is_only and column.kind == "number":
            # Every query prepares the SQL of every column, so that of a wide table must be short.
            plain = column.plain.reading
            column = dataclasses.replace(column, reading=f"if(isfinite({plain}), {plain}, NULL)")
        stored.append(dataclasses.replace(column, plain=None))
    return stored


def _write(database: Any, rows: str, columns: list[Column], path: Path) -> int:
    # Compression would take longer than parsing does. Small groups of rows stay in the processor's cache.
    group = max(2048, _CELLS_IN_A_GROUP // len(columns))
    settings = f"""COMPRESSION uncompressed, ROW_GROUP_SIZE {group},
        DICTIONARY_SIZE_LIMIT 256, WRITE_BLOOM_FILTER false"""
    [(size,)] = database.execute(
        f"COPY ({rows}) TO {literal(str(path))} (FORMAT parquet, {settings})"
    ).fetchall()
    return int(size)
