"""One turn of the thinking model."""

import dataclasses
from functools import partial

from earnest.ask import ask, choose
from earnest.ask.reasoning import is_starved
from earnest.ask.reserve import input_room, output_cap, system_tokens, tool_tokens
from earnest.core.events import Asked, Event, Misspoke, Proposed
from earnest.core.model import Reply
from earnest.core.result import Reason
from earnest.phases.think.protocols import ToolProtocol, protocol_for
from earnest.phases.think.reminders import reminder
from earnest.phases.think.transcript import Transcript, joined
from earnest.phases.think.window import compact, compaction, thinning
from earnest.run.run import Run
from earnest.state.outcome import over_limit, stopped
from earnest.support.tokens import estimate

UNUSABLE_IN_A_ROW = 3


async def think(run: Run) -> None:
    """Ask the model what to do next, after any reminder or compaction that is due."""
    state, history = run.state, run.state.history
    choice = await choose(run, run.settings.models)
    if state.ledger.steps_left <= 0 and not history.awaits_answer:
        return await run.emit(over_limit(state, Reason.STEPS))
    note = reminder(run)
    if note:
        return await run.emit(note)

    model = choice.model
    protocol = protocol_for(run, model)
    first = protocol.first_call() if state.has_done_nothing else None
    if first:
        return await run.emit(Proposed(calls=(first,)))
    transcript = Transcript(protocol)
    await transcript.load_files()
    request = protocol.request(has_handles=history.has_handles or transcript.cuts_inputs)
    opening = transcript.opening(history.compacted)
    turns = transcript.turns(history.compacted, history.compacted_turns)
    if transcript.unseen:
        unseen = f"{model.name} does not take files like {transcript.unseen[0]}, so it is not shown them."
        await run.emit(*run.note_once("files", unseen))

    window = {
        "system": system_tokens(request.system),
        "tools": tool_tokens(request.tools),
        "memory": estimate(state.remembered),
        "history": opening.tokens - estimate(state.remembered),
    }
    compacted = compaction(state, transcript, turns, room=input_room(run, model) - sum(window.values()))
    if not compacted and run.thins_history:
        compacted = thinning(state, turns)
    if compacted:
        return await compact(run, compacted)
    window["results"] = sum(turn.result_tokens for turn in turns)
    window["history"] += sum(turn.tokens for turn in turns) - window["results"]

    is_revising = any(draft.critique for draft in state.drafts)
    request = dataclasses.replace(
        request,
        messages=joined([opening, *turns]),
        max_output=output_cap(run, model),
        purpose="refine" if is_revising else run.settings.purpose,
    )
    return await ask(
        run,
        choice,
        request,
        read=partial(_interpret, protocol),
        otherwise=lambda detail: [stopped(state, Reason.MODEL, detail)],
        window=window,
        draft_in=protocol.draft_in if protocol.streams else None,
    )


def _interpret(protocol: ToolProtocol, asked: Asked, reply: Reply) -> list[Event]:
    """What a reply means. One that cannot be used goes back with the fault, a few times."""
    state = protocol.run.state
    if reply.finish == "filtered":
        detail = (
            f"{asked.model} withheld its reply under a content filter; reword the task or use another model."
        )
        return [stopped(state, Reason.MODEL, detail)]
    try:
        _check_whole(asked, reply)
        return protocol.read(asked, reply)
    except ValueError as error:
        correction = f"Your reply could not be used: {error}."
        events: list[Event] = [Misspoke(ask=asked.id, purpose="think", correction=correction)]
        if len(state.asking.corrections) + 1 >= UNUSABLE_IN_A_ROW:
            detail = f"{asked.model} gave {UNUSABLE_IN_A_ROW} unusable replies in a row (the last: {error})."
            if is_starved(reply):
                detail += " Reasoning used up its output cap; raise max_output, or lower reasoning."
            events.append(stopped(state, Reason.MODEL, detail))
        return events


def _check_whole(asked: Asked, reply: Reply) -> None:
    if reply.finish == "malformed":
        raise ValueError(
            "the server could not read it, so write each call or answer in exactly the form given"
        )
    # Some servers report a clean finish for a call that the cap cut short.
    if reply.finish == "length" or (reply.calls and reply.tokens.output == asked.output_tokens):
        raise ValueError("it was cut off at the length limit, so make a smaller call or a shorter answer")
    if not reply.text.strip() and not reply.calls:
        raise ValueError("it was empty")
