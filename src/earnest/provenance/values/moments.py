"""Choosing the dates, times and periods from which a date or a duration may have been worked out."""

from collections.abc import Iterator, Sequence

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field, Record
from earnest.provenance.values import calendar
from earnest.provenance.values.formulas import Worked
from earnest.provenance.values.naming import is_named
from earnest.provenance.words import Terms

Shown = Sequence[tuple[Place, tuple[Field, ...]]]
"""The sound values near a mention, each with the fields that it comes from."""

_MOST_DATES = 8
_MOST_FIELDS = 50
_MOST_SHOWN = _MOST_RECORDS = 4


def duration(place: Place, shown: Shown, named: list[Field], facts: Facts) -> Worked | None:
    """The working by which a figure is the time between two moments. `named` are the fields named near it."""
    choices = [_moments(place, shown, named), *_of_named_records(place, facts)]
    return next(filter(None, (calendar.time_between(place, moments) for moments in choices)), None)


def shifted(place: Place, shown: Shown, named: list[Field], facts: Facts) -> Worked | None:
    """The working by which a date or a time is a period away from another."""
    stated = [(calendar.period_at(other), fields) for other, fields in shown]
    held = [(calendar.period_of(field), (field,)) for field in (*named, *facts.admitted.stated_by_a_person)]
    is_few = len({period for period, _ in held if period}) <= _MOST_DATES
    periods: dict[tuple[int, str], tuple[Field, ...]] = {}
    for period, holders in [*stated, *held] if is_few else stated:
        if period:
            periods.setdefault(period, holders)
    moments = _moments(place, shown, named) + _given(facts)[:_MOST_DATES]
    if place.mention.day:
        return calendar.shifted_date(place.mention.day, moments, periods)
    return calendar.shifted_time(place.mention, moments, periods)


def _moments(place: Place, shown: Shown, named: list[Field]) -> list[calendar.Written]:
    """The dates and times that stand near a mention, and those that are named if they are few."""
    nearest = sorted(shown, key=lambda each: abs(each[0].mention.start - place.mention.start))
    moments = [(it.mention, it.text, fields) for it, fields in nearest if it.mention.kind == "date"]
    held = _dates_among(named)
    return moments[:_MOST_SHOWN] + (held if len(held) <= _MOST_DATES else [])


def _of_named_records(place: Place, facts: Facts) -> Iterator[list[calendar.Written]]:
    """For each record that the narrowest passage names: its own moments, and any that may be today."""
    for scope in place.scopes:
        terms = scope.terms - place.own_terms
        records = [record for record in facts.records_with(terms) if _is_called(record, terms)]
        for record in records[:_MOST_RECORDS]:
            today = _dates_among(record.parent.fields[:_MOST_FIELDS]) if record.parent else []
            yield _dates_among(record.fields[:_MOST_FIELDS])[:_MOST_DATES] + (today + _given(facts))[:2]
        if records:
            return


def _is_called(record: Record, terms: Terms) -> bool:
    """By its id or its name. A word for its state, such as "overdue", does not pick it out."""
    names = {key: it for key, it in record.own_labels.items() if it.ids or not it.text.islower()}
    return any(is_named(name, terms, key) for key, name in names.items() if not name.period)


def _given(facts: Facts) -> list[calendar.Written]:
    return _dates_among([field for field in facts.admitted.stated_by_a_person if field.mention.day])


def _dates_among(fields: list[Field]) -> list[calendar.Written]:
    return [(field.mention, field.text, (field,)) for field in fields if field.mention.kind == "date"]
