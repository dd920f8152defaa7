"""Writing a PDF's rows as Markdown. Rows whose cells line up are a table, with or without rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from earnest.support.documents.content import are_headings
from earnest.support.documents.layout import Piece, Row, is_figure, joined

_MARGIN_ROWS = 2  # A page's own header or footer may stand between the parts of a table.
_PARAGRAPH_GAP = 0.6


@dataclass
class _Table:
    columns: list[Piece]
    rows: list[list[str]]

    @property
    def header(self) -> list[list[str]]:
        """Its first row, and its second if that names the columns under headings that span several."""
        first, second = self.rows[:2]
        has_subheadings = "" in first[1:] and all(second[1:]) and are_headings(second)
        return [first, second] if has_subheadings else [first]

    def markdown(self) -> str:
        header, *body = ([cell.replace("|", r"\|") for cell in row] for row in self.rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


class Typesetter:
    """Takes pages in order, so that a table that runs on to the next page has its header there too."""

    def __init__(self) -> None:
        self._open: _Table | None = None

    def page(self, rows: list[Row]) -> str:
        earlier, self._open = self._open, None
        text, done = [], 0
        for block in _blocks(rows):
            table = None
            if earlier and done <= _MARGIN_ROWS:
                table = _continued(earlier, block)
            table = table or _table(block)
            done += len(block)
            if table:
                earlier = None
                self._open = table if len(rows) - done <= _MARGIN_ROWS else None
            text.append(table.markdown() if table else _prose(block))
        return "\n\n".join(text)


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Runs of prose, and runs of rows that have several cells."""
    block: list[Row] = []
    for row, following in pairwise([*rows, []]):
        if block and not _belongs(row, block, following):
            yield block
            block = []
        block.append(row)
    if block:
        yield block


def _belongs(row: Row, block: list[Row], following: Row) -> bool:
    if len(block[0]) == 1:
        return len(row) == 1
    last, this = joined(block[-1]), joined(row)
    if not -this.height < this.top - last.bottom < 2 * min(cell.height for cell in (*row, *block[-1])):
        return False
    if len(row) > 1:
        return not _starts_a_table(row, block, following)
    # A lone cell is a row of the table if it keeps to one column, such as the title of a section.
    is_narrow = sum(cell.gap_to(this) < 0 for cell in block[0]) <= 1
    starts_again = [cell.text for cell in following] == [cell.text for cell in block[0]]
    return is_narrow and len(following) > 1 and not starts_again and not _is_header_of_more(following, block)


def _starts_a_table(row: Row, block: list[Row], following: Row) -> bool:
    """Whether it is a header set apart from what is above it, such as a letter's date and reference."""
    if (
        len(following) < 2
        or len(row) <= max(map(len, block))
        or not are_headings([cell.text for cell in row])
    ):
        return False
    this = joined(row)
    above, below = this.top - joined(block[-1]).bottom, joined(following).top - this.bottom
    return above > below + this.height / 4


def _is_header_of_more(row: Row, block: list[Row]) -> bool:
    """Whether a row has only words where the rows so far have figures."""
    return any(map(is_figure, block[-1])) and not any(map(is_figure, row))


def _prose(rows: list[Row]) -> str:
    lines = [joined(row, "  ") for row in rows]
    text = [lines[0].text]
    for above, line in pairwise(lines):
        is_new_paragraph = line.top - above.bottom > _PARAGRAPH_GAP * line.height
        text += ["\n\n" if is_new_paragraph else "\n", line.text]
    return "".join(text)


def _table(rows: list[Row]) -> _Table | None:
    if len(rows) < 2 or len(rows[0]) < 2:
        return None
    columns = _with_headings(_columns(rows), rows)
    cells = _placed(rows, columns)
    return _Table(columns, cells) if cells else None


def _continued(earlier: _Table, rows: list[Row]) -> _Table | None:
    """These rows under an earlier table's header, if they stand in its columns and bring no header."""
    if len(rows[0]) < 2 or any(sum(cell.gap_to(c) < 0 for c in earlier.columns) != 1 for cell in rows[0]):
        return None
    if len(rows) == 1 and len(rows[0]) < len(earlier.columns) - 1:
        return None  # It is more likely the page's own header.
    cells = _placed(rows, earlier.columns)
    has_header = not any(map(is_figure, rows[0])) and any(is_figure(cell) for row in rows for cell in row)
    if not cells or has_header or cells[0] == earlier.rows[0]:
        return None
    return _Table(earlier.columns, [*earlier.header, *cells])


def _columns(rows: list[Row]) -> list[Piece]:
    """The bands of the page that cells fill. A cell that spans several columns is not counted."""
    fullest = max(rows, key=len)
    cells = [cell for row in rows for cell in row if sum(cell.gap_to(other) < 0 for other in fullest) < 2]
    columns: list[Piece] = []
    for cell in sorted(cells, key=lambda cell: cell.left):
        if columns and cell.left < columns[-1].right:
            columns[-1] = columns[-1]._replace(right=max(columns[-1].right, cell.right))
        else:
            columns.append(cell)
    return columns


def _with_headings(columns: list[Piece], rows: list[Row]) -> list[Piece]:
    """Joins a heading to its cells where they do not overlap, as with figures set to the right."""
    headed = {_place(cell, columns) for cell in rows[0]}
    filled = {_place(cell, columns) for row in rows[1:] for cell in row}
    only_heading, only_cells = headed - filled, filled - headed
    merged: list[Piece] = []
    taken = -1
    for place, column in enumerate(columns):
        pair = {place - 1, place}
        if taken != place - 1 and pair & only_heading and pair & only_cells:
            merged[-1], taken = joined([merged[-1], column]), place
        else:
            merged.append(column)
    return merged


def _place(cell: Piece, columns: Sequence[Piece]) -> int:
    """The first column that a cell overlaps, or else the nearest."""
    return min(range(len(columns)), key=lambda place: max(0, cell.gap_to(columns[place])))


def _placed(rows: list[Row], columns: list[Piece]) -> list[list[str]] | None:
    """Each row's text by column. None if two cells fall in one column, as then this is no table."""
    table = []
    for row in rows:
        by_place = {_place(cell, columns): cell.text for cell in row}
        if len(by_place) < len(row):
            return None
        table.append([by_place.get(place, "") for place in range(len(columns))])
    return table
