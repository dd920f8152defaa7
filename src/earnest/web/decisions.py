"""A person's decision, bound to the call as they were shown it."""

import json
from collections.abc import Mapping
from typing import Any

from earnest.journal import Journal
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.support.errors import UsageError
from earnest.web.story import read_story


def fingerprint(state: State, call: CallState) -> str:
    """A mark of a waiting call. It changes with its arguments, a second wait, or a new run of that id."""
    waiting_since = call.awaiting.seq if call.awaiting else ""
    return f"{state.started.nonce}-{waiting_since}-{call.signature}"


def decide(journal: Journal, run_id: str, scope: str | None, form: Mapping[str, str]) -> None:
    story = read_story(journal, run_id, scope)
    shown = [call for call in story.waiting if fingerprint(story.state, call) == form.get("shown")]
    if not shown:
        raise UsageError(
            "This call has changed or been decided since it was shown, so nothing was recorded; "
            "reload the page and look again."
        )
    call, note = shown[0].proposal, form.get("note", "").strip()
    # The journal compares the arguments again once it holds the run, as it may have moved on by then.
    journal.decide(run_id, call.id, arguments=call.arguments, note=note, scope=scope, **_decision(form))


def _decision(form: Mapping[str, str]) -> dict[str, Any]:
    choice, text = form.get("decision"), form.get("result", "").replace("\r\n", "\n")
    if choice in ("allow", "deny"):
        return {"allow": choice == "allow"}
    if choice in ("rerun", "not_made"):
        return {choice: True}
    if choice != "result":
        raise UsageError("No decision was given; use one of the buttons.")
    if not text.strip():
        raise UsageError("The box is empty; write the answer or the result in it.")
    if not form.get("json"):
        return {"result": text}
    try:
        return {"result": json.loads(text)}
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The result is not JSON ({error}); mend it, or untick JSON.") from error
