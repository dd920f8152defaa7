"""From a file to the typed copies of its tables: find the rows, type the columns, leave out totals."""

import csv
import dataclasses
import glob
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earnest.support import progress
from earnest.support.errors import require
from earnest.tools._tables import bulk, formats, layout, storage, suspects
from earnest.tools._tables.cells import Row, tidy_sql
from earnest.tools._tables.columns import profile
from earnest.tools._tables.formats import grids, text
from earnest.tools._tables.formats.sources import Delimited, Parquet, Records, Sheet, Source
from earnest.tools._tables.header import names_of
from earnest.tools._tables.options import MAX_COLUMNS, Options, Unreadable
from earnest.tools._tables.storage import Copy, literal
from earnest.tools._tables.table import MEMORY_MB, cause_of, connect

_ROWS_BETWEEN_REPORTS = 500_000


def read(path: Path, options: Options, folder: Path) -> list[Copy]:
    """Write a copy of each of the file's tables into a folder."""
    duckdb = require("duckdb", "tables")
    # One thread keeps the rows in order, and takes the least processor time.
    with tempfile.TemporaryDirectory(dir=folder) as scratch, connect(Path(scratch), threads=1) as database:
        reader = _Reader(database, options, Path(scratch), path.name)
        try:
            found = formats.sources(path, options, Path(scratch))
            return [reader.copy(source, folder / f"{number}.parquet") for number, source in enumerate(found)]
        except duckdb.Error as error:
            raise Unreadable(f"DuckDB cannot read it ({cause_of(error)}); export it again") from error


@dataclasses.dataclass(frozen=True)
class _Reader:
    database: Any
    options: Options
    scratch: Path
    file_name: str

    def copy(self, source: Source, target: Path) -> Copy:
        copy = None
        if isinstance(source, Delimited):
            copy = bulk.read(self.database, source, self.options, target)
        if copy is None:
            names, rows = self._as_text(source)
            samples = storage.sample(self.database, rows, len(names))
            columns = profile(names, samples, self.options, source.usual_mark)
            copy = storage.store(self.database, rows, columns, target)
        if not isinstance(source, Parquet) and not self.options.get("keep_totals"):
            # Totals are a habit of people and spreadsheets, so among records one is only pointed out.
            check = suspects.with_totals_noted if isinstance(source, Records) else suspects.without_totals
            copy = check(self.database, copy, source.notes)
        return dataclasses.replace(copy, name=source.name, notes=source.notes.sentences())

    def _as_text(self, source: Source) -> tuple[list[str], str]:
        """The names of the columns, and SQL for the rows as `(line, c0, c1, ...)`."""
        if isinstance(source, Parquet):
            return self._parquet(source.path)
        if isinstance(source, Records):
            return self._staged(names_of(source.header), layout.cleaned(source.rows, set()))
        if isinstance(source, Sheet):
            spanning = {merge.line for merge in source.merges if merge.width > 1}
            found = layout.split(
                grids.without_margin(grids.unmerged(source)), self.options, source.notes, True, spanning
            )
        else:
            assert isinstance(source, Delimited)
            rows = text.delimited(text.lines(source.path, self.options, source.notes), source.separator)
            found = layout.split(rows, self.options, source.notes, ragged=False)
        return self._staged(found.names, found.rows)

    def _staged(self, names: list[str], rows: Iterator[Row]) -> tuple[list[str], str]:
        """Hand rows to DuckDB by way of a regular CSV file."""
        self._make_room(names)
        staged = self.scratch / "rows.csv"
        with staged.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            for count, (line, cells) in enumerate(rows, 1):
                writer.writerow((line, *cells))
                if count % _ROWS_BETWEEN_REPORTS == 0:
                    progress.LOG.info("Reading %s: %s rows", self.file_name, f"{count:,}")
        types = {"line": "BIGINT"} | {f"c{place}": "VARCHAR" for place in range(len(names))}
        sql = f"""read_csv({literal(glob.escape(str(staged)))}, columns = {types}, auto_detect = false,
            header = false, delim = ',', quote = '"', escape = '"', new_line = '\\r\\n',
            hive_partitioning = false, buffer_size = 8000000)"""
        self.database.execute(f"CREATE OR REPLACE TABLE staged AS FROM {sql}")
        staged.unlink()
        return names, "staged"

    def _parquet(self, path: Path) -> tuple[list[str], str]:
        file = f"read_parquet({literal(glob.escape(str(path)))}, hive_partitioning = false)"
        fields = self.database.execute(f"FROM {file} LIMIT 0").description
        names = names_of([name for name, *_ in fields])
        self._make_room(names)
        cells = []
        for place, (_, kind, *_) in enumerate(fields):
            cell = f"#{place + 1}::VARCHAR"
            if kind.id == "varchar":
                cell = tidy_sql(cell)
            elif self.options.get("decimal") == "," and kind.id in ("float", "double", "decimal"):
                cell = f"replace({cell}, '.', ',')"
            cells.append(f"{cell} AS c{place}")
        return names, f"(SELECT row_number() OVER () AS line, {', '.join(cells)} FROM {file})"

    def _make_room(self, names: list[str]) -> None:
        """Allow for the buffers of each column, which DuckDB cannot spill."""
        if len(names) > MAX_COLUMNS:
            raise Unreadable(f"it has over {MAX_COLUMNS} columns; keep those that are needed")
        self.database.execute(f"SET memory_limit = '{MEMORY_MB + len(names) // 4}MB'")
