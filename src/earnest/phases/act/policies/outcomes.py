"""A write that may have happened is settled before it is made again, by its `reconcile` or by a person."""

from typing import Any

from earnest.core.errors import ToolError
from earnest.core.events import Awaiting, Observed, Reconciled
from earnest.core.once import OnceRecord, OnceRef
from earnest.core.tool import REPEATABLE
from earnest.phases.act import once
from earnest.phases.act.policies.validation import validate
from earnest.phases.act.reconciling import Unsettled, reconcile
from earnest.phases.act.results import given_result
from earnest.phases.act.returned import after_call
from earnest.run.ready import Held, ReadyCall
from earnest.run.run import Run

_INTERRUPTED = "the run was interrupted"


def unknown_outcome(ready: ReadyCall, cause: str, attempt: OnceRef | None = None) -> Held:
    """Pause for a person to say whether the write happened. Leave to run it again is an approval too."""
    question = (
        f"{ready.call} may or may not have happened ({cause}); "
        "give its result if it did, or say whether to run it again."
    )
    detail = " ".join([question, *(concern.text for concern in ready.concerns)])
    wait = Awaiting(
        call=ready.call.id, reason="unknown_outcome", detail=detail, once=attempt, concerns=ready.concerns
    )
    return Held((wait,))


async def pause_if_interrupted(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A call that a crash cut off goes on only if that is harmless, or if no person need settle it."""
    call, tool = ready.call, ready.tool
    is_harmless = call.effect in REPEATABLE and tool.effect in REPEATABLE
    if not call.in_flight or tool.role != "function" or is_harmless:
        return ready
    # To settle it takes its arguments, which a new process may be unable to rebuild.
    can_be_settled = call.effect == tool.effect and (tool.reconcile or tool.once)
    if can_be_settled and isinstance(await validate(run, ready), ReadyCall):
        return ready
    return unknown_outcome(ready, _INTERRUPTED, call.once)


async def apply_given_result(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A call whose result a person has given ends without running."""
    call = ready.call
    if not call.decision or call.decision.decision != "result":
        return ready
    record = await once.read(run, call.once.name) if call.once else None
    if record and record.state == "made":
        return Held((await _first_result(run, ready, record),))
    if record and record.ref == call.once:
        await once.adopt(run, ready, record, call.decision.result)
    return Held((await given_result(run, call, ready.tool, call.decision.result),))


async def apply_not_made(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A call that a person has found not to have happened, and does not want run, ends as denied."""
    call = ready.call
    if not call.decision or not call.is_ruled_out:
        return ready
    record = await once.read(run, call.once.name) if call.once else None
    if record and record.state == "made":  # Another run has made it, or found it, since they looked.
        return Held((await _first_result(run, ready, record),))
    await once.conclude(run, call.once, "not_made")
    why = f"A person found that this call did not happen, and said not to make it. {call.decision.note}"
    return ready.refuse("denied", why.strip())


async def settle_earlier_attempt(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """An earlier attempt that is in doubt is settled first. A `once` write that is made gives its result."""
    if ready.tool.once:
        record = await once.read_when_idle(run, once.name_of(ready))
        if record:
            return await _follow_record(run, ready, record)
    return await _settle_from_journal(run, ready)


async def _settle_from_journal(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """For the same call in this run, or in another turn of its conversation."""
    call, tool = ready.call, ready.tool
    in_doubt = run.state.ledger.in_doubt
    doubt = next((in_doubt[each] for each in call.signatures if each in in_doubt), None)
    if not doubt or tool.role != "function" or tool.effect in REPEATABLE or call.may_rerun:
        return ready
    cause = _INTERRUPTED if doubt.call == call.id else f"the same call, {doubt.call}, ended with no result"
    if not tool.reconcile:
        return unknown_outcome(ready, cause)
    try:
        result = await reconcile(run, tool, doubt.request or run.request_for(call), ready.arguments)
    except Unsettled as why:
        return unknown_outcome(ready, f"{cause}, and {why}")
    if result is None:
        return Held((Reconciled(call=call.id, happened=False),))
    returned = await after_call(run, ready, result)
    return Held((Reconciled(call=call.id, happened=True), await returned.observation(run, ready)))


async def _follow_record(run: Run, ready: ReadyCall, record: OnceRecord) -> ReadyCall | Held:
    if record.state == "made":
        return Held((await _first_result(run, ready, record),))
    if record.state == "not_made":
        return ready
    if _is_safe_to_redo(run, ready, record):
        await once.conclude(run, record.ref, "not_made")
        return ready

    cause = f"{record.first.call} of run {record.first.run_id} began this write, and ended with no result"
    if once.belongs_to(record, run, ready.call):
        cause = _INTERRUPTED
    if ready.tool.reconcile:
        try:
            return await _reconcile_record(run, ready, record)
        except Unsettled as why:
            cause = f"{cause}, and {why}"
    await once.conclude(run, record.ref, "unknown")
    return unknown_outcome(ready, cause, record.ref)


def _is_safe_to_redo(run: Run, ready: ReadyCall, record: OnceRecord) -> bool:
    call = ready.call
    if ready.tool.effect in REPEATABLE:
        return True
    if call.once == record.ref:
        return call.may_rerun
    # The process died between claiming the record and journalling its intent, so the tool never ran.
    return once.belongs_to(record, run, call)


async def _reconcile_record(run: Run, ready: ReadyCall, record: OnceRecord) -> Held:
    """Bring the record up to date. The call then comes through the gate again, and follows it."""
    is_same = once.has_same_arguments(record, ready)
    arguments = ready.arguments if is_same else _first_arguments(ready, record)
    result = await reconcile(run, ready.tool, record.request, arguments)
    if result is not None:
        result = (await after_call(run, ready, result)).value
    if result is None:
        await once.conclude(run, record.ref, "not_made")
    elif is_same:
        await once.adopt(run, ready, record, result)
    else:
        await once.conclude(run, record.ref, "made", result)
    return Held((Reconciled(call=ready.call.id, happened=result is not None, once=record.ref),))


def _first_arguments(ready: ReadyCall, record: OnceRecord) -> dict[str, Any]:
    try:
        return ready.tool.validate(record.first.arguments)
    except ToolError as error:
        raise Unsettled("its arguments were not stored whole") from error


async def _first_result(run: Run, ready: ReadyCall, record: OnceRecord) -> Observed:
    """The result of a write that is made: as this call's own, or else marked as a repeat."""
    observed = await given_result(run, ready.call, ready.tool, record.result)
    if once.belongs_to(record, run, ready.call):
        return observed
    return observed.model_copy(update={"repeat_of": record.first})
