"""How a run stands, as the JSON that a client gets."""

from typing import Any

from earnest.core.result import Status
from earnest.serve.clients import Client
from earnest.serve.view import RunView, WaitingCall
from earnest.state.outcome import notes_of


async def report(client: Client, view: RunView) -> dict[str, Any]:
    started, ended = view.state.started, view.ended
    is_paused = view.status == Status.PAUSED
    reported = {
        "run_id": view.key.run_id,
        "conversation": started.conversation,
        "task": started.task,
        "status": view.status,
        "reason": ended.reason if ended else None,
        "ok": view.answer is not None,
        "answer": view.answer,
        "output": ended.output if ended and ended.status.ok else None,
        "message": view.message,
        "pending": [await pending_call(client, each) for each in view.waiting.values() if is_paused],
    }
    if client.access.show_calls:
        shown = {"id", "tool", "arguments", "result"}
        reported["effects"] = [
            made.model_dump(mode="json", include=shown) for made in view.state.ledger.effects
        ]
        reported["notes"] = notes_of(view.state)  # They quote the tools' data, as results do.
    return reported


async def pending_call(client: Client, waiting: WaitingCall) -> dict[str, Any]:
    """Whoever may decide a call is shown it, whatever `show_calls` says."""
    call = waiting.call
    may_decide = await client.may_decide(waiting)
    shown = {
        "id": waiting.id,
        "reason": call.reason,
        "may_decide": may_decide,
        "detail": call.detail if may_decide else "This waits for somebody else to decide.",
    }
    if may_decide or client.access.show_calls:
        shown |= {"call": call.id, "tool": call.tool, "arguments": call.arguments}
    return shown
