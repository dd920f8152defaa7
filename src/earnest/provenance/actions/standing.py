"""Telling a report of how things stand, or of what others did, from a claim to have done something."""

import re

from earnest.core.claims import Source
from earnest.core.tool import WRITES
from earnest.provenance.actions import verbs
from earnest.provenance.actions.reports import Report
from earnest.provenance.drafts.draft import Draft
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Record
from earnest.provenance.values.naming import records_within
from earnest.provenance.words import NEGATION, Terms, terms_of, vocabulary, words_of

_ADDING = vocabulary("add charge bill")
_CHOOSING = vocabulary("book reserve order buy purchase schedule")
_BROWSING = vocabulary("search available availability catalog catalogue offer")
_ASKS_WHAT_WE_DID = re.compile(r"\b(?:did|have|had) we (?:\w+ly |ever |already )?(\w+)", re.IGNORECASE)
_LEAST_REPEATED = 4


def is_our_history(report: Report, draft: Draft, facts: Facts) -> bool:
    """In reply to "What did we pay?", "we paid" tells what the asker's own side did, and not the agent."""
    says_we = re.match(r"we\b", draft.text[report.start : report.end], re.IGNORECASE)
    asked = map(verbs.verb_of, _ASKS_WHAT_WE_DID.findall(facts.task))
    return bool(says_we) and report.verb in asked


def source_that_shows(
    report: Report, deeds: list[str], named: list[Mention], facts: Facts, *, was_to_do: bool
) -> Source | None:
    """The source that has the deed as done to what is named, such as an order whose status is "cancelled".

    `was_to_do` says that the task asks for the deed. What was read is then a choice, like a flight on offer.
    """
    if report.voice == "active":
        return None
    records = facts.records_with(terms_of(it for it in named if it.kind == "id" or len(it.integer) > 4))
    if all(map(verbs.is_creating, deeds or [report.verb])):  # What was read to exist has been created.
        about = [
            it for it in facts.sources if it.effect == "read" and words_of(it.tool) & words_of(report.topic)
        ]
        says_how_it_stands = report.voice == "stative" or deeds != [report.verb]
        shows = [record.source for record in records[:1]]
        if not records and says_how_it_stands and not report.is_news:
            shows = about[-1:]
        if shows and not _is_only_on_offer(shows[0], report, was_to_do=was_to_do):
            return shows[0]
        wanted = frozenset([report.verb, *deeds])
    else:
        wanted = frozenset(deeds or [report.verb]).union(*map(verbs.synonyms, deeds))
    for record in records_within(records) if records else facts.records_about(wanted):
        if wanted & _states(record, with_dates=bool(deeds)):
            return record.source
    described = _record_that_it_describes(report, facts)
    if described:
        return described.source
    prose = [
        source
        for source in facts.sources
        if not records or source.id == "task" or source is records[0].source
    ]
    return next((source for source in prose if _tells_of(source, report)), None)


def _is_only_on_offer(source: Source, report: Report, *, was_to_do: bool) -> bool:
    """`get_reservation` reads what has been booked, where `flights` may list what could be."""
    tool = words_of(source.tool)
    if any(map(verbs.is_creating, tool)) or report.verb not in _CHOOSING:
        return False
    return was_to_do or bool(tool & _BROWSING)


def source_that_repeats(report: Report, facts: Facts) -> Source | None:
    """A result that has the very sentence."""
    sentence = report.sentence.text.strip(' -*."\n')
    if len(sentence.split()) < _LEAST_REPEATED:
        return None
    return next((source for source in facts.sources if source.tool and sentence in source.text), None)


def _record_that_it_describes(report: Report, facts: Facts) -> Record | None:
    """One that was read, and has what was "applied" as its name, or whom it was "assigned to" as a field."""
    if report.is_news:
        return None
    head, rest = words_of(report.head), words_of(report.rest)
    brings_about = report.verb in verbs.LIGHT or report.verb in _ADDING
    for record in facts.records_with(head | rest):
        if record.source.effect in WRITES or not record.parent:
            continue
        for key, label in record.own_labels.items():
            if brings_about and len(label.words) > 1 and label.words <= head:
                return record
            if label.words & rest and any(word.startswith(report.verb) for word in words_of(key)):
                return record
    return None


def _states(record: Record, *, with_dates: bool) -> Terms:
    """The words that say what has happened to a record: its short values, and names like `cancelled_at`."""
    texts = [
        name for name, is_true in record.flags.items() if is_true and re.search(r"(?:ed|sent|paid)\b", name)
    ]
    if record.parent:  # The outermost has the call's arguments.
        texts += [it.text for it in record.own_labels.values() if it.text.count(" ") < 3]
    if with_dates:
        texts += [it.name.text for it in record.fields if it.mention.day and it.form == "data"]
    return words_of(" ".join(text for text in texts if not NEGATION.search(text.replace("_", " "))))


def _tells_of(source: Source, report: Report) -> bool:
    """Its prose has the same verb in the past. In a task, "I want it cancelled" does not."""
    if source.id == "instructions" or source.effect in WRITES:
        return False
    before = r"(?:was|were|been|got) (?:\w+ly )?" if source.id == "task" else r"(?<!not)(?<!n't)(?<! be) "
    return re.search(rf"{before}{report.written}\b(?!\")", source.text, re.IGNORECASE) is not None
