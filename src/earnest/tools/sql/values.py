"""Values as a result gives them, and names and texts as SQL takes them."""

import math
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from earnest.support.text import clip
from earnest.support.values import dumps

MAX_CELL_CHARS = 200


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def cell(value: Any) -> Any:
    """A database's value, of whatever type, as a number, a text or None."""
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
        value = int(value) if is_whole else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None  # DuckDB divides by zero without an error.
    if value is None or isinstance(value, int | float | str | datetime):
        return plain(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return "(binary data)"
    if isinstance(value, list | dict):
        return plain(dumps(value))
    return plain(str(value))


def plain(value: Any, digits: int = 15) -> Any:
    """A value for a result: dates in ISO form, numbers without binary noise, text cut short."""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and math.isfinite(value):
        return _rounded(value, digits)
    if isinstance(value, str):
        return clip(value, MAX_CELL_CHARS)
    return value


def _rounded(number: float, digits: int) -> int | float:
    """A number to these significant digits, or to the hundredth if that keeps more."""
    if abs(number) < 10 ** (digits - 2):
        rounded = float(f"{number:.{digits}g}")
    else:
        rounded = round(number, 2)
    if rounded.is_integer() and abs(rounded) < 2**53:
        return int(rounded)
    return rounded
