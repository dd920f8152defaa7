"""Keeping requests inside the window, in rare, large batches so that provider caches stay warm."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from earnest.ask import Question, ask_for
from earnest.core.display import call_text
from earnest.core.events import Compacted
from earnest.phases.think.transcript import Rendered, Transcript
from earnest.run.run import Run
from earnest.state.state import State
from earnest.support.schema import object_of
from earnest.support.text import clip

COMFORTABLE_CHARS = 120_000
"""About 30,000 tokens. Past that, old results cost more than they help."""
_WHOLE_SHARE = 0.25
"""After a compaction, the newest turns keep their results until they fill this much of the room."""
_MASKED_SHARE = 0.15
"""Before those, this much goes to turns whose results are masked. Older ones are dropped."""
_CUT_SHARE = 0.7
"""A newest turn that is too large by itself is cut to this much."""
_SHORTEST_CUT = 200
_THINNED_EVERY = 30
"""Turns. Each thinning costs a provider's cache, and each turn between two carries the old results again."""
_WORTH_THINNING = 50_000
"""Characters. A history that is shorter stays whole, however many turns it has."""
_KEPT_BY_THINNING = 10
"""So many turns keep their results, and as many before those are masked."""
_PROSE_WORTH_SUMMARISING = 4000
_LISTED = 10
_SUMMARISE = (
    "Summarise these working notes in under 100 words. Keep the decisions and the open questions. "
    'Reply as JSON: {"summary": "..."}'
)


def _share(turns: list[Rendered], room: float) -> float:
    """How much of what is allowed these turns take up."""
    characters = sum(turn.characters for turn in turns)
    tokens = sum(turn.tokens for turn in turns)
    return max(characters / COMFORTABLE_CHARS, tokens / max(room, 1))


def compaction(state: State, transcript: Transcript, turns: list[Rendered], room: float) -> Compacted | None:
    """A way to make the turns fit `room` tokens with plenty to spare, if they do not and one is left."""
    if _share(turns, room) <= 1:
        return None
    history = state.history
    before = history.compacted
    count = len(history.turns)

    def share_of(index: int, *, masked: bool = False, cut: int | None = None) -> float:
        return _share([transcript.turn(index, masked=masked, cut=cut, stale=True)], room)

    masked = _first_that_fits(range(before.masked, count), _WHOLE_SHARE, share_of)
    cut = None
    if masked == count:  # The newest turn is large by itself, and the model has not read it yet.
        newest = count - 1
        cut = COMFORTABLE_CHARS
        while cut > _SHORTEST_CUT and share_of(newest, cut=cut) > _CUT_SHARE:
            cut = cut * 3 // 4
        if share_of(newest, cut=cut) <= 1 or not history.turns[newest].calls:
            masked = newest
    masked = max(masked, before.masked)
    dropped = _first_that_fits(range(before.dropped, masked), _MASKED_SHARE, partial(share_of, masked=True))

    is_same = (dropped, masked, cut) == (before.dropped, before.masked, before.result_chars)
    if is_same and history.compacted_turns == count:
        return None
    return Compacted(
        dropped=dropped, masked=masked, tally=_tally(state, dropped), summary=before.summary, result_chars=cut
    )


def thinning(state: State, turns: list[Rendered]) -> Compacted | None:
    """A compaction of a long run that still fits, as its old results are paid for in every request."""
    history = state.history
    count = len(history.turns)
    if count - max(history.compacted_turns, _KEPT_BY_THINNING) < _THINNED_EVERY:
        return None
    if sum(turn.characters for turn in turns) < _WORTH_THINNING:
        return None
    masked = count - _KEPT_BY_THINNING
    dropped = masked - _KEPT_BY_THINNING
    summary = history.compacted.summary
    return Compacted(dropped=dropped, masked=masked, tally=_tally(state, dropped), summary=summary)


def _first_that_fits(turns: range, share: float, share_of: Callable[[int], float]) -> int:
    """The earliest of these turns from which on they all fit `share`, or their end if not even one does."""
    first = turns.stop
    for index in reversed(turns):
        share -= share_of(index)
        if share < 0:
            break
        first = index
    return first


async def compact(run: Run, compacted: Compacted) -> None:
    """Journal a compaction, with a summary if it drops much prose. Results can be read again by handle."""
    state = run.state
    lost = state.history.turns[state.history.compacted.dropped : compacted.dropped]
    prose = "\n".join(filter(None, (turn.text for turn in lost)))
    if len(prose) < _PROSE_WORTH_SUMMARISING:
        return await run.emit(compacted)

    def summarised(data: dict[str, object]) -> list[Compacted]:
        summary = data.get("summary")
        if not isinstance(summary, str):
            raise ValueError("summary is missing")
        return [compacted.model_copy(update={"summary": f"Your notes so far: {clip(summary, 800)}"})]

    schema = object_of({"summary": {"type": "string"}})
    question = Question("summarise", _SUMMARISE, f"{compacted.summary}\n{prose}".strip(), schema, tries=1)
    return await ask_for(run, run.settings.models, question, read=summarised, otherwise=lambda _: [compacted])


def _tally(state: State, dropped: int) -> str:
    """What the dropped turns did. It is written by code from the journal, so no summary can lose it."""
    calls = [call for turn in state.history.turns[1:dropped] for call in turn.calls]
    if not calls:
        return ""
    counts = Counter(f"{call.tool} {'worked' if call.succeeded else 'failed'}" for call in calls)
    counted = ", ".join(f"{what} {times}×" for what, times in counts.most_common(2 * _LISTED))
    last = "; ".join(clip(str(call), 100) for call in calls[-3:])
    effects = state.ledger.effects
    lines = [
        f"Earlier turns are left out. Their results are @{calls[0].id} to @{calls[-1].id}. "
        f"In them: {counted}.",
        f"The last of those calls: {last}.",
    ]
    if effects:
        latest = "; ".join(clip(call_text(done.tool, done.arguments), 100) for done in effects[-_LISTED:])
        lines.append(f"Writes already made ({len(effects)} in all): {latest}.")
    answered = [call for call in calls if call.decision and call.decision.decision == "result"]
    lines += [f"{clip(str(call), 200)} was answered: {clip(call.shown, 300)}" for call in answered[-_LISTED:]]
    return "\n".join(lines)
