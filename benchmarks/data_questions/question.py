"""A question about some files, and how its answer is scored."""

import json
import re
from dataclasses import dataclass

from harness import states


@dataclass(frozen=True)
class Question:
    kind: str
    """filter, group, difference, date, join or unanswerable."""
    text: str
    truth: float | str | list | None
    """A figure, a name or ISO date, a list of those, or None if the files do not hold the answer."""


@dataclass(frozen=True)
class Folder:
    files: dict[str, list[dict]]
    """Each CSV file's name and rows. Every question is asked with all of them."""
    questions: list[Question]


def is_right(answer, truth):
    """Whether the answer holds every true value, in no more rows than there are values."""
    values = truth if isinstance(truth, list) else [truth]
    return _rows_in(answer) <= len(values) and all(_holds(answer, value) for value in values)


def _rows_in(answer):
    try:
        data = json.loads(answer)
    except ValueError:
        return 1
    return len(data) if isinstance(data, list) else 1


def _holds(answer, value):
    if isinstance(value, str):
        return re.search(rf"(?<!\w){re.escape(value)}(?!\w)", answer, re.IGNORECASE) is not None
    is_negative = re.search(r"(?<![\w-])-\d", answer) is not None
    return is_negative == (value < 0) and states(answer, abs(value))
