"""What a text must contain, in lower case, if it is to provide a key or a term.

A clue is found at the speed of a string search. It may be in a text that turns out not to have the key, but
a text without it need not be scanned.
"""

import re
from functools import lru_cache

from earnest.provenance.mentions.dates import MONTHS
from earnest.provenance.words import CLAUSE_BREAK

Clue = tuple[re.Pattern[str], ...]
"""All of them match. The first is searched for, so it is the rarest, and starts with plain characters."""

_ENDS_A_CLAUSE = (
    rf"[\w-]{{0,80}}+(?: [\w-]{{1,80}}+)?[^\w\n]{{0,80}}?(?:$|[\n。！？]|[.!?](?!\w)|{CLAUSE_BREAK.pattern})"
)
_LEADS_TO_AN_ENDING = r"\b(?:in|for|with|at|on) (?:the )?(?:[\w-]++ )?[\w-]*?"


@lru_cache(maxsize=1024)
def clue_to(key: str) -> Clue:
    """`key` is one that a mention provides, such as `date:2015-2-17`, or a term, such as `deliveri`."""
    return tuple(map(re.compile, _patterns(key)))


@lru_cache(maxsize=1024)
def clue_to_an_ending(word: str) -> Clue:
    """In prose a word labels a clause only as its ending: "60% in Norway"."""
    return re.compile(_root(word) + _ENDS_A_CLAUSE), re.compile(_LEADS_TO_AN_ENDING + _root(word))


def _patterns(key: str) -> list[str]:
    kind, _, value = key.lower().partition(":")
    numbers = re.findall(r"\d+", value)
    if ":" not in key:
        return [_root(key)]
    if kind in ("id", "path", "url") and not value.startswith("#"):
        # A path may be written with either slash.
        pieces = sorted(filter(None, value.split("/")), key=len, reverse=True)
        return [re.escape(piece) + r"(?!\d)" * piece[-1:].isdigit() for piece in pieces[:3]] or [r"[/\\]"]
    if kind == "ending":
        return [re.escape(value) + r"(?!\d)"]
    if kind == "month":
        return [f"{MONTHS[int(value) - 1]}|{_number(value)}"]
    if kind in ("date", "dated", "yearless") or (kind == "day" and len(numbers) == 2):
        *year, month, day = numbers
        patterns = [_number(day)] * (day != "0") + [_year(each) for each in year]
        return [*patterns, *_patterns(f"month:{month}")]
    if kind == "time":
        hour, minute = int(numbers[0]), numbers[1]
        hours = "|".join(_number(str(each)) for each in {hour, hour % 12 or 12, hour % 12})
        return [_number(minute)] * (minute != "0") + [hours]
    if kind == "year":
        return [_year(value)]
    return [_number(numbers[-1])] if numbers else [re.escape(value)]


def _number(digits: str) -> str:
    """The whole number, with or without a zero in front."""
    return rf"{digits}(?!\d)(?<![1-9]{digits})(?<!\d0{digits})"


def _year(digits: str) -> str:
    """A date may give just its last two digits."""
    if len(digits) != 4 or digits[:2] not in ("19", "20"):
        return _number(digits)
    return rf"{digits[2:]}(?!\d)(?:(?<={digits})|(?<=[/y '-]{digits[2:]}))"


def _root(stem: str) -> str:
    """Stemming may change a last letter, as it does from "city" to `citi` and from "hoping" to `hope`."""
    return re.escape(stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem.lower())
