"""Which record a sentence gives the state of."""

import re
from typing import NamedTuple

from earnest.provenance.drafts.draft import Draft, Passage, Sentence
from earnest.provenance.lookup import mentions_in
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.facts import Facts
from earnest.provenance.words import Terms, terms_of, vocabulary, words_of

_AMOUNT_ASIDE = re.compile(r" (?:for |\()[$€£][\d,.]+\)?[ *]*$")
_THE_THING = re.compile(r"\W*(?:Your|The) (?P<noun>[a-z]+[^s\W]) ")
_STATE_HEADINGS = vocabulary("status state")


class Subject(NamedTuple):
    """A record, as a message calls it and as the sources are asked for it."""

    text: str
    ids: Terms


def subject_of(verb: re.Match[str], sentence: Sentence, draft: Draft, facts: Facts) -> Subject | None:
    """`verb` has matched in the sentence, and has the group `state`."""
    before = _AMOUNT_ASIDE.sub("", sentence.text[: verb.start()].rstrip())
    passage = draft.passage(sentence.start, sentence.start + len(before))
    mention = _of_the_row(sentence.start + verb.start("state"), sentence, draft) or _at_the_end(passage)
    if mention:
        named = draft.passage(mention.start, mention.end)
        return Subject(named.text, named.terms)
    thing = _THE_THING.fullmatch(sentence.text[: verb.start()])
    if thing:
        return _the_one_looked_up(thing["noun"], facts)
    return None


def _at_the_end(passage: Passage) -> Mention | None:
    """As in "A-101 is paid"."""
    for last in passage.mentions[-1:]:
        if not passage.text[last.end - passage.start :].strip(" *`)"):
            return last
    return None


def _of_the_row(position: int, sentence: Sentence, draft: Draft) -> Mention | None:
    """The one id in a table's row, if the position is in its column of states."""
    ids = [mention for mention in sentence.mentions if mention.kind == "id" and not mention.minor]
    for (start, end), heading in sentence.line.cells:
        words = words_of(draft.text[slice(*heading)])
        if start <= position < end and len(ids) == 1 and words and words <= _STATE_HEADINGS:
            return ids[0]
    return None


def _the_one_looked_up(noun: str, facts: Facts) -> Subject | None:
    """In "your order is late", it is the order that `get_order` was asked for, if there was only one."""
    calls = [source for source in facts.sources if words_of(noun) & words_of(source.tool)]
    ids = {
        it.needs[0]: it
        for call in calls
        for it in mentions_in(call.arguments)
        if it.kind == "id" and not it.minor
    }
    if len(calls) != 1 or len(ids) != 1:
        return None
    return Subject(f"the {noun}", terms_of(ids.values()))
