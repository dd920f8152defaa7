"""A figure that was looked up for one thing must not be given for another, which was never looked up.

Binding needs the other thing's record, and here there is none. Words may be synonyms, so the rule is narrow.
"""

import re

from earnest.core.claims import Source
from earnest.core.tool import WRITES
from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field, Label, label
from earnest.provenance.words import NEGATION, ordered_words, shape_of, vocabulary, words_of

_GOODS = vocabulary("item product part article material ingredient")
_COUNT = vocabulary("count quantity qty stock inventory total units available left hand remaining")
_PACKING = vocabulary("item unit piece box pack case thing more other")
_COUNTED = re.compile(r"\b(?:how many|(?:number|count|stock|quantity) of)(?: the| our)? ([a-z]{3,})", re.I)


def wrong_subject(place: Place, holder: Field, facts: Facts) -> str:
    """Why the call that gave this field was not about what the mention's sentence is, if it was not."""
    source = holder.source
    if not place.mention.is_quantity or not source.tool or source.pure or source.effect in WRITES:
        return ""
    for key, asked_for in holder.record.root.own_labels.items():
        meant = _id_like(asked_for, place) or _goods_counted(key, asked_for, place, holder, facts)
        if meant and _is_substituted(asked_for, meant, place, source, facts):
            return f"{place.text} was looked up for {asked_for.text}, and no result is about {meant}"
    return ""


def _id_like(asked_for: Label, place: Place) -> str:
    """The one id in the mention's clause that is of the same sort as an argument."""
    if not asked_for.ids:
        return ""
    ids = [place.draft.text[it.start : it.end] for it in place.clause.mentions if it.kind == "id"]
    alike = [each for each in ids if shape_of(each) == shape_of(asked_for.text)]
    return alike[0] if len(alike) == 1 else ""


def _goods_counted(key: str, asked_for: Label, place: Place, holder: Field, facts: Facts) -> str:
    """The goods that the task and the mention's clause count, if the field is a count of goods too."""
    are_goods = asked_for.words and not asked_for.ids and words_of(key) & _GOODS
    if not are_goods or not holder.name.words <= _COUNT | asked_for.words:
        return ""
    named = place.clause.words - _PACKING
    return next((noun for noun in _COUNTED.findall(facts.task) if words_of(noun) & named), "")


def _is_substituted(asked_for: Label, meant: str, place: Place, source: Source, facts: Facts) -> bool:
    """Nothing was read about what is meant, and the answer does not say what was read instead."""
    if place.sentence.is_hypothetical or NEGATION.search(place.sentence.text):
        return False
    if any(record.source.tool for record in facts.records_with(label(meant).ids)):  # Quicker than a search.
        return False
    if _has_word(place.draft.text, asked_for.text):
        return False
    if any(_has(other, meant) for other in facts.sources if other.id != "task" and not other.failed):
        return False
    # A word that a person or another result supplied is no slip: it may be the goods' proper name.
    others = (other for other in facts.sources if other is not source)
    return bool(asked_for.ids) or not any(_has(other, asked_for.text) for other in others)


def _has(source: Source, name: str) -> bool:
    return any(_has_word(text, name) for text in (source.tool, source.arguments, source.text))


def _has_word(text: str, name: str) -> bool:
    """Loosely: an id anywhere, or the start of any word of a name, so that a plural is found too."""
    parts = [name] if re.search(r"\d", name) else [stem.rstrip("iy") for stem in ordered_words(name)]
    lower = text.lower()
    return any(part.lower() in lower for part in parts)
