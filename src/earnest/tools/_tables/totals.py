"""Finding the rows that add up other rows, which would count those twice.

A total equals the sum of a run of rows, and is unlike them. The less it stands out, the more the
arithmetic must rule out chance.
"""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from operator import add, sub

from earnest.tools._tables.cells import GAP, is_unlike, kind_of, shape_of
from earnest.tools._tables.columns import Column
from earnest.tools._tables.entries import KEEP, Entry, Sums, Verdict
from earnest.tools._tables.summaries import outline_headings, summaries
from earnest.tools._tables.total_words import may_mean_total, means_total, names_a_total

_LABELLED = f"left out: labelled as a total; {KEEP}"
_SUMMED = f"left out: it equals the total of other rows; {KEEP}"
_DOUBTFUL = "kept: labelled like a total, but not the sum of the rows above"
_EQUAL = "kept, though it equals the total of the rows above"
_HALF = "left out: labelled as a total, but the rows above add up to twice it, so they may hold subtotals"
_LEFT_OUT = (_LABELLED, _SUMMED, _HALF)
_ROUNDING = 0.015
_RUNS_TRIED = 8
_ROWS_COMPARED = 50
_ROWS_HELD = 10_000


@dataclass(frozen=True)
class _Point:
    """A place between rows: how many ordinary rows precede it, and their sums."""

    rows: int
    sums: Sums


def judge(entries: Iterator[Entry], columns: list[Column], size: int) -> Iterator[Verdict]:
    """The totals among these rows of a table of `size` rows, and the rows that are only labelled so."""
    first = [_Row(entry, columns) for entry in islice(entries, _ROWS_HELD)]
    if not first:
        return
    rows = chain(first, (_Row(entry, columns) for entry in entries))
    verdicts = _Search(first, size).verdicts(rows)
    if first[-1].entry.place < size - 1:
        yield from verdicts
        return
    # A total may also stand above its rows.
    by_line = {verdict.line: verdict for verdict in verdicts}
    totals = {line for line, verdict in by_line.items() if verdict.is_total}
    held = [row.entry for row in first]
    is_under_one_total = len(held) == size and totals == {held[-1].line}
    if is_under_one_total and (headings := outline_headings(held)):
        yield from (Verdict(entry.line, _SUMMED) for entry in [*headings, held[-1]])
        return
    turned = [_Row(entry, columns) for entry in _upside_down(held, totals)]
    if turned:
        above = _Search(turned, size - len(totals), is_upside_down=True).verdicts(turned)
        by_line |= {verdict.line: verdict for verdict in above if verdict.is_total}
    totals = {line for line, verdict in by_line.items() if verdict.is_total}
    by_line |= {verdict.line: verdict for verdict in summaries(held, totals)}
    yield from (by_line[line] for line in sorted(by_line))


def _upside_down(entries: list[Entry], totals: set[int]) -> Iterator[Entry]:
    """The entries as they would be in the reversed table, without these totals."""
    size, sums = entries[-1].place + 1, entries[-1].after
    for entry in reversed(entries):
        if entry.line in totals:
            size, sums = size - 1, tuple(map(sub, sums, entry.amounts))
        else:
            before = tuple(map(sub, sums, entry.after))
            yield Entry(entry.line, size - 1 - entry.place, entry.cells, entry.values, before)


class _Row:
    """The signs by which a row stands out."""

    def __init__(self, entry: Entry, columns: list[Column]) -> None:
        self.entry = entry
        self.columns = columns
        self.text = " | ".join(filter(None, entry.cells))

    @cached_property
    def labels(self) -> dict[int, str]:
        """Its words, by column."""
        cells = enumerate(self.entry.cells)
        return {
            at: cell for at, cell in cells if cell and kind_of(cell) == "text" and not GAP.fullmatch(cell)
        }

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"[^\W\d]{2,}", " ".join(self.labels.values()).casefold()))

    @cached_property
    def keys(self) -> set[int]:
        """The columns in which it says what it is about: the first, dates, and text before the figures."""
        keys, is_before_figures = set(), True
        for place, (cell, column) in enumerate(zip(self.entry.cells, self.columns, strict=True)):
            is_fit = cell and (column.kind == "text" or place not in self.labels)
            if place and column.kind == "number":
                is_before_figures = False
            elif is_fit and (column.kind == "date" or is_before_figures):
                keys.add(place)
        return keys

    @property
    def is_dated(self) -> bool:
        return any(self.columns[place].kind == "date" for place in self.keys)

    @property
    def is_called_total(self) -> bool:
        """Its first cell says so, and it has a figure, or a formula's error."""
        label, *rest = [cell for cell in self.entry.cells if cell] or [""]
        return means_total(label) and any(kind_of(cell) == "number" or cell[0] == "#" for cell in rest)


class _Search:
    """One pass down the rows."""

    def __init__(self, first: list[_Row], size: int, is_upside_down: bool = False) -> None:
        self._size = size
        self._is_upside_down = is_upside_down
        self._own_words = _own_total_words(first)
        self._nothing = (0.0,) * len(first[0].entry.values)
        self._start = _Point(0, self._nothing)
        self._breaks: deque[_Point] = deque(maxlen=_RUNS_TRIED)
        """Where a run may start: after a total or a heading."""
        self._ordinary: deque[tuple[_Row, _Point]] = deque(maxlen=_ROWS_COMPARED)

    def verdicts(self, rows: Iterable[_Row]) -> Iterator[Verdict]:
        totals, in_totals = 0, self._nothing
        for row in rows:
            entry = row.entry
            here = _Point(entry.place - totals, tuple(map(sub, entry.before, in_totals)))
            note = self._note(row, here)
            if note:
                yield Verdict(entry.line, note)
            if note in _LEFT_OUT:
                totals, in_totals = totals + 1, tuple(map(add, in_totals, entry.amounts))
                self._breaks.append(here)
            elif all(value is None for value in entry.values):
                self._breaks.append(_Point(here.rows + 1, here.sums))
            else:
                self._ordinary.append((row, here))

    def _note(self, row: _Row, here: _Point) -> str:
        is_named = names_a_total(row.text)
        if is_named and row.is_called_total and not self._is_a_name(row):
            half = _Point(here.rows, tuple(total / 2 for total in here.sums))
            if (
                self._is_last(row)
                and not self._breaks
                and here.rows > 3
                and _matches(row.entry, self._start, half)
            ):
                return _HALF
            return _LABELLED
        starts = [*self._breaks, self._start]
        if is_named and self._is_named_total(row, here, starts):
            return _LABELLED
        for start in starts:
            matched = _matches(row.entry, start, here)
            if matched and self._is_unnamed_total(row, matched, here.rows - start.rows):
                return _SUMMED
        if here.rows == 2 and _matches(row.entry, self._start, here) and self._closes_oddly(row):
            return _EQUAL  # Two rows add up to a third too often to leave it out.
        if is_named and self._is_doubtful(row):
            return _DOUBTFUL
        return ""

    def _is_named_total(self, row: _Row, here: _Point, starts: list[_Point]) -> bool:
        is_plain = self._lacks_a_key(row) or any(map(means_total, row.labels.values()))
        if is_plain:
            fewest = 1
            if any(_matches(row.entry, point, here) for _, point in self._ordinary):
                return True
        elif row.is_dated or self._is_upside_down:
            fewest = 3
        else:
            fewest = 1 if self._breaks else 2
        # Totals are often rounded, or are of figures that are.
        return any(
            here.rows - start.rows >= fewest and _matches(row.entry, start, here, tolerance=_ROUNDING)
            for start in starts
        )

    def _is_a_name(self, row: _Row) -> bool:
        """Whether "Total" or "Suma" stands amid rows like it, with figures too small to be their sum."""
        others = [other.entry.amounts for other in self._neighbours()]
        if not others or self._breaks or self._is_last(row) or self._lacks_a_key(row):
            return False
        columns = zip(row.entry.amounts, zip(*others, strict=True), strict=True)
        return all(min(column) >= 0 and 0 < amount < max(column) for amount, column in columns)

    def _is_last(self, row: _Row) -> bool:
        return row.entry.place == self._size - 1

    def _is_unnamed_total(self, row: _Row, matched: list[float], rows: int) -> bool:
        if rows and self._own_words and self._own_words & row.words:
            return True
        if rows < 2 or row.is_dated:
            return False
        figures = sum(map(bool, row.entry.values))
        is_whole = len(matched) == figures
        if not is_whole and (rows < 3 or len(matched) < figures / 2):
            return False
        if self._lacks_a_key(row):
            return True
        if any(may_mean_total(label) for place, label in row.labels.items() if place in row.keys):
            return True
        if rows < 3 or not self._is_last(row):
            return False
        if self._closes_oddly(row):
            return True
        if self._is_doubling(row) or self._is_of_a_series(row):
            return False
        return is_whole and _digits(matched) >= 3

    def _closes_oddly(self, row: _Row) -> bool:
        """Whether it is the last row, under a label unlike the others."""
        is_closing = self._is_last(row) and not self._is_upside_down
        return is_closing and not row.is_dated and self._has_odd_label(row)

    def _neighbours(self) -> list[_Row]:
        return [row for row, _ in self._ordinary]

    def _lacks_a_key(self, row: _Row) -> bool:
        """Whether it lacks a name or a date that all the rows before it have."""
        keys = [other.keys for other in self._neighbours()]
        return bool(keys and set.intersection(*keys) - row.keys)

    def _has_odd_label(self, row: _Row) -> bool:
        others = self._neighbours()
        return any(
            is_unlike(label, [other.labels[place] for other in others if place in other.labels])
            for place, label in row.labels.items()
            if place in row.keys
        )

    def _is_of_a_series(self, row: _Row) -> bool:
        """Whether its label is an earlier one, but for a number or a single letter."""
        shapes = [_shapes(other) for other in self._neighbours()]
        return all(any(shape in other for other in shapes) for shape in _shapes(row))

    def _is_doubling(self, row: _Row) -> bool:
        """In 1, 1, 2, 4, 8, every row is the sum of those before it."""
        return any(
            tuple(2 * n for n in other.entry.amounts) == row.entry.amounts
            for other in self._neighbours()[-1:]
        )

    def _is_doubtful(self, row: _Row) -> bool:
        """Whether a row with a total's label is also larger than those before it, as a total would be."""
        if any(map(means_total, row.labels.values())):
            return True
        others = [other.entry.amounts for other in self._neighbours()]
        if row.is_dated or len(others) < 2 or not (self._lacks_a_key(row) or self._is_last(row)):
            return False
        columns = zip(row.entry.amounts, zip(*others, strict=True), strict=True)
        return any(amount > max(column) > 0 for amount, column in columns)


def _matches(entry: Entry, start: _Point, end: _Point, tolerance: float = 1e-9) -> list[float]:
    """The row's figures that are the sum of their column between two points. Zero proves nothing."""
    return [
        value
        for value, first, last in zip(entry.values, start.sums, end.sums, strict=True)
        if value and math.isclose(value, last - first, rel_tol=tolerance, abs_tol=abs(last) * 1e-12)
    ]


def _shapes(row: _Row) -> set[tuple[int, str]]:
    keys = ((place, row.entry.cells[place] or "") for place in row.keys)
    return {(place, shape_of(cell)) for place, cell in keys}


def _digits(figures: list[float]) -> int:
    """How many significant digits they have between them."""
    return sum(
        len(f"{abs(figure):.12e}".partition("e")[0].replace(".", "").rstrip("0")) for figure in figures
    )


def possible_total_words(entries: list[Entry], columns: list[Column]) -> set[str]:
    """The words of the first rows that add up all the rows above them."""
    top = _Point(0, (0.0,) * len(entries[0].values))
    firsts = (_Row(entry, columns) for entry in entries[1:] if _matches(entry, top, _Point(0, entry.before)))
    return {word for row in islice(firsts, 3) if not row.is_dated for word in row.words}


def _own_total_words(rows: list[_Row]) -> set[str]:
    """The file's own words for a subtotal, in any language: every row that has one adds up a group."""
    words = possible_total_words([row.entry for row in rows], rows[0].columns)
    top = _Point(0, (0.0,) * len(rows[0].entry.values))
    return {word for word in words if _closes_groups([row.entry for row in rows if word in row.words], top)}


def _closes_groups(entries: list[Entry], top: _Point) -> bool:
    start, sizes = top, []
    for entry in entries:
        if not _matches(entry, start, _Point(entry.place, entry.before)):
            break
        sizes.append(entry.place - start.rows)
        start = _Point(entry.place + 1, entry.after)
    # The last may be the grand total.
    return len(sizes) >= len(entries) - 1 and sum(size > 1 for size in sizes) > 1
