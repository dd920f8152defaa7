"""OpenDocument spreadsheets (ods). Their XML states each cell's type, so a percentage is known as one."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError, iterparse

from earnest.tools._tables.cells import Row
from earnest.tools._tables.formats.grids import check_repeats, shown
from earnest.tools._tables.formats.sources import Merge, Sheet
from earnest.tools._tables.options import Options, Unreadable

_TABLE, _OFFICE, _TEXT, _STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "office", "text", "style")
)
_NOT_DISPLAYED = f"*[@{_TABLE}display='false']"


@dataclass
class _Grid:
    """The rows of a sheet so far."""

    rows: list[Row] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    line: int = 1


def sheets(archive: zipfile.ZipFile, options: Options) -> list[Sheet]:
    try:
        with archive.open("content.xml") as xml:
            return list(_Reader(options.get("decimal", ".")).sheets(part for _, part in iterparse(xml)))
    except (ParseError, ValueError, RecursionError) as error:
        raise Unreadable(f"it is not a sound ods spreadsheet ({error}); save it again") from error


class _Reader:
    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._repeats = 0

    def sheets(self, elements: Iterator[Element]) -> Iterator[Sheet]:
        """The sheets, from the document's elements in the order in which they close."""
        grid, hidden_styles = _Grid(), set()
        for element in elements:
            if element.tag == f"{_TABLE}table-row":
                self._add_row(grid, element)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                yield Sheet(
                    name=element.get(f"{_TABLE}name", ""),
                    read=grid.rows.__iter__,
                    merges=grid.merges,
                    is_hidden=element.get(f"{_TABLE}style-name", "") in hidden_styles,
                )
                grid = _Grid()
            elif element.tag == f"{_STYLE}style" and element.find(_NOT_DISPLAYED) is not None:
                hidden_styles.add(element.get(f"{_STYLE}name"))

    def _add_row(self, grid: _Grid, row: Element) -> None:
        cells: list[str] = []
        place = 0
        for cell in row:
            text, times = self._text_of(cell), _count(cell, "columns-repeated")
            if text:
                self._repeat(times - 1 + place - len(cells))
                cells += [""] * (place - len(cells)) + [text] * times
                height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                if height * width > 1:
                    grid.merges.append(Merge(grid.line, place, height, width))
            place += times
        times = _count(row, "rows-repeated")
        self._repeat((times - 1) * len(cells))
        # A sheet may end with a million empty rows, for which one will do.
        grid.rows += [(grid.line + offset, cells) for offset in range(times if cells else 1)]
        grid.line += times

    def _repeat(self, cells: int) -> None:
        self._repeats += cells
        check_repeats(self._repeats)

    def _text_of(self, cell: Element) -> str:
        if cell.tag != f"{_TABLE}table-cell":  # It is covered by a merged cell.
            return ""
        kind = cell.get(f"{_OFFICE}value-type")
        if kind in ("float", "percentage", "currency"):
            unit = "%" if kind == "percentage" else cell.get(f"{_OFFICE}currency", "")
            return shown(float(cell.get(f"{_OFFICE}value", "")), unit, self._mark)
        if kind in ("date", "boolean"):
            return cell.get(f"{_OFFICE}{kind}-value", "")
        return "\n".join(_words(paragraph) for paragraph in cell.findall(f"{_TEXT}p"))


def _words(element: Element) -> str:
    if element.tag in (f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        return " "
    return (element.text or "") + "".join(_words(part) + (part.tail or "") for part in element)


def _count(element: Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))
