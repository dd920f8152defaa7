"""A waiting call as an AG-UI interrupt, and the answers to interrupts as decisions."""

from typing import Any

from ag_ui import core as ag
from pydantic import AliasChoices, Field
from starlette.exceptions import HTTPException

from earnest.core.events import Decided
from earnest.serve.clients import Client
from earnest.serve.decisions import Decision, checked
from earnest.serve.runs import Runs
from earnest.serve.view import RunView, WaitingCall
from earnest.serve.wire import validated
from earnest.support.text import clip

_SCHEMAS: dict[str, dict[str, Any]] = {
    "approval": {
        "type": "object",
        "properties": {"approved": {"type": "boolean"}, "note": {"type": "string"}},
        "required": ["approved"],
    },
    "question": {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]},
    "unknown_outcome": {
        "type": "object",
        "properties": {"result": {}, "rerun": {"type": "boolean"}, "not_made": {"type": "boolean"}},
    },
}


class Payload(Decision):
    """The answer to an interrupt, under the names in its schema."""

    allow: bool | None = Field(None, validation_alias="approved")
    result: Any = Field(None, validation_alias=AliasChoices("answer", "result"))


def interrupt(client: Client, view: RunView, pending: dict[str, Any]) -> ag.Interrupt:
    if not pending["may_decide"]:
        return ag.Interrupt(id=pending["id"], reason="earnest:waiting", message=pending["detail"])
    shows_calls = client.access.show_calls
    reasons = {
        "approval": "tool_call" if shows_calls else "confirmation",
        "question": "input_required",
        "unknown_outcome": "earnest:unknown_outcome",
    }
    return ag.Interrupt(
        id=pending["id"],
        reason=reasons[pending["reason"]],
        message=pending["detail"],
        tool_call_id=view.id_of(pending["call"]) if shows_calls else None,
        response_schema=_SCHEMAS[pending["reason"]],
    )


async def run_of(runs: Runs, client: Client, thread: str, entries: list[ag.ResumeEntry]) -> RunView:
    """The run of this thread whose journal has every one of these interrupts."""
    run_id, _, _ = entries[0].interrupt_id.rpartition(":")
    view = await runs.find(client.key(run_id))
    for entry in entries:
        if not view or entry.interrupt_id not in view.waits or view.state.started.conversation != thread:
            raise HTTPException(404, f"This thread has had no interrupt {clip(entry.interrupt_id, 200)}.")
    assert view
    return view


async def answer(runs: Runs, client: Client, view: RunView, entries: list[ag.ResumeEntry]) -> None:
    """Record the answers, all or none. An interrupt that is already decided keeps that decision."""
    answers = {entry.interrupt_id: entry for entry in entries}
    if len(answers) < len(entries):
        raise HTTPException(422, "The resume answers an interrupt twice; answer each once.")
    waiting = view.waiting
    left_out = [wait for wait in waiting if wait not in answers]
    # If any is decided, the run may have paused again, on a call that the client has yet to hear of.
    if left_out and answers.keys() <= waiting.keys():
        raise HTTPException(422, f"The resume must answer every open interrupt, {', '.join(left_out)} too.")

    decided: dict[str, Decided] = {}
    for wait in answers.keys() & waiting.keys():
        entry, call = answers[wait], waiting[wait]
        if entry.status == "cancelled" and not await _may_deny(client, call):
            return await runs.cancel(view)
        decision = _decision_in(entry)
        # With no answer to somebody else's interrupt, the client only asks how things stand.
        if decision.chosen or await client.may_decide(call):
            decided[wait] = await checked(client, call, decision)
    return await runs.decide(view, decided)


async def _may_deny(client: Client, call: WaitingCall) -> bool:
    return call.call.reason != "unknown_outcome" and await client.may_decide(call)


def _decision_in(entry: ag.ResumeEntry) -> Decision:
    if entry.status == "cancelled":
        return Decision(allow=False)
    if entry.payload is None:
        return Decision()
    return validated(Payload, entry.payload, "payload")
