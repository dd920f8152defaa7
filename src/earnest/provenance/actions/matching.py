"""Giving each report of a deed its status: it needs a successful write of that kind, on that subject."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from earnest.provenance.actions import verbs
from earnest.provenance.actions.fit import Fit
from earnest.provenance.actions.repertoire import Repertoire, has_an_id, heads, new_record_in
from earnest.provenance.actions.reports import Report
from earnest.provenance.actions.standing import is_our_history, source_that_repeats, source_that_shows
from earnest.provenance.actions.subjects import Subjects, misstated
from earnest.provenance.actions.writes import Write, WriteTool
from earnest.provenance.drafts.draft import Draft
from earnest.provenance.findings import Findings
from earnest.provenance.lookup import mentions_in
from earnest.provenance.outgoing import file_written
from earnest.provenance.sources.facts import Facts
from earnest.provenance.words import Terms, vocabulary, words_of

_LONGEST_RESULT = 5000
_VAGUE = vocabulary("send save record log note post store transfer")
"""A refund is "sent", and a change "saved", by a tool that is named for neither."""


class Actions:
    """The write tools on offer, and the writes that succeeded."""

    def __init__(self, tools: Sequence[WriteTool], made: Sequence[Write], facts: Facts) -> None:
        self._tools, self._made, self._facts = tools, made, facts
        self._repertoire = Repertoire(tools, facts.task)
        self._subjects = Subjects(facts)

    def judge(self, report: Report, draft: Draft, findings: Findings) -> None:
        if is_our_history(report, draft, self._facts):
            report = replace(report, voice="passive")
        deeds = self._repertoire.deeds(report)
        if not self._repertoire.is_about_a_write(report, deeds):
            return
        span = report.start, report.end
        shown = partial(
            source_that_shows, report, deeds, facts=self._facts, was_to_do=self._repertoire.is_to_do(report)
        )
        writes, problem = self._writes_behind(report, deeds)
        left_out = self._subjects.left_out(report, writes, self._doers_of(report, deeds))
        for subject in left_out:
            ids = mentions_in(subject)
            if not (re.search(r"\d", subject) and shown(ids)):
                problem = f"{writes[-1].source.label or writes[-1].tool.name} does not cover {subject}"
        problem = problem or misstated(report, writes)
        if writes and not problem:
            findings.traced("action", span, writes[-1].source)
            return
        named = report.sentence.mentions if has_an_id(report.sentence.mentions) else draft.mentions[:100]
        source = None if writes else shown(named)
        source = source or source_that_repeats(report, self._facts)
        if source:
            findings.traced("action", span, source)
        else:
            said = " ".join(report.sentence.text.split())[:120].rstrip(".:")
            findings.untraced("action", span, f'{problem}, so "{said}" is not borne out')

    def _doers_of(self, report: Report, deeds: list[str]) -> list[Write]:
        """The writes that may have done any of these deeds. With no particular deed, any write may."""
        if not deeds:
            return [write for write in self._made if write.tool.surely_writes]
        return [write for write in self._made if any(self._does(write, deed, report) for deed in deeds)]

    def _writes_behind(self, report: Report, deeds: list[str]) -> tuple[list[Write], str]:
        """The writes that best bear a report out, or else why there are none."""
        for deed in deeds:
            if not self._doers_of(report, [deed]):
                return [], _no_call_of(self._repertoire.named_for(deed))
        writes = self._doers_of(report, deeds)
        if not writes:
            return [], _no_call_of([])
        if any(write.tool.is_all_purpose for write in writes):
            return writes, ""
        thing = new_record_in(report)
        if thing and not any(_may_have_made(write, thing) for write in self._made):
            return [], _no_call_of([])
        best: list[Write] = []
        rest = self._repertoire.in_tools_words(words_of(report.rest).difference(*heads(report.topic)))
        for head in heads(report.topic):
            fit = Fit(report.verb, self._repertoire.in_tools_words(head), rest)
            rivals = fit.better_tools(self._tools, writes)
            if rivals:
                return [], _no_call_of(rivals)
            best += fit.best_of(writes)
        return list(dict.fromkeys(best if len(deeds) < 2 else writes)), ""

    def _does(self, write: Write, deed: str, report: Report) -> bool:
        """Whether a write may have done a deed, as its purpose or along the way."""
        tool, alike = write.tool, verbs.synonyms(deed)
        if tool.is_all_purpose or alike & tool.deeds:
            return True
        if not tool.surely_writes:
            return False
        if alike & write.outcome_words or deed in write.words:
            return True
        if deed in verbs.CHANGING and tool.verb in verbs.EDITING:
            return True
        if deed in verbs.RELEASING and tool.verb in verbs.EDITING and file_written(write.arguments):
            return False
        # "Booked the flight" may be `change_flight`, and "posted a comment" `add_comment`.
        names_its_object = words_of(f"{report.topic} {report.rest}") & tool.name_words
        if names_its_object and (deed in _VAGUE or (verbs.is_creating(deed) and tool.verb in verbs.CHANGING)):
            return True
        if names_its_object and not self._repertoire.named_for(deed):
            return True
        if verbs.is_messaging(deed) and deed not in _VAGUE and report.voice == "active":
            return False
        has_its_own_tool = any(deed in other.deeds for other in self._tools)
        is_vague = deed in _VAGUE and not has_its_own_tool
        return (is_vague or not self._repertoire.named_for(deed)) and not verbs.only_records(tool.verb)


def _may_have_made(write: Write, thing: Terms) -> bool:
    """A refund makes no return label, unless its tool or its result speaks of one."""
    only_changes = (
        verbs.changes_a_record(write.tool.verb) and write.tool.verb not in verbs.LIGHT | verbs.CHANGING
    )
    spoken_of = write.words | words_of(write.source.text[:_LONGEST_RESULT])
    acted_on = words_of(" ".join(write.subject))
    return not only_changes or bool(thing & spoken_of - acted_on)


def _no_call_of(tools: Sequence[WriteTool]) -> str:
    if not tools:
        return "no such write succeeded"
    return f"no call of {' or '.join(tool.name for tool in tools[:3])} succeeded"
