"""Making a tool misbehave on cue."""

import dataclasses
import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

from earnest.core.tool import Tool, tool

HANG: Any = object()
"""A fault that never returns."""


def faulty(function: Callable[..., Any], *faults: Any, repeat: bool = False) -> Tool:
    """The tool, except that its first calls meet these faults in order; with `repeat`, the last one stays.

    A fault is an exception to raise, `HANG`, or a wrong value to return. `...` lets that call through.
    """
    healthy = tool(function)
    calls = itertools.count()

    @functools.wraps(healthy.function)
    def misbehave(*arguments: Any, **named: Any) -> Any:
        turn = min(next(calls), len(faults) - 1) if repeat else next(calls)
        fault = faults[turn] if 0 <= turn < len(faults) else ...
        if fault is HANG:
            threading.Event().wait()
        if isinstance(fault, BaseException) or (isinstance(fault, type) and issubclass(fault, BaseException)):
            raise fault
        return healthy.function(*arguments, **named) if fault is ... else fault

    return dataclasses.replace(healthy, function=misbehave)
