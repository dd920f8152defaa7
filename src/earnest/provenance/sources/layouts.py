"""Finding the tables and the `key: value` blocks in a text or in JSON, and the headings of a table."""

import csv
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from earnest.provenance.mentions.dates import MONTH_NAME
from earnest.provenance.sources.cells import MOST_WORDS_IN_A_VALUE
from earnest.provenance.sources.records import LONGEST_LABEL

Grid = list[Sequence[str]]
Passage = tuple[int, str]
"""A line of prose, or some sentences of a long one, after their offset in it."""

_LONGEST_PASSAGE = 2000

_RULE = re.compile(r"[ |:+=─-]*+")
_PAIR = re.compile(r"[ \t*•-]*+(?P<key>[^\W_][^:=,\n]{0,60}?)\**(?::\**\s|\s?=(?!=))\s*+(?P<value>\S.{0,80})")
_SECOND_PAIR = re.compile(r"[,;] [\w ]{1,30}[:=]| \w++=")
_QUANTITY = re.compile(r"[-−+($€£¥₹ ]*+\d[\d,.' ]*+[)% ]*+(?:[A-Za-z]{1,7})?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d(?!\d|[.,]\d)")
_QUOTED = re.compile(r'"[^"]*+"')
_SURE_STOP = re.compile(rf"\. (?<=[a-z\d]{{2}}\. )(?<!\b(?:mr|vs)\. )(?=[A-Z])(?!{MONTH_NAME})")
"""Between two sentences, and not after an abbreviation or inside a date such as "17. May"."""
_MOST_HEADING_ROWS = 5
_LONGEST_ROW = 20_000


@dataclass
class Table:
    rows: Grid


@dataclass
class Pairs:
    """The `key: value` lines of one record."""

    values: dict[str, str]
    title: str
    """The line above them, if that is short."""


def blocks(text: str, widths: Container[int] = ()) -> Iterator[Table | Pairs | Passage]:
    """A text as tables, blocks of pairs and passages of prose, in order. `widths` are of known tables."""
    lines = text.splitlines()
    place, above = 0, ""
    while place < len(lines):
        line = lines[place]
        rows, length = _table_at(lines, place, widths) if _may_be_a_row(line) else ([], 0)
        if rows:
            yield Table(rows)
        elif values := _pairs_at(lines, place):
            is_titled = above.count(" ") < MOST_WORDS_IN_A_VALUE
            yield Pairs(values, above.strip("#*: ")[:LONGEST_LABEL] if is_titled else "")
            length = len(values)
        elif len(line) > _LONGEST_PASSAGE:
            yield from _passages(line)
        elif line:
            yield 0, line
        above = "" if length else line
        place += length or 1


def sentences(line: str) -> list[str]:
    """A line in pieces of one sentence or more. Only the space between them is lost."""
    *pieces, last = _SURE_STOP.split(line)
    return [*[f"{piece}." for piece in pieces], last] if pieces else [last]


def _passages(line: str) -> Iterator[Passage]:
    start = 0
    while len(line) - start > _LONGEST_PASSAGE:
        stop = _SURE_STOP.search(line, start + _LONGEST_PASSAGE // 4)
        if not stop:
            break
        yield start, line[start : stop.end()]
        start = stop.end()
    yield start, line[start:]


def is_one_passage(text: str) -> bool:
    return len(text) <= _LONGEST_PASSAGE and len(text.splitlines()) <= 1 and not _pairs_at([text], 0)


def _pairs_at(lines: list[str], start: int) -> dict[str, str]:
    """A key that comes again starts the next record."""
    values: dict[str, str] = {}
    for place in range(start, len(lines)):
        line = lines[place]
        pair = _PAIR.fullmatch(line) if ":" in line or "=" in line else None
        if not pair or pair["key"] in values or _SECOND_PAIR.search(pair["value"]):
            break
        values[pair["key"]] = pair["value"].strip()
    return values


def _by_bars(line: str) -> list[str]:
    return line.strip().removeprefix("|").removesuffix("|").split("|")


def _by_tabs(line: str) -> list[str]:
    return line.split("\t")


def _by_commas(line: str) -> list[str]:
    """Prose has a space after its commas, or has them inside numbers."""
    if '"' not in line and "\0" not in line:
        return [] if ", " in line else line.split(",")
    if "," not in line or ", " in _QUOTED.sub("", line):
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


def _may_be_a_row(line: str) -> bool:
    """It only saves time."""
    return "," in line or "|" in line or "\t" in line or ";" in line or "  " in line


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
        rows: Grid = []
        end = start
        while end < len(lines):
            line = lines[end]
            if len(line) > _LONGEST_ROW or not line.strip():
                break
            if not _RULE.fullmatch(line):
                cells = split(line)
                if len(cells) != width:
                    break
                rows.append(tuple(map(str.strip, cells)))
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
    columns: list[list[str]] = [[] for _ in range(width)]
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


def sections(rows: Grid) -> list[str]:
    """For each row, the name of the section that it is in. A row with only a first cell starts one."""
    names, section = [], ""
    for row in rows:
        if row[1] or any(row[1:]):
            names.append(section)
        else:
            names.append("")
            section = row[0][:LONGEST_LABEL]
    return names


def name_under(outer_name: str, key: str) -> str:
    """The keys that lead from a record to a value in JSON."""
    return f"{outer_name} {key}".strip()[-LONGEST_LABEL:]


def has_only_containers(data: dict[str, Any]) -> bool:
    for value in data.values():
        if not isinstance(value, dict | list):
            return False
    return bool(data)


def are_alike(values: list[Any]) -> bool:
    """They are several objects with the same keys."""
    first = values[0] if len(values) > 1 else None
    return isinstance(first, dict) and all(
        isinstance(it, dict) and it.keys() == first.keys() for it in values
    )
