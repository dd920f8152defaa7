"""The claim check: one draft against all that its author was shown and did."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from earnest.core.claims import Claim, Source
from earnest.core.events import Offer
from earnest.provenance import outgoing, smalltalk
from earnest.provenance.actions import failures, refusals
from earnest.provenance.actions.matching import Actions
from earnest.provenance.actions.reports import reports_in
from earnest.provenance.actions.writes import Write, WriteTool, write_tool
from earnest.provenance.drafts.draft import Draft
from earnest.provenance.drafts.opinions import is_opinion
from earnest.provenance.explaining import untraced
from earnest.provenance.findings import Findings
from earnest.provenance.places import with_places
from earnest.provenance.sources.facts import Facts
from earnest.provenance.values.tracing import ValueTracer
from earnest.provenance.wording.citations import judge_citations
from earnest.provenance.wording.flags import judge_flags
from earnest.provenance.wording.names import Names
from earnest.provenance.wording.pages import PageCitations
from earnest.provenance.wording.quotations import judge_quotations
from earnest.provenance.wording.rankings import judge_rankings
from earnest.provenance.wording.states import judge_states
from earnest.provenance.wording.texts import Texts
from earnest.support.lazy import lazy

_LONGEST_PROSE = 200_000


class Checker:
    """Judges drafts against some sources, which it reads once.

    `tools` are those on offer. `delegated` are the calls of sub-agents: they show what was done and what was
    said, but a figure in them counts only once the sub-agent's own answer has given it.
    """

    def __init__(
        self, sources: Sequence[Source], tools: Iterable[Offer] = (), delegated: Sequence[Source] = ()
    ) -> None:
        self._sources, self._delegated = sources, delegated
        self._offers = {offer.name: offer for offer in tools}

    def claims(self, text: str, schema: dict[str, Any] | None = None, *, derives: bool = True) -> list[Claim]:
        """The claims in an answer, in order. `schema`, for typed output, says what is an opinion.

        With `derives`, working is sought for each figure that no source holds, which is slow for hundreds.
        """
        if schema and is_opinion(schema, ()):
            return []
        texts = Texts([*self._delegated, *self._sources], sent=[write.source for write in self._made])
        return self._judge(text, texts, schema, derives=derives)

    def with_places(self, claims: list[Claim], text: str) -> list[Claim]:
        """The claims of an answer, each with the file and page of any document that holds it."""
        return with_places(claims, text, self._sources)

    def untraced_in_prose(self, call: Source) -> list[Claim]:
        """The untraced claims in what a write sends out for people to read."""
        if not self.is_a_write(call):
            return []
        drafts = [text[:_LONGEST_PROSE] for text in outgoing.prose_in(self._as_write(call).arguments)]
        claims = untraced(claim for draft in drafts for claim in self._judge(draft, self._shown))
        return [claim.model_copy(update={"within": call.id, "start": 0, "end": 0}) for claim in claims]

    def untraced_in_sent(self, calls: Sequence[Source]) -> list[Claim]:
        """The same for several calls. A file that was written again counts as it was written last."""
        latest: dict[tuple[str, ...], Source] = {}
        for call in filter(self.is_a_write, calls):
            path = outgoing.file_written(self._as_write(call).arguments)
            overwrites = path and self._as_write(call).tool.verb in ("write", "save")
            latest[(call.tool, path) if overwrites else (call.id,)] = call
        return [claim for call in latest.values() for claim in self.untraced_in_prose(call)]

    def is_a_write(self, call: Source) -> bool:
        """Its tool is declared to write, or has no declared effect and is named for a deed."""
        tool = write_tool(call.tool, "", call.effect)
        return tool is not None and tool.surely_writes and (tool.is_declared or not tool.is_all_purpose)

    def was_refused(self, call: Source) -> bool:
        """It is a write that returned, but whose result says that it was not made."""
        return not call.failed and self.is_a_write(call) and refusals.was_refused(self._as_write(call))

    def claims_nothing(self, text: str) -> bool:
        """Whether a text only greets, asks, or says what the instructions do."""
        instructions = "\n".join(source.text for source in self._sources if source.id == "instructions")
        return smalltalk.claims_nothing(Draft(text), instructions)

    def is_made_good(self, failed: Source, later: Iterable[Source], *, was_denied: bool = False) -> bool:
        """Whether any of these later successes makes up for a call that failed or was denied."""
        writes = [self._as_write(source) for source in later if not self.was_refused(source)]
        return failures.is_made_good(self._as_write(failed), writes, self._sources, was_denied=was_denied)

    def owns_up(self, text: str, failed: Source) -> bool:
        """Whether a text says that a call did not succeed."""
        return failures.owns_up(Draft(text), self._as_write(failed))

    def _judge(
        self, text: str, texts: Texts, schema: dict[str, Any] | None = None, *, derives: bool = True
    ) -> list[Claim]:
        pages = PageCitations(text, self._sources)
        draft = Draft(text, partial(is_opinion, schema or {}), pages.spans)
        findings = Findings(draft.written)
        if draft.mentions:
            ValueTracer(draft, self._facts).trace(findings, derives=derives)
        for report in reports_in(draft):
            self._actions.judge(report, draft, findings)
        Names(self._facts, texts).judge(draft, findings)
        judge_flags(draft, self._facts, findings)
        judge_states(draft, self._facts, findings)
        judge_rankings(draft, self._facts, findings)
        judge_quotations(draft, texts, findings)
        judge_citations(draft, self._sources, findings)
        pages.judge(draft, findings)
        return findings.in_order(has_files=any(source.has_files for source in self._sources))

    @lazy
    def _facts(self) -> Facts:
        return Facts(self._sources)

    @lazy
    def _shown(self) -> Texts:
        return Texts([*self._delegated, *self._sources])

    @lazy
    def _actions(self) -> Actions:
        offered = [write_tool(offer.name, offer.description, offer.effect) for offer in self._offers.values()]
        return Actions([tool for tool in offered if tool], self._made, self._facts)

    @lazy
    def _made(self) -> list[Write]:
        """The calls that succeeded and may have written."""
        calls = [source for source in (*self._sources, *self._delegated) if source.tool and not source.failed]
        writes = [call for call in calls if write_tool(call.tool, "", call.effect)]
        return [self._as_write(call) for call in writes if not self.was_refused(call)]

    def _as_write(self, call: Source) -> Write:
        description = self._offers[call.tool].description if call.tool in self._offers else ""
        return Write(write_tool(call.tool, description, call.effect) or WriteTool(call.tool), call)


def trace(text: str, sources: Sequence[Source]) -> list[Claim]:
    """The claims in a text, each with the source or the working behind it."""
    return Checker(sources).claims(text)
