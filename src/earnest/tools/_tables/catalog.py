"""The caller's files as named tables, read again whenever they change."""

import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from earnest.core.errors import ToolError
from earnest.support.errors import UsageError, choices
from earnest.support.progress import tracked
from earnest.support.text import clip
from earnest.tools._tables import cache, formats
from earnest.tools._tables.notes import listed
from earnest.tools._tables.options import Options, Unreadable
from earnest.tools._tables.table import Engine, Table

MAX_FILES = 500
_LOG = logging.getLogger("earnest.tables")


@dataclass(frozen=True)
class _Reading:
    """A file's tables, as of one state of the file."""

    stamp: cache.Stamp
    tables: list[Table]

    def is_current(self, path: Path) -> bool:
        # The cache may have dropped a copy to make room.
        return self.stamp == cache.stamp_of(path) and all(table.copy.path.exists() for table in self.tables)


class Catalog:
    """The tables by name."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]], options: Options) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix="earnest-tables-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._engine = Engine(self._folder / "spill")
        weakref.finalize(self, self._engine.close)
        self._readings: dict[Path, _Reading] = {}
        self._folder_notes: dict[Path, str] = {}
        self.places: dict[str, tuple[Path, str]] = {}
        """Each table's file, and its name within the file."""
        for path in tracked([Path(path).expanduser().absolute() for path in paths], "Reading tables"):
            with _blaming(path, UsageError):
                if path.is_dir():
                    self._add_folder(path)
                else:
                    self._add_file(path, formats.stem_of(path.name))

    def __getitem__(self, name: str) -> Table:
        if name not in self.places:
            raise ToolError(f"There is no table {clip(name, 60)!r}; use {choices(name, self.places)}.")
        path, part = self.places[name]
        with self._lock, _blaming(path, ToolError):
            tables = self._current(path)
            named = [table for table in tables if table.copy.name == part]
            is_only_one = len(tables) == 1 and [file for file, _ in self.places.values()].count(path) == 1
            if not named and not is_only_one:
                raise Unreadable(f"it no longer has {part!r}; open it again")
        table = (named or tables)[0]
        if path in self._folder_notes:
            table.notes = [*table.copy.notes, self._folder_notes[path]]
        return table

    def _add_file(self, path: Path, stem: str) -> None:
        if path in self._readings:
            return
        tables = self._current(path)
        for table in tables:
            name = stem if len(tables) == 1 else f"{stem}.{table.copy.name}"
            while name.casefold() in map(str.casefold, self.places):  # SQL does not tell A from a.
                name += f"_{len(self.places) + 1}"
            self.places[name] = path, table.copy.name

    def _add_folder(self, folder: Path) -> None:
        """Add the tables in a folder and below it. A file that cannot be read is skipped, and named."""
        files = list(_files_in(folder))
        wanted = [name for name in files if formats.is_table_name(name.name)]
        if len(wanted) > MAX_FILES:
            raise Unreadable(f"it has over {MAX_FILES} files of tables; pass those that are needed")
        if others := [str(name) for name in files if not formats.is_table_name(name.name)]:
            _LOG.warning("Skipped in %s, as not named like tables: %s.", folder, listed(others))
        failed = []
        for name in tracked(wanted, "Reading tables"):
            try:
                with _blaming(folder / name, UsageError):
                    self._add_file(folder / name, ".".join([*name.parent.parts, formats.stem_of(name.name)]))
            except UsageError as error:
                _LOG.warning("%s It is skipped.", error)
                failed.append(str(name))
        if len(failed) == len(wanted):
            raise Unreadable("it has no table that can be read; pass a CSV, JSON, Parquet or Excel file")
        if failed:
            note = f"Skipped in the folder, as unreadable: {listed(failed)}."
            self._folder_notes |= {folder / name: note for name in wanted}

    def _current(self, path: Path) -> list[Table]:
        if path not in self._readings or not self._readings[path].is_current(path):
            stamp = cache.stamp_of(path)
            if not path.is_file():
                raise Unreadable("it is not a file; save it to one first")
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            try:
                copies = cache.copies_of(path, self._options, folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            tables = [Table(copy, self._engine) for copy in copies]
            for table in tables:  # A call may still be using a table when its file is read again.
                if table.copy.path.parent == folder:
                    weakref.finalize(table, table.copy.path.unlink, missing_ok=True)
            self._readings[path] = _Reading(stamp, tables)
        return self._readings[path].tables


def _files_in(folder: Path) -> Iterator[Path]:
    """The files below a folder, as relative paths, less hidden ones and the locks of open workbooks."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith((".", "~$")):
                yield Path(parent, name).relative_to(folder)


@contextmanager
def _blaming(path: Path, error_type: type[Exception]) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise error_type(f"Cannot read {path}: {error}.") from error
    except OSError as error:
        raise error_type(
            f"Cannot read {path}: {error.strerror}; check the path and its permissions."
        ) from error
