"""The gate: whether a call runs. Every call comes this way, whoever made it.

A policy is an async function of the run and the call. It returns the call to pass it on, or else `Held`.
"""

from collections.abc import Awaitable, Callable

from earnest.phases.act.policies.approval import apply_denial, ask_question, require_approval
from earnest.phases.act.policies.handoffs import refuse_second_handoff
from earnest.phases.act.policies.hooks import run_hooks
from earnest.phases.act.policies.origin import check_origin
from earnest.phases.act.policies.outages import refuse_if_down
from earnest.phases.act.policies.outcomes import (
    apply_given_result,
    apply_not_made,
    pause_if_interrupted,
    settle_earlier_attempt,
)
from earnest.phases.act.policies.prose import review_prose
from earnest.phases.act.policies.repeats import refuse_repeat
from earnest.phases.act.policies.validation import refuse_if_disabled, unknown_tool, validate
from earnest.run.ready import Held, ReadyCall
from earnest.run.run import Run
from earnest.state.calls import CallState

Policy = Callable[[Run, ReadyCall], Awaitable[ReadyCall | Held]]

POLICIES: tuple[Policy, ...] = (
    apply_denial,
    apply_given_result,
    apply_not_made,
    pause_if_interrupted,
    refuse_if_disabled,
    refuse_second_handoff,
    run_hooks,
    validate,  # No policy after this one changes the arguments, so what is approved is what runs.
    ask_question,
    check_origin,
    settle_earlier_attempt,
    refuse_repeat,
    refuse_if_down,
    review_prose,
    require_approval,
)

# While a call waits its turn, an earlier one may change what these policies find.
_WHILE_QUEUED: tuple[Policy, ...] = (
    refuse_if_disabled,
    refuse_second_handoff,
    settle_earlier_attempt,
    refuse_repeat,
    refuse_if_down,
)


async def admit(run: Run, call: CallState) -> ReadyCall | Held:
    """Put a call through the policies. One that passes is kept in `run.ready` until it has run."""
    if call.id in run.ready:
        if call.attempts:
            return run.ready[call.id]
        verdict = await _apply(_WHILE_QUEUED, run, run.ready.pop(call.id))
    else:
        tool = run.settings.tools.for_call(call)
        if not tool:
            return unknown_tool(run, call)
        verdict = await _apply(POLICIES, run, ReadyCall(call, tool, call.arguments))
    if isinstance(verdict, ReadyCall):
        run.ready[call.id] = verdict
    return verdict


async def _apply(policies: tuple[Policy, ...], run: Run, ready: ReadyCall) -> ReadyCall | Held:
    for policy in policies:
        verdict = await policy(run, ready)
        if isinstance(verdict, Held):
            return verdict
        ready = verdict
    return ready
