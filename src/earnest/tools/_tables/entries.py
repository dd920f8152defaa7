"""A row as the search for totals sees it, and what is decided about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

Sums = tuple[float, ...]
"""A figure for each column of numbers."""

KEEP = "the keep_totals option keeps it"


@dataclass(frozen=True)
class Entry:
    """A row, and what the rows before it add up to."""

    line: int
    place: int
    cells: Sequence[str | None]
    values: Sequence[float | None]
    before: Sums

    @property
    def amounts(self) -> Sums:
        return tuple(value or 0.0 for value in self.values)

    @property
    def after(self) -> Sums:
        return tuple(map(add, self.before, self.amounts))


@dataclass(frozen=True)
class Verdict:
    """The note on a row, which starts with "left out" or "kept"."""

    line: int
    note: str

    @property
    def is_total(self) -> bool:
        return self.note.startswith("left out")
