"""Figures that follow from traced figures which the draft itself shows."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from earnest.reflect.evidence.mention import Mention

UNIT_CONSTANTS = frozenset({1, 2, 7, 10, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 86400, 1e6, 1e9})
_OPERATOR_BEFORE = re.compile(
    r"(?:[×÷^/]|(?<!\*)\*|[\d )]\*\*(?= )|[ \d)]x|times|(?:multiplied|divided) by) ?$"
)
_OPERATOR_AFTER = re.compile(r" ?(?:[×÷/]|\*(?!\*)|x|times) ?[\d($€£]")
_BEFORE, _AFTER = 12, 6


class _Term(NamedTuple):
    value: float
    unit: str
    text: str


def is_factor(mention: Mention, text: str) -> bool:
    """It is shown multiplying or dividing."""
    before = text[max(0, mention.start - 16) : mention.start]
    return bool(_OPERATOR_BEFORE.search(before) or _OPERATOR_AFTER.match(text, mention.end))


def is_constant(mention: Mention, text: str) -> bool:
    """It converts a unit in shown arithmetic, or is the 1 in `1 + rate`."""
    if not mention.amounts or mention.unit == "money" or mention.amounts[0].value not in UNIT_CONSTANTS:
        return False
    is_whole = mention.amounts[0].value == (100 if mention.unit else 1)
    around = text[max(0, mention.start - 3) : mention.start], text[mention.end : mention.end + 3]
    return is_factor(mention, text) or (is_whole and (around[1] in (" + ", " - ") or around[0] == " - "))


def derive(text: str, figures: list[Mention], grounded: set[int], constants: set[int]) -> dict[int, str]:
    """The arithmetic behind each figure that has some. Figures are named by their place in `figures`."""
    terms = [_Term(f.amounts[0].value, f.unit, text[f.start : f.end]) for f in figures]
    derived: dict[int, str] = {}
    # The second pass is for a total that is given before the working.
    for _ in range(2):
        ahead = sorted(grounded | constants | derived.keys())
        behind: list[int] = []
        for place, figure in enumerate(figures):
            if place not in grounded and place not in constants and place not in derived:
                at = bisect_left(ahead, place)
                near = [*behind[-_BEFORE:], *ahead[at : at + _AFTER]]
                shown = [terms[n] for n in near if n not in constants]
                if not (how := _explain(figure, shown, [terms[n] for n in near if n in constants])):
                    continue
                derived[place] = how
            behind.append(place)
    return derived


def _explain(figure: Mention, shown: list[_Term], constants: list[_Term]) -> str:
    goal = figure.amounts[0]
    for value, form, operands in _candidates(figure.unit, shown, constants):
        if abs(abs(value) - goal.value) <= goal.slack + goal.value * 1e-12:
            return form.format(*(term.text for term in operands))
    return ""


_Candidate = tuple[float, str, tuple[_Term, ...]]


def _candidates(unit: str, shown: list[_Term], constants: list[_Term]) -> Iterator[_Candidate]:
    """Only sums whose units agree are tried, since each one tried is a chance for a wrong figure to pass."""
    distinct = list({term[:2]: term for term in shown if term.value}.values())
    alike = [term for term in shown if term.unit == unit]
    yield from ((term.value, "{}", (term,)) for term in alike)
    yield from _sums(alike)
    for pair in combinations(distinct, 2):
        a, b = sorted(pair, reverse=True)
        if a.unit == b.unit == unit:
            yield a.value + b.value, "{} + {}", (a, b)
            yield a.value - b.value, "{} - {}", (a, b)
        yield from _products(unit, a, b)
        yield from _products(unit, b, a)
    for constant in constants:
        for term in distinct:
            yield term.value * constant.value, "{} × {}", (term, constant)
            yield term.value / constant.value, "{} / {}", (term, constant)


def _sums(terms: list[_Term]) -> Iterator[_Candidate]:
    for first in range(len(terms)):
        total = terms[first].value
        for last in range(first + 1, len(terms)):
            total += terms[last].value
            yield total, " + ".join(["{}"] * (last - first + 1)), tuple(terms[first : last + 1])


def _products(unit: str, a: _Term, b: _Term) -> Iterator[_Candidate]:
    if not b.unit and a.unit in (unit, ""):
        yield a.value * b.value, "{} × {}", (a, b)
        yield a.value / b.value, "{} / {}", (a, b)
    if b.unit == "percent" and a.unit == unit != "percent":
        yield a.value * b.value / 100, "{} × {}", (a, b)
        yield a.value * (1 + b.value / 100), "{} + {}", (a, b)
        yield a.value * (1 - b.value / 100), "{} - {}", (a, b)
    if a.unit == b.unit and unit == "percent":
        yield a.value / b.value * 100, "{} / {}", (a, b)
        yield (a.value - b.value) / b.value * 100, "({0} - {1}) / {1}", (a, b)
    if a.unit == b.unit != "" and not unit:
        yield a.value / b.value, "{} / {}", (a, b)
