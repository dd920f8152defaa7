"""Taking prose apart into clauses, each with its mentions and the labels by which it is known."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.records import LONGEST_LABEL, Label, label
from earnest.provenance.words import CLAUSE_BREAK, SENTENCE_BREAK

NEARBY = 80

_ENDING = re.compile(r"\b(?P<preposition>in|for|with|at|on) (?:the )?(?P<object>[\w-]++(?: [\w-]++)?)\W*$")


class Clause(NamedTuple):
    start: int
    end: int
    mentions: list[Mention]
    labels: dict[str, Label]


def clauses(text: str, mentions: list[Mention], offset: int = 0) -> Iterator[Clause]:
    """Those with a mention. Each is known by the ids in it, or else by the last in its sentence.

    `offset` is where the text starts in its line.
    """
    if not mentions:
        return
    sentence_starts = {0, *(match.end() for match in SENTENCE_BREAK.finditer(text))}
    starts = sorted(sentence_starts.union(match.end() for match in CLAUSE_BREAK.finditer(text)))
    by_clause: dict[int, list[Mention]] = {}
    for mention in mentions:
        by_clause.setdefault(bisect_right(starts, mention.start) - 1, []).append(mention)

    subject, sentence = "", 0
    for place, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True)):
        if start in sentence_starts:
            subject, sentence = "", offset + start
        if place not in by_clause:
            continue
        ids = [text[m.start : m.end] for m in by_clause[place] if m.kind == "id" and not m.minor]
        subject = " ".join(ids)[:LONGEST_LABEL] or subject
        labels = {"subject": label(subject)} if subject else {}
        # Parallel clauses are told apart by their endings: "60% in Norway, 43% in Sweden".
        ending = _ENDING.search(text, max(start, end - NEARBY), end)
        if ending and ending.start() >= by_clause[place][0].end:
            labels[f"{ending['preposition']}@{sentence}"] = label(ending["object"])
        yield Clause(start, end, by_clause[place], labels)
