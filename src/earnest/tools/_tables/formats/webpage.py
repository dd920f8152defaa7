"""The tables of an HTML page, which many programs export under the name .xls."""

from html.parser import HTMLParser
from pathlib import Path

from earnest.tools._tables.cells import Row
from earnest.tools._tables.formats import text
from earnest.tools._tables.formats.grids import check_repeats
from earnest.tools._tables.formats.sources import Merge, Sheet
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.options import MAX_COLUMNS, Options, Unreadable


def sheets(path: Path, options: Options) -> list[Sheet]:
    """The page's tables, named 1, 2 and so on. A table that holds another is only layout."""
    page, notes = _Page(), Notes()
    for line in text.lines(path, options, notes):
        page.feed(line)
    page.close()
    grids = [grid for grid in page.grids if not grid.holds_another]
    if not grids:
        raise Unreadable("it is an HTML page with no table; export the table as CSV")
    return [
        Sheet(name=str(number), read=grid.cleaned().__iter__, merges=grid.merges, notes=notes.copy())
        for number, grid in enumerate(grids, 1)
    ]


class _Grid:
    """One table, as far as it has been parsed."""

    def __init__(self) -> None:
        self.merges: list[Merge] = []
        self.holds_another = False
        self.is_in_cell = False
        self._rows: list[list[str]] = []
        self._place = 0
        self._covered_until: dict[int, int] = {}
        """For each column, the last row that a cell from above covers."""

    def start_row(self) -> None:
        self._rows.append([])
        self._place, self.is_in_cell = 0, False

    def start_cell(self, height: int, width: int) -> None:
        if not self._rows:
            self.start_row()
        line, cells = len(self._rows), self._rows[-1]
        while self._covered_until.get(self._place, 0) >= line:
            self._place += 1
        cells += [""] * (self._place + 1 - len(cells))
        if height * width > 1:
            self.merges.append(Merge(line, self._place, height, width))
            self._covered_until |= dict.fromkeys(range(self._place, self._place + width), line + height - 1)
        self._place, self.is_in_cell = self._place + width, True

    def write(self, words: str) -> None:
        if self.is_in_cell:
            self._rows[-1][-1] += words

    def cleaned(self) -> list[Row]:
        return [(line, [" ".join(cell.split()) for cell in row]) for line, row in enumerate(self._rows, 1)]


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.grids: list[_Grid] = []
        self._open: list[_Grid] = []
        self._is_unseen = False
        self._repeats = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_unseen = tag in ("script", "style")
        if tag == "table":
            for outer in self._open[-1:]:
                outer.holds_another = True
            self._open.append(_Grid())
            self.grids.append(self._open[-1])
        elif not self._open:
            return
        elif tag == "tr":
            self._open[-1].start_row()
        elif tag in ("td", "th"):
            height, width = (_span(dict(attrs).get(name)) for name in ("rowspan", "colspan"))
            self._repeats += height * width - 1
            check_repeats(self._repeats)
            self._open[-1].start_cell(height, width)
        elif tag in ("br", "p", "div", "li", "sup"):  # A footnote's number must not join a figure's digits.
            self._open[-1].write(" ")

    def handle_endtag(self, tag: str) -> None:
        self._is_unseen = False
        if self._open and tag == "table":
            self._open.pop()
        elif self._open and tag in ("td", "th", "tr"):
            self._open[-1].is_in_cell = False

    def handle_data(self, data: str) -> None:
        if self._open and not self._is_unseen:
            self._open[-1].write(data)


def _span(attribute: str | None) -> int:
    digits = (attribute or "").strip()[:6]
    return min(max(int(digits), 1), MAX_COLUMNS) if digits.isdecimal() else 1
