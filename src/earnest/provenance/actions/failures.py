"""Writes that failed: what makes one good, and whether an answer owns up to it."""

import re
from collections.abc import Sequence

from earnest.core.claims import Source
from earnest.provenance.actions import verbs
from earnest.provenance.actions.writes import Write, holds_whole
from earnest.provenance.drafts.draft import Draft
from earnest.provenance.sources.records import label
from earnest.provenance.words import CONDITION, NEGATION, vocabulary, words_of

_FAILED = re.compile(
    r"""\b(?: fail\w* | declin\w+ | denied | refus\w+ | reject\w+ | unable | unsuccessful | cannot | errors?
            | unfortunately | insufficient | invalid | unavailable | blocked | timed\ out | bounced
            | (?:an?|some)\ (?:\w+\ )?(?:issue|problem) | went\ wrong )\b
      | (?:\bcould\ not|\b(?:could|ca)n['’]t)
      | (?:\bnot|n['’]t)\ (?:\w+\ )?
        (?:able|possible|allowed|approved|permitted|work|succeed|go\ through|enough)""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_ANY_ERROR = vocabulary("error exception not no")
_FIGURE = re.compile(r"\d{2,}")
_NO_FAILURE = re.compile(r"\b(?:no|without(?: any)?|any) (?:errors?|failures?)\b", re.IGNORECASE)


def is_made_good(
    failed: Write, later: Sequence[Write], sources: Sequence[Source], *, was_denied: bool
) -> bool:
    """A later success on the same subject makes it good. So does any, if its id was mistyped."""
    if any(write.has_subject_of(failed) for write in later):
        return True
    was_tried_again = any(write.tool.name == failed.tool.name for write in later)
    return was_tried_again and not was_denied and _names_an_unknown_id(failed, sources)


def _names_an_unknown_id(write: Write, sources: Sequence[Source]) -> bool:
    ids = [value for value in write.subject.values() if label(value).ids]
    return any(not any(holds_whole(source.text, value) for source in sources) for value in ids)


def owns_up(draft: Draft, failed: Write) -> bool:
    """Whether a draft says that something failed, that this deed was not done, or what the error said."""
    deed = frozenset().union(*map(verbs.synonyms, failed.tool.deeds))
    said = failed.source.error or failed.source.text
    error = words_of(said) - failed.tool.name_words - _IN_ANY_ERROR
    for sentence in draft.sentences:
        stated = _NO_FAILURE.sub("", CONDITION.split(sentence.text)[0])
        if _FAILED.search(stated):
            return True
        if NEGATION.search(stated) and sentence.words & deed:
            return True
    # It may pass on what the error said, in its words or by a figure that the model had not sent.
    words = frozenset().union(*(sentence.words for sentence in draft.sentences))
    figures = set(_FIGURE.findall(said)) - set(_FIGURE.findall(failed.source.arguments))
    quotes_it = len(error) > 1 and len(error & words) * 3 >= len(error) * 2
    return quotes_it or not figures.isdisjoint(_FIGURE.findall(draft.text))
