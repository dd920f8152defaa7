"""Lessons and summaries, written by code from what the journal shows, never from what a model says of it."""

import hashlib
import re
from collections.abc import Iterator

from earnest.core.history import CallState
from earnest.core.result import Reason, Status
from earnest.core.script import VALUE
from earnest.core.state import State
from earnest.core.values import as_text
from earnest.memory.quoting import is_quotable, quoted

LASTING = ("error", "invalid")
_CALLS_NAMED = 6


def failure_key(call: CallState) -> str:
    """The same for one tool failing in one way, whatever the values."""
    error = call.shown.lower()
    for value in filter(None, map(as_text, call.call.arguments.values())):
        error = re.sub(rf"(?<!\w){re.escape(value.lower()[:200])}(?!\w)", "", error)
    clause = re.split(r"[;.](?:\s|$)", re.sub(r"'[^']*'|\"[^\"]*\"|\d+", "", error))[0]
    words = re.findall(r"[^\W_]+", clause)[:12]
    return hashlib.sha256(" ".join([call.call.tool, *words]).encode()).hexdigest()[:16]


def lessons(state: State) -> Iterator[tuple[str, str]]:
    """Each lesson's text, and the key of the failure that should bring it up."""
    assert state.ended
    calls = [call for call in state.calls.values() if call.call.tool != VALUE]
    if state.ended.status in (Status.VERIFIED, Status.ANSWERED):
        for failed in (
            call for call in calls if call.fault in LASTING and is_quotable(state, call.call.tool)
        ):
            later = [call for call in calls if call.succeeded and call.turn > failed.turn]
            same = (
                c
                for c in later
                if c.call.tool == failed.call.tool or (c.step and c.call.step == failed.call.step)
            )
            fix = next(same, later[0] if later else None)
            # The very same call working later means that the fault was passing after all.
            was_passing = any(call.signature == failed.signature for call in later)
            before, after = quoted(state, failed), quoted(state, fix or failed)
            if before != after and not was_passing:
                yield f"{before} failed, and {after} then worked.", failure_key(failed)
    for draft in state.drafts:
        if (review := draft.review) and review.reason is Reason.CHECK_FAILED:
            used = [state.calls[c.source] for c in review.claims if c.source and c.source in state.calls]
            check = next(check.name for check in review.checks if check.verdict == "fail")
            if used and check != "output" and not _rests_on(state, used):
                yield f"An answer taken from {_named(state, used)} was rejected by the check {check}.", ""


def summary(state: State) -> str | None:
    """What the run decided, and on what grounds."""
    ended, calls = state.ended, list(state.calls.values())
    assert ended
    is_ok = ended.status in (Status.VERIFIED, Status.ANSWERED)
    if not calls or (not is_ok and any(call.fault in ("down", "cut_off", "agent") for call in calls)):
        return None
    found = [claim for claim in ended.claims if claim.status != "untraced" and claim.source != "task"]
    figures = ", ".join(dict.fromkeys(c.text for c in found[:_CALLS_NAMED] if c.kind in ("figure", "date")))
    parts = {
        "it concluded with": figures if is_ok else "",
        "it used": _named(state, [call for call in calls if call.succeeded and call.call.tool != VALUE]),
        "these failed:": _named(
            state, [c for c in calls if c.fault in LASTING and c.call.tool in state.tools]
        ),
        "a person refused": _named(state, [call for call in calls if call.fault == "denied"]),
    }
    told = [f"{lead} {text}" for lead, text in parts.items() if text]
    return "; ".join([f"the run ended as {ended.status}", *told]) + "."


def _rests_on(state: State, calls: list[CallState]) -> bool:
    """Whether the accepted answer uses the same calls, so that they were not what was wrong."""
    assert state.ended
    sources = {claim.source for claim in state.ended.claims}
    return state.ended.status is Status.VERIFIED and all(call.id in sources for call in calls)


def _named(state: State, calls: list[CallState]) -> str:
    return ", ".join(list(dict.fromkeys(quoted(state, call) for call in calls))[-_CALLS_NAMED:])
