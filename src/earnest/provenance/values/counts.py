"""How many of a list's records meet a condition that the sentence gives, as in "2 orders are open"."""

import re
from collections.abc import Iterator

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts

_ABOVE = re.compile(r"\b(?:over|above|more than|greater than|exceed\w*|at least)\W*$", re.IGNORECASE)
_BELOW = re.compile(r"\b(?:under|below|less than|fewer than|at most)\W*$", re.IGNORECASE)
_LONGEST_COUNTED = 1000
_MOST_COLUMNS = 12


def counted(place: Place, facts: Facts) -> str:
    """The working by which a whole number is such a count, if it is one."""
    for count, working in (*_by_label(place, facts), *_by_threshold(place, facts)):
        if str(count) == place.mention.integer:
            return working
    return ""


def _by_label(place: Place, facts: Facts) -> Iterator[tuple[int, str]]:
    """The clause names the label that they share. Failing that the sentence does, or the question."""
    for terms in (place.clause.words, place.sentence.words, facts.question):
        counts = [(count, f"the records with {name}") for name, count in facts.shared_labels(terms)]
        if counts:
            yield from counts
            return


def _by_threshold(place: Place, facts: Facts) -> Iterator[tuple[int, str]]:
    sentence = place.sentence
    for bound in sentence.mentions:
        before = sentence.text[: bound.start - sentence.start]
        is_above, is_below = _ABOVE.search(before), _BELOW.search(before)
        if not bound.amounts or not (is_above or is_below):
            continue
        columns = facts.columns.named(sentence.words) or facts.columns.first(_MOST_COLUMNS)
        for column in columns:
            values = [field.value for field in column.first(_LONGEST_COUNTED) if field.is_quantity]
            above = sum(value > bound.value for value in values)
            below = sum(value < bound.value for value in values)
            count, others = (above, below) if is_above else (below, above)
            if "at " in before[-12:]:
                count = len(values) - others
            if 0 < count < len(values):
                side = "above" if is_above else "below"
                yield count, f"the records with {column.head.name.text} {side} {bound.value:g}"
