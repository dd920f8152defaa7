"""A person's decision, bound to the call as they were shown it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from earnest.core.errors import UsageError
from earnest.core.history import CallState
from earnest.core.state import State
from earnest.journal import Journal
from earnest.writer import Writer


def fingerprint(state: State, call: CallState) -> str:
    """Changes if the arguments do, if the call waits a second time, or if its run's id is used again."""
    return f"{state.started.nonce}-{call.awaiting.seq if call.awaiting else ''}-{call.signature}"


def decide(journal: Journal, run_id: str, scope: str | None, form: Mapping[str, str]) -> None:
    call_id, note = form.get("call", ""), form.get("note", "").strip()
    bound = _BoundJournal(journal, call_id, form.get("shown", ""))
    bound.decide(run_id, call_id, scope=scope, note=note, **_decision(form))


def _decision(form: Mapping[str, str]) -> dict[str, Any]:
    choice, text = form.get("decision"), form.get("result", "").replace("\r\n", "\n")
    if choice in ("allow", "deny"):
        return {"allow": choice == "allow"}
    if choice == "rerun":
        return {"rerun": True}
    if choice != "result":
        raise UsageError("No decision was given; use one of the buttons.")
    if not text.strip():
        raise UsageError("The box is empty; write the answer or the result in it.")
    try:
        return {"result": json.loads(text) if form.get("json") else text}
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The result is not JSON ({error}); mend it, or untick JSON.") from error


class _BoundJournal(Journal):
    """Compares while it holds the run's lease, so the call cannot change between the check and the record."""

    def __init__(self, journal: Journal, call_id: str, shown: str) -> None:
        self._store, self._call_id, self._shown = journal._store, call_id, shown

    @contextmanager
    def _writing(self, run_id: str, scope: str | None) -> Iterator[Writer]:
        with super()._writing(run_id, scope) as writer:
            calls = (member.open.get(self._call_id) for member in writer.state.family())
            if not any(call and fingerprint(writer.state, call) == self._shown for call in calls):
                raise UsageError(
                    "This call has changed or been decided since it was shown, so nothing was recorded; "
                    "reload the page and look again."
                )
            yield writer
