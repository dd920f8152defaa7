"""Directions and signs: "fell", "in credit" and "more than" must agree with the sources."""

import re
from typing import Literal

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.values.naming import labels_of
from earnest.provenance.words import NEGATION, vocabulary, words_of

Direction = Literal[-1, 0, 1]
"""Down, unknown or up."""

_UP = r"rose|rise[ns]?|rising|gr[eo]w[ns]?|growth|increas\w+|up|climb\w*|jump\w*|gain\w*|surg\w+|soar\w*"
_DOWN = r"f[ae]ll(?:en|s|ing)?|drop\w*|declin\w+|decreas\w+|down"
_DOWN += r"|shr[aiu]nk\w*|dip\w*|slid|slipp\w+|plung\w+|reduc\w+"
_FILLER = r"(?:[ :*\"]++(?:by|of|an?|about|around|almost|just|some|further|was|is|\w+ly))*[ :*\"+-]*"
_MOVED_BY = re.compile(rf"\b(?:(?P<up>{_UP})|{_DOWN}){_FILLER}$", re.IGNORECASE)
_MOVE_AFTER = re.compile(
    r"[ *]++(?:(?P<up>increase|rise|growth|gain|jump)|decrease|fall|drop|decline|reduction)\b"
)
_MOVED_TO = re.compile(
    rf"\b(?:(?P<up>{_UP})|{_DOWN})(?: \w+ly| back)?(?: by \S+)?,? (?P<end>to|from)[ *]+$", re.I
)
_AN_END = re.compile(r"\b(from|to)[ *]+$", re.IGNORECASE)
_SIGNED_CHANGE = re.compile(r"\|[ *]*(?:(?P<up>\+)|-)$")
_ANY_MOVE = re.compile(rf"\b(?:(?P<up>{_UP})|{_DOWN})\b", re.IGNORECASE)
_COMPARED = re.compile(
    r"\b(?:(?P<up>more|higher|greater|larger|bigger|longer|heavier|dearer)|less|lower|fewer|smaller|shorter|cheaper)"
    r"\b(?P<between>(?: \w++){0,2}? )than\b"
)
_BOUND = re.compile(
    r"\b(?:(?P<up>more than|greater than|over|above|at least|exceed(?:s|ed)?)"
    r"|less than|fewer than|under|below)[ *]+$",
    re.IGNORECASE,
)
_IN_THE_BLACK = re.compile(r"\b(?:in credit|profit|surplus|positive|above zero)\b", re.IGNORECASE)
_IN_THE_RED = re.compile(r"\b(?:overdrawn|loss|deficit|negative|below zero|minus)\b", re.IGNORECASE)
_PLAIN_BALANCE = re.compile(r"\b(?:balance|temperature)(?: (?:is|was|of)(?: now| currently)?|:)[ *]+$", re.I)
_OWED = re.compile(r"\b(?:ow(?:e|es|ed|ing)|due|debt|debit|outstanding|overdra\w+|arrears|red|below)\b", re.I)
_SIGNED = vocabulary("balance profit net income earnings result pnl margin temperature temp")
_CHANGE = vocabulary("change changed delta growth chg variance trend")
_EARLIER = vocabulary("before previous prev prior old last original start opening")
_LATER = vocabulary("after current new now latest end closing")


def sign(number: float) -> Direction:
    if number == 0:
        return 0
    return 1 if number > 0 else -1


def _direction(match: re.Match[str] | None) -> Direction:
    if not match:
        return 0
    return 1 if match["up"] else -1


def said_move(place: Place) -> Direction:
    """The way that the sentence says something moved by this figure."""
    signed = _SIGNED_CHANGE.search(place.sentence.text[: place.offset])
    if signed and re.match(r"[ *]*\|", place.after):
        return _direction(signed)
    if NEGATION.search(place.before) or place.mention.is_negative:
        return 0
    return _direction(_MOVED_BY.search(place.before[-80:]) or _MOVE_AFTER.match(place.after))


def move_between(first: Field, second: Field) -> Direction:
    """The way that a figure moved from the earlier of two fields to the later."""
    times = _times_of(first, second)
    if not all(times) or times[0] == times[1] or len(times[0]) != len(times[1]):
        return 0
    if first.is_negative and second.is_negative:  # A loss that "grew" went down.
        return 0
    return sign(second.value - first.value) if times[0] < times[1] else sign(first.value - second.value)


def is_later(first: Field | None, second: Field | None) -> bool:
    if not first or not second:
        return False
    times = _times_of(first, second)
    return () < times[1] < times[0]


def _times_of(first: Field, second: Field) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Beside `prev_sales`, plain `sales` is the later."""
    marks = first.name.words ^ second.name.words
    if first.record is second.record and len(marks) == 1 and marks <= _EARLIER:
        return ((0,), (1,)) if marks <= first.name.words else ((1,), (0,))
    return _time_of(first), _time_of(second)


def _time_of(field: Field) -> tuple[int, ...]:
    """Something to sort it by in time; empty if nothing says when it is."""
    for labels in ([field.name], field.record.own_labels.values(), labels_of(field).values()):
        for label in labels if field.form == "data" else ():
            years = [term for term in label.period if term.startswith("year:")]
            if label.period and len(years) <= 1:
                # Sorted backwards, the terms go from the year down to the day.
                terms = sorted(label.period, reverse=True)
                return tuple(int(number) for term in terms for number in re.findall(r"\d+", term))
    if field.name.words & (_EARLIER | _LATER):
        return (int(bool(field.name.words & _LATER)),)
    return ()


def wrong_difference(place: Place, first: Field, second: Field, *, is_relative: bool) -> str:
    """Why the gap between two fields is given the wrong way round, if it is. `second` is a ratio's base."""
    said = said_move(place)
    if is_relative and not said and min(first.value, second.value) > 0:
        said = _written_sign(place)
    actual = _move_from_to(place, first, second) or move_between(first, second)
    compared = _COMPARED.search(place.after)
    if is_relative and said and actual and is_later(second, first):
        return f"{place.text} is measured from {second.text}, which is the later figure"
    if compared and compared.start() < 16 and not NEGATION.search(place.before):
        terms = place.sentence.terms_from(place.mention.end + compared.end())
        fits = [len((it.record.terms | it.name.terms) & terms) for it in (first, second)]
        said, actual = _direction(compared), sign((fits[1] - fits[0]) * (first.value - second.value))
    if said * actual < 0:
        return f"{place.text} is the gap between {first.text} and {second.text}, but the other way round"
    return ""


def _written_sign(place: Place) -> Direction:
    """As in "(+7%)" and "(-7%)"."""
    if place.mention.is_negative:
        return -1
    return 1 if place.sentence.text[: place.offset].endswith("+") else 0


def _move_from_to(place: Place, first: Field, second: Field) -> Direction:
    """The way that the sentence itself has a figure go, as in "from 345 to 276"."""
    sentence = place.sentence
    ends = {}
    for mention in sentence.mentions:
        end = _AN_END.search(sentence.text[: mention.start - sentence.start])
        if end and mention.amounts and mention.value in (first.value, second.value):
            ends[end[1].lower()] = mention.value
    return sign(ends["to"] - ends["from"]) if len(ends) == 2 else 0


def wrong_direction(place: Place, holder: Field, facts: Facts) -> str:
    """Why the sentence contradicts the sign or the trend of a field that holds its figure, if it does."""
    if not place.mention.amounts or not holder.mention.amounts or NEGATION.search(place.before):
        return ""
    if said_move(place) * _held_move(holder) < 0 or _said_sign(place) * _held_sign(holder) < 0:
        signed = f"{'-' if holder.is_negative else '+'}{holder.text}"
        return f"the source has {signed}, so the direction or sign of {place.text} is wrong"
    bound = _direction(_BOUND.search(place.before[-30:]))
    is_rounding = not any(size in (a.value for a in place.mention.amounts) for size in holder.sizes)
    if bound and is_rounding:
        amount, size = next((a, s) for a in place.mention.amounts for s in holder.sizes if a.covers(s))
        if bound * sign(size - amount.value) < 0:
            return f"the source has {holder.text}, which is on the other side of {place.text}"
    return _wrong_trend(place, holder, facts) or _wrong_comparison(place)


def _held_move(holder: Field) -> Direction:
    """A negative figure is a fall. So is a positive one that its own name calls a fall."""
    moves = {_direction(match) for match in _ANY_MOVE.finditer(holder.name.text.replace("_", " "))}
    stated = {_direction(_ANY_MOVE.fullmatch(label.text)) for label in holder.record.own_labels.values()} - {
        0
    }
    if holder.is_negative:
        return -1 if holder.name.words & _CHANGE or moves == {1} or holder.mention.unit == "percent" else 0
    if len(stated or moves) == 1:
        return (stated or moves).pop()
    if not holder.name.words & _CHANGE or moves:
        return 0
    # A change may be given with no sign, beside the two figures that it lies between.
    ends = [field for field in holder.record.quantities[:50] if field is not holder and _time_of(field)]
    return (len(ends) == 2 and move_between(*ends)) or 1


def _said_sign(place: Place) -> Direction:
    nearby = f"{place.before[-30:]} {place.after[:16]}"
    if place.mention.is_negative or _IN_THE_RED.search(nearby):
        return -1
    if _PLAIN_BALANCE.search(place.before) and not _OWED.search(place.sentence.text):
        return 1
    return 1 if _IN_THE_BLACK.search(nearby) and not re.search(r"\($|[-–]$", place.before) else 0


def _held_sign(holder: Field) -> Direction:
    """Only some figures have a sign that means the same everywhere. A loss is written both ways."""
    row = holder.record.own_labels.get("row")
    name = f"{holder.name.text} {row.text if row else ''}".replace("_", " ")
    if not words_of(name) & _SIGNED or _IN_THE_RED.search(name) or re.search(r"due|ow[ei]|outstanding", name):
        return 0
    return sign(holder.value)


def _wrong_trend(place: Place, holder: Field, facts: Facts) -> str:
    """For "fell to 210": the sentence's own "from" figure, or else the field before it in time, is lower."""
    sentence, mention = place.sentence, place.mention
    moved = _MOVED_TO.search(sentence.text[max(0, place.offset - 60) : place.offset])
    if not moved or holder.is_negative or mention.is_year:
        return ""
    said, is_to = _direction(moved), moved["end"].lower() == "to"
    other_end = re.compile(r"\bfrom[ *]+$" if is_to else r"\bto[ *]+$")
    later = [it for it in sentence.mentions if it.start > mention.start and it.is_quantity][:1]
    for other in later:
        if other.unit == mention.unit and other_end.search(sentence.text[: other.start - sentence.start]):
            actual = sign(mention.value - other.value) if is_to else sign(other.value - mention.value)
            return f"the figures beside {place.text} moved the other way" if said * actual < 0 else ""
    if not is_to:
        return _wrong_start(place, said, before=mention.start - len(moved[0]))
    if not _time_of(holder) or "from" in place.after:
        return ""
    row = [
        it
        for it in holder.record.quantities[:50]
        if it.name.words - it.name.period <= holder.name.words | _EARLIER
    ]
    series = [
        it for it in (*row, *facts.columns.of(holder).first(50)) if () < _time_of(it) < _time_of(holder)
    ]
    if series and all(said * move_between(earlier, holder) < 0 for earlier in series):
        return f"it was {max(series, key=_time_of).text} before, so it moved to {place.text} the other way"
    return ""


def _wrong_start(place: Place, said: Direction, before: int) -> str:
    """For "it is 210, up from 200": some figure before the "up" must be the higher."""
    start = place.mention
    figures = [it for it in place.sentence.mentions if it.is_quantity and not it.minor and not it.is_year]
    ends = [it for it in figures if it.end <= before and it.unit == start.unit]
    is_a_comment = re.search(r"[,(] ?(?:up|down) from[ *]+$", place.sentence.text[: place.offset])
    if (
        is_a_comment
        and ends
        and all(not it.is_negative and said * sign(it.value - start.value) < 0 for it in ends)
    ):
        return f"the figures beside {place.text} moved the other way"
    return ""


def _wrong_comparison(place: Place) -> str:
    """For "A, at $60, costs more than B at $85", judged at the first of the sentence's two figures."""
    figures = [it for it in place.sentence.mentions if it.is_quantity and not it.minor]
    compared = _COMPARED.search(place.after)
    if not compared or len(figures) != 2 or figures[0] is not place.mention:
        return ""
    first, second = figures
    is_a_gap = not re.search(r"[,)]|\b(?:is|was|are|were|costs?|has|had)\b", place.after[: compared.start()])
    rest = place.after[compared.end() : second.start - first.end]
    if is_a_gap or first.unit != second.unit or not rest or NEGATION.search(place.sentence.text):
        return ""
    if (first.unit or compared["between"] == " ") and _direction(compared) * sign(
        first.value - second.value
    ) < 0:
        return f"{place.text} is not {compared[0]} the figure that it is compared with"
    return ""
