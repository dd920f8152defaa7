"""Finding the table among the rows of a file: its header, its data, and what is neither."""

import operator
import re
from collections import deque
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice, pairwise, takewhile

from earnest.support.text import clip
from earnest.tools._tables.cells import GAP, Row, is_unlike, is_year, kind_of, shape_of, tidy, usual_kind
from earnest.tools._tables.header import find_header, is_periods, is_units, names_of
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.options import MAX_COLUMNS, Options, Unreadable
from earnest.tools._tables.total_words import names_a_total

_ROWS_SEEN = 100
_LONGEST_FOOTER = 50
_FOOTNOTE = re.compile(r"[*†‡※¹²³]|# |\(?\w\) |\[\w\] |[^:：]{1,40}(: |:$|：)")


class Pattern:
    """What a table's first rows are like, by which later rows are judged."""

    def __init__(self, header: list[str], rows: list[list[str]]) -> None:
        self.header = header
        self._columns = [
            [cells[place] for cells in rows if place < len(cells) and not GAP.fullmatch(cells[place])]
            for place in range(len(header))
        ]
        self._kinds = [usual_kind(cells) for cells in self._columns]
        self._labels = [next(filter(None, cells)) for cells in rows]
        self._has_marks = sum(bool(_FOOTNOTE.match(label)) for label in self._labels) > len(rows) / 2

    def rows_before_footer(self, ending: list[Row], after_gaps: set[int]) -> int:
        """How many of a table's last rows are data. All that follow them are remarks."""
        for size in range(1, len(ending)):
            is_set_off = accumulate((line in after_gaps for line, _ in ending[size:]), operator.or_)
            if all(map(self._is_remark, (cells for _, cells in ending[size:]), is_set_off)):
                return size
        return len(ending)

    def _is_remark(self, cells: list[str], is_set_off: bool) -> bool:
        label, *rest = filter(None, cells)
        if kind_of(label) != "text" or not self._labels or (rest and names_a_total(label)):
            return False
        has_values = self._has_values(cells)
        if _FOOTNOTE.match(label) and not self._has_marks:
            return is_set_off or not has_values
        if not is_set_off or has_values:
            return False
        is_alone = not rest and len(self.header) > 2
        is_sentence = label.count(" ") > max(other.count(" ") for other in self._labels) + 1
        return is_alone or is_sentence or is_unlike(label, self._labels)

    def is_other_header(self, cells: list[str], below: list[str]) -> bool:
        """Whether a row that follows an empty one starts another table."""
        names = list(filter(None, cells))
        if len(names) < min(2, len(self.header)) or any(map(GAP.fullmatch, names)) or not below:
            return False
        if any(cell in column for cell, column in zip(cells, self._columns, strict=False)):
            return False
        if is_periods(cells, below) and any(map(is_year, names)):
            return not self._has_values(cells)
        if any(kind_of(name) != "text" for name in names):
            return False
        if self._is_spelt_as_data(names[0]):
            return False
        over = [*self._kinds, *["number"] * len(cells)]  # No text belongs beyond the header either.
        return any(
            cell and (kind != "text" or kind_of(under) != "text")
            for cell, kind, under in zip(cells, over, [*below, *[""] * len(cells)], strict=False)
        )

    def _is_spelt_as_data(self, label: str) -> bool:
        """Whether a label continues the series of the rows' labels, as A3 does after A1 and A2."""
        name = next(filter(None, self.header), "")
        return set(map(shape_of, self._labels)) == {shape_of(label)} != {shape_of(name)}

    def _has_values(self, cells: list[str]) -> bool:
        """Whether a row has a figure like those above it. In a table of text, a full row will do."""
        if set(self._kinds) == {"text"}:
            return all(cells) and len(cells) == len(self.header)
        for cell, kind, column in zip(cells, self._kinds, self._columns, strict=False):
            if kind == "text" or not cell:
                continue
            is_stray_year = is_year(cell) and sum(len(other) >= 4 for other in column) <= column.count(cell)
            if GAP.fullmatch(cell) or (kind_of(cell) == kind and not is_stray_year):
                return True
        return False


@dataclass(frozen=True)
class Layout:
    """A table, as it was found among a file's rows."""

    names: list[str]
    rows: Iterator[Row]
    first_line: int
    """Where its data starts."""
    header: list[str]
    """The last row of its header as it is written, with a cell for each column."""


def split(
    rows: Iterator[Row], options: Options, notes: Notes, ragged: bool, spanning: Container[int] = ()
) -> Layout:
    """Tell the header from the data.

    With `ragged`, it is normal for a row to end at its last value. `spanning` has the lines on which a
    cell is merged across columns.
    """
    after_gaps: set[int] = set()
    rows = cleaned(rows, after_gaps)
    start = list(islice(rows, _ROWS_SEEN + options.get("header", 0)))
    if not start:
        raise Unreadable("it is empty; export it again")
    if "header" in options:
        place, names = _given_header(start, options["header"])
    else:
        place, names = find_header(start, after_gaps, spanning, notes)
    line, written = start[place]
    body = start[place + bool(names) :]
    if names and len(body) > 1 and is_units(body[0][1], body[1][1]):
        notes.add(body.pop(0)[0], "left out: units or labels under the header")
    # What lies past an empty row may be something else.
    first = [cells for _, cells in chain(body[:1], takewhile(lambda row: row[0] not in after_gaps, body[1:]))]
    header = list(names or [""] * len(written))
    if ragged:
        header += [""] * (max(len(cells) for _, cells in start[place:]) - len(header))
    while names and not header[-1] and not any(any(cells[len(header) - 1 :]) for _, cells in body):
        header.pop()
    if len(header) > MAX_COLUMNS:
        raise Unreadable(f"line {line} has over {MAX_COLUMNS} columns; keep those that are needed")
    first_line = body[0][0] if body else line + 1
    after_gaps.discard(first_line)
    pattern = Pattern(header, first)
    own = _less_other_tables(chain(body, rows), written if names else [], pattern, after_gaps, notes)
    data = _fitted(_less_footnotes(own, pattern, after_gaps, notes), len(header), notes, ragged)
    return Layout(
        names_of(header), data, first_line, (written + [""] * len(header))[: len(header)] if names else header
    )


def cleaned(rows: Iterator[Row], after_gaps: set[int]) -> Iterator[Row]:
    """Rows with tidy cells, less the empty ones. The lines that follow those are added to `after_gaps`."""
    is_after_gap = False
    for line, cells in rows:
        joined = "".join(cells)
        if joined.isascii() and "\0" not in joined:  # Most rows, and much quicker.
            cells = list(map(str.strip, cells))
        else:
            cells = list(map(tidy, cells))
        if not any(cells):
            is_after_gap = True
            continue
        if is_after_gap:
            after_gaps.add(line)
        is_after_gap = False
        yield line, cells


def _given_header(start: list[Row], line: int) -> tuple[int, list[str] | None]:
    if not line:
        return 0, None
    for place, (number, cells) in enumerate(start):
        if number == line:
            return place, cells
    raise Unreadable(f"no row starts on line {line}; pass the header's line number as header")


def _less_other_tables(
    rows: Iterator[Row], header: list[str], pattern: Pattern, after_gaps: set[int], notes: Notes
) -> Iterator[Row]:
    """The rows under this header and its repeats, and not those under another."""
    other, is_set_off = "", False
    end: Row = (0, [])
    for (line, cells), (_, below) in pairwise(chain(rows, [end])):
        is_set_off = is_set_off or line in after_gaps
        if cells == header and len(header) > 1:
            notes.add(line, "left out: a repeat of the header")
            other, is_set_off = "", False
            continue
        if is_set_off and not other and pattern.is_other_header(cells, below):
            names = clip(", ".join(filter(None, cells)), 60)
            other = f"left out: another table ({names}); header={line} reads it"
        if other:
            notes.add(line, other)
        else:
            yield line, cells
        if is_set_off and any(cells[1:]):  # A title may stand between the empty row and a header.
            is_set_off = False


def _less_footnotes(
    rows: Iterator[Row], pattern: Pattern, after_gaps: set[int], notes: Notes
) -> Iterator[Row]:
    """The rows, less the remarks that end them."""
    last: deque[Row] = deque()
    for row in rows:
        last.append(row)
        if len(last) > _LONGEST_FOOTER:
            yield last.popleft()
    ending = list(last)
    size = pattern.rows_before_footer(ending, after_gaps)
    yield from ending[:size]
    for line, _ in ending[size:]:
        notes.add(line, "left out: a remark below the table")


def _fitted(rows: Iterator[Row], width: int, notes: Notes, ragged: bool) -> Iterator[Row]:
    """The rows that can be given a cell for each column."""
    for line, cells in rows:
        if len(cells) == width:
            yield line, cells
        elif any(cells[width:]):
            notes.add(line, "left out: more cells than the header has")
        elif len(cells) > width:
            yield line, cells[:width]
        elif len(cells) == 1 and not ragged:
            notes.add(line, "left out: one cell, with no separator")
        else:
            if not ragged:
                notes.add(line, "with fewer cells than the header; the last ones were taken as empty")
            yield line, cells + [""] * (width - len(cells))
