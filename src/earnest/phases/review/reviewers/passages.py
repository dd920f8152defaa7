"""An answer from documents must be in the passages that were read, and must answer the question."""

import re
import unicodedata
from collections.abc import Iterator

from earnest.core.result import Reason
from earnest.phases.review.submission import Objection, Submission
from earnest.run.reading import lookup_of, passages_read
from earnest.run.run import Run
from earnest.support.similarity import search_terms, stem, stems

_ALL = 100_000
_MOST_WORDS_IN_A_PHRASE = 6
_VERDICT = re.compile(r"\W*(?:yes|no|true|false|both|neither)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,;] )[A-Z][\w-]+(?: [A-Z][\w-]+)*")
# A name here is the asker's, or says how to answer. No document need mention it.
_ASIDE = re.compile(
    r"\b(?i:hi|hello|hey|dear|thanks|thank you|regards|cheers|i['’]m|i am|my name is|this is),?"
    r"(?: [A-Z][\w-]+){1,2}(?=[,.:;!]| and | from |$)"
    r"|\b(?i:answer|reply|respond)(?: [a-z]+){0,3} (?:in|as)(?: [a-z]+)? [A-Z]\w+"
)
_LONG_NAME = re.compile(r"\b[A-Z][a-z]+(?: (?:of |and |for )?[A-Z][a-z]+)+")
_INITIALS = re.compile(r"\b[A-Z]{2,6}\b")


def unsupported_answer(run: Run, draft: Submission) -> Objection | None:
    if run.settings.evidence in ("off", "warn") or not lookup_of(run.state, run.settings) or draft.is_checked:
        return None
    passages = passages_read(run)
    answer = draft.text
    for passage in passages:
        answer = answer.removesuffix(f" ({passage.place})")
    if not passages and any(call.outcome and call.outcome.blob for call in run.state.calls.values()):
        return None  # The model was shown a part, and the claim check has judged it against the whole.
    started = run.state.started
    said = [started.instructions, *(f"{turn.request} {turn.answer}" for turn in started.earlier)]
    read = _without_accents(" | ".join([*said, *map(" | ".join, passages)]))
    task, answer = _without_accents(started.task), _without_accents(answer)
    known = set(stems(read, _ALL)) | _abbreviated(read, f"{task} | {answer}")
    fault = next(_faults(task, answer, known), None)
    if not fault or draft.checker.claims_nothing(answer):
        return None
    feedback = f"That answer was rejected. {fault} Search for the fact that is missing."
    return Objection(Reason.UNTRACED, fault, feedback)


def _without_accents(text: str) -> str:
    """As the lookup matches it, where Muller finds Müller."""
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))


def _abbreviated(read: str, written: str) -> set[str]:
    """The stems of the names that one text gives in full and the other by initials, as with UK."""
    in_full = {_initials(name) for name in _LONG_NAME.findall(read)}
    short = set(_INITIALS.findall(read))
    names = [name for name in _INITIALS.findall(written) if name in in_full]
    names += [name for name in _LONG_NAME.findall(written) if _initials(name) in short]
    return set(stems(" ".join(names), _ALL))


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.removeprefix("The ").split() if word[0].isupper())


def _faults(task: str, answer: str, known: set[str]) -> Iterator[str]:
    for name in _NAME.findall(_ASIDE.sub(".", task)):
        if stems(name) and known.isdisjoint(stems(name)):
            yield f"No passage mentions {name}."
    asked = set(stems(task, _ALL))
    for name in _NAME.findall(answer):
        if not set(stems(name)) <= known | asked:
            yield f"No passage holds {name}."
    words = search_terms(answer)
    if _VERDICT.match(answer) or len(words) > _MOST_WORDS_IN_A_PHRASE:
        return
    # Figures are for the claim check, which knows their other spellings and can work them out.
    new = [word for word in words if stem(word) not in asked]
    if new and not any(stem(word) in known or not word.isalpha() for word in new):
        yield f"No passage holds {answer!r}."
    if not new and not re.search(r"\bor\b|\bwhich\b.*\band\b", task, re.IGNORECASE):
        yield f"{answer!r} only repeats words of the question."
