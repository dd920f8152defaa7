"""A draft must not pass over a write that failed or was denied, or a tool that was down."""

from collections.abc import Iterator

from earnest.core.result import Reason, Status
from earnest.core.tool import WRITES
from earnest.phases.review.submission import Objection, Submission
from earnest.plan.script import VALUE
from earnest.provenance.explaining import untraced
from earnest.run.claims import source_of_call
from earnest.run.run import Run
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.support.text import clip


def unresolved_failure(run: Run, draft: Submission) -> Objection | None:
    """The first failure that nothing later made good. If the draft owns up to each, the run gave up."""
    failed = list(_unresolved(run, draft))
    if not failed:
        return None
    is_trusted = not untraced(draft.claims) and run.settings.evidence != "off"
    for call in failed:
        is_known = _is_undone_work(call) and not run.state.ledger.may_have_happened(call.outcome)
        is_owned = is_known and draft.checker.owns_up(draft.text, source_of_call(run, call))
        if not (is_trusted and is_owned):
            return Objection(Reason.FAILED_CALL, _describe(call))
    return Objection(None, _describe(failed[0]), status=Status.GAVE_UP)


def _unresolved(run: Run, draft: Submission) -> Iterator[CallState]:
    """In this agent or one below it. A check that passed shows the job done, whatever failed on the way."""
    state = run.state
    denials_only = draft.is_checked or run.settings.evidence == "off"
    for member in state.family():
        for call in member.calls.values():
            has_failed = call.fault not in (None, "repeat") or _returned_a_refusal(run, draft, call)
            if not has_failed or (denials_only and call.fault != "denied"):
                continue
            later = _successes_after(state, member, call)
            if _is_undone_work(call):
                sources = [source_of_call(run, other) for other in later]
                was_denied = call.fault == "denied"
                if not draft.checker.is_made_good(source_of_call(run, call), sources, was_denied=was_denied):
                    yield call
                continue
            is_own_outage = member is state and call.fault in ("down", "cut_off", "agent")
            if is_own_outage and not any(_stands_in_for(other, call) for other in later):
                yield call


def _returned_a_refusal(run: Run, draft: Submission, call: CallState) -> bool:
    """This goes by the result's wording, so it is left out wherever claims change no status."""
    if call.effect not in WRITES or not call.succeeded or run.settings.evidence in ("off", "warn"):
        return False
    return draft.checker.was_refused(source_of_call(run, call))


def _is_undone_work(call: CallState) -> bool:
    return call.fault in ("denied", "untraced") or call.effect in WRITES


def _stands_in_for(other: CallState, outage: CallState) -> bool:
    return other.tool == outage.tool or (is_a_source(other) and other.effect not in ("pure", *WRITES))


def _describe(call: CallState) -> str:
    if call.hooked and call.hooked.refusal:
        return f"{call} was refused, so the task may not be done: {call.hooked.refusal}"
    if call.fault == "denied":
        return f"{call} was denied, so the task may not be done."
    if _is_undone_work(call):
        return f"{call} failed and was not made good: {clip(call.shown, 200)}"
    return f"{call} failed and no other source was read afterwards: {clip(call.shown, 200)}"


def _successes_after(state: State, member: State, failed: CallState) -> Iterator[CallState]:
    """Calls of the same turn were chosen before the failure was known, so they cannot answer it."""
    assert failed.outcome
    for other in state.all_calls():
        is_same_turn = other.id in member.calls and other.turn == failed.turn
        if failed.proposal.program and (failed.effect not in WRITES or other.signature == failed.signature):
            is_same_turn = False  # A program can catch a failure, and then try again or read elsewhere.
        if other.succeeded and other.outcome and other.outcome.seq > failed.outcome.seq and not is_same_turn:
            yield other


def is_a_source(call: CallState) -> bool:
    """Arithmetic, paging, a search of the tools and prompt steps only rework what the run had."""
    is_a_prompt = (call.tool, call.effect) == ("prompt", "pure")
    reworks = is_a_prompt or call.tool in (VALUE, "read_result", "find_more_tools")
    return call.succeeded and not reworks
