"""What a write was sent, and what an error said, vouch only for a passage about that call."""

import re
from collections.abc import Iterator

from earnest.provenance.actions.verbs import CHANGING, synonyms
from earnest.provenance.actions.writes import WriteTool
from earnest.provenance.drafts.draft import Passage, Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.values.naming import GENERIC, is_named
from earnest.provenance.words import FAILURE, Terms, vocabulary, words_of

_OUTCOME = vocabulary("now new done confirmed")
_PAST = re.compile(r"\b(?:was|were|had|used to|originally|previously)\b", re.IGNORECASE)
_MOST_RECORDS = 4


def quoted(place: Place, facts: Facts) -> Iterator[Field]:
    """The arguments of writes, and the parts of errors, that a mention may be quoting."""
    for sent in facts.admitted.sent.find(place.mention):
        if _tells_of_the_deed(place, sent) or _tells_of_the_outcome(place, sent, facts):
            yield sent
    for field in facts.admitted.errors.find(place.mention):
        if field.name.words & place.sentence.words or FAILURE.search(place.draft.text[:2000]):
            yield field


def _around(place: Place) -> list[Passage]:
    """A list of details belongs to the answer's opening sentence."""
    opening = place.draft.sentences[:1] if place.sentence.line.siblings else []
    return [*place.scopes, *opening]


def _tells_of_the_deed(place: Place, sent: Field) -> bool:
    deed = synonyms(WriteTool(sent.source.tool).verb) | words_of(sent.source.tool) | CHANGING
    return any(passage.words & deed for passage in _around(place))


def _tells_of_the_outcome(place: Place, sent: Field, facts: Facts) -> bool:
    """It says how the write left things: "Standup is now on May 6", "New price: $45"."""
    if _PAST.search(place.before):
        return False
    terms = frozenset().union(*(passage.terms for passage in _around(place))) - place.own_terms
    words = place.scopes[0].words
    if place.mention.kind != "figure":
        return bool(terms & _OUTCOME or words & sent.name.words) or _names_the_subject(terms, sent, facts)
    # A record has many amounts, so this one must be called what the write called it.
    if words & sent.name.words - GENERIC:
        return bool(terms & _OUTCOME) or _names_the_subject(terms, sent, facts)
    return bool(terms & _OUTCOME and words & sent.name.words) and words <= sent.name.words | _OUTCOME


def _names_the_subject(terms: Terms, sent: Field, facts: Facts) -> bool:
    """By another argument, or by the name of the record whose id that is."""
    arguments = list(sent.record.own_labels.values())
    ids = frozenset().union(*(argument.ids for argument in arguments))
    records = facts.records_with(ids)[:_MOST_RECORDS]
    names = [*arguments, *(name for record in records for name in record.own_labels.values())]
    return any(is_named(name, terms) for name in names if not name.period)
