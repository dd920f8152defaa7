"""The one place where events are written."""

import asyncio
import concurrent.futures
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import pydantic_core

from earnest.core.events import Decided, Ended, Event, Invoked, Noted, Undoing, Undone, stored_events
from earnest.core.redaction import Redactor
from earnest.core.store import Append, Fenced, Lease, Row, RunKey, Store, StoreError, piece_name
from earnest.core.tool import READS
from earnest.run.clock import Clock
from earnest.run.hiding import hidden_event
from earnest.run.trips import SharedTrip
from earnest.run.watchers import Watchers
from earnest.state.outcome import summary_of
from earnest.state.state import State
from earnest.support.calling import in_thread
from earnest.support.files import digest

T = TypeVar("T")

_LARGEST_PIECE = 1_000_000

observers: list[Callable[[RunKey, State, Event], None]] = []
"""Told of every committed event of every run in this process. Telemetry is one."""


class _Batch(NamedTuple):
    """What one commit stores."""

    writer: "Writer"
    events: list[Event]
    append: Append

    @property
    def needs_sync(self) -> bool:
        return any(map(_must_outlast_a_power_cut, self.events))


def read_events(store: Store, key: RunKey, after: int = 0) -> list[Event]:
    """A run's stored events whose `seq` is above `after`."""
    try:
        return [stored_events().validate_json(body) for body in store.events(key, after)]
    except ValueError as error:
        raise StoreError(
            f"Run {key.run_id} holds an event that this version of Earnest cannot read; upgrade Earnest."
        ) from error


async def off_loop(store: Store, method: Callable[..., T], *arguments: Any, **named: Any) -> T:
    """Call a blocking function on the store's thread."""
    return await asyncio.get_running_loop().run_in_executor(
        store.executor, partial(method, *arguments, **named)
    )


def hand_over(store: Store, job: Callable[[], bool]) -> asyncio.Future[bool]:
    """Queue a job on the store's thread. It runs even if nobody waits for it any more."""
    loop = asyncio.get_running_loop()
    succeeded: asyncio.Future[bool] = loop.create_future()

    def settle(done: concurrent.futures.Future[bool]) -> None:
        if not succeeded.done():
            succeeded.set_result(not done.exception() and done.result())

    def report(done: concurrent.futures.Future[bool]) -> None:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(settle, done)

    store.executor.submit(job).add_done_callback(report)
    return succeeded


class Writer:
    """Stamps, redacts and folds events at once, and commits them in order under the run's lease."""

    state: State
    """It is not set until a new run has its first event."""

    def __init__(self, store: Store, lease: Lease, state: State | None, clock: Clock | None = None) -> None:
        self.store = store
        self.lease = lease
        self.clock = clock or Clock()
        self.redactor = Redactor(lease.key.run_id)
        self.on_event: Callable[[Event], None] = lambda event: None
        self.watchers = Watchers(self.redactor)
        self.writes = 0
        """How many declared writes are running in this process."""
        self._seq = 0
        if state:
            self.state = state
            self._seq = state.ledger.seq
            self.clock.advance(state.ledger.elapsed)
            self.redactor.take_back(state.started.nonce)
        self._stored_seq = self._seq
        self._unwritten: list[tuple[Event, Row]] = []
        self._blobs: dict[str, bytes] = {}
        self._failure: Exception | None = None
        self._last_sent: asyncio.Future[bool] | None = None
        self._is_closed = False

    @property
    def has_begun(self) -> bool:
        """Whether the run has an event, and so a state."""
        return self._seq > 0

    @property
    def is_stored(self) -> bool:
        """Whether the store has confirmed every event."""
        return self._stored_seq == self._seq

    def keep(self, data: bytes) -> str:
        """Store bytes with the next commit, and return their name."""
        name = digest(data)
        self._blobs[name] = data
        return name

    async def keep_large(self, data: bytes) -> str:
        """As `keep`, but megabytes are stored now, a piece at a time, so other runs commit in between."""
        if len(data) <= _LARGEST_PIECE:
            return self.keep(data)
        name = await in_thread(partial(digest, data))
        try:
            for start in range(0, len(data), _LARGEST_PIECE):
                piece = data[start : start + _LARGEST_PIECE]
                await off_loop(self.store, self.store.add_blob, self.lease, piece_name(name, start), piece)
        except StoreError:  # The next commit stores it whole, or else ends the run as any failure does.
            self._blobs[name] = data
        return name

    def record(self, event: Event, path: str = "") -> None:
        """Add an event to the state, and to the next commit."""
        if self._is_closed:
            raise Fenced(f"Run {self.lease.key.run_id!r} has ended.")
        seq = self._seq + 1
        stamp = {"seq": seq, "at": time.time(), "elapsed": round(self.clock.read(), 4), "path": path}
        body = pydantic_core.to_json(hidden_event(self.redactor, event) | stamp).decode()
        # The state folds what is stored, not what was given, so a resumed run sees what a live one saw.
        stored = type(event).model_validate_json(body)
        if self.has_begun:
            self.state.apply(stored)
        else:
            self.state = State.fold([stored])
        self._seq = seq
        self._unwritten.append((stored, Row(seq, stored.type, body)))
        if self.state.ended and self.state.ended.status.ok:
            self.redactor.forget(self.state.started.nonce)
        else:
            self.redactor.keep(self.state.started.nonce)

    def close(self) -> None:
        """Refuse any more events, from code that has ignored its cancellation."""
        self._is_closed = True

    async def commit(self) -> None:
        """Wait until every event is stored.

        Once a commit has failed every later one does, so no effect can follow an unrecorded intent.
        """
        self._send()
        if self._last_sent:
            await asyncio.shield(self._last_sent)
        if self._failure:
            raise self._failure

    def commit_soon(self) -> None:
        """Commit as soon as the run waits for anything, in one transaction with whatever precedes that."""
        asyncio.get_running_loop().call_soon(self._send)

    def commit_blocking(self) -> None:
        """Store every event, for a caller that has no event loop."""
        if self._unwritten:
            self._append(self._take_batch())

    async def renew(self) -> bool:
        """Hold the run for longer, and say whether a cancel was requested."""
        return await _renewals.join(self.store, self.lease)

    def _send(self) -> None:
        if self._unwritten:
            batch = self._take_batch()
            self._last_sent = _commits.join(self.store, batch)
            self._last_sent.add_done_callback(partial(self._announce, batch.events))

    def _take_batch(self) -> _Batch:
        events = [event for event, _ in self._unwritten]
        rows = [row for _, row in self._unwritten]
        summary = summary_of(self.lease.key, self.state, events[-1].at)
        batch = _Batch(self, events, Append(self.lease, rows, self._blobs, summary))
        self._unwritten = []
        self._blobs = {}
        return batch

    @staticmethod
    def try_to_append(store: Store, batches: list[_Batch]) -> list[bool]:
        """Whether each batch was stored. It runs on the store's thread, which keeps commits in order."""
        due = [batch for batch in batches if not batch.writer._failure]
        if len({batch.writer for batch in due}) > 1:
            # If this raises, each batch comes here again by itself.
            store.append_all([batch.append for batch in due], sync=any(batch.needs_sync for batch in due))
            for batch in due:
                batch.writer._stored_seq = batch.events[-1].seq
        else:
            for batch in due:
                batch.writer._try_alone(batch)
        return [batch.events[-1].seq <= batch.writer._stored_seq for batch in batches]

    def _try_alone(self, batch: _Batch) -> None:
        if not self._failure:
            try:
                self._append(batch)
            except Exception as error:
                self._failure = error

    def _append(self, batch: _Batch) -> None:
        self.store.append(*batch.append, sync=batch.needs_sync)
        self._stored_seq = batch.events[-1].seq

    def _announce(self, events: list[Event], was_stored: asyncio.Future[bool]) -> None:
        if not was_stored.result():
            return
        for event in events:
            if isinstance(event, Noted) and event.to == "developer":
                _warn_once(event.message)
            for observer in observers:
                try:
                    observer(self.lease.key, self.state, event)
                except Exception:
                    logging.getLogger("earnest").exception("An observer of events failed.")
            self.watchers.see(event)
            self.on_event(event)


_commits = SharedTrip(Writer.try_to_append)
_renewals: SharedTrip[Lease, bool] = SharedTrip(lambda store, leases: store.renew_all(leases))


def _must_outlast_a_power_cut(event: Event) -> bool:
    return isinstance(event, Decided | Ended | Undoing | Undone) or (
        isinstance(event, Invoked) and event.effect not in READS
    )


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("earnest.run").warning(message)
