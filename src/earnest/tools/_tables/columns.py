"""Deciding what a column holds from a sample of its cells, and the SQL that reads them as that."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from earnest.core.errors import ToolError
from earnest.support.text import clip
from earnest.tools._tables.cells import GAP, MONTH_OF_YEAR, NUMBER, SHORT_DATE, UNIT, kind_of
from earnest.tools._tables.options import Options

_DATED_NAME = re.compile(r"(?<![a-z])(?<!to.)(date|datum|fecha)$|(?-i:[a-z]Date$)|^day$", re.IGNORECASE)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")
_WITH_OFFSET = r"([1-9]\d{3}-\d\d-\d\d[ T][\d:.]+) ?(Z|UTC|[-+][\d:]+)"
_YEARS = ("%y", "%Y")  # The short one first, or 24 is read as the year 24.
_NAMED = [f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in _YEARS]
_ORDERS = {
    "dmy": [f"%d %m {year}" for year in _YEARS],
    "mdy": [f"%m %d {year}" for year in _YEARS],
    "ymd": ["%y %m %d"],
}


@dataclass(frozen=True)
class Plain:
    """A column's usual spelling, which DuckDB reads far more quickly than all the possible ones."""

    reading: str
    """SQL for the value of a cell that is spelt so. For another it gives NULL, or a value out of range."""
    written: str
    """SQL that spells the value `{0}` so."""
    is_only: bool
    """Whether every sampled cell is spelt so."""


@dataclass(frozen=True)
class Column:
    """A column's name and kind, and the SQL that reads its cells."""

    name: str
    cell: str
    """SQL for the text as written. It is a generated name: the file's own never reaches SQL."""
    kind: str
    reading: str
    """SQL for the number, date or text, which is NULL where a cell is empty or cannot be read."""
    unit: str = ""
    note: str = ""
    doubt: str = ""
    """Why its values cannot be used until an option settles how to read them."""
    instant: str = ""
    """For times with an offset, SQL for the time in UTC. `reading` has it as it was written."""
    plain: Plain | None = None

    @property
    def is_huge(self) -> bool:
        """Whether it has whole numbers whose last digits a float would lose."""
        return "HUGEINT" in self.reading

    @property
    def value(self) -> str:
        if self.doubt:
            raise ToolError(self.doubt)
        return self.reading

    @property
    def key(self) -> str:
        """SQL that is equal for equal values, and that puts them in order."""
        if self.kind == "text":
            return folded(self.cell)
        if self.instant:
            return f"coalesce({self.instant}, {self.value})"
        return self.value

    def needs(self, purpose: str, *kinds: str) -> "Column":
        if self.kind not in kinds:
            wanted = " or ".join(f"{kind}s" for kind in kinds)
            raise ToolError(
                f"{purpose} needs {wanted}, but {self.name} is a {self.kind} column; pick another."
            )
        return self


def folded(sql: str) -> str:
    """SQL for text as it is compared: without regard to case or a closing full stop."""
    return f"rtrim(lower({sql}), '.')"


def profile(names: list[str], samples: list[list[str]], options: Options, usual: str) -> list[Column]:
    """The columns that these samples show.

    `usual` is the decimal mark to take in this kind of file when no cell decides, if there is one.
    """
    filled = [[cell for cell in sample if not GAP.fullmatch(cell)] for sample in samples]
    kinds = [_kind(cells) for cells in filled]
    marks = [_marks(cells if kind == "number" else ()) for cells, kind in zip(filled, kinds, strict=True)]
    in_file = sum(marks, Counter[str]())
    columns = []
    for place, (name, cells, kind) in enumerate(zip(names, filled, kinds, strict=True)):
        cell = f"c{place}"
        if kind == "date":
            columns.append(_dates(name, cell, cells, options.get("dates")))
        elif kind == "text":
            columns.append(Column(name, cell, "text", cell))
        else:
            numbers = [text for text in cells if kind_of(text) == "number"]
            mark = options.get("decimal") or _mark(numbers, marks[place], in_file, usual)
            columns.append(
                _coded_dates(name, cell, cells) or _numbers(name, cell, numbers, mark, samples[place])
            )
    return columns


def _kind(cells: list[str]) -> str:
    """The kind of most cells. Digits with leading zeros are codes, and so text."""
    if not cells:
        return "text"
    counts = Counter(map(kind_of, cells))
    kind = max(("number", "date", "text"), key=lambda kind: counts[kind])
    numbers = [cell for cell in cells if kind_of(cell) == "number"]
    if kind == "number" and all(map(str.isdigit, numbers)) and any(re.match(r"0\d\d", n) for n in numbers):
        return "text"
    return kind


def _marks(cells: Iterable[str]) -> Counter[str]:
    """How many cells can be read with only the one decimal mark, or only the other."""
    fits = (
        [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]
        for cell in cells
        if not cell.isdigit()
    )
    return Counter(marks[0] for marks in fits if len(marks) == 1)


def _mark(numbers: list[str], in_column: Counter[str], in_file: Counter[str], usual: str) -> str:
    """The column's decimal mark, by its own cells or else by the file's. Empty when they leave it open."""
    if in_column["."] != in_column[","]:
        mark = in_column.most_common()[0][0]
    elif len(in_file) == 1:
        (mark,) = in_file
    else:
        mark = usual
    # A stray 1,5 in a file of decimal points must not turn every 1.234 into a thousand.
    if mark == "," and usual == "." and any(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", n) for n in numbers):
        return ""
    return mark


def _numbers(name: str, cell: str, numbers: list[str], mark: str, sample: list[str]) -> Column:
    doubt = note = ""
    unclear = next((text for text in numbers if "." in text or "," in text), None)
    if unclear and not mark:
        doubt = (
            f"The mark in {clip(unclear, 40)!r} in {name} could be for decimals or for thousands; "
            "the files must be opened with decimal='.' or decimal=','."
        )
    units = sorted({"".join(re.findall(UNIT, rest)[:1]) for rest in {re.sub(r"\d", "", n) for n in numbers}})
    unit = ""
    if len(set(units) - {""}) > 1 or units == ["", "%"]:
        listed = ", ".join(each or "none" for each in units)
        note = f"{name} mixes units ({listed}), which were not converted."
    else:
        unit = units[-1]
    if all(re.fullmatch(r"-?\d{1,30}", text) for text in numbers) and max(map(len, numbers)) > 15:
        reading = rf"CASE WHEN regexp_full_match({cell}, '-?\d{{1,30}}') THEN try_cast({cell} AS HUGEINT) END"
        return Column(name, cell, "number", reading, unit, note, doubt)
    is_only = all(re.fullmatch(rf"-?\d+([{mark or '.'}]\d+)?", text) for text in sample)
    plain = Plain(f"try_cast({cell} AS DOUBLE)", r"regexp_replace({0}::VARCHAR, '\.0$', '')", is_only)
    if mark == ",":
        swapped = f"replace(replace({cell}, '.', 'x'), ',', '.')"
        plain = Plain(f"try_cast({swapped} AS DOUBLE)", f"replace({plain.written}, '.', ',')", is_only)
    return Column(name, cell, "number", _number_sql(cell, mark or "."), unit, note, doubt, plain=plain)


def _number_sql(cell: str, mark: str) -> str:
    pattern = NUMBER[mark].pattern.replace("'", "''")
    bare = f"regexp_replace({cell}, '{UNIT}', '', 'g')"
    digits = f"replace(regexp_replace({bare}, '^[^0-9{mark}]+|[^0-9eE{mark}+-]|-$', '', 'g'), ',', '.')"
    sign = f"if(regexp_matches({cell}, '^[^0-9]*[-(]|-$'), -1, 1)"
    return f"""CASE
        WHEN regexp_full_match({cell}, '-?[0-9]{{1,20}}([{mark}][0-9]+)?')
            THEN try_cast(replace({cell}, ',', '.') AS DOUBLE)
        WHEN regexp_full_match({cell}, '{pattern}')
            THEN {sign} * nullif(try_cast({digits} AS DOUBLE), 'inf'::DOUBLE) END"""


def _dates(name: str, cell: str, cells: list[str], order: str | None) -> Column:
    short = [found for found in map(SHORT_DATE.fullmatch, cells) if found]
    possible = [order] if order else _possible_orders(short)
    doubt = ""
    if short and len(possible) != 1:
        fixes = " or ".join(f"dates={order!r}" for order in possible or ("dmy", "mdy"))
        doubt = (
            f"The order of day and month in {name} is unclear, as in {clip(short[0][0], 40)!r}; "
            f"the files must be opened with {fixes}."
        )
    days = list(_NAMED)
    if len(possible) == 1:
        days += _ORDERS[possible[0]]
    offsets = {found[2] for found in map(re.compile(_WITH_OFFSET).fullmatch, cells) if found}
    instant = ""
    if offsets - {"Z", "UTC"}:
        zoned = f"try_cast(regexp_replace({cell}, '{_WITH_OFFSET}', '\\1\\2') AS TIMESTAMPTZ)"
        instant = f"CASE WHEN regexp_full_match({cell}, '{_WITH_OFFSET}') THEN {zoned}::TIMESTAMP END"
    note = _months_or_days(name, cells)
    if len(offsets) > 1:
        note = f"{name} has several offsets from UTC; each date and time is taken as it was written."
    plain = _plain_dates(cell, cells, possible)
    return Column(name, cell, "date", _date_sql(cell, days), "", note, doubt, instant, plain)


def _plain_dates(cell: str, cells: list[str], orders: list[str]) -> Plain | None:
    example = cells[len(cells) // 2]
    is_only = len({re.sub(r"\d+", "0", text) for text in cells}) == 1
    days = ["%Y-%m-%d", "%Y/%m/%d"]
    if orders in (["dmy"], ["mdy"]):
        days += [_ORDERS[orders[0]][1].replace(" ", between) for between in "/.-"]
    times = (
        "",
        " %H:%M",
        " %H:%M:%S",
        "T%H:%M:%S",
        "T%H:%M:%SZ",
        " %H:%M:%S.%f",
        "T%H:%M:%S.%f",
        "T%H:%M:%S.%fZ",
    )
    for spelling in (day + time for day in days for time in times):
        with suppress(ValueError):
            datetime.strptime(example, spelling)
            reading = f"try_strptime({cell}, '{spelling}')"
            if spelling == "%Y-%m-%d":  # A cast is quicker still.
                reading = (
                    f"CASE WHEN strlen({cell}) = 10 THEN try_cast(try_cast({cell} AS DATE) AS TIMESTAMP) END"
                )
            return Plain(reading, f"strftime({{0}}, '{spelling}')", is_only)
    return None


def _months_or_days(name: str, cells: list[str]) -> str:
    """A note if cells such as Jan-24 and Jan-25 could be days, since they skip the months between."""
    found = [match for match in map(MONTH_OF_YEAR.fullmatch, dict.fromkeys(cells)) if match]
    months = {match[1].lower() for match in found}
    if len(months) < min(len(found), 12) and len(found[0][2]) == 2:
        return f"In {name}, {found[0][0]!r} was read as a month and a year, not as a day."
    return ""


def _possible_orders(dates: list[re.Match[str]]) -> list[str]:
    """The orders of day, month and year that fit all these dates. One that fits none has no say."""
    possible = set(_ORDERS)
    for date in dates:
        possible &= _orders(date) or possible
    if "dmy" in possible and all(date[2] == "." for date in dates):
        return ["dmy"]  # Dates with dots are written day first.
    return sorted(possible)


def _date_sql(cell: str, days: list[str]) -> str:
    def parsed(days: list[str], *months: str) -> str:
        formats = ", ".join(
            f"'{text}'" for text in (*(day + time for time in _TIMES for day in days), *months)
        )
        spaced = f"regexp_replace({cell}, '[-/., ]+', ' ', 'g')"
        return f"try_strptime(regexp_replace({spaced}, '(?i)sept ', 'Sep '), [{formats}])"

    # DuckDB takes a year of any length, so the patterns ask for four digits, or for two in third place.
    iso = r"[1-9]\d{3}-\d\d-\d\d"
    return rf"""CASE
        WHEN regexp_full_match({cell}, '{iso}([ T][\d:.]+)?') THEN try_cast({cell} AS TIMESTAMP)
        WHEN regexp_full_match({cell}, '{_WITH_OFFSET}')
            THEN try_cast(regexp_extract({cell}, '{_WITH_OFFSET}', 1) AS TIMESTAMP)
        WHEN regexp_full_match({cell}, '{MONTH_OF_YEAR.pattern}')
            THEN try_strptime(left({cell}, 3) || regexp_extract({cell}, '\d+'), ['%b%y', '%b%Y'])
        WHEN regexp_matches({cell}, '^[1-9]\d{{3}}\D') THEN {parsed(["%Y %m %d"], "%Y %m")}
        WHEN regexp_matches({cell}, '^\w+\W+(\w+\W+\d\d|(\w+\W+)?[1-9]\d{{3}})\b')
            THEN {parsed(days, "%b %Y", "%B %Y", "%m %Y")} END"""


def _orders(date: re.Match[str]) -> set[str]:
    first, second = int(date[1]), int(date[3])
    fits = {
        "dmy": first <= 31 and second <= 12,
        "mdy": first <= 12 and second <= 31,
        "ymd": date[2] == "-" and len(date[4]) == 2 and second <= 12 and int(date[4]) <= 31,
    }
    return {order for order, fit in fits.items() if fit}


def _coded_dates(name: str, cell: str, cells: list[str]) -> Column | None:
    """Numbers in a column that is named as a date: 20240131, or a count of days or of milliseconds."""
    if not _DATED_NAME.search(name):
        return None
    numbers = [text for text in cells if kind_of(text) == "number"]
    if all(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text) for text in numbers):
        return Column(name, cell, "date", f"try_strptime({cell}, '%Y%m%d')")
    if all(re.fullmatch(r"\d{12,13}", text) and text.endswith("000") for text in numbers):
        reading = rf"CASE WHEN regexp_full_match({cell}, '\d{{12,13}}') THEN epoch_ms({cell}::BIGINT) END"
        return Column(
            name, cell, "date", reading, note=f"{name} was read as milliseconds since 1970, in UTC."
        )
    serial = r"[2-5]\d{4}([.,]\d+)?"
    if all(re.fullmatch(serial, text) for text in numbers):
        days = f"try_cast(replace({cell}, ',', '.') AS DOUBLE)"
        moment = f"TIMESTAMP '1899-12-30' + to_seconds(round({days} * 86400))"
        reading = f"CASE WHEN regexp_full_match({cell}, '{serial}') THEN {moment} END"
        return Column(name, cell, "date", reading, note=f"{name} was read as spreadsheet day numbers.")
    return None
