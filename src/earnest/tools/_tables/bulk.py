"""The quick way through a large CSV file: DuckDB parses it, and only its two ends are read row by row.

That gives the same table only if every line between the ends is an ordinary row. So this is checked, and any
other file is left to the reader that looks at every row.
"""

import csv
import glob
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from earnest.support.errors import require
from earnest.tools._tables import layout, storage
from earnest.tools._tables.cells import kind_of, tidy, tidy_sql
from earnest.tools._tables.columns import profile
from earnest.tools._tables.formats import text
from earnest.tools._tables.formats.sources import Delimited
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.options import Options, Unreadable
from earnest.tools._tables.storage import Copy, literal

MIN_BYTES = 2_000_000
_MOST_COLUMNS = 200
_ROWS_AT_START = 200
_BYTES_AT_END = 200_000
_LINES_A_SPOT = 4


@dataclass(frozen=True)
class _Ends:
    """What the start and the end of a file say of its table."""

    found: layout.Layout
    last_line: int
    """The line on which its data ends."""
    rows_below: int
    """How many more rows DuckDB will find, which are remarks."""
    last_rows: list[list[str]]


def read(database: Any, source: Delimited, options: Options, target: Path) -> Copy | None:
    """The file's table, or None if the file is small or irregular."""
    if source.path.stat().st_size < MIN_BYTES or not text.is_utf_8(source.path, options):
        return None
    duckdb, notes = require("duckdb", "tables"), source.notes.copy()
    try:
        ends = _read_ends(source, options, notes)
        copy = _table(database, source, ends, options, target)
    except (Unreadable, UnicodeError, csv.Error, duckdb.InvalidInputException, duckdb.ConversionException):
        return None
    if copy:
        source.notes = notes
    return copy


def _read_ends(source: Delimited, options: Options, notes: Notes) -> _Ends:
    rows = text.delimited(text.lines(source.path, options, notes), source.separator)
    start = list(islice(rows, _ROWS_AT_START + options.get("header", 0)))
    lines = _last_lines(source.path)
    before = _count_lines(source.path) - len(lines)
    end = [(before + line, cells) for line, cells in text.delimited(iter(lines), source.separator)]
    if any(f'{source.separator}  "' in line for line in lines):  # DuckDB allows one space before a quote.
        raise Unreadable("its cells are padded")
    if not end or start[-1][0] >= before:
        raise Unreadable("its rows are too long")
    found = layout.split(chain(start, end), options, notes, ragged=False)
    if len(found.names) > _MOST_COLUMNS:
        raise Unreadable("it is too wide for the memory that DuckDB has")
    kept = list(found.rows)
    last_kept = kept[-1][0] if kept else 0
    below = [line for line, _ in end if line > last_kept]
    rows_below = sum(lines[line - before - 1] != "\n" for line in below)
    return _Ends(
        found, min(below, default=before + len(lines) + 1) - 1, rows_below, [cells for _, cells in kept[-3:]]
    )


def _last_lines(path: Path) -> list[str]:
    """The last lines of a file, from the start of a row."""
    with path.open("rb") as file:
        file.seek(-_BYTES_AT_END, io.SEEK_END)
        file.readline()
        lines = io.StringIO(file.read().decode(), newline=None).readlines()
    quotes = sum(line.count('"') for line in lines)
    while quotes % 2:  # It starts within a cell of several lines.
        quotes -= lines.pop(0).count('"')
    return lines


def _count_lines(path: Path) -> int:
    numpy = require("numpy", "tables")  # It counts four times as fast as bytes.count.
    count, last = 0, b"\n"
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 17):
            count += int(numpy.count_nonzero(numpy.frombuffer(block, "uint8") == ord("\n")))
            last = block[-1:]
    return count + (last != b"\n")


def _table(database: Any, source: Delimited, ends: _Ends, options: Options, target: Path) -> Copy | None:
    found, width = ends.found, len(ends.found.names)
    rows = [*_spread_rows(source, found.first_line, width), *ends.last_rows]
    samples = [[cells[place] for cells in rows if cells[place]] for place in range(width)]
    columns = profile(found.names, samples, options, source.usual_mark)
    parsed = _parsed(source, found)
    store = partial(
        storage.store_in_bulk, database, parsed, _is_odd(found), path=target, first_line=found.first_line
    )

    def is_regular(copy: Copy) -> bool:
        odd = f"is_odd AND file_row_number < {copy.size - ends.rows_below:d}"
        return not database.execute(f"SELECT 1 FROM {copy.file} WHERE {odd} LIMIT 1").fetchall()

    lean = [
        place
        for place, column in enumerate(columns)
        # A name that is a figure would be read as one where the header is repeated.
        if column.plain
        and column.plain.is_only
        and not column.instant
        and kind_of(found.header[place]) == "text"
    ]
    copy = store(columns, lean=lean)
    if lean and not (is_regular(copy) and storage.is_in_range(database, copy, lean)):
        copy = store(columns, lean=[])
    if not is_regular(copy):
        return None
    fuller = storage.topped_up(database, copy.rows, samples)
    if fuller != samples and (better := profile(found.names, fuller, options, source.usual_mark)) != columns:
        copy = store(better, lean=[])  # A sparse column holds something else than it seemed to.
    return _without_remarks(database, copy, ends)


def _spread_rows(source: Delimited, first_line: int, width: int) -> Iterator[list[str]]:
    """Rows from evenly spaced spots in the file."""
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        for _ in range(first_line - 1):
            file.readline(text.MAX_LINE)
        start = file.tell()
        for spot in range(start, size, size * _LINES_A_SPOT // storage.rows_to_sample(width)):
            file.seek(max(spot - 1, 0))
            _, *lines = (file.readline(text.MAX_LINE) for _ in range(_LINES_A_SPOT + 1))
            for line in lines:
                whole = line.decode() if line.count(b'"') % 2 == 0 else ""
                cells = next(csv.reader([whole], delimiter=source.separator, skipinitialspace=True))
                if len(cells) == width:
                    yield list(map(tidy, cells))


def _parsed(source: Delimited, found: layout.Layout) -> str:
    """SQL for the file's rows."""
    cells = [f"c{place}" for place in range(len(found.names))]
    # No cell is taken as NULL, so that NULL stands for a cell that a short row lacks.
    return f"""read_csv({literal(glob.escape(str(source.path)))}, auto_detect = false, header = false,
        skip = {found.first_line - 1:d}, columns = {dict.fromkeys(cells, "VARCHAR")},
        delim = {literal(source.separator)}, quote = '"', escape = '"', compression = 'none',
        null_padding = true, nullstr = chr(10), allow_quoted_nulls = false, parallel = false,
        hive_partitioning = false, max_line_size = {csv.field_size_limit()}, buffer_size = 4000000)"""


def _is_odd(found: layout.Layout) -> str:
    """SQL for whether a row is short, empty or a repeat of the header."""
    cells = [f"c{place}" for place in range(len(found.names))]
    is_empty = tidy_sql(f"concat({', '.join(cells)})") + " IS NULL"
    names = [
        f"contains({cell}, {literal(name)})" for cell, name in zip(cells, found.header, strict=True) if name
    ]
    is_header = " AND ".join(names[:3] or ["false"])
    return f"""CASE WHEN {cells[-1]} IS NULL OR ({is_header}) THEN true
        WHEN c0 < '!' THEN {is_empty} ELSE false END"""


def _without_remarks(database: Any, copy: Copy, ends: _Ends) -> Copy | None:
    """The copy of the data alone, or None if there are empty lines within it."""
    size = copy.size - ends.rows_below
    is_data = f"line < {ends.found.first_line + size:d}"
    spare_lines = ends.last_line - ends.found.first_line + 1 - size
    if not spare_lines:
        return storage.rewritten(database, copy, is_data) if ends.rows_below else copy
    # They are empty lines, which DuckDB skips and which may end the table, unless they are all within cells.
    texts = "concat(*COLUMNS('^t[0-9]'), '')"
    breaks = f"(strlen({texts}) - strlen(replace({texts}, chr(10), '')))"
    [(in_cells,)] = database.execute(f"SELECT sum({breaks}) FROM {copy.rows} WHERE {is_data}").fetchall()
    if in_cells != spare_lines:
        return None
    line = f"(line + sum({breaks}) OVER (ROWS UNBOUNDED PRECEDING) - {breaks})::BIGINT"
    return storage.rewritten(database, copy, is_data, line)
