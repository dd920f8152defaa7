"""One attempt at a call that has passed the gate."""

import time
from functools import partial
from typing import Any

from earnest.core.errors import ToolError
from earnest.core.events import Event, Invoked, Observed, Reconciled, Retrying
from earnest.core.result import Status
from earnest.core.tool import READS, UNREPEATABLE, WRITES
from earnest.phases.act import once
from earnest.phases.act.faults import Fault, classify
from earnest.phases.act.paging import read_result
from earnest.phases.act.policies.outcomes import unknown_outcome
from earnest.phases.act.reconciling import Unsettled, reconcile, watched
from earnest.phases.act.results import observation
from earnest.phases.act.retries import retry_or_fail
from earnest.phases.act.returned import after_call
from earnest.phases.act.searching import search_web
from earnest.run.offering import search
from earnest.run.ready import ReadyCall
from earnest.run.run import Run
from earnest.run.settings import AgentTool, SearchTool
from earnest.state.state import State
from earnest.support.calling import call as call_safely

_SLOWEST_POLL = 10.0


async def execute(run: Run, ready: ReadyCall) -> None:
    """Journal the intent, run the tool, and journal how it went."""
    await run.sleep(max(_wait_before(run, ready), run.state.trouble.rest_until - time.time()))
    writer, effect = run.writer, ready.tool.effect
    # The heartbeat would see a cancel from elsewhere too, but perhaps only after this effect.
    if effect not in READS and await writer.renew():
        run.control.cancels = run.control.cancels or 1
    if run.control.cancels:
        return
    writes = int(effect in WRITES)
    writer.writes += writes
    try:
        intent = await _intent(run, ready)
        if not intent:
            del run.ready[ready.call.id]  # It goes through the gate again, which waits for the other call.
            return
        await run.emit(intent)
        events = await _attempt(run, ready)
        if not any(isinstance(event, Retrying) for event in events):
            del run.ready[ready.call.id]
        await run.emit(*events)
    finally:
        writer.writes -= writes


def _wait_before(run: Run, ready: ReadyCall) -> float:
    """The seconds to wait for a retry, for a tool that is resting, or for the next poll."""
    call, tool = ready.call, ready.tool
    if call.retry_at:
        return call.retry_at - time.time()
    outage = run.state.trouble.outages.get(tool.name)
    if outage:
        return outage.rests_until - time.time()
    polls = run.state.ledger.successes[call.signature]
    if tool.polls and polls:
        return min(_SLOWEST_POLL, tool.backoff * 1.25 ** min(polls - 1, 50))
    return 0.0


async def _intent(run: Run, ready: ReadyCall) -> Invoked | None:
    """The event that comes before an attempt. None if another call has just claimed this `once` write."""
    intent = Invoked(call=ready.call.id, effect=ready.tool.effect, untrusted=ready.tool.untrusted)
    if ready.tool.effect not in WRITES:
        return intent
    request = run.request_for(ready.call)
    if not ready.tool.once:
        return intent.model_copy(update={"request": request})
    await run.writer.commit()  # The record names the call, so the journal must have that first.
    record = await once.claim(run, ready, request)
    if not record:
        return None
    return intent.model_copy(update={"request": record.request, "once": record.ref})


async def _attempt(run: Run, ready: ReadyCall) -> list[Event]:
    if isinstance(ready.tool, AgentTool):
        return await _run_agent(run, ready, ready.tool)
    if isinstance(ready.tool, SearchTool):
        return await _search(run, ready, ready.tool)
    if ready.tool.role == "pager":
        return await _page(run, ready)
    if ready.tool.role == "finder":
        return await _find_tools(run, ready)
    return await _run_function(run, ready)


async def _run_function(run: Run, ready: ReadyCall) -> list[Event]:
    call, tool = ready.call, ready.tool
    request = call.request or run.request_for(call)
    function = tool.signature.bind(ready.arguments, partial(run.context_for, request))
    if tool.isolated:
        from earnest.phases.act.isolation import in_subprocess  # Slow to import.

        function = partial(in_subprocess, function)
    elif tool.reconcile:
        function = watched(function, request)
    began = time.monotonic()
    try:
        value = await call_safely(function, tool.timeout)
    except Exception as error:
        return await _failed(run, ready, classify(error), time.monotonic() - began)
    return [await _succeeded(run, ready, value, time.monotonic() - began)]


async def _succeeded(run: Run, ready: ReadyCall, value: Any, seconds: float) -> Observed:
    returned = await after_call(run, ready, value)
    await once.conclude(run, ready.call.once, "made", returned.value)
    return await returned.observation(run, ready, seconds)


async def _failed(run: Run, ready: ReadyCall, fault: Fault, seconds: float) -> list[Event]:
    """Retry, fail or wait for a person. The runtime never repeats an effect that may have happened."""
    call, tool = ready.call, ready.tool
    if fault.nothing_happened or tool.effect not in UNREPEATABLE:
        await once.conclude(run, call.once, "not_made")
        return retry_or_fail(run, ready, fault, seconds)

    cause = fault.message
    if tool.reconcile:
        try:
            return await _reconciled(run, ready, fault, seconds)
        except Unsettled as why:
            cause = f"{cause}, and {why}"
    await once.conclude(run, call.once, "unknown")
    if fault.kind == "cut_off":
        return list(unknown_outcome(ready, cause, call.once).events)
    return retry_or_fail(run, ready, fault, seconds)


async def _reconciled(run: Run, ready: ReadyCall, fault: Fault, seconds: float) -> list[Event]:
    call = ready.call
    result = await reconcile(run, ready.tool, call.request, ready.arguments)
    verdict = Reconciled(call=call.id, happened=result is not None, error=fault.message, once=call.once)
    if result is not None:
        return [verdict, await _succeeded(run, ready, result, seconds)]
    await once.conclude(run, call.once, "not_made")
    await run.emit(verdict)
    return retry_or_fail(run, ready, fault.with_no_effect(), seconds)


async def _page(run: Run, ready: ReadyCall) -> list[Event]:
    try:
        page = await read_result(run, **ready.arguments)
    except ToolError as error:
        return [Observed(call=ready.call.id, fault="error", text=str(error))]
    return [await observation(run, ready.call, ready.tool, page)]


async def _find_tools(run: Run, ready: ReadyCall) -> list[Event]:
    found, offered = await search(run, ready.arguments["query"])
    text = "No tool fits those words; try others, or give up."
    if found:
        text = f"You can now call these tools: {', '.join(found)}."
    return [Observed(call=ready.call.id, text=text), *offered]


async def _search(run: Run, ready: ReadyCall, tool: SearchTool) -> list[Event]:
    began = time.monotonic()
    try:
        found = await search_web(run, tool, ready.arguments["query"])
    except ToolError as error:
        return await _failed(run, ready, classify(error), time.monotonic() - began)
    if found is None:
        return []  # Its call stays open, to be made again after a resume.
    return [await _succeeded(run, ready, found, time.monotonic() - began)]


async def _run_agent(run: Run, ready: ReadyCall, tool: AgentTool) -> list[Event]:
    child = await tool.delegate(run, ready.call.id, ready.arguments)
    ended = child.ended
    if not ended or child.is_interrupted:
        return []  # It waits for a person or for budget. Its call stays open, to be entered again.
    if ended.status.ok:
        value = ended.answer if ended.output is None else ended.output
        return [await _succeeded(run, ready, value, ended.elapsed - child.started.elapsed)]
    if _hands_back(ready, child):
        return [
            Observed(call=ready.call.id, text=f"It has handed the conversation back to you: {ended.detail}")
        ]
    text = f"{tool.name} did not succeed ({ended.status}): {ended.detail}"
    if ended.answer:
        text += f"\nWhat it had, not to be relied on: {ended.answer[:2000]}"
    return [Observed(call=ready.call.id, fault="agent", text=text)]


def _hands_back(ready: ReadyCall, child: State) -> bool:
    """An agent that was only keeping the conversation has declined a new message, and changed nothing."""
    assert child.ended
    if not ready.call.keeps_the_conversation or child.ended.status is not Status.GAVE_UP:
        return False
    calls = [(agent, call) for agent in child.family() for call in agent.calls.values()]
    return all(call.effect in READS or call.id in agent.children for agent, call in calls)
