"""Dates and times of day, in their common spellings."""

import re
from collections.abc import Iterator

from earnest.provenance.mentions.mention import Combination, Day, Mention

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A lower-case "may" is the verb.
MONTH_NAME = (
    r"(?P<month>(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)|May|MAY)\b"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH = r"(?P<month>1[0-2]|0?[1-9])"
_YEAR = r"(?P<year>[12]\d{3})"
_TH = r"(?:st|nd|rd|th)?"
_DAYS = rf"(?P<day>{_DAY}){_TH}(?:(?: ?[-–] ?| to | and | or )(?P<until>{_DAY}){_TH})?"
# A date neither starts nor ends in the middle of a figure.
_START = r"\b(?=[\dADFJMNOSadfjmnos])(?<![$€£])(?<!\d[.:])"
_END = r"(?![\d%]|[.:]\d|,\d{1,3}\b)"


def _spelling(pattern: str) -> re.Pattern[str]:
    return re.compile(_START + pattern, re.ASCII)


_IN_DIGITS = [
    _spelling(rf"{_YEAR}(?P<mark>[-/.]){_MONTH}(?P=mark)(?P<day>{_DAY})(?!\d)(?P<t>T(?=\d))?"),  # 2015-02-17
    _spelling(rf"(?P<day>{_DAY})(?P<mark>[-/.])(?P<either>{_DAY})(?P=mark){_YEAR}(?!\d)"),  # 17.02.2015
    _spelling(rf"(?P<day>{_DAY})/(?P<either>{_DAY})/(?P<year>\d\d)(?![\d/])"),  # 2/17/15
    _spelling(rf"(?<!-)(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])(?![\w-]){_END}"),  # 2015-02
]
_WITH_NAMES = [
    _spelling(rf"(?:{_YEAR}年)?{_MONTH}月(?:(?P<day>{_DAY})日)?"),
    _spelling(rf"{MONTH_NAME}\.? (?:the )?{_DAYS}\b{_END}(?:(?:, ?| ){_YEAR}\b{_END})?"),  # Feb 17, 2015
    _spelling(rf"{_DAYS}(?: of |\.? |-){MONTH_NAME}(?:(?:,? |-){_YEAR}\b{_END})?"),  # 17th of February
    _spelling(rf"{MONTH_NAME}\.?(?:,| of)? {_YEAR}\b{_END}"),  # February 2015
]
_FISCAL_YEAR = re.compile(r"\b[FC]Y[ '-]?(?P<year>(?:19|20)?\d\d)\b(?![-.,]?\d)")
_TIME = re.compile(
    rf"""(?: (?<=\0T) | {_START} )  # The date of 2015-02-17T14:30 has been taken out.
    (?P<hour>2[0-4]|[01]?\d) (?=:[0-5]\d(?!\d) | \ ?[ap]\.?m\b) (?::(?P<minute>\d\d))?
    (?: :(?P<second>[0-5]\d) (?:\.\d++)? (?:Z | \+\d\d:?\d\d | -\d\d:?[03]0(?!:))? )?
    (?: \ ?(?P<half>[ap]) (?:m\b|\.m\.?) )?""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_UNPADDED_TIME = re.compile(r"(?P<hour>2[0-3]|[01]?\d):(?P<minute>\d)")
_HAS_TIME = re.compile(r"\d(?::\d| ?[apAP]\.?[mM])")
_HAS_MONTH = re.compile("|".join([*MONTHS, "月"]))
_HAS_DIGITS_WITH_MARK = re.compile(r"\d[-/.]\d")


def month_number(month: str) -> int:
    return int(month) if month.isdigit() else MONTHS.index(month[:3].lower()) + 1


def date_patterns(text: str) -> list[re.Pattern[str]]:
    """The spellings that are worth looking for in a text."""
    patterns = []
    if _HAS_DIGITS_WITH_MARK.search(text):
        patterns += _IN_DIGITS
    if _HAS_MONTH.search(text.lower()):
        patterns += _WITH_NAMES
    return patterns


def read_date(match: re.Match[str]) -> Mention | None:
    parts = match.groupdict()
    year = _full_year(parts["year"] or "")
    readings = list(_months_and_days(parts))
    if not readings:
        return None
    needs, provides, combinations = [], [], []
    for month, day in readings:
        keys = _keys_of(year, month, day)
        provides += keys
        if parts.get("until"):
            last = _keys_of(year, month, int(parts["until"]))
            provides += last
            combinations.append(Combination((keys[0], last[0])))
            continue
        needs.append(keys[0])
        if year:
            # A day given without a year may be completed with one, until a source says which it is.
            combinations.append(Combination((f"yearless:{month}-{day}",), unless=f"dated:{month}-{day}"))
    end = match.start("t") if parts.get("t") else match.end()
    first = Day(int(year or 0), *readings[0])
    return Mention("date", match.start(), end, tuple(needs), tuple(provides), tuple(combinations), day=first)


def _keys_of(year: str, month: int, day: int) -> list[str]:
    """The keys of a date and of its parts, the most exact first."""
    keys = [f"date:{year}-{month}-{day}", f"date:-{month}-{day}", f"date:-{month}-0", f"day:{day}"]
    if year:
        return [*keys, f"dated:{month}-{day}", f"date:{year}-{month}-0", f"year:{year}"]
    return [*keys, f"yearless:{month}-{day}"]


def _full_year(year: str) -> str:
    if len(year) != 2:
        return year
    return f"20{year}" if year < "69" else f"19{year}"


def _months_and_days(parts: dict[str, str | None]) -> Iterator[tuple[int, int]]:
    """`3/4/2015` is read both ways."""
    day = int(parts.get("day") or 0)
    either, month = parts.get("either"), parts.get("month")
    if either:
        yield from (reading for reading in ((day, int(either)), (int(either), day)) if reading[0] <= 12)
    elif month:
        yield month_number(month), day


def fiscal_years(text: str) -> Iterator[Mention]:
    """`FY26` is the year 2026."""
    for match in _FISCAL_YEAR.finditer(text):
        year = _full_year(match["year"])
        keys = (f"year:{year}",)
        yield Mention("date", *match.span(), keys, keys, day=Day(int(year), 0, 0))


def may_have_a_time(text: str) -> bool:
    return _HAS_TIME.search(text) is not None


def times(text: str) -> Iterator[Mention]:
    # Within other text, "9:0" is likelier a ratio or a score.
    unpadded = _UNPADDED_TIME.fullmatch(text)
    for match in [unpadded] if unpadded else _TIME.finditer(text):
        parts = match.groupdict()
        minute, second = int(parts["minute"] or 0), int(parts.get("second") or 0)
        hours = _hours(parts["hour"], parts.get("half"))
        needs = tuple(f"time:{hour}:{minute}:{second}" for hour in hours)
        provides = (*needs, *(f"time:{hour}:{minute}:0" for hour in hours))
        yield Mention("date", *match.span(), needs, provides, minute=hours[0] * 60 + minute)


def _hours(written: str, half: str | None) -> list[int]:
    """`2:30` may be in the afternoon, though `02:30` may not."""
    hour = int(written)
    if half:
        return [hour % 12 + 12 * (half in "pP")]
    if hour < 12 and not written.startswith("0"):
        return [hour, hour + 12]
    return [hour]
