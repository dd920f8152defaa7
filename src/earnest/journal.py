"""Looking at runs and deciding on them, with no Agent."""

import getpass
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from earnest.core.budget import Amount, Per, Period
from earnest.core.errors import no_such_run
from earnest.core.events import Decided, Ended, Event, Undone
from earnest.core.result import Result, Status
from earnest.core.store import Lease, RunKey, RunSummary
from earnest.run.writer import Writer, read_events
from earnest.runtime.exporting import messages_of
from earnest.state.outcome import cancelled, result_of
from earnest.state.state import State
from earnest.stores import SqlStore, open_store
from earnest.support.errors import UsageError, choices
from earnest.support.expect import expect_type, refuses_unknown_options
from earnest.support.values import to_json

STATUSES = (*(status.value for status in Status), "running", "crashed")
_NOTHING: Any = object()
_POLL_SECONDS = 0.1
_HANDOVER_SECONDS = 3.0
DECISIONS = {
    "approval": (("allow", "deny"), "needs approval: pass allow=True or allow=False"),
    "question": (("result", "deny"), "is a question: pass its answer as result="),
    "unknown_outcome": (
        ("result", "rerun", "not_made"),
        "may have happened already: pass result= if it did, rerun=True to run it again, "
        "or not_made=True if it did not happen and must not run",
    ),
}


class Journal:
    """The runs in a store: a SQLite path, `":memory:"` or a `postgresql://` URL."""

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self._store = open_store(store)

    @refuses_unknown_options
    def runs(
        self,
        *,
        scope: str | None = None,
        status: str | None = None,
        search: str | None = None,
        conversation: str | None = None,
        before: float | None = None,
        limit: int = 50,
    ) -> list[RunSummary]:
        """One scope's runs, newest first. `before` is a Unix time, for paging."""
        texts = {"scope": scope, "status": status, "search": search, "conversation": conversation}
        for name, text in texts.items():
            expect_type(name, text, str | None, "text")
        if status and status not in STATUSES:
            raise UsageError(f"There is no status {status}; use one of {choices(status, STATUSES)}.")
        expect_type("before", before, int | float | None, "a Unix time")
        expect_type("limit", limit, int, "a whole number")
        return self._store.runs(
            scope or "", status=status, search=search, conversation=conversation, before=before, limit=limit
        )

    def get(self, run_id: str, *, scope: str | None = None) -> Result | None:
        """The run's result, with `output` as JSON; None if it is running, or crashed and not yet resumed."""
        state = State.fold(self.events(run_id, scope=scope))
        if not state.ended:
            return None
        return result_of(run_id, state, state.ended)

    def events(self, run_id: str, *, scope: str | None = None) -> list[Event]:
        """Every event so far."""
        return read_events(self._store, self._key(run_id, scope))

    def follow(self, run_id: str, after: int = 0, *, scope: str | None = None) -> Iterator[Event]:
        """The events whose `seq` is above `after`, and then each new one, until the run ends or crashes."""
        key = self._key(run_id, scope)
        while True:
            summary = self._store.summary(key)
            for event in read_events(self._store, key, after):
                after = event.seq
                yield event
            if not summary or summary.status != "running":
                return
            time.sleep(_POLL_SECONDS)

    def messages(self, run_id: str, *, scope: str | None = None) -> list[dict[str, Any]]:
        """The conversation up to the end of this run, as Chat Completions messages for `history=`."""
        state = State.fold(self.events(run_id, scope=scope))
        messages = []
        for earlier_id in state.started.turns_read:
            events = read_events(self._store, RunKey(scope or "", earlier_id))
            if events:  # It may have been deleted.
                messages += messages_of(earlier_id, State.fold(events))
        return messages + messages_of(run_id, state)

    def value(self, run_id: str, call_id: str, *, scope: str | None = None) -> Any:
        """A call's whole result as JSON, however large."""
        state = State.fold(self.events(run_id, scope=scope))
        outcomes = {call.id: call.outcome for call in state.all_calls()}
        outcome = outcomes.get(call_id)
        if not outcome:
            raise UsageError(f"Run {run_id} has no finished call {call_id}; its result's findings list them.")
        text = outcome.text
        if outcome.blob:
            text = self._store.blob(self._key(run_id, scope), outcome.blob).decode()
        if outcome.is_json:
            return json.loads(text)
        return text

    def spent(self, per: Per = "day", *, scope: str | None = None) -> Amount:
        """The `usd` and `tokens` that a scope has spent in this hour, day or month, under such a `Budget`."""
        expect_type("scope", scope, str | None, "text")
        return self._store.balance(scope or "", Period.current(per).name).spent

    @refuses_unknown_options
    def decide(
        self,
        run_id: str,
        call_id: str,
        allow: bool | None = None,
        *,
        result: Any = _NOTHING,
        rerun: bool = False,
        by: str | None = None,
        note: str = "",
        arguments: Mapping[str, Any] | None = None,
        scope: str | None = None,
        not_made: bool = False,
    ) -> None:
        """Record a decision on one waiting call. The run carries on when it is resumed.

        Pass the `arguments` that the person was shown, and it is refused if the call has changed since.
        """
        expect_type("by", by, str | None, "a name")
        expect_type("note", note, str, "text")
        given = {
            "allow": allow is True,
            "deny": allow is False,
            "result": result is not _NOTHING,
            "rerun": rerun,
            "not_made": not_made,
        }
        chosen: list[Any] = [name for name, is_given in given.items() if is_given]
        with self._writing(run_id, scope) as writer:
            data = None if result is _NOTHING else result
            record_decision(writer, call_id, chosen, result=data, by=by, note=note, arguments=arguments)

    def cancel(self, run_id: str, *, scope: str | None = None) -> None:
        """Stop a live run within a second or so, once any write has ended; or a paused or crashed one now."""
        key = self._key(run_id, scope)
        summary = self._store.summary(key)
        if summary and summary.status == "running":
            self._store.request_cancel(key)
            summary = self._store.summary(key)
        if summary and summary.status in ("paused", "crashed"):
            with self._writing(run_id, scope) as writer:
                ended: Ended | None = writer.state.ended
                if not ended or ended.status is Status.PAUSED:
                    writer.record(cancelled(writer.state))

    def delete(self, run_id: str, *, scope: str | None = None) -> None:
        """Remove a run's events and blobs, but not what memory or later turns took from it."""
        with self._holding(run_id, scope) as lease:
            self._store.delete(lease)

    def _key(self, run_id: str, scope: str | None) -> RunKey:
        summary_of(self, run_id, scope)  # It raises if there is no such run.
        return RunKey(scope or "", run_id)

    @contextmanager
    def _holding(self, run_id: str, scope: str | None) -> Iterator[Lease]:
        """Hold a run's lease, waiting briefly for a process that is about to release it."""
        key = self._key(run_id, scope)
        deadline = time.monotonic() + _HANDOVER_SECONDS
        while not (lease := self._store.claim(key)):
            if time.monotonic() > deadline:
                raise UsageError(f"Run {run_id} is still running; wait for it to pause or end, or cancel it.")
            time.sleep(_POLL_SECONDS / 5)
        try:
            yield lease
        finally:
            self._store.release(lease)

    @contextmanager
    def _writing(self, run_id: str, scope: str | None) -> Iterator[Writer]:
        """A writer for a run that no process is driving. What it records is committed at the end."""
        with self._holding(run_id, scope) as lease:
            writer = Writer(self._store, lease, State.fold(read_events(self._store, lease.key)))
            with writer.clock.stopped():
                yield writer
            writer.commit_blocking()


def writing(journal: Journal, run_id: str, scope: str | None) -> AbstractContextManager[Writer]:
    """Hold a run that no process is driving, for Earnest's own surfaces."""
    return journal._writing(run_id, scope)


def record_decision(
    writer: Writer,
    call_id: str,
    chosen: list[Any],
    *,
    result: Any,
    note: str,
    by: str | None = None,
    arguments: Mapping[str, Any] | None = None,
) -> None:
    """What `Journal.decide` does once it holds the run. `chosen` has the name of each choice given."""
    by = by or _user()
    if _settle_undo(writer, call_id, chosen, by, note):
        return
    waiting = {call.id: call for call in writer.state.all_calls() if call.awaiting}
    call = waiting.get(call_id)
    if not call or not call.awaiting:
        raise UsageError(
            f"Call {call_id} of run {writer.lease.key.run_id} is not waiting for a decision; "
            f"those that are: {choices(str(call_id), waiting)}."
        )
    if arguments is not None and arguments != call.arguments:
        raise UsageError(f"Call {call_id} has other arguments than those shown; look at it again.")
    valid, advice = DECISIONS[call.awaiting.reason]
    if len(chosen) != 1 or chosen[0] not in valid:
        raise UsageError(f"Call {call_id} {advice}.")
    decided = Decided(call=call_id, decision=chosen[0], result=to_json(result), by=by, note=note)
    writer.record(decided, call.awaiting.path)


def _settle_undo(writer: Writer, call_id: str, chosen: list[str], by: str, note: str) -> bool:
    """If it is unknown whether the call's undo worked, record what a person says of that."""
    call = next((call for call in writer.state.all_calls() if call.id == call_id), None)
    if not call or not call.undo or not call.may_be_undone:
        return False
    if chosen not in (["result"], ["rerun"], ["not_made"]):
        raise UsageError(
            f"The undo of call {call_id} may have worked: pass result= if it did, or else rerun=True."
        )
    worked = chosen == ["result"]
    writer.record(
        Undone(call=call_id, outcome="undone" if worked else "failed", error=note, by=by), call.undo.path
    )
    return True


def store_of(journal: Journal) -> SqlStore:
    """The store under a journal, for Earnest's own surfaces."""
    return journal._store


def summary_of(journal: Journal, run_id: str, scope: str | None) -> RunSummary:
    """One run's summary. Raises `UsageError` if there is no such run."""
    expect_type("run_id", run_id, str, "the run's id")
    expect_type("scope", scope, str | None, "text")
    summary = journal._store.summary(RunKey(scope or "", run_id))
    if summary is None:
        raise no_such_run(run_id)
    return summary


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
