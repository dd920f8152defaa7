"""Sharing a trip to the store, and so a commit, between the runs that are waiting for one."""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from earnest.core.store import Store

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_MOST_JOBS = 100


class SharedTrip(Generic[Job, Answer]):
    """One kind of work on a store's thread, which does all the jobs of that kind that are waiting by then.

    No job waits for company, so a lone run loses nothing. A job may overtake other kinds of work, and is
    never overtaken. `work` gives an answer for each job, and must be safe to repeat.
    """

    def __init__(self, work: Callable[[Store, list[Job]], list[Answer]]) -> None:
        self._work = work
        self._waiting: WeakKeyDictionary[Store, deque[tuple[Job, asyncio.Future[Answer]]]] = (
            WeakKeyDictionary()
        )
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._waiting.clear)

    def join(self, store: Store, job: Job) -> asyncio.Future[Answer]:
        """Queue a job. It is done even if nobody waits for it any more, unless its future is cancelled."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(store, deque()).append((job, answer))
        store.executor.submit(self._set_off, store)
        return answer

    def _set_off(self, store: Store) -> None:
        waiting = self._waiting[store]
        taken = [waiting.popleft() for _ in range(min(len(waiting), _MOST_JOBS))]
        wanted = [(job, answer) for job, answer in taken if not answer.cancelled()]
        if wanted:
            self._do(store, wanted)

    def _do(self, store: Store, jobs: list[tuple[Job, asyncio.Future[Answer]]]) -> None:
        try:
            values = self._work(store, [job for job, _ in jobs])
        except Exception as error:
            if len(jobs) == 1:
                _settle(jobs[0][1], error)
                return
            for job in jobs:  # One run's fault must not be another's.
                self._do(store, [job])
        else:
            for (_, answer), value in zip(jobs, values, strict=True):
                _settle(answer, value)


def _settle(answer: asyncio.Future[Answer], outcome: Answer | Exception) -> None:
    """Complete a future from another thread."""

    def complete() -> None:
        if answer.done():
            return
        if isinstance(outcome, Exception):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)

    with suppress(RuntimeError):  # The loop has closed, and nobody waits any more.
        answer.get_loop().call_soon_threadsafe(complete)
