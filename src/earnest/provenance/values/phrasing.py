"""What the words around a value say that it is, beyond which stems they have."""

import re

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.records import Field, Record
from earnest.provenance.words import NEGATION, Terms, words_of

_EVENT = re.compile(r"(?P<word>[A-Za-z]+)(?: date)?[:* ]+(?:(?:on|at) \**)?(?:[A-Z][a-z]+day,? )?$")
_ASIDE = r"\b(?:with(?:out)?|(?:in|ex)cluding|incl\.?|plus|before|after|net of) "
_ASIDE_BEFORE = re.compile(rf"{_ASIDE}(?P<what>[a-z ]{{1,40}}?)(?:,| (?:you|it)\b)", re.IGNORECASE)
_ASIDE_AFTER = re.compile(rf"[*,( ]*+{_ASIDE}(?P<what>[a-z, ]++)")


def asides(place: Place) -> Terms:
    """What a figure takes in or leaves out, and so is not: the tax of "$260 including tax"."""
    rest = place.draft.text[place.mention.end : place.scopes[0].end]
    found = [_ASIDE_BEFORE.search(place.before), _ASIDE_AFTER.match(rest)]
    return words_of(" ".join(aside["what"] for aside in found if aside))


def event_of(place: Place) -> Terms:
    """The word that says what happened on a date, as in "it shipped on May 6"."""
    before = place.before[-60:]
    event = None if NEGATION.search(before) else _EVENT.search(before)
    return words_of(event["word"] if event else "")


def spelled_as_the_field(place: Place, field: Field, record: Record) -> Terms:
    """The stems that a clause spells as a field's name does, and no label: "shipping", but not "shipped"."""
    spelled = _spellings(field.name.text) & _spellings(place.scopes[0].text)
    in_labels = _spellings(" ".join(label.text for label in record.labels.values()))
    return words_of(" ".join(spelled - in_labels))


def _spellings(text: str) -> set[str]:
    """Its words, in the singular but not stemmed."""
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+", text)}
