"""What a follow-up task sees of the turns before it."""

import dataclasses

from earnest.core.events import EarlierTurn
from earnest.core.outcome import work_so_far
from earnest.core.state import State
from earnest.core.store import RunKey, Store
from earnest.core.values import clip, head_and_tail
from earnest.reflect.grounds import source_of
from earnest.writer import read_events

_RESULTS_KEPT, _TURNS_KEPT = 12, 30


def earlier_turns(store: Store, key: RunKey, conversation: str, room: int) -> tuple[EarlierTurn, ...]:
    """Each run carries the turns before it, so only the latest is read. They fill about `room` characters."""
    latest = [
        run for run in store.runs(key.scope, conversation=conversation, limit=2) if run.run_id != key.run_id
    ]
    if not latest or not (events := read_events(store, RunKey(key.scope, latest[0].run_id))):
        return ()
    state = State.fold(events)
    turns: list[EarlierTurn] = []
    for turn in reversed((*state.started.earlier, _turn(latest[0].run_id, state, room))[-_TURNS_KEPT:]):
        # As a turn ages it loses its results, then most of its words, and then it is left out.
        bare = turn.model_copy(update={"sources": ()})
        brief = bare.model_copy(
            update={"task": clip(turn.task, 200), "answer": head_and_tail(turn.answer, 300)}
        )
        forms = ((turn, room * 2 // 3), (bare, room // 2), (brief, room))
        if not (fitting := next((form for form, share in forms if _size(form) <= share), None)):
            break
        turns.append(fitting)
        room -= _size(fitting)
    return tuple(reversed(turns))


def _turn(run_id: str, state: State, room: int) -> EarlierTurn:
    ended = state.ended
    calls = list(state.calls.values())[-_RESULTS_KEPT:]
    sources = (source_of(state, call, has_files=False) for call in calls)
    return EarlierTurn(
        run_id=run_id,
        task=state.started.task,
        answer=(ended.answer or ended.detail) if ended else work_so_far(state),
        status=ended.status if ended else "unfinished",
        sources=tuple(
            dataclasses.replace(
                source,
                id=f"{run_id}/{source.id}",
                text=head_and_tail(source.text, room // 2 // len(calls)),
                after=tuple(f"{run_id}/{earlier}" for earlier in source.after),
            )
            for source in sources
        ),
        vouched="\n".join(
            c.text for c in (ended.claims if ended else ()) if c.status in ("traced", "derived")
        ),
    )


def _size(turn: EarlierTurn) -> int:
    return (
        len(turn.task)
        + len(turn.answer)
        + sum(len(source.label) + len(source.text) for source in turn.sources)
    )
