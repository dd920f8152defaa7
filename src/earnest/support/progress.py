"""Saying how far long work has come. The command line shows this log; quick work writes nothing to it."""

import logging
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

T = TypeVar("T")
LOG = logging.getLogger("earnest.progress")
_SECONDS_BETWEEN_LINES = 2


class Progress:
    """Logs a line such as `Reading documents: 40 of 300` every few seconds."""

    def __init__(self, what: str) -> None:
        self._what, self._last_line = what, time.monotonic()

    def report(self, done: int, total: int) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            LOG.info("%s: %s of %s", self._what, f"{done:,}", f"{total:,}")
            self._last_line = time.monotonic()


def tracked(items: Collection[T], what: str) -> Iterator[T]:
    """The items, with progress reported as they are taken."""
    progress = Progress(what)
    for done, item in enumerate(items):
        progress.report(done, len(items))
        yield item
