"""Finding the whole records in JSON that was cut: the two ends of a large result, or a page of it."""

import json
import re
from collections.abc import Iterator
from typing import Any

DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
"""Numbers stay as they were written."""
_OPENING = re.compile(r'(?:"(?P<key>[^"\\\n]{1,200})"\s*+:\s*+)?(?P<bracket>[{\[])')
_MOST_BROKEN = 200
"""Each bracket that is never closed costs a pass over the text."""


def fragments(text: str) -> Iterator[str | list[Any] | dict[str, Any]]:
    """In order: each run of a list's items or of an object's members, and the text between the runs."""
    if '{\\"' in text:  # It is JSON inside a JSON string.
        text = text.replace('\\"', '"')
    run: list[Any] | dict[str, Any] = []
    done = 0
    for start, end, key, value in _whole_values(text):
        between, done = text[done:start], end
        is_next = not between.strip(", \t\r\n")
        if is_next and isinstance(run, list) and key is None:
            run.append(value)
        elif is_next and isinstance(run, dict) and key is not None and key not in run:
            run[key] = value
        else:
            yield from filter(None, (run, between))
            run = [value] if key is None else {key: value}
    yield from filter(None, (run, text[done:]))


def _whole_values(text: str) -> Iterator[tuple[int, int, str | None, Any]]:
    """The outermost objects and lists that close, each with its span and its key."""
    position = broken = 0
    while broken < _MOST_BROKEN:
        opening = _OPENING.search(text, position)
        if not opening:
            return
        try:
            value, position = DECODER.raw_decode(text, opening.start("bracket"))
        except (ValueError, RecursionError):
            position, broken = opening.end(), broken + 1
            continue
        if '"' in text[opening.start() : position]:  # "[3]" may be prose.
            yield opening.start(), position, opening["key"], value
