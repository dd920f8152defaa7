"""Which of a run's values may be written into memory. Free text from a tool or a model never is."""

import re
from typing import Any

from earnest.core.history import CallState
from earnest.core.state import State
from earnest.core.values import dumps

_NAME_LIKE = re.compile(r"[\w./:@+*-]{0,40}(?: [\w./:@+*-]{1,20})?")


def is_quotable(state: State, value: Any) -> bool:
    """Numbers, short names, and what the user wrote: nothing with room for an instruction."""
    if isinstance(value, dict):
        return all(is_quotable(state, part) for pair in value.items() for part in pair)
    if isinstance(value, list):
        return len(value) <= 20 and all(is_quotable(state, item) for item in value)
    if not isinstance(value, str):
        return True
    started = state.started
    if value.lower() in f"{started.task}\n{started.instructions}\n{state.progress.supplied}".lower():
        return True
    return bool(_NAME_LIKE.fullmatch(value)) and len(re.findall(r"[^\W\d_]+", value)) <= 4


def quoted(state: State, call: CallState) -> str:
    arguments = (
        f"{name}={dumps(value) if is_quotable(state, value) else '…'}"
        for name, value in call.call.arguments.items()
        if is_quotable(state, name)
    )
    return f"{call.call.tool}({', '.join(arguments)})"
