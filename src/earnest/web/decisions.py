"""A person's decision, bound to the call as they were shown it."""

import json
from collections.abc import Mapping
from typing import Any

from earnest.core.result import Status
from earnest.journal import Journal, record_decision, writing
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.support.errors import UsageError
from earnest.web.story import read_story

_CHOICES = ("allow", "deny", "result", "rerun", "not_made")


def fingerprint(state: State, call: CallState | None = None) -> str:
    """A mark of a waiting call. It changes with its arguments, a second wait, or a new run of that id.

    With no call it is a mark of the whole run, which changes with every event.
    """
    if not call:
        return f"{state.started.nonce}-{state.ledger.seq}"
    wait = call.awaiting or call.undo
    return f"{state.started.nonce}-{wait.seq if wait else ''}-{call.signature}"


def decide(journal: Journal, run_id: str, scope: str | None, form: Mapping[str, str]) -> None:
    # This first look refuses a stale form at once, where the run may be held for a long time.
    _call_shown(read_story(journal, run_id, scope).state, form)
    choice = form.get("decision")
    if choice not in _CHOICES:
        raise UsageError("No decision was given; use one of the buttons.")
    result = _result_in(form) if choice == "result" else None
    with writing(journal, run_id, scope) as writer:
        call = _call_shown(writer.state, form)
        record_decision(writer, call.id, [choice], result=result, note=form.get("note", "").strip())


def _call_shown(state: State, form: Mapping[str, str]) -> CallState:
    is_paused = state.ended is not None and state.ended.status is Status.PAUSED
    for call in state.all_calls():
        is_open = call.may_be_undone or (is_paused and call.awaiting)
        if is_open and fingerprint(state, call) == form.get("shown"):
            return call
    raise UsageError(
        "This call has changed or been decided since it was shown, so nothing was recorded; "
        "reload the page and look again."
    )


def _result_in(form: Mapping[str, str]) -> Any:
    text = form.get("result", "").replace("\r\n", "\n")
    if not text.strip():
        raise UsageError("The box is empty; write the answer or the result in it.")
    if not form.get("json"):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The result is not JSON ({error}); mend it, or untick JSON.") from error
