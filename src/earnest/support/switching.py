"""Sharing the interpreter while a thread computes.

A thread that makes a system call gives up the global lock, and then waits a whole switch interval for a busy
thread to give it back. At Python's 5 ms, the hundred such calls of a small run's step take half a second.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SHORT_INTERVAL = 0.0002

_holders: set[object] = set()
_own_interval: float | None = None
"""The application's interval, while the short one stands in for it."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_holders.clear)


@contextmanager
def short_turns() -> Iterator[None]:
    """Threads take short turns until the last such block in the process ends."""
    global _own_interval
    holder = object()
    _holders.add(holder)
    if (interval := sys.getswitchinterval()) > _SHORT_INTERVAL:
        _own_interval = interval
        sys.setswitchinterval(_SHORT_INTERVAL)
    try:
        yield
    finally:
        _holders.discard(holder)
        if not _holders and _own_interval and sys.getswitchinterval() <= _SHORT_INTERVAL:
            sys.setswitchinterval(_own_interval)
