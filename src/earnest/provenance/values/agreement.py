"""A figure's unit must agree with the one that its source states, and a count is no percentage."""

import re
from itertools import pairwise

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.values.currencies import is_another_currency
from earnest.provenance.values.units import DIMENSIONS, is_in, size_of, unit_after
from earnest.provenance.words import vocabulary, words_of

_TO = r" ?[-–] ?| to "
_MEASURE = rf"(?:(?:{_TO})[\d.]++)?[ *-]*+(?:(?:business|working|calendar) )?([A-Za-z]++)"
"""The word that may be a figure's unit, after any other end of its range."""
_PROPORTION = vocabulary(
    "percent percentage pct perc rate ratio share margin change growth increase decrease yield proportion"
)
_COUNTED = re.compile(r"(?:^|[\W_])(?:count|num|number|qty|quantity|total|n)(?:[\W_]|$)|(?:[^su]s|ed)$", re.I)


def is_wrong_unit(place: Place, holder: Field) -> bool:
    """A percentage is given for a count or for money, dollars for euros, or hours for minutes."""
    said, held = place.mention, holder.mention
    if not said.unit and said.amounts:
        measure = _measure_after(place)
        if measure and _states_another_measure(holder, measure):
            return True
        return _has_another_unit(holder, unit_after(place))
    if said.unit == "money":
        is_a_measure = not held.unit and bool(_units_stated(holder))
        return held.unit == "percent" or is_a_measure or is_another_currency(place, holder)
    if said.unit != "percent" or held.unit == "percent" or not held.amounts:
        return False
    if held.unit == "money":
        return "%" not in holder.source.text
    is_fraction = not said.amounts[0].covers(held.value)
    if is_fraction:
        return bool(held.integer) and held.value > 1
    if not held.integer or _PROPORTION & (holder.name.words | holder.record.terms):
        return False
    if holder.form == "prose":
        return bool(re.search(rf"(?<![\d.]){held.integer} (?:of |\w+(?:s|ed)\b)", holder.name.text))
    has_percent_sign = any("%" in each.text for each in (holder.name, *holder.record.labels.values()))
    if has_percent_sign or not _COUNTED.search(holder.name.text):
        return False
    # {"used": 72} may be a percentage, unless it stands beside a total.
    is_beside_a_total = any("total" in field.name.words for field in holder.record.fields[:50])
    return is_beside_a_total or not holder.name.words & place.clause.words


def _has_another_unit(field: Field, unit: str) -> bool:
    """Its key or its cell names a unit of the same dimension, and none names this one."""
    if field.form != "data" or len(unit) < 2:
        return False
    sizes = [(size_of(unit, dimension), dimension) for dimension in DIMENSIONS]
    if any(is_in(field, names) for said, each in sizes for names, size in each.items() if size == said):
        return False
    last_word = "".join(re.findall(r"[A-Za-z][a-z]*", f"{field.name.text} {field.unit_text}")[-1:]).lower()
    return any(said and size_of(last_word, dimension) for said, dimension in sizes) and len(last_word) > 1


def _units_stated(field: Field) -> set[str]:
    """The units of measure that follow it in its clause or its cell. A range's unit is that of both ends."""
    cell = field.record.own_labels.get(field.name.text)
    text = field.name.text if field.form == "prose" else cell.text if cell else field.text + field.unit_text
    words = re.findall(rf"(?<![\d.,]){re.escape(field.text)}(?![.,]?\d)(?:{_MEASURE})?", text)
    # The figure may stand twice in its clause, and once with no unit.
    return set(map(str.lower, words)) if all(map(_is_a_measure, words)) else set()


def _measure_after(place: Place) -> str:
    word = re.match(_MEASURE, place.after)
    return word[1].lower() if word and _is_a_measure(word[1]) and not place.mention.is_year else ""


def _is_a_measure(word: str) -> bool:
    """It is a unit, and no other thing, as "m" and "pounds" may be."""
    is_ambiguous = len(word) < 2 or word.lower() in ("pound", "pounds", "second", "quarter", "min", "mm")
    return not is_ambiguous and any(size_of(word.lower(), dimension) for dimension in DIMENSIONS)


def _states_another_measure(field: Field, unit: str) -> bool:
    """The source has "16 weeks" or "$16", where the draft has "16 days"."""
    if field.mention.unit:
        return True
    stated = _units_stated(field)
    sizes = ((size_of(unit, each), size_of(held, each)) for each in DIMENSIONS for held in stated)
    return bool(stated) and not any(said and said == held for said, held in sizes)


def is_out_of_range(place: Place, holder: Field, facts: Facts) -> bool:
    """In "3-5 days", a bare 3 does not vouch for one end where a source gives the other in days."""
    unit = _measure_after(place)
    if not unit or _units_stated(holder) or _names_unit(holder, unit):
        return False
    for low, high in pairwise(place.sentence.mentions):
        if place.mention in (low, high) and re.fullmatch(_TO, place.draft.text[low.end : high.start]):
            others = facts.admitted.known.find(high if place.mention is low else low)
            if any(other.record is holder.record and not _units_stated(other) for other in others):
                return False  # Its record has both ends, as {"min": 3, "max": 5} does.
            stating = (other for other in others if other.source.tool and _units_stated(other))
            return any(not _states_another_measure(other, unit) for other in stating)
    return False


def _names_unit(field: Field, unit: str) -> bool:
    labels = [field.name, *(it for it in field.record.labels.values() if not it.mentions)]
    return any(words_of(unit) & label.words for label in labels)
