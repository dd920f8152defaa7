"""The moves that memory adds to the loop."""

import hashlib
from collections.abc import Awaitable, Callable
from functools import partial

from earnest.ask import choose
from earnest.calling import in_thread
from earnest.core.entry import Entry, Remembering
from earnest.core.errors import UsageError
from earnest.core.events import Abandoned, Planned, Recalled
from earnest.core.plan import Plan, checked
from earnest.core.state import State
from earnest.core.store import StoreError
from earnest.memory.adaptation import adapt
from earnest.memory.lessons import LASTING, failure_key
from earnest.memory.recall import relevant, within_budget
from earnest.run import Run


def memory_move(state: State) -> Callable[[Run], Awaitable[None]] | None:
    if len(state.turns) == 1 and None not in state.recalled and not state.progress.origin:
        return _recall
    if state.to_adapt:
        return adapt
    if any(call.fault in LASTING and call.id not in state.recalled for call in state.turns[-1].calls):
        return _recall_lessons
    if state.progress.active and state.progress.origin == "memory" and state.progress.troubled():
        return _take_over
    return None


def task_key(task: str) -> str:
    return hashlib.sha256(" ".join(task.split()).encode()).hexdigest()[:16]


async def _recall(run: Run) -> None:
    memory, settings, task = run.settings.memory, run.settings, run.state.started.task
    assert memory
    scope, has_own_plan = run.writer.lease.key.scope, isinstance(settings.plan, Plan)
    # Only a check can tell that a script has gone wrong, so with none nothing graduates.
    if memory.graduate and settings.checks and not has_own_plan:
        for entry in await _consult(run, partial(memory.shelf.triggered, scope, task_key(task))):
            if _has_graduated(run, memory, entry):
                planned = Planned(script=entry.text, by="memory", why=f"The recipe {entry.id} has graduated.")
                return await run.emit(Recalled(entries=(entry.id,)), planned)
    with run.writer.clock.stopped():  # The embedding model may have to load.
        found = await _consult(run, partial(relevant, memory, scope, task))
    found = [entry for entry in found if entry.kind != "recipe" or (not has_own_plan and _fits(run, entry))]
    if found and found[0].kind == "recipe":
        if not (await choose(run, settings.planner)).model.writes_thoughts:
            # Shown as text, an example misleads the smallest models wherever it does not fit.
            return await run.emit(Recalled(entries=(found[0].id,), adapt=found[0]))
        found = [entry for entry in found if entry.kind != "summary"]
    kept, text = within_budget(memory, found)
    return await run.emit(Recalled(entries=tuple(entry.id for entry in kept), text=text))


async def _recall_lessons(run: Run) -> None:
    memory, state = run.settings.memory, run.state
    assert memory
    call = next(c for c in state.turns[-1].calls if c.fault in LASTING and c.id not in state.recalled)
    found = await _consult(
        run, partial(memory.shelf.triggered, run.writer.lease.key.scope, failure_key(call))
    )
    best = sorted((e for e in found if not e.retired), key=lambda e: (e.losses - e.wins, -e.created))
    kept, text = within_budget(memory, best[:2])
    await run.emit(Recalled(entries=tuple(entry.id for entry in kept), text=text, call=call.id))


async def _take_over(run: Run) -> None:
    call = run.state.progress.troubled()[0]
    await run.emit(
        Abandoned(why=f"The recipe's step {call} {'failed' if call.fault else 'came back empty'}.")
    )


async def _consult(run: Run, look: Callable[[], list[Entry]]) -> list[Entry]:
    try:
        return await in_thread(look)
    except StoreError as error:
        await run.emit(*run.note_once("memory", f"The run goes on without its memory. {error}"))
        return []


def _has_graduated(run: Run, memory: Remembering, entry: Entry) -> bool:
    if (
        entry.kind != "recipe"
        or entry.retired
        or len(entry.proofs) < (memory.graduate or 0)
        or not _fits(run, entry)
    ):
        return False
    return all(
        step.tool in run.settings.tools or step.tool not in run.settings.step_tools
        for step in Plan.parse(entry.text).steps
    )


def _fits(run: Run, recipe: Entry) -> bool:
    """Whether this agent has the tools, and this run the inputs, that the recipe names."""
    try:
        checked(Plan.parse(recipe.text), run.settings.plan_tools, run.inputs)
    except UsageError:
        return False
    return True
