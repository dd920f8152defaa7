"""Reading a file of cases or jobs: JSON Lines, or a JSON list."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

from earnest.cli.terminal import say
from earnest.support.encoding import decode
from earnest.support.errors import UsageError

T = TypeVar("T")
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff\x1a]|(?:#|//|```).*+)*+")
_DECODER = json.JSONDecoder()


def read_lines(file: IO[bytes], make: Callable[[str, Any], T], thing: str, form: str) -> list[T]:
    """What `make` builds from each value and its place, such as `line 3`. A mistake is reported with that."""
    text, encoding = decode(file.read())
    if encoding.is_assumed:
        say(f"{file.name} is not UTF-8, and was assumed to be {encoding.label}.", "yellow")

    def refusal(place: str, why: str = "") -> UsageError:
        return UsageError(f"{place.capitalize()} of {file.name} is not a {thing}{why}; write it as {form}.")

    made = []
    for place, value in _items(re.sub(r"\r\n?", "\n", text), f"{thing}s", refusal):
        try:
            made.append(make(place, value))
        except UsageError as error:
            raise UsageError(f"{place.capitalize()} of {file.name}: {error}") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise refusal(place) from error
    if not made:
        raise UsageError(f"{file.name} has no {thing}s; write one on each line.")
    return made


def _items(text: str, plural: str, refusal: Callable[[str, str], UsageError]) -> list[tuple[str, Any]]:
    """A file that is one list, bare or as in `{"cases": [...]}`, stands for its items."""
    values = list(_values(text, refusal))
    if len(values) != 1:
        return values
    whole = values[0][1]
    if isinstance(whole, dict) and [key for key in whole if not isinstance(whole[key], str)] == [plural]:
        whole = whole[plural]
    if not isinstance(whole, list):
        return values
    return [(f"item {number}", item) for number, item in enumerate(whole, 1)]


def _values(text: str, refusal: Callable[[str, str], UsageError]) -> Iterator[tuple[str, Any]]:
    """Each JSON value, with the line that it starts on. Commas and comments may stand between them."""
    line, counted, end = 1, 0, 0
    while True:
        gap = _BETWEEN_VALUES.match(text, end)
        assert gap
        start = gap.end()
        if start == len(text):
            return
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            why = f" (the JSON breaks at line {error.lineno}, column {error.colno}: {error.msg})"
            raise refusal(f"line {line}", why) from error
        except (ValueError, RecursionError) as error:
            raise refusal(f"line {line}", "") from error
        yield f"line {line}", value
