"""The calls that wait for a person, and what the person's decision does."""

from functools import partial

from earnest.phases.act.arguments import handles_of
from earnest.phases.act.policies.repeats import first_result
from earnest.run.ready import Held, ReadyCall
from earnest.run.run import Run
from earnest.support.calling import call as call_safely
from earnest.support.text import clip
from earnest.support.values import as_text


async def apply_denial(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A call that a person has denied ends without running."""
    decided = ready.call.decision
    if decided and decided.decision == "deny":
        why = f"A person refused this call, so it was not made. {decided.note}"
        return ready.refuse("denied", why.strip())
    return ready


async def ask_question(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A question for the user waits for their answer."""
    if ready.tool.role == "question":
        return ready.wait("question", ready.arguments["question"])
    return ready


async def require_approval(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """A call waits for approval if its tool asks for that or a policy has a concern, unless it has had it."""
    call = ready.call
    was_let_through = call.attempts and call.effect == ready.tool.effect
    if call.decision or was_let_through:
        return ready
    if not run.state.ledger.ruled_out.isdisjoint(call.signatures):
        ready = ready.with_concern("A person has already said not to make this call.")
    if not ready.concerns and not await _needs_approval(run, ready):
        return ready
    concerns = [concern.text for concern in ready.concerns]
    notes = [*_repeat_note(run, ready), *concerns, *_handle_notes(run, ready)]
    return ready.wait("approval", " ".join([f"{call} needs approval.", *notes]))


async def _needs_approval(run: Run, ready: ReadyCall) -> bool:
    tool = ready.tool
    if tool.effect == "irreversible":
        return True
    if not callable(tool.approval):
        return bool(tool.approval)
    await run.writer.commit()  # A predicate that kills the process must not cost the reply.
    predicate = partial(tool.approval, run.context(ready.call.id), tool.with_defaults(ready.arguments))
    try:
        return bool(await call_safely(predicate))
    except Exception:
        return True  # A broken predicate must not let the call through.


def _repeat_note(run: Run, ready: ReadyCall) -> list[str]:
    first = first_result(run, ready)
    if first is None:
        return []
    return [f"It is a repeat: the same call has already been made, and gave {clip(first, 300)}."]


def _handle_notes(run: Run, ready: ReadyCall) -> list[str]:
    """What each handle among the arguments stands for, which a person could not otherwise tell."""
    state = run.state
    notes = []
    for name in dict.fromkeys(handles_of(run, ready.call).values()):
        text = state.calls[name].shown if name in state.calls else as_text(state.started.inputs[name])
        notes.append(f"@{name} stands for: {clip(text, 1000)}")
    return notes
