"""The verdict that a run would have given on a transcript's last answer."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import computed_field

from earnest.core.claims import Claim, Source, by_text
from earnest.core.display import call_text
from earnest.core.events import Offer
from earnest.core.result import Reason, Status
from earnest.core.tool import Effect
from earnest.core.transcript import Said, ToolUse, Transcript, read_transcript
from earnest.provenance.explaining import explain, untraced
from earnest.run.sources import LONGEST_TRACED
from earnest.support.errors import UsageError
from earnest.support.expect import refuses_unknown_options
from earnest.support.record import Record
from earnest.support.text import clip
from earnest.support.values import dumps

if TYPE_CHECKING:
    from earnest.provenance.check import Checker

Ruling = tuple[Status, Reason | None, str]


class Verdict(Record):
    """What `verify` found. Its fields mean what those of a `Result` do."""

    status: Status
    reason: Reason | None = None
    detail: str
    answer: str
    evidence: dict[str, Claim]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return self.status.ok


@refuses_unknown_options
def verify(messages: Any, writes: Iterable[str] | Mapping[str, str] | None = None) -> Verdict:
    """Judge the last answer of a transcript, in Chat Completions or Anthropic form.

    `messages` is a list, or a request's body with `messages`. `writes` names the tools that change something,
    or maps each to its description; without it, a tool's name is all there is to go by.
    A transcript that cannot be read raises `UsageError`, with the position of the fault.
    """
    from earnest.provenance.check import Checker  # Its patterns take a while to compile.

    transcript = read_transcript(messages)
    tools = _tools(transcript, writes)
    sources = [_source(entry, tools) for entry in transcript.entries]
    checker = Checker(sources, tools.values())
    answer = transcript.answer[:LONGEST_TRACED]

    # As in a conversation, the calls since the user last spoke are the turn that is judged.
    starts = [place for place, source in enumerate(sources) if source.id == "task"]
    turn = sources[max(starts, default=0) :]
    claims = []
    if tools:
        claims = checker.claims(answer) + checker.untraced_in_sent([it for it in turn if not it.failed])
    status, reason, detail = _ruling(checker, answer, claims, list(_failed_writes(checker, turn)))
    has_read = any(source.tool and not source.failed for source in sources)
    if status.ok and tools and not has_read and len(starts) < 2 and not checker.claims_nothing(answer):
        status, reason, detail = (
            Status.UNVERIFIED,
            Reason.NO_EVIDENCE,
            "The answer rests on no successful call.",
        )
    if not status.ok:
        detail = " ".join([detail, *_misspelt_writes(transcript, tools)])
    return Verdict(
        status=status, reason=reason, detail=detail, answer=transcript.answer, evidence=by_text(claims)
    )


def _ruling(checker: "Checker", answer: str, claims: list[Claim], failed: list[Source]) -> Ruling:
    unsupported = untraced(claims)
    only_hides_a_failure = failed and all(claim.kind == "action" for claim in unsupported)
    if unsupported and not only_hides_a_failure:
        return Status.UNVERIFIED, Reason.UNTRACED, explain(unsupported)
    if not failed:
        return Status.ANSWERED, None, "No claim lacks a source, but nothing checked that the answer is right."
    detail = f"{failed[0].label} failed and was not made good: {clip(failed[0].error or failed[0].text, 200)}"
    if not unsupported and all(checker.owns_up(answer, call) for call in failed):
        return Status.GAVE_UP, None, detail
    return Status.UNVERIFIED, Reason.FAILED_CALL, detail


def _failed_writes(checker: "Checker", turn: list[Source]) -> Iterator[Source]:
    for place, call in enumerate(turn):
        if (call.failed and checker.is_a_write(call)) or checker.was_refused(call):
            later = (other for other in turn[place:] if other.tool and not other.failed)
            if not checker.is_made_good(call, later):
                yield call


def _misspelt_writes(transcript: Transcript, tools: dict[str, Offer]) -> Iterator[str]:
    """A slip in `writes` makes the real write a read, so that a true report of it is rejected."""
    called = [entry.tool for entry in transcript.entries if isinstance(entry, ToolUse)]
    called_reads = [name for name in called if tools[name].effect == "read"]
    for name, offer in tools.items():
        is_known = name in called or name in transcript.descriptions
        if offer.effect == "write" and not is_known:
            for nearest in get_close_matches(name, called_reads, n=1, cutoff=0.8):
                yield f"writes names {name}, which the transcript never calls; did you mean {nearest}?"


def _tools(transcript: Transcript, writes: Iterable[str] | Mapping[str, str] | None) -> dict[str, Offer]:
    """Those that were listed, called or named as writes. An agent with none has nothing to trace."""
    if isinstance(writes, str) or not isinstance(writes, Iterable | None):
        raise UsageError(f'writes is {writes!r}; give a list of tool names, such as ["refund"].')
    named = dict(writes) if isinstance(writes, Mapping) else dict.fromkeys(writes or (), "")
    if not all(isinstance(text, str) for text in (*named, *named.values())):
        raise UsageError("Give writes as the names of tools, or as a dict of their names and descriptions.")
    called = [entry.tool for entry in transcript.entries if isinstance(entry, ToolUse)]
    tools = {}
    for name in (*transcript.descriptions, *called, *named):
        effect: Effect | None = None
        if name in named:
            effect = "write"
        elif "calculat" in name.lower():
            effect = "pure"
        elif writes is not None:
            effect = "read"
        description = named.get(name) or transcript.descriptions.get(name, "")
        tools[name] = Offer(name=name, description=description, parameters={}, effect=effect)
    return tools


def _source(entry: Said | ToolUse, tools: dict[str, Offer]) -> Source:
    if isinstance(entry, Said):
        name = "instructions" if entry.role == "system" else "task"
        return Source(name, entry.text, f"the {name}", has_files=entry.has_files)
    effect, arguments, result = tools[entry.tool].effect, dumps(entry.arguments), entry.result or ""
    return Source(
        entry.id,
        text="" if entry.is_error else result,
        label=call_text(entry.tool, entry.arguments),
        fed=arguments,
        pure=effect == "pure",
        has_files=entry.has_files,
        tool=entry.tool,
        effect=effect,
        arguments=arguments,
        failed=entry.is_error or entry.result is None,
        error=result if entry.is_error else "",
    )
