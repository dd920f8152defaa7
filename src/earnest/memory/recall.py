"""Finding the entries that bear on a task. Everything here blocks."""

import math
from collections.abc import Iterable, Sequence
from operator import mul

from earnest.core.entry import Entry, Remembering
from earnest.core.errors import UsageError
from earnest.core.similarity import embed, stems
from earnest.core.tokens import estimate

WORDS_THRESHOLD, HYBRID_THRESHOLD = 0.4, 0.4
_MEANING_WEIGHT = 0.7
_MOST = {"recipe": 1, "lesson": 3, "summary": 1}
_LEAD = "Notes from earlier runs. They may not fit this task, and their figures are not evidence."


def vector_of(memory: Remembering, text: str) -> Sequence[float] | None:
    try:
        return embed([text])[0] if memory.embeddings else None
    except UsageError:
        return None  # With no embedding model at hand, words alone decide.


def relevant(memory: Remembering, scope: str, task: str) -> list[Entry]:
    """The entries above the threshold, best first, with at most one recipe: a model copies what it sees."""
    words, vector = set(stems(task)), vector_of(memory, task)
    scored = []
    for entry, other in memory.shelf.candidates(scope, task):
        theirs = set(stems(entry.task))
        score, threshold = len(words & theirs) / math.sqrt(len(words) * len(theirs) or 1), WORDS_THRESHOLD
        if vector and other:
            meaning = sum(map(mul, vector, other))
            score, threshold = _MEANING_WEIGHT * meaning + (1 - _MEANING_WEIGHT) * score, HYBRID_THRESHOLD
        if score >= (threshold if memory.threshold is None else memory.threshold) and not entry.retired:
            scored.append(((round(score, 2), entry.wins - entry.losses, entry.created), entry))
    ranked = [entry for _, entry in sorted(scored, key=lambda pair: pair[0], reverse=True)]
    return [entry for kind, most in _MOST.items() for entry in [e for e in ranked if e.kind == kind][:most]]


def within_budget(memory: Remembering, entries: Iterable[Entry]) -> tuple[list[Entry], str]:
    """The entries that fit the token budget, and the text that the model is shown."""
    kept: list[Entry] = []
    text = _LEAD
    for entry in entries:
        if estimate(longer := f"{text}\n{_shown(entry)}") <= memory.tokens:
            kept, text = [*kept, entry], longer
    return kept, text if kept else ""


def _shown(entry: Entry) -> str:
    if entry.kind == "recipe":
        return f'The task "{entry.task}" was solved by these steps:\n{entry.text}'
    return f"- {entry.text}" if entry.kind == "lesson" else f'- On the task "{entry.task}": {entry.text}'
