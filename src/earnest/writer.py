"""The one place where events are written."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from earnest.core.events import Decided, Ended, Event, Invoked, Noted, stored_events
from earnest.core.files import digest
from earnest.core.outcome import summary_of
from earnest.core.secrets import Redactor
from earnest.core.state import State
from earnest.core.store import Lease, Row, RunKey, Store, StoreError
from earnest.core.tool import READS
from earnest.core.values import to_json

T = TypeVar("T")

observers: list[Callable[[RunKey, State, Event], None]] = []
"""Told of every committed event of every run in this process. Telemetry is one."""


def read_events(store: Store, key: RunKey, after: int = 0) -> list[Event]:
    try:
        return [stored_events().validate_json(body) for body in store.events(key, after)]
    except ValueError as error:
        raise StoreError(
            f"Run {key.run_id} holds an event that this version of Earnest cannot read; upgrade Earnest."
        ) from error


async def off_loop(store: Store, method: Callable[..., T], *arguments: Any, **named: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(
        store.executor, partial(method, *arguments, **named)
    )


class Clock:
    """A run's own seconds, which stand still while it waits for a person or for a model to load."""

    def __init__(self, elapsed: float) -> None:
        self._elapsed, self._since, self._holds = elapsed, time.monotonic(), 0

    def read(self) -> float:
        return self._elapsed + (0 if self._holds else time.monotonic() - self._since)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._elapsed, self._holds = self.read(), self._holds + 1
        try:
            yield
        finally:
            self._since, self._holds = time.monotonic(), self._holds - 1


class Writer:
    """Stamps, redacts and folds events at once, and commits them in order under the run's lease."""

    state: State

    def __init__(self, store: Store, lease: Lease, state: State | None) -> None:
        self.store, self.lease = store, lease
        if state:
            self.state = state
        self.clock = Clock(state.ledger.elapsed if state else 0.0)
        self.redactor = Redactor(lease.key.run_id)
        self.on_event: Callable[[Event], None] = lambda event: None
        self.writes = 0
        """How many declared writes are running in this process."""
        self._unwritten: list[tuple[Event, Row]] = []
        self._blobs: dict[str, bytes] = {}
        self._failure: StoreError | None = None
        self._lock = asyncio.Lock()

    def keep(self, data: bytes) -> str:
        """Store bytes with the next commit, and return their name."""
        self._blobs[name := digest(data)] = data
        return name

    def record(self, event: Event, path: str = "") -> None:
        """State folds what is stored, not what was given, so a resumed run sees what a live one saw."""
        seq = self.state.ledger.seq + 1 if hasattr(self, "state") else 1
        stamp = {"seq": seq, "at": time.time(), "elapsed": round(self.clock.read(), 4), "path": path}
        body = json.dumps(self.redactor.hide_in(to_json(event.model_dump())) | stamp, ensure_ascii=False)
        stored = type(event).model_validate_json(body)
        if seq == 1:
            self.state = State.fold([stored])
        else:
            self.state.apply(stored)
        self._unwritten.append((stored, Row(seq, stored.type, body)))

    async def commit(self) -> None:
        """Once a commit has failed every later one does, so no effect can follow an unrecorded intent."""
        async with self._lock:
            if self._failure:
                raise self._failure
            if not self._unwritten:
                return
            events, append = self._take()
            written = asyncio.get_running_loop().run_in_executor(self.store.executor, append)
            try:
                await asyncio.shield(written)
            finally:
                await asyncio.wait([written])  # A cancel must not let the next commit overtake this one.
                if isinstance(error := written.exception(), StoreError):
                    self._failure = error
                elif not error:
                    for event in events:
                        self._announce(event)

    def commit_blocking(self) -> None:
        if self._unwritten:
            self._take()[1]()

    def _take(self) -> tuple[list[Event], Callable[[], None]]:
        """The unwritten events, and the blocking call that writes them."""
        events, rows = [event for event, _ in self._unwritten], [row for _, row in self._unwritten]
        blobs, self._unwritten, self._blobs = self._blobs, [], {}
        summary = summary_of(self.lease.key, self.state, events[-1].at)
        sync = any(map(_must_outlast_a_power_cut, events))
        return events, partial(self.store.append, self.lease, rows, blobs, summary, sync=sync)

    def _announce(self, event: Event) -> None:
        if isinstance(event, Noted) and event.to == "developer":
            _warn_once(event.message)
        for observer in observers:
            try:
                observer(self.lease.key, self.state, event)
            except Exception:
                logging.getLogger("earnest").exception("An observer of events failed.")
        self.on_event(event)


def _must_outlast_a_power_cut(event: Event) -> bool:
    return isinstance(event, Decided | Ended) or (isinstance(event, Invoked) and event.effect not in READS)


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("earnest.run").warning(message)
