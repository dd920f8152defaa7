"""Getting a run going again once a person has decided, or taking its writes back. Both need its agent."""

import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from earnest.core.store import RunSummary
from earnest.journal import Journal, store_of
from earnest.web.commands import run_command
from earnest.web.ownership import NamedAgent
from earnest.web.story import read_story

_EXITS_WITH_A_RESULT = (0, 3, 4, 5, 6)
_MOST_REMEMBERED = 1000

_Key = tuple[str, float]
"""A run's id and its start, as an id may be used again."""


class Way(NamedTuple):
    """How a run can go on: woken by its worker, in a process that we start or have started, or by hand."""

    kind: Literal["worker", "ready", "resuming", "undoing", "by_hand"]
    resume_failure: str = ""
    """Why the last process that we started to resume it gave no result."""
    undo_failure: str = ""
    """What the last undo that we started has left standing, and why."""
    differences: tuple[str, ...] = ()
    """How the viewer's agent differs from the run's own."""
    undoable_tools: frozenset[str] | None = None
    """The tools that have an `undo`, if that is known."""
    agent_flag: str = ""
    """What a person's own command needs in order to find the run's agent."""


@dataclass
class Resumer:
    """Resumes and undoes runs in processes of their own, and remembers how each attempt went."""

    journal: Journal
    store: str | None = None
    agent: NamedAgent | None = None
    has_its_flags: Callable[[RunSummary], bool] = lambda run: False
    """Whether the command line can rebuild a run's agent from what the run has stored."""
    hint: str = ""
    """The flags with which a person's own command would find this store and scope."""
    _with_workers: set[_Key] = field(default_factory=set)
    _attempts: dict[_Key, Way] = field(default_factory=dict)
    _differences: dict[tuple[_Key, float], tuple[str, ...]] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def way(self, run: RunSummary) -> Way:
        with self._lock:
            if self._is_with_a_worker(run):
                return Way("worker")
            way = self._attempts.get(_key(run), Way("ready"))
            if self.has_its_flags(run):
                return way
            by_hand = Way("by_hand", agent_flag=" --agent module:name")
            if not self.agent or run.status == "running":
                return by_hand
            differences = self._differences_from(self.agent, run)
            if differences:
                return by_hand._replace(differences=differences)
            flag = f" --agent {shlex.quote(self.agent.reference)}"
            return way._replace(undoable_tools=self.agent.undoable_tools(), agent_flag=flag)

    def resume(self, run: RunSummary) -> None:
        self._start(run, Way("resuming"), self._resume)

    def undo(self, run: RunSummary) -> None:
        self._start(run, Way("undoing"), self._undo)

    def _start(self, run: RunSummary, meanwhile: Way, job: Callable[[RunSummary], Way]) -> None:
        def see_through() -> None:
            self._attempts[_key(run)] = job(run)

        with self._lock:
            if self.way(run).kind == "ready":
                self._attempts[_key(run)] = meanwhile
                threading.Thread(target=see_through, daemon=True).start()

    def _resume(self, run: RunSummary) -> Way:
        finished = run_command(["resume", *self._flags(run)], self.store)
        if finished.code in _EXITS_WITH_A_RESULT:
            return Way("ready")
        return Way("ready", resume_failure=finished.complaint)

    def _undo(self, run: RunSummary) -> Way:
        finished = run_command(["undo", *self._flags(run)], self.store)
        if not finished.code:
            return Way("ready")
        kept = [line for line in finished.printed.splitlines() if line.startswith("kept ")]
        return Way("ready", undo_failure="\n".join(kept) or finished.complaint)

    def _flags(self, run: RunSummary) -> list[str]:
        flags = []
        if self.agent and not self.has_its_flags(run):
            flags.append(f"--agent={self.agent.reference}")
        if run.scope:
            flags.append(f"--scope={run.scope}")
        return [*flags, "--", run.run_id]

    def _differences_from(self, agent: NamedAgent, run: RunSummary) -> tuple[str, ...]:
        """It reads the whole run, and an open page asks every second."""
        version = (_key(run), run.updated)
        if version not in self._differences:
            if len(self._differences) >= _MOST_REMEMBERED:
                self._differences.clear()
            state = read_story(self.journal, run.run_id, run.scope).state
            self._differences[version] = tuple(agent.differences(run.run_id, state))
        return self._differences[version]

    def _is_with_a_worker(self, run: RunSummary) -> bool:
        """A worker drops its note as it wakes the run, a moment before the run moves, so we keep our own."""
        parked = "SELECT 1 FROM earnest_parked WHERE scope = ? AND run_id = ?"
        if run.status not in ("paused", "running", "crashed"):
            self._with_workers.discard(_key(run))
        elif store_of(self.journal).database.execute(parked, run.scope or "", run.run_id).rows:
            self._with_workers.add(_key(run))
        return _key(run) in self._with_workers


def _key(run: RunSummary) -> _Key:
    return (run.run_id, run.started)
