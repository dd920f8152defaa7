"""What a finished run leaves in memory."""

import hashlib
import logging
import time

from earnest.calling import in_thread
from earnest.core.entry import Entry, Kind, Remembering
from earnest.core.result import Reason, Status
from earnest.core.state import State
from earnest.core.store import RunKey, StoreError
from earnest.core.values import clip, dumps
from earnest.memory.lessons import lessons, summary
from earnest.memory.moves import task_key
from earnest.memory.recall import vector_of
from earnest.memory.recipes import recipe
from earnest.run import Run

LONGEST_TASK = 1000


def new_entry(kind: Kind, task: str, text: str, days: float | None, **fields: object) -> Entry:
    """Its id follows from what it says, so that learning a thing twice makes one entry."""
    now = time.time()
    return Entry.model_validate(
        {
            "id": hashlib.sha256(dumps([kind, task, text]).encode()).hexdigest()[:10],
            "kind": kind,
            "task": clip(task, LONGEST_TASK),
            "text": text,
            "created": now,
            "expires": now + days * 86_400 if days else None,
            "trigger": task_key(task) if kind == "recipe" else "",
        }
        | fields
    )


async def learn(run: Run) -> None:
    """It runs once, after the result is committed. A crash in between loses a lesson, and nothing else."""
    memory, ended = run.settings.memory, run.state.ended
    if not memory or not ended or ended.status is Status.PAUSED:
        return
    if ended.status is Status.STOPPED and ended.reason is not Reason.STUCK:
        return
    try:
        await in_thread(lambda: _learn(memory, run.writer.lease.key, run.state))
    except StoreError as error:
        logging.getLogger("earnest").warning("Nothing was remembered of this run. %s", error)


def _learn(memory: Remembering, key: RunKey, state: State) -> None:
    assert state.ended
    is_verified = state.ended.status is Status.VERIFIED
    used = {name for recalled in state.recalled.values() for name in recalled.entries}
    had_plan = state.progress.origin == "memory"
    if had_plan and not (state.drafts and state.drafts[-1].id in state.calls):
        # The model had to take over. That counts against the recipe unless the cause was outside it.
        followed = set(state.recalled[None].entries)
        used -= followed
        if (
            is_verified
            and not any(call.fault in ("down", "cut_off", "denied") for call in state.calls.values())
        ) or any(draft.id in state.calls and draft.is_rejected for draft in state.drafts):
            memory.shelf.score(key.scope, followed, won=False)
    elif not had_plan and None in state.recalled and state.recalled[None].adapt:
        used -= set(state.recalled[None].entries)
    if is_verified or state.ended.reason in (Reason.CHECK_FAILED, Reason.UNTRACED, Reason.STUCK):
        memory.shelf.score(key.scope, used, won=is_verified)

    def entry(kind: Kind, text: str, **fields: object) -> Entry:
        return new_entry(kind, state.started.task, text, memory.days, run_id=key.run_id, **fields)

    entries = [entry("lesson", text, trigger=trigger) for text, trigger in dict(lessons(state)).items()]
    if told := summary(state):
        entries.append(entry("summary", told))
    if is_verified and (plan := recipe(state)):
        proof = hashlib.sha256(dumps(state.started.inputs, canonical=True).encode()).hexdigest()[:12]
        learned = entry("recipe", str(plan), proofs=(proof,))
        entries.append(learned.model_copy(update={"wins": int(learned.id not in used)}))
    vector = vector_of(memory, state.started.task) if entries else None
    for new in entries:
        memory.shelf.put(key.scope, new, vector, cap=memory.max_entries)
