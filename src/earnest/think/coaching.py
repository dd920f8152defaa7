"""What the smallest models must be told at each point, as they do not work it out from the system prompt."""

import re

from earnest.core.state import State
from earnest.core.values import dumps
from earnest.think.prompts import FINAL_ANSWER

MAY_FINISH = f"If this answers the task, call {FINAL_ANSWER}. If not, get what is missing, or call give_up."

_CONCLUDE = "Now write the answer to the task in plain words, using only the results above."
_GIVEN = re.compile(r"\d+|(?<=[\w,] )[A-Z]\w+")
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{7}")


def may_be_done(state: State) -> bool:
    """Whether to mention finishing. After a bare value they repeat the call unless told; told, they finish
    however much is left. So it waits until each number and name in the task has been in a call."""
    last = state.turns[-1]
    gave_bare_values = all(call.succeeded and not call.shown.startswith(("{", "[")) for call in last.calls)
    if not last.calls or last.notes or state.last_failure or not gave_bare_values:
        return False
    used = " ".join(f"{call.tool} {dumps(call.arguments)}" for call in state.findings).lower()
    return all(given.lower() in used for given in _GIVEN.findall(state.started.task))


def request_for_prose(state: State, turn: int) -> str:
    """They miscount when they group digits, and when told not to they drop decimal points as well."""
    has_long = any(_LONG_NUMBER.search(call.shown) for call in state.calls.values() if call.turn < turn)
    how = "digit for digit, with no commas" if has_long else "exactly as it is written"
    return f"{_CONCLUDE} Copy each number {how}."
