"""What a caller may say about files that cannot speak for themselves."""

import io
from typing import Literal, TypedDict

from earnest.support.errors import UsageError, choices

MAX_COLUMNS = 2000


class Options(TypedDict, total=False):
    """How to read the files, where they leave it open."""

    encoding: str
    separator: str
    decimal: Literal[".", ","]
    dates: Literal["dmy", "mdy", "ymd"]
    header: int
    sheet: str
    keep_totals: bool
    cache: bool


class Unreadable(Exception):
    """Why a file is no table, and the fix. Whoever catches it adds the file's name."""


def check(options: Options) -> None:
    names = Options.__annotations__
    if unknown := options.keys() - names.keys():
        raise UsageError(f"tables has no option {min(unknown)}; use {choices(min(unknown), names)}.")
    separator, header = options.get("separator", ","), options.get("header", 0)
    rules = {
        "encoding": (_is_encoding(options.get("encoding", "utf-8")), "a name such as 'cp1252'"),
        "separator": (isinstance(separator, str) and len(separator) == 1, "one character"),
        "decimal": (options.get("decimal", ".") in (".", ","), "'.' or ','"),
        "dates": (options.get("dates", "dmy") in ("dmy", "mdy", "ymd"), "'dmy', 'mdy' or 'ymd'"),
        "header": (type(header) is int and header >= 0, "the header's line number, or 0 for none"),
        "keep_totals": (options.get("keep_totals", False) in (True, False), "true or false"),
        "cache": (options.get("cache", True) in (True, False), "true or false"),
    }
    for name, (valid, wanted) in rules.items():
        if not valid:
            raise UsageError(f"The {name} option is {options.get(name)!r}; pass {wanted}.")


def _is_encoding(name: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, TypeError):
        return False
    return True
