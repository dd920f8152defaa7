"""The shapes in which a format hands over a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from earnest.tools._tables.cells import Row
from earnest.tools._tables.notes import Notes


@dataclass(kw_only=True, eq=False)
class Source:
    """A table that has yet to be read."""

    name: str = ""
    """What tells it from the file's other tables."""
    usual_mark: str = "."
    """The decimal mark to take when no cell decides. Empty if such a file has no usual one."""
    notes: Notes = field(default_factory=Notes)


@dataclass(kw_only=True, eq=False)
class Parquet(Source):
    path: Path


@dataclass(kw_only=True, eq=False)
class Delimited(Source):
    """Text with a separator, whose header has yet to be found."""

    path: Path
    separator: str


@dataclass(kw_only=True, eq=False)
class Records(Source):
    """Rows whose columns have names."""

    header: list[str]
    rows: Iterator[Row]


@dataclass(kw_only=True, eq=False)
class Sheet(Source):
    """A grid whose header has yet to be found. A row may end at its last value."""

    read: Callable[[], Iterator[Row]]
    merges: list["Merge"] = field(default_factory=list)
    is_hidden: bool = False
    usual_mark: str = ""

    def has_two_rows(self) -> bool:
        filled = (cells for _, cells in self.read() if any(cells))
        return len(list(islice(filled, 2))) == 2


@dataclass(frozen=True, order=True)
class Merge:
    """A cell that covers several. Lines count from 1, and places in a row from 0."""

    line: int
    place: int
    height: int
    width: int
