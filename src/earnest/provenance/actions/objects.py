"""Whether the writes behind a report cover the things that it names in plain words, such as "the bolts".

An id shows its sort by its shape. A word is known to be of a write's sort only from where else it stands.
"""

import re
from collections.abc import Sequence

from earnest.provenance.actions.reports import Report
from earnest.provenance.actions.verbs import PAST
from earnest.provenance.actions.writes import Write
from earnest.provenance.sources.facts import Facts
from earnest.provenance.words import Terms, vocabulary, words_of

_END_OF_THE_OBJECT = re.compile(
    r"\b(?:for|to|from|with|on|in|at|by|as|that|which|before|after|instead|rather|than|not|except)\b|\("
)
_CHOICE = re.compile(r"\b(?:\w+(?:er|est)|one|either) of\b")
_BELONGING = re.compile(r"\b(?:its|their|his|her)\b")
_NEXT_ITEM = re.compile(r",? and |, ")
_AMOUNTS = vocabulary("one two three four five six seven eight nine ten both some more another")
_NAME = re.compile(r"[A-Za-z][A-Za-z ]{2,40}")
_LONGEST_RESULT = 5000


def objects_left_out(
    report: Report, writes: Sequence[Write], doers: Sequence[Write], facts: Facts
) -> list[str]:
    """The things in a report's object, of the sort that `writes` act on, that no possible doer acted on."""
    subjects = [
        (key, words_of(value))
        for write in writes
        for key, value in write.subject.items()
        if _NAME.fullmatch(value) and words_of(value)
    ]
    phrase = _END_OF_THE_OBJECT.split(report.topic)[0]
    if not subjects or _CHOICE.search(phrase):
        return []
    texts = [text.strip(" .!") for text in _NEXT_ITEM.split(phrase) if not _BELONGING.search(text)]
    items = {text: words_of(text) - _AMOUNTS for text in texts}
    covered = frozenset().union(*map(_words_of_call, doers))
    # What an item has besides the subject of a write, such as "a box of".
    frames = [words - subject for words in items.values() for _, subject in subjects if subject <= words]
    sorts = {key for key, _ in subjects}

    def is_left_out(words: Terms) -> bool:
        if not frames:
            return any(name.isdisjoint(covered) for name in _names_among(words, sorts, facts))
        names = [words - frame for frame in frames if frame < words and words - frame <= facts.question]
        return any(name.isdisjoint(covered) for name in names)

    return [text for text, words in items.items() if is_left_out(words) and not _starts_with_a_verb(text)]


def _names_among(words: Terms, keys: set[str], facts: Facts) -> list[Terms]:
    """The values that these words spell out, of those that a call or a result has under one of these keys."""
    labels = (record.own_labels.get(key) for record in facts.records_with(words) for key in keys)
    return [label.words for label in labels if label and label.words and label.words <= words]


def _words_of_call(write: Write) -> Terms:
    source = write.source
    return write.words | words_of(f"{source.arguments or source.fed} {source.text[:_LONGEST_RESULT]}")


def _starts_with_a_verb(text: str) -> bool:
    """As the second does in "I ordered bolts and checked nuts"."""
    return re.match(rf"(?:\w+ed|{PAST})\b", text, re.VERBOSE) is not None
