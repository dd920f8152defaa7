"""What a reader left out or assumed, so that every result can say so."""

import copy
from collections import Counter

from earnest.support.text import clip

_MOST_NAMED = 5


class Notes:
    """Remarks on a table: on the whole of it, or on some of its lines."""

    def __init__(self) -> None:
        self._general: list[str] = []
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}

    def add(self, line: int, what: str) -> None:
        self._counts[what] += 1
        self._first.setdefault(what, line)

    def say(self, sentence: str) -> None:
        self._general.append(sentence)

    def add_skipped(self, names: list[str], where: str) -> None:
        if names:
            self.say(f"Skipped in {where}: {listed(names)}.")

    def copy(self) -> "Notes":
        return copy.deepcopy(self)

    def sentences(self) -> list[str]:
        on_rows = [f"{rows_text(count, self._first[what])} {what}." for what, count in self._counts.items()]
        return on_rows + self._general


def rows_text(count: int, line: int) -> str:
    return f"1 row (line {line})" if count == 1 else f"{count} rows (first on line {line})"


def listed(names: list[str]) -> str:
    shown = ", ".join(repr(clip(name, 60)) for name in names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{shown} and {len(names) - _MOST_NAMED:,} more"
    return shown
