"""Figures and days that SQL would compare otherwise than a person does, with no error."""

import re
from collections.abc import Iterable

DAY = re.compile(r"\d{4}-\d\d-\d\d")

_FIGURE = re.compile(
    r"(?P<sign>[-(])?[$€£¥₹]? ?(?P<digits>\d[\d,]*(?:\.\d+)?)\)?"
    r"(?: ?[a-z%°/²³]{1,7}| [A-Za-z°]{1,3}|[KM]|CR|DR)?"
)


def missorted_figures(texts: Iterable[str]) -> tuple[str, str] | None:
    """If most texts are figures such as `5 kg`, a smaller one and a larger one that sorts before it."""
    filled = [text for text in texts if text]
    sizes = {text: _size(found) for text in filled if (found := _FIGURE.fullmatch(text))}
    if 2 * sum(text in sizes for text in filled) <= len(filled):
        return None
    largest = None
    for text in sorted(sizes):
        if largest and sizes[text] < sizes[largest]:
            return text, largest
        largest = text
    return None


def _size(figure: re.Match[str]) -> float:
    size = float(figure["digits"].replace(",", ""))
    return -size if figure["sign"] else size


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def midnight_note(column: str, day: str) -> str:
    return f"{column} has times of day, and '{day}' is only that day's start; compare date({column})."
