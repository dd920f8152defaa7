"""A run's calls as the later turns of its conversation are told of them."""

from typing import Any

from earnest.core.display import CUT
from earnest.core.events import EarlierCall, EarlierOutcome
from earnest.core.result import Reason
from earnest.core.tool import WRITES
from earnest.run import builtins
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.support.text import clip, head_and_tail
from earnest.support.values import as_text, dumps

BRIEF_CHARS = 200
"""How much of its result, and of each argument, an effect keeps for the rest of the conversation."""
_FRAMING_CHARS = 30


def effects_of(run_id: str, state: State) -> list[EarlierCall]:
    """The writes that were or may have been made, and the calls put to a person, in sub-agents too."""
    calls = [call for call in state.all_calls() if _is_effect(state, call)]
    calls.sort(key=lambda call: int(call.id[1:]))
    return [earlier_call(run_id, state, call, BRIEF_CHARS) for call in calls]


def told_of(state: State) -> list[tuple[State, CallState]]:
    """The calls of an agent and of those that it handed off to, each with its agent."""
    return [
        (agent, call)
        for agent in state.handoff_line()
        for call in agent.calls.values()
        if call.tool != builtins.find_more_tools.name and not agent.is_a_handoff(call)
    ]


def earlier_call(run_id: str, state: State, call: CallState, room: int) -> EarlierCall:
    """A call and how it stands now, with about `room` characters of its result and of each argument."""
    outcome = _outcome(state, call)
    note = _note(call, outcome)
    if outcome == "waiting" and state.ended and state.ended.reason is Reason.CANCELLED:
        outcome, note = "failed", "Not made: the turn was cancelled first."
    earlier = EarlierCall(
        id=f"{run_id}/{call.id}",
        tool=call.tool,
        arguments=call.arguments,
        effect=call.effect,
        outcome=outcome,
        text=call.told.partition(CUT)[0],  # A handle means nothing in another run.
        note=note,
    )
    has_begun = call.attempts or call.was_reconciled or call.is_ruled_out or call.made_a_write
    if call.effect in WRITES and has_begun and not call.handles:
        earlier = earlier.model_copy(update={"signature": call.signatures[-1], "request": call.request})
    return shortened(earlier, room)


def shortened(call: EarlierCall, room: int) -> EarlierCall:
    arguments = {name: _shortened_value(value, room) for name, value in call.arguments.items()}
    return call.model_copy(update={"arguments": arguments, "text": head_and_tail(call.text, room)})


def size_of(call: EarlierCall) -> int:
    return len(call.tool) + len(dumps(call.arguments)) + len(call.told) + _FRAMING_CHARS


def _shortened_value(value: Any, room: int) -> Any:
    text = as_text(value)
    if len(text) <= room:
        return value
    return head_and_tail(text, room)


def _is_effect(state: State, call: CallState) -> bool:
    if call.decision or call.awaiting or call.was_reconciled:
        return True
    return call.made_a_write or (call.effect in WRITES and _outcome(state, call) == "unknown")


def _outcome(state: State, call: CallState) -> EarlierOutcome:
    decision = call.decision.decision if call.decision else None
    if call.is_undone:
        return "undone"
    if call.succeeded:
        return "succeeded"
    if decision in ("deny", "not_made"):
        return "denied"
    if call.outcome:
        return "unknown" if state.ledger.may_have_happened(call.outcome) else "failed"
    if call.awaiting and call.awaiting.reason == "unknown_outcome":
        return "unknown"
    if call.in_flight or (call.attempts and decision in ("result", "rerun")):
        return "unknown"
    return "waiting"


def _note(call: CallState, outcome: EarlierOutcome) -> str:
    """What the call's own result or error does not say."""
    is_approved = call.decision is not None and call.decision.decision == "allow"
    if outcome == "undone":
        return "This has since been undone."
    if call.may_be_undone:
        return "This may since have been undone."
    if call.outcome:
        return "A person approved this." if is_approved else ""
    if outcome == "unknown":
        return "It is not known yet whether this happened. Do not repeat it."
    if outcome == "denied":
        assert call.decision
        return (
            f"A person refused this call, so it was not made. {clip(call.decision.note, BRIEF_CHARS)}".strip()
        )
    if is_approved:
        return "A person approved this, and it has not been made yet."
    if call.awaiting and call.awaiting.reason == "question":
        return "The user's next message may answer this."
    if call.awaiting:
        return "Not made yet: it waits for a person's approval. Do not ask for it again."
    return "Not made: the turn ended first."
