"""Finding a value again, in a result's fields or in a task's words."""

import keyword
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

NUMBER = re.compile(r"(?<![\w.])\d{1,30}(?:,\d{3})*(?:\.\d+)?")
_MOST_FIELDS = 500


def fields_of(path: str, value: Any) -> list[tuple[str, Any]]:
    """The value and each of its parts, with the plan expression that reaches it."""
    return list(islice(_walk(path, value), _MOST_FIELDS))


def _walk(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            if re.fullmatch(r"[A-Za-z]\w{0,29}", key) and not keyword.iskeyword(key):
                yield from _walk(f"{path}.{key}", item)
            elif re.fullmatch(r"[\w.-]{1,30}(?: [\w.-]{1,20})?", key):
                yield from _walk(f"{path}[{key!r}]", item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk(f"{path}[{index}]", item)


def is_same(first: Any, second: Any) -> bool:
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def path_to(fields: list[tuple[str, Any]], value: Any) -> str | None:
    if isinstance(value, bool) or value in (None, "", [], {}):
        return None
    return next((path for path, held in fields if is_same(held, value)), None)


def path_to_rounded(fields: list[tuple[str, Any]], number: float) -> str | None:
    """The field that a rounded figure came from."""
    gaps = [(abs(abs(held) - number), path) for path, held in fields if type(held) in (int, float)]
    return min(gaps)[1] if gaps and min(gaps)[0] <= max(0.5, number / 100) else None


def number_in(text: str) -> float | None:
    found = NUMBER.findall(text)
    return float(found[0].replace(",", "")) * (-1 if text.startswith("-") else 1) if len(found) == 1 else None


def mentions(text: str, value: Any) -> bool:
    if isinstance(value, bool | list | dict) or value in (None, ""):
        return False
    if isinstance(value, str):
        return re.search(rf"(?<!\w){re.escape(value)}", text, re.IGNORECASE) is not None
    return any(float(found.replace(",", "")) == abs(value) for found in NUMBER.findall(text))


def share_words(first: str, second: str) -> bool:
    return not set(re.findall(r"\w{3,}", first.lower())).isdisjoint(re.findall(r"\w{3,}", second.lower()))
