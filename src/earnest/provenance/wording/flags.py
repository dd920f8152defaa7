"""A sentence that gives a record's true-or-false field must agree with it."""

import re

from earnest.provenance.drafts.draft import Draft, Sentence
from earnest.provenance.findings import Findings
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Record
from earnest.provenance.values.naming import is_named
from earnest.provenance.words import NEGATION, Terms, words_of

_STATED = re.compile(
    r"""\b(?:is|are|was|were|ha(?:s|ve)(?=\ (?:not\ )?been|n['’]t\ been))
    (?P<denied>n['’]t|\ not|\ no\ longer)? (?:\ (?:been|\w+ly|still|now|yet|also|already))* \ \**
    (?P<opposite>out\ of\ |non-?)? (?P<state>(?:(?:in|on)\ )?[a-z]++)""",
    re.VERBOSE,
)
_LISTED = re.compile(
    r"\b(?P<state>[A-Za-z][A-Za-z_ ]{1,30}+)[\"*]*:[* ]*(?:(?P<denied>no|false)|yes|true)\W*$", re.I
)
_YES_OR_NO = [re.compile(word) for word in ("true", "false", "yes", r"no\b")]
_SWITCHED = {"on": True, "enabled": True, "off": False, "disabled": False}
_PRONOUN = re.compile(r"\b(?:it|they|you|this|that)\W*$", re.IGNORECASE)


def judge_flags(draft: Draft, facts: Facts, findings: Findings) -> None:
    stated = [
        (it, match)
        for it in draft.sentences
        for pattern in (_STATED, _LISTED)
        for match in pattern.finditer(it.text)
    ]
    texts = (source.text.lower() for source in facts.sources if source.id != "instructions")
    if not stated or not any(word.search(text) for text in texts for word in _YES_OR_NO):
        return
    for sentence, match in stated:
        problem = _contradiction(match, sentence, facts)
        if problem:
            span = sentence.start + match.start(), sentence.start + match.end()
            findings.untraced("statement", span, problem)


def _contradiction(match: re.Match[str], sentence: Sentence, facts: Facts) -> str:
    subject = re.split(r"[,;]| but | while ", sentence.text[: match.start()])[-1]
    if sentence.is_hypothetical or NEGATION.search(subject):
        return ""
    words, said = _state(match, facts)
    meant = _records_meant(facts.flagged(words), subject, sentence)
    if not meant or any(record.flags[name] == said for record, name in meant):
        return ""
    record, name = meant[-1]
    if facts.was_written_after(record.source):
        return ""
    return f"the source has {name} as {str(not said).lower()}"


def _state(match: re.Match[str], facts: Facts) -> tuple[Terms, bool]:
    """The words of the field, and whether it is said to be true. "Unavailable" denies `available`."""
    said = bool(match["denied"]) == bool(match.groupdict().get("opposite"))
    words = words_of(match["state"])
    if match["state"] in _SWITCHED and not facts.flagged(words):  # "Autopay is off" gives `autopay`.
        subject = re.split(r"[,;]| and | but ", match.string[: match.start()])[-1]
        return words_of(subject), said == _SWITCHED[match["state"]]
    if not facts.flagged(words) and match["state"].startswith(("un", "in")):
        return words_of(match["state"][2:]), not said
    return words, said


def _records_meant(
    holders: list[tuple[Record, str]], subject: str, sentence: Sentence
) -> list[tuple[Record, str]]:
    """The only record with the field, if the subject may be that; or else those that are named."""
    if len(holders) == 1:
        record = holders[0][0]
        keys = " ".join([*record.labels, *record.flags])
        about = record.terms | words_of(f"{record.source.tool} {record.path} {keys}")
        if _PRONOUN.search(subject) or not words_of(subject) or words_of(subject) & about:
            return holders
    return [
        (record, name)
        for record, name in holders
        if any(
            is_named(it, sentence.terms) for it in record.own_labels.values() if it.ids or it.is_proper_name
        )
    ]
