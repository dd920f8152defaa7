"""Dates and durations that are worked out from others."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import combinations

from earnest.provenance.drafts.draft import Place
from earnest.provenance.mentions.mention import Day, Mention
from earnest.provenance.sources.records import Field
from earnest.provenance.values.formulas import Worked
from earnest.provenance.values.units import minutes_spelled_out, seconds_in, unit_after

Written = tuple[Mention, str, tuple[Field, ...]]
"""A mention, with its text and the fields that it comes from."""
Periods = Mapping[tuple[int, str], tuple[Field, ...]]
"""Lengths of time, each with its unit, and the fields that they come from."""

_PERIOD = re.compile(
    r"(?<![a-z])(?P<business>(?:business|working)[ _])?"
    r"(?P<unit>minute|hour|day|night|week|month|year)s?(?![a-z])",
    re.IGNORECASE,
)
_ANY_LEAP_YEAR = 2000
_MINUTES_A_DAY = 1440
_MINUTES_IN = {"minute": 1, "hour": 60}
_LONGEST_PERIOD = 4000


def period_of(field: Field) -> tuple[int, str] | None:
    """A field such as `return_days: 30` or "within 30 days", as its length and its unit."""
    text = f"{field.unit_text} {field.name.text}"
    if field.form == "prose":
        text = field.name.text.partition(field.text)[2][:20]
    return _period(field.mention, text)


def period_at(place: Place) -> tuple[int, str] | None:
    return _period(place.mention, place.after[:16])


def _period(mention: Mention, words: str) -> tuple[int, str] | None:
    unit = _PERIOD.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words))
    if not unit or not mention.integer or not 0 < mention.value <= _LONGEST_PERIOD:
        return None
    return int(mention.integer), "business day" if unit["business"] else unit["unit"].lower()


def shifted_date(wanted: Day, dates: Sequence[Written], periods: Periods) -> Worked | None:
    """The working by which one of these dates and one of these periods give the wanted day, if any do."""
    for mention, text, fields in dates:
        start = _as_date(mention.day, wanted.year)
        for length, unit in periods if start else ():
            for sign, step in (("+", 1), ("-", -1)):
                end = _shift(start or date.min, step * length, unit)
                if end and (end.month, end.day) == wanted[1:] and wanted.year in (0, end.year):
                    return Worked(f"{text} {sign} {length} {unit}s", fields + periods[length, unit])
    return None


def shifted_time(wanted: Mention, times: Sequence[Written], periods: Periods) -> Worked | None:
    """The same for a time of day."""
    for mention, text, fields in times:
        for length, unit in periods:
            if mention.minute is None or unit not in _MINUTES_IN:
                continue
            for sign, step in (("+", 1), ("-", -1)):
                if (mention.minute + step * length * _MINUTES_IN[unit]) % _MINUTES_A_DAY == wanted.minute:
                    return Worked(f"{text} {sign} {length} {unit}s", fields + periods[length, unit])
    return None


def time_between(place: Place, moments: Sequence[Written]) -> Worked | None:
    """The working by which a duration is the time between two of these dates or times of day, if it is."""
    unit, minutes = unit_after(place), minutes_spelled_out(place)
    seconds = seconds_in("days" if unit.startswith("night") else unit)
    if not seconds:
        return None
    for (first, first_text, first_fields), (second, second_text, second_fields) in combinations(moments, 2):
        for gap in _minutes_between(first, second):
            is_exact = (
                gap == minutes if minutes is not None else place.mention.amounts[0].covers(gap * 60 / seconds)
            )
            if gap and is_exact:
                return Worked(f"from {first_text} to {second_text}", first_fields + second_fields)
    return None


def _minutes_between(first: Mention, second: Mention) -> Iterator[int]:
    if first.minute is not None and second.minute is not None:
        yield (second.minute - first.minute) % _MINUTES_A_DAY
        yield (first.minute - second.minute) % _MINUTES_A_DAY
    elif first.day and second.day:
        year = first.day.year or second.day.year
        start, end = _as_date(first.day, year), _as_date(second.day, year)
        if start and end:
            yield abs((end - start).days) * _MINUTES_A_DAY


def _as_date(day: Day | None, year: int) -> date | None:
    try:
        return date(day.year or year or _ANY_LEAP_YEAR, day.month, day.day) if day else None
    except ValueError:
        return None


def _shift(start: date, length: int, unit: str) -> date | None:
    if unit in _MINUTES_IN:
        days, rest = divmod(length * _MINUTES_IN[unit], _MINUTES_A_DAY)
        return None if rest else _shift(start, days, "day")
    try:
        if unit in ("month", "year"):
            year, month = divmod(
                start.year * 12 + start.month - 1 + length * (12 if unit == "year" else 1), 12
            )
            first_of_next = date(year + (month + 1) // 12, (month + 1) % 12 + 1, 1)
            return date(year, month + 1, min(start.day, (first_of_next - timedelta(1)).day))
        if unit != "business day":
            return start + timedelta(length * (7 if unit == "week" else 1))
        step = timedelta(1 if length > 0 else -1)
        for _ in range(abs(length)):
            start += step
            while start.weekday() > 4:
                start += step
        return start
    except (ValueError, OverflowError):
        return None
