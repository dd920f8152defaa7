"""What follows an attempt that raised: another attempt, or a failure that the model reads."""

from earnest.core.display import DOUBT
from earnest.core.events import Event, Observed, Retrying
from earnest.core.tool import REPEATABLE, WRITES
from earnest.phases.act.faults import Fault
from earnest.run.ready import ReadyCall
from earnest.run.run import Run
from earnest.support.waiting import backoff

COOL_OFF_BACKOFFS = 60
"""A tool that is down rests for this many of its first backoff: 30 seconds by default."""


def retry_or_fail(run: Run, ready: ReadyCall, fault: Fault, seconds: float) -> list[Event]:
    """Only a passing fault is retried, and only if a second attempt cannot repeat an effect."""
    tool = ready.tool
    failure = Observed(
        call=ready.call.id, fault="error", text=fault.message, seconds=seconds, traceback=fault.traceback
    )
    if not fault.nothing_happened and tool.effect in WRITES:
        failure = _in_doubt(failure)
    if fault.kind == "lasting":
        return [failure]
    if fault.nothing_happened or tool.effect in REPEATABLE:
        return [_retry_or_down(run, ready, fault, failure)]

    outage = run.state.trouble.outages.get(tool.name)
    rest = backoff(tool.backoff, outage.count if outage else 0, fault.retry_after)
    failure = failure.model_copy(update={"cool_off": rest})
    if tool.effect:
        return [failure]
    if fault.kind == "cut_off":
        failure = _in_doubt(failure)
    advice = (
        f'{tool.name} failed in passing; declare its effect, as in @tool(effect="read"), to have it retried.'
    )
    return [
        failure.model_copy(update={"fault": "cut_off"}),
        *run.note_once(f"undeclared {tool.name}", advice),
    ]


def _retry_or_down(run: Run, ready: ReadyCall, fault: Fault, failure: Observed) -> Retrying | Observed:
    call, tool = ready.call, ready.tool
    retries = tool.retries
    if call.was_reconciled:
        retries = max(retries, 1)  # A write that is found not to have happened always runs again.
    wait = backoff(tool.backoff, call.attempts - 1, fault.retry_after)
    if call.attempts <= retries and wait < run.time_left:
        return Retrying(call=call.id, error=fault.message, wait=wait, traceback=fault.traceback)
    text = f"{tool.name} is down: {_as_sentence(failure.text)} Use another source, or give up and say so."
    rest = max(fault.retry_after or 0, tool.backoff * COOL_OFF_BACKOFFS, 0.001)
    return failure.model_copy(update={"fault": "down", "text": text, "cool_off": rest})


def _in_doubt(failure: Observed) -> Observed:
    text = _as_sentence(failure.text) + DOUBT
    return failure.model_copy(update={"text": text, "may_have_happened": True})


def _as_sentence(text: str) -> str:
    if text.endswith((".", "?", "!")):
        return text
    return f"{text}."
