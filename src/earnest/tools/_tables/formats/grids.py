"""What spreadsheets have in common: cells that are merged, and numbers that are shown in a format."""

import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from earnest.tools._tables.cells import UNIT, Row, as_cell, is_year, kind_of
from earnest.tools._tables.formats.sources import Merge, Sheet
from earnest.tools._tables.options import MAX_COLUMNS, Unreadable

MAX_REPEATED_CELLS = 5_000_000
_ROWS_HELD = 10_000


def shown(value: Any, number_format: str, mark: str) -> str:
    """A cell as text, with what its format adds: a per cent sign, a currency, leading zeros."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_cell(value, mark)
    unit = _unit_in(number_format)
    if unit == "%" and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):  # In quotes, it is only a label.
        value = float(Decimal(repr(value)) * 100)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if re.fullmatch("00000+", number_format) and isinstance(value, int):
        return str(value).zfill(len(number_format))
    return f"{as_cell(value, mark)} {unit}".rstrip()


@lru_cache(maxsize=256)
def _unit_in(number_format: str) -> str:
    for_positives = number_format.partition(";")[0]
    # [$€-407] is a currency and its locale. Other brackets hold colours, and _x is a space as wide as x.
    plain = re.sub(r"\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].", r"\1", for_positives)
    found = re.search(f"(?<![A-Za-z]){UNIT}(?![A-Za-z])", plain.replace("\\", ""))
    return found[0] if found else ""


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def check_repeats(count: int) -> None:
    if count > MAX_REPEATED_CELLS:
        raise Unreadable(
            f"its merged or repeated cells unpack to over {MAX_REPEATED_CELLS:,}; export it as CSV"
        )


def unmerged(sheet: Sheet) -> Iterator[Row]:
    """The sheet's rows, with a merged label in each cell that it covers.

    An amount stays in one cell, or it would be counted twice. So does a title, which has a row to itself.
    """
    waiting = deque(sorted(sheet.merges))
    reaching: list[tuple[Merge, str]] = []
    repeats = 0
    for line, cells in sheet.read():
        reaching = [(merge, label) for merge, label in reaching if line < merge.line + merge.height]
        while waiting and waiting[0].line <= line:
            merge = waiting.popleft()
            if merge.line == line and merge.place < len(cells) and _is_label(cells, merge):
                reaching.append((merge, cells[merge.place]))
        if reaching and any(cells):
            cells = list(cells)
            for merge, label in reaching:
                width = min(merge.width, MAX_COLUMNS)
                cells += [""] * (merge.place + width - len(cells))
                cells[merge.place : merge.place + width] = [label] * width
                repeats += width
            check_repeats(repeats)
        yield line, cells


def without_margin(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows less the empty columns on their left, if the sheet is small enough to be sure of those."""
    start = list(islice(rows, _ROWS_HELD))
    margin = 0
    if len(start) < _ROWS_HELD:
        margin = min((cells.index(next(filter(None, cells))) for _, cells in start if any(cells)), default=0)
    return ((line, cells[margin:]) for line, cells in chain(start, rows))


def _is_label(cells: list[str], merge: Merge) -> bool:
    cell = cells[merge.place]
    if not cell or (merge.width > 1 and sum(map(bool, cells)) == 1):
        return False
    if kind_of(cell) != "number" or is_year(cell):
        return True
    return merge.width == 1 and not any(
        cells[: merge.place]
    )  # A number that leads its row, as an order's does.
