"""Rows that sum up others, but not as a plain total: averages, balances, and the headings of an outline."""

import math
import re
import statistics
from collections.abc import Callable, Iterator
from itertools import takewhile

from earnest.tools._tables.entries import KEEP, Entry, Verdict

_AVERAGE = "average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde?|среднее|平均值?"
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    _AVERAGE: statistics.fmean,
    "median[ae]?|médiane": statistics.median,
    "min(?:imum)?|lowest": min,
    "max(?:imum)?|highest": max,
    "count|anzahl": len,
}
_BALANCE = re.compile(
    r"(?:opening|closing|beginning|starting|ending|previous) balance\b.*|(?:anfangs|end|schluss)saldo\b.*"
    r"|balance (?:b/f|c/f|(?:brought|carried) forward)\b.*|solde (?:initial|final)|saldo (?:inicial|final)",
    re.IGNORECASE,
)
_MOST_LEVELS = 5


def summaries(entries: list[Entry], totals: set[int]) -> Iterator[Verdict]:
    """Verdicts on the rows of a table, given the lines of its plain totals."""
    yield from _balances([entry for entry in entries if entry.line not in totals])
    yield from _closing_statistics(entries, totals)


def _balances(entries: list[Entry]) -> Iterator[Verdict]:
    for entry in entries:
        if not any(_BALANCE.fullmatch(cell or "") for cell in entry.cells):
            continue
        figures = zip(entry.amounts, entry.before, strict=True)
        if entry.place > 1 and any(amount and math.isclose(amount, above) for amount, above in figures):
            yield Verdict(entry.line, f"left out: a balance that equals the total of the rows above; {KEEP}")
        else:
            yield Verdict(entry.line, "kept, though it is labelled as a balance and not as an entry")


def _closing_statistics(entries: list[Entry], totals: set[int]) -> Iterator[Verdict]:
    """A label is not enough, as "Average" may be a rating, and "Max" a name."""
    closing = list(takewhile(lambda entry: entry.line in totals or _statistic_of(entry), reversed(entries)))
    data = [entry for entry in entries[: len(entries) - len(closing)] if entry.line not in totals]
    for entry in reversed(closing):
        statistic = _statistic_of(entry)
        if not statistic or entry.line in totals:
            continue
        if _is_statistic(entry, statistic, data):
            yield Verdict(entry.line, f"left out: an average or another statistic of the rows above; {KEEP}")
        elif statistic is statistics.fmean:
            yield Verdict(entry.line, "kept, though it is labelled as an average")
        else:
            data.append(entry)


def _statistic_of(entry: Entry) -> Callable[[list[float]], float] | None:
    label = next(filter(None, entry.cells), "").rstrip(":. ")
    found = (function for words, function in _STATISTICS.items() if re.fullmatch(words, label, re.IGNORECASE))
    return next(found, None)


def _is_statistic(entry: Entry, statistic: Callable[[list[float]], float], data: list[Entry]) -> bool:
    """Whether each of its figures is that of its column, to as many places as it shows."""
    fits = []
    for place, value in enumerate(entry.values):
        column = [figure for other in data if (figure := other.values[place]) is not None]
        if value is not None and len(column) > 1:
            decimals = len(f"{value:.6f}".rstrip("0").partition(".")[2])
            fits.append(abs(statistic(column) - value) <= 0.5001 * 10**-decimals)
    return bool(fits) and all(fits)


def outline_headings(entries: list[Entry]) -> list[Entry]:
    """The subtotals above a grand total, if each heads its group with no other sign, as in a pivot table.

    Each level of the outline adds up to the grand total, so the rows add up to a multiple of it.
    """
    *rows, grand = entries
    multiples = {
        place: round(above / total)
        for place, (total, above) in enumerate(zip(grand.amounts, grand.before, strict=True))
        if total and math.isclose(above, round(above / total) * total)
    }
    # A total's column of rates is a multiple too, but then another column is its plain sum.
    place, levels = min(multiples.items(), key=lambda pair: pair[1], default=(0, 0))
    if not 1 < levels <= _MOST_LEVELS:
        return []
    headings = _headings(rows, place, levels) or []
    is_only_equal_rows = len(headings) * levels == len(rows) * (levels - 1)
    return [] if is_only_equal_rows else headings


def _headings(rows: list[Entry], place: int, levels: int) -> list[Entry] | None:
    """None unless the rows are groups, each under a row that has its sum in the column at `place`."""
    if levels == 1:
        return []
    headings, start = [], 0
    while start < len(rows):
        head = rows[start]
        goal = head.before[place] + levels * head.amounts[place]
        ends = (end for end in range(start + 1, len(rows)) if math.isclose(rows[end].after[place], goal))
        end = next(ends, None)
        if end is None:
            return None
        # A row of zero at the group's end would otherwise head the next.
        while end + 1 < len(rows) and not rows[end + 1].amounts[place]:
            end += 1
        inner = _headings(rows[start + 1 : end + 1], place, levels - 1)
        if inner is None:
            return None
        headings += [head, *inner]
        start = end + 1
    return headings
