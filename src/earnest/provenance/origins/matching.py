"""Whether a text holds a value: whole, which can make it trusted, or in any form, which makes it suspect."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from decimal import Decimal
from typing import Any, Self

from earnest.support.lazy import lazy

Value = str | int | float

EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_WORDS = re.compile(r"[A-Za-z ]+")
_WEB_ADDRESS = re.compile(r"(?:https://)?([\w-]+(?:\.[\w-]+)+(?:/\S*?)?)/?", re.ASCII)
_GROUPED = re.compile(r"\+?[A-Z0-9 ()-]+")
_LEAST_GROUPED_DIGITS = 8
_NUMBER = re.compile(r"-?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})++|0|[1-9][0-9]*+)(?:\.[0-9]++)?")
_JOINERS = ".-_@/\\+%&~#?'\u2019"
"""Between letters or digits, these make one address, path or id of both sides."""
_CONTEXT = 8
_LEAST_CLOSED_UP = 6
_LONGEST_RESPELLED = 500


def values_in(data: Any, fields: Container[str] = ()) -> Iterator[Value]:
    """The texts and numbers in JSON data. A key is one too, unless it is among a schema's `fields`."""
    if isinstance(data, dict):
        yield from (key for key in data if key not in fields)
        data = list(data.values())
    if isinstance(data, list):
        for item in data:
            yield from values_in(item, fields)
    elif isinstance(data, bool):
        yield str(data).lower()
    elif isinstance(data, str | int | float) and data != "":
        yield data


class Text:
    """A text to look for values in. It is indexed once, as a list may bring thousands of values."""

    def __init__(self, text: str) -> None:
        self._text = text

    @classmethod
    def of(cls, values: Iterable[Value]) -> Self:
        """The values, one to a line."""
        return cls("\n".join(map(str, values)))

    def holds_whole(self, value: Value) -> bool:
        """Whether the value stands in it by itself, and not as part of a longer address, id or number."""
        if not isinstance(value, str):
            return Decimal(str(value)) in self._numbers
        if value in self._lines:
            return True
        return any(_stands_alone(self._text, start, end) for start, end in _places(self._text, value))

    def could_make(self, value: Value) -> bool:
        """Whether the value may have been made from it by tidying, closing up or reordering its words."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        words = _words(str(value))
        if self._vocabulary.issuperset(words):
            return True
        closed_up = "".join(words)
        if len(closed_up) >= _LEAST_CLOSED_UP:
            return closed_up in self._closed_up
        return self.holds_whole(value)

    @lazy
    def _lines(self) -> set[str]:
        return set(self._text.split("\n"))

    @lazy
    def _numbers(self) -> set[Decimal]:
        matches = _NUMBER.finditer(self._text)
        whole = (match[0] for match in matches if _stands_alone(self._text, *match.span()))
        return {Decimal(number.replace(",", "")) for number in whole}

    @lazy
    def _vocabulary(self) -> set[str]:
        return set(_words(self._text))

    @lazy
    def _closed_up(self) -> str:
        return "".join(_words(self._text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).casefold())


def _places(text: str, value: str) -> Iterator[tuple[int, int]]:
    pattern = _spellings(value)
    match = pattern.search(text)
    while match:
        yield match.span()
        match = pattern.search(text, match.start() + 1)


def _spellings(value: str) -> re.Pattern[str]:
    """The ways to write a value that cannot name something else. Letters that only look alike never match."""
    if len(value) > _LONGEST_RESPELLED:
        return re.compile(re.escape(value))
    if EMAIL.fullmatch(value) or _WORDS.fullmatch(value):
        return re.compile(re.escape(value), re.IGNORECASE | re.ASCII)
    if _GROUPED.fullmatch(value) and sum(map(str.isdigit, value)) >= _LEAST_GROUPED_DIGITS:
        # A phone number or an account, however its digits are grouped.
        characters = [re.escape(each) for each in value if each not in " ()-"]
        sign = "-" if value.startswith("-") else ""
        return re.compile(sign + "[ ()-]{0,2}".join(characters))
    address = _WEB_ADDRESS.fullmatch(value)
    if address:
        return re.compile(f"(?:https://)?{re.escape(address[1])}/?")
    return re.compile(re.escape(value))


def _stands_alone(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - _CONTEXT) : start]
    after = text[end : end + _CONTEXT]
    if before.endswith(("/", "\\", ".")) or (before.endswith(("-", "+")) and text[start].isdigit()):
        return False  # It is the rest of a path, a fraction or a signed number.
    if _is_start_of_a_name(text[start:end], after):
        return False
    if re.match(r"['\u2019]s\b", after):
        after = ""
    return not _runs_on(text[start], before[::-1], _JOINERS) and not _runs_on(
        text[end - 1], after, _JOINERS + ":="
    )


def _is_start_of_a_name(found: str, after: str) -> bool:
    """As "Ida" is in "Ida Moss"."""
    is_name = found.replace(" ", "").isalpha() and found.istitle()
    return is_name and after.startswith(" ") and after[1:3].isalpha() and after[1:3].istitle()


def _runs_on(edge: str, beyond: str, joiners: str) -> bool:
    """Whether what lies beyond one end of a value, nearest first, belongs with it."""
    if edge.isdigit() and re.match(r"[ ,:]\d", beyond):
        return True
    neighbour = beyond.lstrip(joiners)[:1]
    if not neighbour:
        return False
    if edge.isascii() and unicodedata.east_asian_width(neighbour) == "W":
        return False  # Chinese and Japanese put no space around an address.
    return neighbour.isalnum() or unicodedata.category(neighbour) in ("Mn", "Cf")
