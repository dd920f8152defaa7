"""A sentence that gives a state must not give the opposite of the source's, nor another record's."""

import re
from collections.abc import Iterator

from earnest.provenance.drafts.draft import Draft, Sentence
from earnest.provenance.findings import Findings
from earnest.provenance.mentions.scanning import without_escapes
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Record
from earnest.provenance.wording.subjects import subject_of
from earnest.provenance.words import NEGATION, vocabulary

# States that merely differ are not opposites: an order that is "shipped" is "paid" too.
_OPPOSITES = (
    ("open", "closed resolved"),
    ("paid settled", "unpaid overdue"),
    ("active", "inactive cancelled canceled suspended expired"),
    ("approved accepted", "rejected denied declined pending"),
    ("delivered", "pending cancelled canceled processing shipped"),
    ("shipped", "pending cancelled canceled"),
    ("healthy online running", "unhealthy offline stopped down"),
    ("passing successful", "failing failed"),
)
_EXCLUDES = {
    (one, other)
    for pair in _OPPOSITES
    for ones, others in (pair, reversed(pair))
    for one in ones.split()
    for other in others.split()
}
_MOVES_ON = {("shipped", "delivered"), ("shipped", "cancelled"), ("shipped", "canceled")}
_STATED = re.compile(r"\b(?:is|are)(?: (?:still|now|also|already|currently))? \**(?P<state>[A-Za-z]++)")
# A record goes through states, so the past is wrong only where it has one that was never reached.
_REACHED = re.compile(
    r"\b(?:was|were|ha(?:s|ve)(?: (?:now|also|already))?(?: been)?)(?: (?:already|successfully))? \**"
    r"(?P<state>delivered|shipped|paid|settled|approved|accepted|closed|resolved)\b"
)
_LISTED = re.compile(r"[:|][ *]*+(?P<state>[A-Za-z]++)(?=[ *.]*+(?:\||$))")
_PROPOSING = vocabulary("suggest suggestion propose proposal recommend recommendation")
_MOST_NEIGHBOURS = 50
_TESTS_PASS = re.compile(
    r"""\b(?: (?:all(?:\ the)?(?:\ \d+)?|the) \ tests | (?:the\ )?(?:test\ )?suite | ^tests )
        (?:\ (?:are|is|now|all|still))* \ (?:pass(?:es|ed|ing)?|green)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_BUT_SOME = re.compile(r"\b(?:fail\w*|except|but|apart|other than|of the|in|for|that)\b", re.IGNORECASE)
_TALLY = re.compile(r"\b(?P<count>\d+) (?:tests? )?(?P<outcome>passed|failed)\b")


def judge_states(draft: Draft, facts: Facts, findings: Findings) -> None:
    for sentence in draft.sentences:
        for match, problem in (*_wrong_states(sentence, draft, facts), *_wrong_passes(sentence, facts)):
            if not sentence.is_hypothetical and not NEGATION.search(sentence.text[: match.start()]):
                span = sentence.start + match.start(), sentence.start + match.end()
                findings.untraced("statement", span, problem)


def _wrong_states(sentence: Sentence, draft: Draft, facts: Facts) -> Iterator[tuple[re.Match[str], str]]:
    """The subject is one record, and the latest that is known of that record rules the state out."""
    if any(it.words & _PROPOSING for it in (sentence, *sentence.context)):
        return
    for match in (it for form in (_STATED, _LISTED, _REACHED) for it in form.finditer(sentence.text)):
        subject = subject_of(match, sentence, draft, facts)
        if not subject:
            continue
        held = [
            (record, key, label.text)
            for record in facts.records_with(subject.ids)
            for key, label in record.own_labels.items()
            if key.lower().endswith(("status", "state")) and record.parent
        ]
        if held and all(_rules_out(record, key, match, sentence) for record, key, _ in held):
            record, key, state = held[-1]
            if not facts.was_written_after(record.source):
                yield match, f"the source has the {key} of {subject.text} as {state}"


def _rules_out(record: Record, key: str, match: re.Match[str], sentence: Sentence) -> bool:
    """Its state is the opposite, or a neighbour's state is given in place of its own."""
    said, state = match["state"].lower(), record.own_labels[key].text.lower()
    if match.re is _REACHED:
        has_moved_on = (said, state) in _MOVES_ON or state in sentence.text.lower()
        return (said, state) in _EXCLUDES and not has_moved_on
    neighbours = record.parent.first_children(_MOST_NEIGHBOURS) if record.parent else []
    theirs = {other.own_labels[key].text.lower() for other in neighbours if key in other.own_labels}
    return (said, state) in _EXCLUDES or (
        said in theirs and said not in state and state not in sentence.text.lower()
    )


def _wrong_passes(sentence: Sentence, facts: Facts) -> Iterator[tuple[re.Match[str], str]]:
    """It says that the tests pass, and the latest run of them had failures."""
    match = _TESTS_PASS.search(sentence.text)
    if (
        not match
        or _BUT_SOME.search(sentence.text, match.end())
        or sentence.text[: match.start()].endswith("of ")
    ):
        return
    for source in reversed(facts.sources):
        tallies = _TALLY.findall(without_escapes(source.error or source.text)) if source.tool else []
        if tallies:
            failed = int(
                next((count for count, outcome in reversed(tallies) if outcome == "failed"), "0")[:9]
            )
            if failed:
                yield match, f"the latest run of the tests, {source.label or source.id}, has {failed} failed"
            return
