"""Rewriting a page's tables so that each cell keeps its column in Markdown, which has no spans."""

import re
from dataclasses import dataclass, field

_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z) | <(?P<code>script|style|textarea)\b.*?(?:</(?P=code)|\Z)
      | <(?P<name>/?(?:table|thead|tbody|tfoot|tr|td|th))(?![\w-]) (?P<attributes>[^<>]*+) >""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_SPAN = re.compile(r"""\b(row|col)span\s*+=\s*+["']?\s*+(\d{1,9})[^\s"']*+["']?""", re.IGNORECASE)
_HIDDEN = re.compile(r"\shidden(?![\w-])(?![^\"=]*\")|display:\s*none", re.IGNORECASE)
_MOST_COLUMNS = 1000  # As in browsers.
_LONGEST_REPEATED = 1000
_EMPTY_CELL = "<td></td>"


@dataclass
class _Cell:
    tag: str
    start: int
    """Where its content starts in the page."""
    rows: float
    columns: int


@dataclass
class _Table:
    start: int
    tags: list[int] = field(default_factory=list)
    """The places of its own tags in the output."""
    nested_length: int = 0
    has_headings: bool = False
    width: int = 0
    is_in_row: bool = False
    row: int = 0
    column: int = 0
    open_cell: _Cell | None = None
    spans: dict[int, tuple[float, str]] = field(default_factory=dict)
    """By column: the first row that a cell from above no longer covers, and what stands in for that cell."""


def with_plain_tables(html: str) -> str:
    """The page with a cell in every place that a span covers, and without tables that only lay it out."""
    return _Rewriter(html).rewritten()


class _Rewriter:
    def __init__(self, html: str) -> None:
        self._html = html
        self._output: list[str] = []
        self._tables: list[_Table] = []
        self._room = 10 * len(html) + 100_000  # Spans must not make a small page fill gigabytes.

    def rewritten(self) -> str:
        done = 0
        for tag in _TAG.finditer(self._html):
            if tag["name"]:
                self._output.append(self._html[done : tag.start()])
                self._take(tag, tag["name"].lower())
                done = tag.end()
        self._output.append(self._html[done:])
        if self._tables:
            self._end_row(self._tables[-1], len(self._html))
            self._output.append("</table>")
        return "".join(self._output)

    def _take(self, tag: re.Match[str], name: str) -> None:
        if name == "table":
            self._open_table(tag.start(), tag[0])
            return
        if name == "tr" and not self._tables:  # Rows outside a table would run together.
            self._open_table(tag.start(), "<table>")
        if not self._tables:
            self._output.append(tag[0])
            return
        table = self._tables[-1]
        if name in ("td", "th"):
            self._start_cell(table, tag, name)
        elif name in ("/td", "/th"):
            self._end_cell(table, tag.start())
        else:
            self._end_row(table, tag.start())
            table.is_in_row = name == "tr"
            if name != "/tr":
                self._write_tag(table, tag[0])
        if name.endswith(("thead", "tbody", "tfoot")):  # A span ends with its group of rows.
            table.spans.clear()
        if name == "/table":
            self._close_table(tag.end())

    def _write_tag(self, table: _Table, tag: str) -> None:
        table.tags.append(len(self._output))
        self._output.append(tag)

    def _open_table(self, start: int, tag: str) -> None:
        self._tables.append(_Table(start))
        # Without a caption, the converter takes a table with no border, or with links, for a list.
        self._write_tag(self._tables[-1], f"{tag}<caption></caption>")

    def _close_table(self, end: int) -> None:
        table = self._tables.pop()
        if self._tables:
            self._tables[-1].nested_length += end - table.start
        holds_tables = table.nested_length > (end - table.start) / 2
        if not table.has_headings and (holds_tables or table.width < 2):
            for place in table.tags:  # A cell of Markdown can hold neither a table nor paragraphs.
                self._output[place] = "<br>"

    def _start_cell(self, table: _Table, tag: re.Match[str], name: str) -> None:
        self._end_cell(table, tag.start())
        if not table.is_in_row:
            table.is_in_row = True
            self._write_tag(table, "<tr>")
        spans = {kind.lower(): int(size) for kind, size in _SPAN.findall(tag["attributes"])}
        rows = spans.get("row", 1) or float("inf")  # Zero is all the rest.
        columns = min(spans.get("col") or 1, _MOST_COLUMNS)
        if _HIDDEN.search(tag["attributes"]):
            columns = 0
        while table.column in table.spans and self._room > 0:
            self._fill_from_above(table)
        self._write_tag(table, f"<{name}{_SPAN.sub('', tag['attributes']).rstrip()}>")
        table.open_cell = _Cell(name, tag.end(), rows, columns)
        table.has_headings |= name == "th"

    def _end_cell(self, table: _Table, end: int) -> None:
        """A cell is repeated downwards, as each row needs its label. Only a heading is repeated across."""
        cell, table.open_cell = table.open_cell, None
        if not cell:
            return
        self._write_tag(table, f"</{cell.tag}>")
        copy = _EMPTY_CELL
        if end - cell.start <= _LONGEST_REPEATED:
            copy = f"<{cell.tag}>{self._html[cell.start : end]}</{cell.tag}>"
        beside = copy if cell.tag == "th" else _EMPTY_CELL
        for offset in range(cell.columns if self._room > 0 else 1):
            if offset:
                self._add(beside)
            if cell.rows > 1:
                table.spans[table.column] = table.row + cell.rows, beside if offset else copy
            table.column += 1

    def _end_row(self, table: _Table, end: int) -> None:
        self._end_cell(table, end)
        if not table.is_in_row:
            return
        last = max(table.spans, default=-1) if self._room > 0 else -1
        while table.column <= last:
            self._fill_from_above(table)
        self._write_tag(table, "</tr>")
        table.width = max(table.width, table.column)
        table.row, table.column = table.row + 1, 0

    def _fill_from_above(self, table: _Table) -> None:
        until, copy = table.spans.get(table.column, (0, _EMPTY_CELL))
        self._add(copy)
        if until <= table.row + 1:
            table.spans.pop(table.column, None)
        table.column += 1

    def _add(self, cell: str) -> None:
        self._room -= len(cell)
        if self._room > 0:
            self._output.append(cell)
