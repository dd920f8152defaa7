"""Clauses of prose that differ in their subject: "Meals are capped at $60. Hotels are capped at $220."

Prose has synonyms, so a draft is bound to such a clause only if it says the same in that clause's words.
"""

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.records import Field
from earnest.provenance.words import NEGATION, ordered_words


def restates(place: Place, other: Field, holder: Field) -> bool:
    """The draft repeats the other field's clause, with the holder's figure in it."""
    theirs, mine = _lead(other), _lead(holder)
    if not theirs or theirs[-1:] != mine[-1:] or other.mention.unit != holder.mention.unit:
        return False
    their_subject, my_subject = set(theirs) - set(mine), set(mine) - set(theirs)
    if not their_subject or not my_subject or my_subject & place.sentence.words:
        return False
    said = place.scopes[0].words
    is_the_same = their_subject <= set(ordered_words(place.before)) and said <= other.name.words
    return is_the_same and not NEGATION.search(place.sentence.text)


def _lead(field: Field) -> list[str]:
    """The words of its clause that come before it."""
    return ordered_words(field.name.text.partition(field.text)[0])
