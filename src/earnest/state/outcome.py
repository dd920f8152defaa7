"""Views of a state that say how the run stands."""

from collections.abc import Mapping
from typing import Any

from earnest.core.claims import by_text
from earnest.core.display import call_text
from earnest.core.events import Critiqued, Ended
from earnest.core.result import Pending, Reason, Result, Status
from earnest.core.store import RunKey, RunSummary
from earnest.state.drafts import Draft
from earnest.state.failures import failures
from earnest.state.state import State
from earnest.support.text import clip
from earnest.support.values import as_text

_FINDINGS_SHOWN = 20
_WHILE_WAITING = {
    "approval": "The next step needs a person's approval, so I am waiting for that.",
    "unknown_outcome": "I cannot tell whether that went through, so I am waiting for a person to check.",
    "question": "I am waiting for a person to check something before I go on.",
}


def best_draft(state: State) -> Draft | None:
    return max(reversed(state.drafts), key=lambda draft: draft.merit, default=None)


def work_so_far(state: State) -> str:
    """The best answer that can be given with no model call."""
    if draft := best_draft(state):
        return draft.text
    return _findings(state)


def _findings(state: State) -> str:
    findings = [finding for member in state.family() for finding in member.calls.findings]
    lines = dict.fromkeys(
        f"- {call_text(finding.tool, finding.arguments)}: {clip(as_text(finding.result), 300)}"
        for finding in findings[-_FINDINGS_SHOWN:]
    )
    return "\n".join(["No answer yet. Found so far:", *lines]) if lines else ""


def stopped(state: State, reason: Reason, detail: str) -> Ended:
    draft = best_draft(state)
    claims = draft.review.claims if draft and draft.review else ()
    return Ended(
        status=Status.STOPPED, reason=reason, detail=detail, answer=work_so_far(state), claims=claims
    )


def gave_up(state: State, arguments: Mapping[str, Any]) -> Ended | Critiqued:
    """What a call of `give_up` with these arguments does."""
    if state.drafts and state.drafts[-1].critique:
        # It only gives up on improving a draft that is already sound.
        return state.drafts[-1].critique.model_copy(update={"stop": "convergence", "feedback": ""})
    reason = as_text(arguments.get("reason") or "The agent gave no reason.").strip()
    partial = as_text(arguments.get("partial") or "").strip()
    # A program's answer is a bare value. Once it is given up on, it would still read as the answer.
    so_far = _findings(state) if state.programs else work_so_far(state)
    return Ended(status=Status.GAVE_UP, detail=clip(reason, 1000), answer=partial or so_far)


def refused(why: str) -> Ended:
    return Ended(status=Status.STOPPED, reason=Reason.REFUSED, detail=why)


def cancelled(state: State) -> Ended:
    return stopped(state, Reason.CANCELLED, "It was cancelled; resume it to go on.")


def over_limit(state: State, reason: Reason) -> Ended:
    limits = state.ledger.limits
    cap = {
        Reason.STEPS: f"It reached its limit of {limits.steps:,} steps",
        Reason.TOKENS: f"The next model call could pass its limit of {limits.tokens:,} tokens",
        Reason.COST: f"The next model call could pass its limit of ${state.ledger.usd_cap or 0:g}",
        Reason.TIME: f"It reached its limit of {limits.seconds:g} seconds",
    }[reason]
    return stopped(state, reason, f"{cap}; resume it with a higher limit to go on.")


def passed_up(state: State, child: Ended) -> Ended:
    """A sub-agent's pause or spent budget, as its parent's."""
    return Ended(status=child.status, reason=child.reason, detail=child.detail, answer=work_so_far(state))


def paused(state: State) -> Ended:
    """A pause. Its answer is for the user, so it has no call or result: those are in its other fields."""
    first = pending(state)[0]
    questions = [call.awaiting.detail for call in state.all_calls() if call.awaiting and call.asks_the_user]
    answer = "\n".join(questions) or _WHILE_WAITING[first.reason]
    return Ended(status=Status.PAUSED, reason=Reason(first.reason), detail=first.detail, answer=answer)


def pending(state: State) -> list[Pending]:
    return [
        Pending(
            id=call.id,
            tool=call.tool,
            arguments=call.arguments,
            reason=call.awaiting.reason,
            detail=call.awaiting.detail,
        )
        for member in state.family()
        for call in member.calls.open.values()
        if call.awaiting
    ]


def result_of(run_id: str, state: State, ended: Ended, output: Any = None) -> Result:
    return Result(
        run_id=run_id,
        status=ended.status,
        reason=ended.reason,
        detail=_detail(state, ended),
        answer=ended.answer,
        output=ended.output if output is None else output,
        evidence=by_text(ended.claims),
        findings=[finding for member in state.family() for finding in member.calls.findings],
        effects=list(state.ledger.effects),
        failures=failures(state),
        pending=pending(state),
        usage=state.ledger.usage(),
        notes=notes_of(state),
    )


def notes_of(state: State) -> list[str]:
    outcomes = [call.outcome for call in state.all_calls() if call.outcome]
    return list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes))


def _detail(state: State, ended: Ended) -> str:
    """The status and the answer are from before any undo, so the detail tells of that first."""
    undone = [call.id for call in state.all_calls() if call.is_undone]
    if not undone:
        return ended.detail
    return f"Undone since it ended: {clip(', '.join(undone), 300)}. {ended.detail}"


def summary_of(key: RunKey, state: State, now: float) -> RunSummary:
    ledger, ended = state.ledger, state.ended
    return RunSummary(
        run_id=key.run_id,
        scope=key.scope or None,
        task=clip(state.started.task, 300),
        status=ended.status.value if ended else "running",
        reason=ended.reason.value if ended and ended.reason else None,
        started=state.started.at,
        updated=now,
        steps=ledger.steps,
        tokens=ledger.total.tokens,
        usd=None if ledger.total.unpriced else max(0.0, ledger.total.usd),
        seconds=ledger.elapsed,
        conversation=state.started.conversation,
        labels=state.started.labels,
    )
