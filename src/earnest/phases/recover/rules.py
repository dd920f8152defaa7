"""Reflection that costs nothing: the repeat rule, and when the critic is worth a call."""

from earnest.core.events import Reflected
from earnest.core.result import Reason
from earnest.run.reading import lookup_of
from earnest.run.run import Run
from earnest.run.settings import Settings
from earnest.state.calls import CallState
from earnest.state.outcome import gave_up, stopped
from earnest.state.progress import Progress
from earnest.state.state import State

CONSULTS_PER_STEP = 4
_WARNING = (
    "You have made this call before and got the same result. Do not repeat it: "
    "answer from what you have, try something different, or give up."
)


async def apply_repeat_rule(run: Run) -> None:
    """Warn a model that has begun to repeat itself, and stop one that goes on after the warning."""
    state = run.state
    turn = state.history.turns[-1]
    repeated = turn.program or turn.calls[-1]
    if state.trouble.repeats.alarm == "stop":
        if state.programs and (down := _still_down(state)):
            # The programs fail for want of that tool, and more steps would not mend it.
            return await run.emit(
                gave_up(state, {"reason": f"{down.tool} is down, and no other way was found."})
            )
        detail = f"It kept making the same calls with the same results, the last being {repeated}."
        if turn.program and turn.program.outcome:
            detail = f"Its programs kept failing or ending the same way. {turn.program.outcome.error}".strip()
        return await run.emit(stopped(state, Reason.STUCK, detail))
    cause = "The same call gave the same result again."
    return await run.emit(
        Reflected(by="rules", call=repeated.id, on_track=False, root_cause=cause, hint=_WARNING)
    )


def _still_down(state: State) -> CallState | None:
    """The last call of a tool that has not come back."""
    latest = {call.tool: call for call in state.calls.values()}
    return next((call for call in latest.values() if call.fault == "down"), None)


def critic_subject(state: State, settings: Settings) -> CallState | None:
    """The call that the critic should look at now, if any."""
    if settings.reflect == "rules":
        return None
    progress = state.progress
    if progress.active and progress.troubled():
        return _troubled_step(progress)
    calls = state.history.turns[-1].calls
    if progress.active:
        if not all(progress.calls.get(call.proposal.step or "") is call for call in calls):
            return None
    elif unfinished := _awaiting_arguments(calls):
        return unfinished
    if not calls or state.draft or any(call.reflection for call in calls):
        return None
    failed = next((call for call in calls if call.fault), None)
    if settings.reflect == "always":
        return failed or calls[-1]
    if lookup_of(state, settings) and not failed:
        return None  # The documents lack it, and the critic has no others.
    program = state.history.turns[-1].program
    if program and (not failed or failed.takes_sql):
        return None  # The trouble is in the program's own code, and the critic can only mend a call.
    if state.trouble.failed_turns >= 2 or state.trouble.repeats.warned:
        return failed or calls[-1]
    return None


def _troubled_step(progress: Progress) -> CallState | None:
    """The plan's first step in trouble, unless the critic has had its say on it."""
    troubled = progress.troubled()
    unfinished = _awaiting_arguments(troubled)
    if unfinished:
        return unfinished
    call = troubled[0]
    if call.reflection or progress.consults[call.proposal.step or ""] >= CONSULTS_PER_STEP:
        return None
    return call


def _awaiting_arguments(calls: list[CallState]) -> CallState | None:
    """The call that the critic chose to retry, but has yet to give new arguments for."""
    for call in calls:
        if call.reflection and call.reflection.awaits_arguments:
            return call
    return None
