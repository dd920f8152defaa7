"""Rows as the labels and series of a chart."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Kind = Literal["bar", "line"]

MAX_BARS = 120
MAX_SERIES = 8

_DAY_OR_MONTH = re.compile(r"(\d{4}-\d\d)(-\d\d(?:[ T][\d:.]+)?)?")
_PERIOD = re.compile(r"year|quarter|month|week|day|hour", re.IGNORECASE)


class Undrawable(ValueError):
    """Why some rows make no chart, and the fix."""


@dataclass(frozen=True)
class Chart:
    """One value for each label in each series. None is a gap."""

    kind: Kind
    title: str
    labels: list[str]
    series: dict[str, list[float | None]]
    positions: list[float]
    """Where each label lies along a line: by its date or number, or else evenly."""


def chart_of(rows: list[dict[str, Any]], kind: Kind | None = None) -> Chart:
    """The first column labels the rows, and columns of numbers are drawn. By default, time makes a line."""
    names = list(rows[0]) if rows else []
    drawn = [name for name in names[1:] if _holds_numbers(rows, name)]
    if not drawn:
        raise Undrawable("a chart needs rows with a label first and then a number; select both")
    title = f"{', '.join(drawn)} by {names[0]}"
    if _is_long_form(rows, drawn):
        title = f"{names[2]} by {names[0]} and {names[1]}"
        keys, series = _pivoted(rows)
    else:
        keys = [row[names[0]] for row in rows]
        series = {name: [row[name] for row in rows] for name in drawn}
        if len(drawn) < len(names) - 1:
            keys = [" · ".join(_label(row[name]) for name in names if name not in drawn) for row in rows]

    positions = _positions(keys)
    if kind is None:
        is_time = isinstance(keys[0], str) or bool(_PERIOD.search(names[0]))
        kind = "line" if positions and is_time and len(keys) > 2 and positions == sorted(positions) else "bar"
    if len(series) > MAX_SERIES:
        raise Undrawable(f"a chart has at most {MAX_SERIES} series; select fewer")
    if kind == "bar" and len(keys) * len(series) > MAX_BARS:
        raise Undrawable(f"a chart has at most {MAX_BARS} bars; group the rows, or keep the largest")
    return Chart(kind, title, list(map(_label, keys)), series, positions or list(range(len(keys))))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e100


def _holds_numbers(rows: list[dict[str, Any]], name: str) -> bool:
    values = [row[name] for row in rows if row[name] is not None]
    return bool(values) and all(map(_is_number, values))


def _label(value: Any) -> str:
    return "(none)" if value is None else str(value)


def _is_long_form(rows: list[dict[str, Any]], drawn: list[str]) -> bool:
    """Each row is a label, the name of a series and a value, as a GROUP BY of two columns gives."""
    if len(rows[0]) != 3 or drawn[-1] != list(rows[0])[2]:
        return False
    pairs = {(_label(label), _label(group)) for label, group, _ in (row.values() for row in rows)}
    labels, groups = map(set, zip(*pairs, strict=True))
    return len(pairs) == len(rows) > len(labels) and len(groups) <= MAX_SERIES


def _pivoted(rows: list[dict[str, Any]]) -> tuple[list[Any], dict[str, list[float | None]]]:
    keys: dict[str, Any] = {}
    cells: dict[str, dict[str, float | None]] = {}
    for key, group, value in (row.values() for row in rows):
        keys[_label(key)] = key
        cells.setdefault(_label(group), {})[_label(key)] = value
    return list(keys.values()), {group: list(map(values.get, keys)) for group, values in cells.items()}


def _positions(keys: list[Any]) -> list[float]:
    """The labels as numbers, if all are numbers or all are dates."""
    if all(map(_is_number, keys)):
        return keys
    dates = [_DAY_OR_MONTH.fullmatch(str(key)) for key in keys]
    if all(dates):
        with suppress(ValueError):
            moments = [datetime.fromisoformat(date[1] + (date[2] or "-01")) for date in dates if date]
            return [(moment - datetime.min).total_seconds() for moment in moments]
    return []
