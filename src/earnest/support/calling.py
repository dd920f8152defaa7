"""Calling users' code, sync or async, so that it can neither block the event loop nor outlast its time."""

import asyncio
import contextvars
import inspect
import io
import os
import sys
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from earnest.support.errors import error_text
from earnest.support.switching import short_turns

T = TypeVar("T")
MAX_YIELDED = 1_000_000
MAX_YIELDED_BYTES = 2**29
_IDLE_SECONDS = 2
_TURN_SECONDS = 0.005

_Outcome = tuple[Any, BaseException | None]
"""What a function returned, or else what it raised."""
_Jobs = SimpleQueue[tuple[Callable[[], Any], Callable[[_Outcome], None]]]
"""One thread's work: each job is a function, and what to call with its outcome."""

_idle: list[_Jobs] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Overdue(TimeoutError):
    """The runtime stopped waiting. The code may still be running."""


class Aborted(RuntimeError):
    """Users' code raised something that is no `Exception`, such as `SystemExit`."""


class Contained:
    """A block in a task that raises only an `Exception`, or the task's own cancellation."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        if kind is None or error is None or issubclass(kind, Exception):
            return
        if issubclass(kind, asyncio.CancelledError):
            task = asyncio.current_task()
            if task and task.cancelling():
                return
            raise Aborted("it cancelled itself") from error
        if issubclass(kind, SystemExit | KeyboardInterrupt):
            raise Aborted(f"it tried to exit: {error_text(error)}") from error
        raise Aborted(f"it raised {error_text(error)}") from error


async def call(function: Callable[[], Any], timeout: float | None = None) -> Any:
    """The function's value, awaited or collected if it is a coroutine or an iterator."""
    task = asyncio.ensure_future(_value_of(function))
    try:
        # Unlike wait_for, this does not wait on code that ignores its cancellation.
        done, _ = await asyncio.wait([task], timeout=timeout)
    finally:
        task.cancel()
    if not done:
        task.add_done_callback(discard_outcome)
        raise Overdue(f"no answer within {timeout:g} seconds")
    if task.cancelled():
        raise Aborted("it cancelled itself")
    return task.result()


def discard_outcome(task: asyncio.Future[Any]) -> None:
    """Mark a finished task's exception as seen, so that asyncio does not log it."""
    if not task.cancelled():
        task.exception()


async def in_thread(function: Callable[[], T]) -> T:
    """Run Earnest's own blocking work on a thread, in turns so short that other runs keep moving."""
    with short_turns():
        return await _on_daemon_thread(function)


async def _on_daemon_thread(function: Callable[[], T]) -> T:
    """Run blocking code on a daemon thread, which, unlike a pool's, cannot hold up the process's exit."""
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[_Outcome] = loop.create_future()
    context = contextvars.copy_context()

    def set_outcome(result: _Outcome) -> None:
        if not outcome.done():
            outcome.set_result(result)

    def report(result: _Outcome) -> None:
        with suppress(RuntimeError):  # The loop has closed, and nobody waits any more.
            loop.call_soon_threadsafe(set_outcome, result)

    _free_thread().put((partial(context.run, function), report))
    value, error = await outcome
    if error is not None:  # An exception with a length may be false.
        raise error
    return value  # type: ignore[no-any-return]


def _free_thread() -> _Jobs:
    """The queue of an idle thread, or of a new one."""
    try:
        return _idle.pop()
    except IndexError:
        jobs: _Jobs = SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), name="earnest-call", daemon=True).start()
        return jobs


def _serve(jobs: _Jobs) -> None:
    """Run jobs until none comes for a while. Starting a thread costs more than most calls do."""
    while True:
        try:
            _run_job(jobs, *jobs.get(timeout=_IDLE_SECONDS))
        except Empty:
            with suppress(ValueError):  # It has just been taken, and a job is on its way.
                _idle.remove(jobs)
                return


def _run_job(jobs: _Jobs, function: Callable[[], Any], report: Callable[[_Outcome], None]) -> None:
    result: _Outcome
    try:
        result = function(), None
    except BaseException as error:
        result = None, error
    _idle.append(jobs)
    report(result)


async def _value_of(function: Callable[[], Any]) -> Any:
    with Contained():
        if inspect.iscoroutinefunction(function):
            value = function()
        else:
            value = await _on_daemon_thread(function)
        while inspect.isawaitable(value):
            value = await value
        if inspect.isasyncgen(value):
            return await _collect_async(value)
        if isinstance(value, Iterator | range) and not isinstance(value, io.IOBase):
            return await _collect(value)
        return value


class _Yielded:
    """What an iterator has given so far, up to a cap."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._bytes = 0

    def add(self, item: Any) -> None:
        self.items.append(item)
        self._bytes += sys.getsizeof(item, 0)
        if len(self.items) > MAX_YIELDED:
            raise OverflowError(f"it yielded more than {MAX_YIELDED:,} items")
        if self._bytes > MAX_YIELDED_BYTES:
            raise OverflowError(f"it yielded more than {MAX_YIELDED_BYTES // 2**20} MB")


async def _collect(items: Iterator[Any] | range) -> list[Any]:
    yielded = _Yielded()
    is_abandoned = threading.Event()

    def read() -> None:
        for item in items:
            if is_abandoned.is_set():
                return
            yielded.add(item)

    try:
        await _on_daemon_thread(read)
    finally:
        is_abandoned.set()
    return yielded.items


async def _collect_async(items: AsyncGenerator[Any, Any]) -> list[Any]:
    yielded = _Yielded()
    turn_began = time.monotonic()
    async with aclosing(items):
        async for item in items:
            yielded.add(item)
            if time.monotonic() - turn_began > _TURN_SECONDS:
                await asyncio.sleep(0)  # One that never awaits would hold the event loop.
                turn_began = time.monotonic()
    return yielded.items
