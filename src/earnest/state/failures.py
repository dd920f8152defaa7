"""The calls of a run that did not succeed, with those that it ended in the middle of."""

from earnest.core.display import DOUBT
from earnest.core.result import Failure, ToolFault
from earnest.core.tool import READS
from earnest.state.calls import CallState
from earnest.state.state import State


def failures(state: State) -> list[Failure]:
    """With the effects and the pending calls, these hold every write that began, in sub-agents too."""
    listed = []
    for member in state.family():
        for call in member.calls.values():
            outcome = call.outcome
            if outcome and outcome.fault:
                error, is_in_doubt = call.shown, state.ledger.may_have_happened(outcome)
                if outcome.may_have_happened and not is_in_doubt:
                    error = f"{error.removesuffix(DOUBT)} It was later found not to have happened."
                listed.append(_failure(call, outcome.fault, error, is_in_doubt))
            elif _was_left_unfinished(call) and call.id not in member.children:
                listed.append(_unfinished(call))
    return listed


def _was_left_unfinished(call: CallState) -> bool:
    return bool(call.attempts) and not call.outcome and not call.awaiting and call.effect not in READS


def _unfinished(call: CallState) -> Failure:
    if call.is_ruled_out:
        return _failure(call, "denied", "A person found that it did not happen.", False)
    is_known_not_made = call.last_error and not call.in_flight and call.effect != "idempotent"
    was_in_doubt = call.decision and call.decision.decision != "allow"
    if is_known_not_made and not was_in_doubt:
        return _failure(call, "down", f"The run ended before it was tried again: {call.last_error}", False)
    return _failure(call, "cut_off", "The run ended before this call did, so it may have happened.", True)


def _failure(call: CallState, kind: ToolFault, error: str, may_have_happened: bool) -> Failure:
    return Failure(
        id=call.id,
        tool=call.tool,
        arguments=call.arguments,
        kind=kind,
        error=error,
        may_have_happened=may_have_happened,
    )
