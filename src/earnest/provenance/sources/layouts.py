"""Finding the tables and the `key: value` blocks in a text, and the headings of a table."""

import csv
import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import groupby

Grid = list[list[str]]

_RULE = re.compile(r"[ |:+=─-]*+")
_PAIR = re.compile(r"[ \t*•-]*+(?P<key>[^\W_][^:=,\n]{0,60}?)\**(?::\**\s|\s?=(?!=))\s*+(?P<value>\S.{0,80})")
_SECOND_PAIR = re.compile(r"[,;] [\w ]{1,30}[:=]| \w++=")
_QUANTITY = re.compile(r"[-−+($€£¥₹ ]*+\d[\d,.' ]*+[)% ]*+(?:[A-Za-z]{1,7})?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d(?!\d|[.,]\d)")
_MOST_HEADING_ROWS = 5
_LONGEST_ROW = 20_000


@dataclass
class Table:
    rows: Grid


@dataclass
class Pairs:
    """The `key: value` lines of one record."""

    values: dict[str, str]


def blocks(text: str, widths: Container[int] = ()) -> Iterator[Table | Pairs | str]:
    """A text as tables, blocks of pairs and lines of prose, in order. `widths` are of known tables."""
    lines = text.splitlines()
    place = 0
    while place < len(lines):
        rows, length = _table_at(lines, place, widths)
        if rows:
            yield Table(rows)
        else:
            values, length = _pairs_at(lines, place)
            yield Pairs(values) if values else lines[place]
        place += max(length, 1)


def _pairs_at(lines: list[str], start: int) -> tuple[dict[str, str], int]:
    """A key that comes again starts the next record."""
    values: dict[str, str] = {}
    for place in range(start, len(lines)):
        pair = _PAIR.fullmatch(lines[place])
        if not pair or pair["key"] in values or _SECOND_PAIR.search(pair["value"]):
            break
        values[pair["key"]] = pair["value"].strip()
    return values, len(values)


def _by_bars(line: str) -> list[str]:
    return line.strip().removeprefix("|").removesuffix("|").split("|")


def _by_tabs(line: str) -> list[str]:
    return line.split("\t")


def _by_commas(line: str) -> list[str]:
    """Prose has a space after its commas, or has them inside numbers."""
    if "," not in line or ", " in re.sub(r'"[^"]*+"', "", line):
        return []
    return next(csv.reader([line.replace("\0", " ")]))


def _by_semicolons(line: str) -> list[str]:
    return [] if "; " in line else line.split(";")


def _by_spaces(line: str) -> list[str]:
    return re.split(r" {2,}", line.strip())


_SPLITTERS: tuple[Callable[[str], list[str]], ...] = (
    _by_bars,
    _by_tabs,
    _by_semicolons,
    _by_commas,
    _by_spaces,
)


def _table_at(lines: list[str], start: int, widths: Container[int]) -> tuple[Grid, int]:
    """The table that starts at a line, and how many lines it takes. It has two rows or more, of one width."""
    first = lines[start]
    if len(first) > _LONGEST_ROW or _RULE.fullmatch(first):
        return [], 0
    for split in _SPLITTERS:
        width = len(split(first))
        may_be_a_number = split is _by_commas and not re.search(r"\D,|,\D", first)
        if width < 2 or (may_be_a_number and width not in widths):
            continue
        rows, end = [], start
        while end < len(lines) and lines[end].strip() and len(lines[end]) <= _LONGEST_ROW:
            if not _RULE.fullmatch(lines[end]):
                cells = split(lines[end])
                if len(cells) != width:
                    break
                rows.append([cell.strip() for cell in cells])
            end += 1
        if len(rows) > 1:
            return rows, end - start
    return [], 0


def is_quantity(cell: str) -> bool:
    """The cell is a number, perhaps with a unit, and is no year."""
    return bool(_QUANTITY.fullmatch(cell)) and not _YEAR.match(cell)


def heading_rows(rows: Grid) -> int:
    """How many rows come before the first that holds data."""
    for count, row in enumerate(rows[: _MOST_HEADING_ROWS + 1]):
        is_section = count > 0 and row[0] and not any(row[1:])
        if is_section or any(map(is_quantity, row[1:])) or (count > 0 and is_quantity(row[0])):
            return count
        if count > 0 and all(row) and all(rows[0]):
            return count
    return 1


def headings(rows: Grid, width: int) -> list[str]:
    """Each column's heading, from the rows above the data. A heading covers the empty cells to its right."""
    columns: Grid = [[] for _ in range(width)]
    for row in rows:
        cells = [cell for cell, _ in groupby(filter(None, row[1:]))]
        is_caption = len(cells) == 1 and width > 2 and len(rows) > 1
        if is_caption:
            continue
        heading = ""
        for place, cell in enumerate(row):
            heading = cell or (heading if place > 1 else "")
            columns[place].append(heading)
    return [" ".join(filter(None, column)) for column in columns]
