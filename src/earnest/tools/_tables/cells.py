"""How people spell numbers, dates and gaps. DuckDB reads the number patterns too."""

import json
import re
import unicodedata
from collections import Counter
from datetime import date, time, timedelta
from functools import lru_cache
from typing import Any

Row = tuple[int, list[str]]
"""A line number, and the cells that start on it."""

_SIGN = "(?:US|AU|CA|NZ|HK|[ACRS])?[$]|[€£¥￥₹₽₩₺₪₫₴₦₱฿円元%]"
# Currencies are listed, since any three capitals would make numbers of codes such as SKU 100.
_CURRENCY = (
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|"
    "KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|"
    "USD|VND|ZAR|(?:[kK]r|Fr|Rs|руб|грн|лв)[.]?|zł|Kč|Ft|lei|Rp|RM|TL"
)
UNIT = f"(?:{_CURRENCY}|{_SIGN})"
_PREFIX = f"(?:(?:{_CURRENCY}) |(?:{_SIGN}) ?)"


def _number(point: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}})"
    amount = rf"{_PREFIX}?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?( ?{UNIT})?"
    return rf"{_PREFIX}?([-+]?{amount}|\({amount}\)|{amount}-)"


NUMBER = {".": re.compile(_number(".", ","), re.ASCII), ",": re.compile(_number(",", "."), re.ASCII)}
"""A number, by its decimal mark."""

_TIME = r"(,?[ T]\d\d?:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_VERSION = r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"
MONTH_OF_YEAR = re.compile(
    r"(?i)(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)[-/](\d\d|\d{4})"
)
"""As spreadsheets show a month: Dec-23."""
SHORT_DATE = re.compile(rf"(?!{_VERSION})(\d\d?)([-/.])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
"""A date whose order the spelling does not tell."""
_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}|\d{{4}}-(0\d|1[0-2])|(0[1-9]|1[0-2])/(19|20)\d\d"
    rf"|(\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?, ?)\d\d(\d\d)?{_TIME}|{_MONTH} (\d\d? )?\d{{4}}",
    re.IGNORECASE,
)
GAP = re.compile(r"|[-–—?.]+|n/?a|nan|null|none|-?inf(inity)?|#[A-Z/0 ]+[!?]?", re.IGNORECASE)

_WIDE = [*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B), 0xFF0D, 0xFF0E]
_PLAIN = {code: chr(code - 0xFEE0) for code in _WIDE} | {
    **dict.fromkeys(map(ord, "\xa0\u2009\u202f"), " "),
    **dict.fromkeys(map(ord, "\0\u200b\ufeff"), ""),
    ord("−"): "-",
}


def tidy(cell: str) -> str:
    """One spelling for text that looks the same."""
    whole = cell.encode(errors="replace").decode()
    return unicodedata.normalize("NFC", whole).translate(_PLAIN).strip()


def tidy_sql(cell: str) -> str:
    """SQL that does what `tidy` does, and gives NULL for an empty cell. Most text needs nothing done."""
    changed = sorted(_PLAIN.keys() - {0}, key=lambda code: not _PLAIN[code])  # Those to remove come last.
    old, new = "".join(map(chr, changed)), "".join(_PLAIN[code] for code in changed)
    plain = f"translate(nfc_normalize(replace({cell}, chr(13) || chr(10), chr(10))), '{old}', '{new}')"
    edge = r"[\s\pZ]"
    untidy = rf"^{edge}|{edge}$|^$|[\r\pM\x{{1100}}-\x{{11ff}}{old}]"
    stripped = f"nullif(regexp_replace({plain}, '^{edge}+|{edge}+$', '', 'g'), '')"
    # These tests are several times as quick as the pattern, and pass most cells.
    ends = " OR ".join(f"suffix({cell}, chr({code}))" for code in b" \t\n")
    is_unusual = f"{cell} < '!' OR {ends} OR contains({cell}, chr(13)) OR strlen({cell}) != length({cell})"
    tidied = f"CASE WHEN regexp_matches({cell}, '{untidy}') THEN {stripped} ELSE {cell} END"
    return f"(CASE WHEN {is_unusual} THEN {tidied} ELSE {cell} END)"


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or SHORT_DATE.fullmatch(cell) or MONTH_OF_YEAR.fullmatch(cell))


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)[0-9][0-9]", cell))


def shape_of(label: str) -> str:
    """What the labels of a series share: all but their numbers and single letters."""
    return re.sub(r"\d+|\b[^\W\d]\b", "#", label)


def is_unlike(label: str, others: list[str]) -> bool:
    """Whether a label stands out: by its length, or by lacking the digits that all the others have."""
    if not others:
        return False
    if len(label) > 2 * max(map(len, others)):
        return True
    if all(len(other) == 1 for other in others):
        return len(label) > 1
    return not re.search(r"\d", label) and all(re.search(r"\d", other) for other in others)


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    if is_date(cell):
        return "date"
    if is_number(cell):
        return "number"
    return "text"


def usual_kind(cells: list[str]) -> str:
    counts = Counter(map(kind_of, cells))
    return max(("text", "number", "date"), key=lambda kind: counts[kind])


def as_cell(value: Any, mark: str) -> str:
    """A typed value from JSON or a workbook, as text that reads back as that value with this decimal mark."""
    if value is None:
        return ""
    if isinstance(value, str | date | time | timedelta):
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    if re.fullmatch(r"-?\d{1,3}\.\d{3}", text):  # 1.234 could be thousands.
        text += "0"
    if isinstance(value, float):
        return text.replace(".", mark)
    return text
