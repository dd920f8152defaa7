"""How much a query may be, take and give."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from earnest.core.errors import ToolError

MAX_CHARS = 10_000
MAX_ROWS = 1000
MAX_SECONDS = 60

_SECONDS_BETWEEN_INTERRUPTS = 0.1


def check_length(sql: str) -> None:
    if len(sql) > MAX_CHARS:
        raise ToolError(f"The query is longer than {MAX_CHARS:,} characters; write a shorter one.")


@contextmanager
def time_limit(interrupt: Callable[[], object], seconds: float | None = None) -> Iterator[Callable[[], bool]]:
    """Interrupt the database once the time is up. The error that this causes becomes a `ToolError`.

    It yields a function that says whether the time is up.
    """
    seconds = seconds or MAX_SECONDS
    is_done, is_late = threading.Event(), threading.Event()

    def watch() -> None:
        wait = seconds
        while not is_done.wait(wait):
            is_late.set()
            interrupt()
            wait = _SECONDS_BETWEEN_INTERRUPTS  # One that falls between two statements is lost.

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield is_late.is_set
    except Exception as error:
        if is_late.is_set():
            raise ToolError(f"The query took over {seconds:g} s; write a simpler one.") from error
        raise
    finally:
        is_done.set()
        watcher.join()
