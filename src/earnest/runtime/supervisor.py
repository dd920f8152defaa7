"""Holding a session to its deadline, and to a cancel, whatever it is waiting for."""

import asyncio
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from earnest.core.store import LEASE_SECONDS
from earnest.run.clock import Clock
from earnest.run.run import Control
from earnest.run.writer import Writer
from earnest.support.calling import discard_outcome

HEARTBEAT_SECONDS = LEASE_SECONDS / 10
GRACE_SECONDS = 1.25
"""How long after its deadline a session may take to store its end and let go."""
CANCEL_GRACE_SECONDS = 5.0
_UNWIND_SECONDS = 0.5
_POLL_SECONDS = 1.0
_CANCELLED_POLL_SECONDS = 0.05


class Supervisor:
    """It cuts off the run's work at the deadline, and stops waiting for the session soon after."""

    def __init__(self, control: Control, seconds: float) -> None:
        self.clock = Clock()
        self._control = control
        self._seconds = seconds
        self._writer: Writer | None = None
        self._heartbeat: asyncio.Future[None] | None = None
        self._cancelled_at: float | None = None

    def follow(self, writer: Writer, seconds: float) -> None:
        """Keep the writer's lease from now on, and go by the run's own limit."""
        self._writer = writer
        self._heartbeat = asyncio.ensure_future(self._keep_lease(writer))
        self._heartbeat.add_done_callback(discard_outcome)
        self._seconds = seconds
        if writer.has_begun:  # The grace is needed even by a run that is resumed with no time left.
            self._seconds = max(seconds, writer.state.ledger.elapsed)

    def stop(self) -> None:
        """Let the lease go unrenewed, and refuse events from any code that was left behind."""
        if self._writer and self._heartbeat:
            self._writer.close()
            self._heartbeat.cancel()

    @property
    def time_left(self) -> float:
        return self._seconds - self.clock.read()

    @property
    def grace_left(self) -> float:
        """The seconds until the session is given up on."""
        left = self.time_left + GRACE_SECONDS
        if not self._is_cancelled():
            return left
        self._cancelled_at = self._cancelled_at or time.monotonic()
        return min(left, self._cancelled_at + CANCEL_GRACE_SECONDS - time.monotonic())

    async def wait_out(self, session: asyncio.Future[Any]) -> bool:
        """Wait for a session until its grace is over, and say whether it has ended."""
        try:
            while not session.done() and self.grace_left > 0:
                await asyncio.wait([session], timeout=min(self.grace_left, _POLL_SECONDS))
        except asyncio.CancelledError:
            await _cancel(session, GRACE_SECONDS)
            raise
        return session.done()

    async def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Do some of the run's work until it is done, the deadline comes or a cancel does.

        It raises what the work raises, and a failure to renew the lease.
        """
        heartbeat = self._heartbeat
        assert heartbeat
        loop = asyncio.get_running_loop()
        woken = asyncio.Event()
        self._control.wake = lambda: loop.is_closed() or loop.call_soon_threadsafe(woken.set)
        task = asyncio.ensure_future(work)
        for watched in (task, heartbeat):
            watched.add_done_callback(lambda _: woken.set())
        try:
            while not (task.done() or heartbeat.done() or self._is_cancelled()) and self.time_left > 0:
                # The clock may stand still, and a write that holds up a cancel ends with no signal.
                poll = _CANCELLED_POLL_SECONDS if self._control.cancels else _POLL_SECONDS
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(poll, self.time_left)):
                        await woken.wait()
                woken.clear()
        finally:
            await _cancel(task, _UNWIND_SECONDS)
        for watched in (heartbeat, task):
            if watched.done() and not watched.cancelled():
                watched.result()

    async def _keep_lease(self, writer: Writer) -> None:
        """Renew the lease for ever, and pass on a cancel from another process."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            is_cancelled = await writer.renew()
            if is_cancelled and not self._control.cancels:
                self._control.cancel()

    def _is_cancelled(self) -> bool:
        """One cancel waits for a running write; two do not."""
        if self._writer and self._writer.writes:
            return self._control.cancels > 1
        return self._control.cancels > 0


async def _cancel(task: asyncio.Future[Any], patience: float) -> None:
    """Cancel a task and let it unwind. One that ignores this is left behind."""
    task.add_done_callback(discard_outcome)
    if task.cancel():
        await asyncio.wait([task], timeout=patience)
