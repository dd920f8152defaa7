"""Saying how far long work has come. The command line shows this log; quick work writes nothing to it."""

import logging
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

T = TypeVar("T")
LOG = logging.getLogger("earnest.progress")
_SECONDS_BETWEEN_LINES = 2


def tracked(items: Collection[T], what: str) -> Iterator[T]:
    """The items, with a line such as `Reading documents: 40 of 300` every few seconds."""
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            LOG.info("%s: %s of %s", what, f"{done:,}", f"{len(items):,}")
            last_line = time.monotonic()
        yield item
