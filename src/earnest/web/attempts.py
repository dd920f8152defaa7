"""Each attempt at a call, and what is known of how it went. A call's state keeps only the last."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from earnest.core import events as e
from earnest.core.display import DOUBT
from earnest.core.tool import REPEATABLE
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.web.wording import without_advice

_BEFORE_CAUSE = " may or may not have happened ("
_AFTER_CAUSE = "); give its result if it did"
INTERRUPTED = "the run was interrupted"


@dataclass
class Attempt:
    """One time that a tool was run."""

    call: CallState
    number: int
    ending: Literal["open", "returned", "failed", "unknown"] = "open"
    """How the tool itself did. After `unknown`, whatever it was to do may have been done."""
    error: str = ""
    seconds: float | None = None
    verdict: e.Decided | e.Reconciled | None = None
    """What a person or the tool's `reconcile` last said of an `unknown` ending."""

    @property
    def happened(self) -> bool | None:
        """Whether it had its effect; None if nobody knows."""
        if self.ending in ("returned", "failed"):
            return self.ending == "returned"
        if isinstance(self.verdict, e.Reconciled):
            return self.verdict.happened
        if self.verdict and self.verdict.decision != "rerun":
            return self.verdict.decision == "result"
        return None


def attempts_of(state: State, events: Iterable[e.Event]) -> list[Attempt]:
    """The attempts of a run and its sub-agents, in order. `state` is the fold of the events."""
    reader = _Reader(state)
    for event in events:
        reader.read(event)
    return reader.attempts


def cause_of(wait: e.Awaiting) -> str:
    """Why an outcome is unknown, without the question that is put around it."""
    cause = wait.detail.rpartition(_AFTER_CAUSE)[0].rpartition(_BEFORE_CAUSE)[2]
    return cause or wait.detail


class _Reader:
    def __init__(self, state: State) -> None:
        self.attempts: list[Attempt] = []
        self._calls = {call.id: call for call in state.all_calls()}
        self._delegations = state.delegations()
        self._latest: dict[str, Attempt] = {}
        self._by_signature: defaultdict[str, list[Attempt]] = defaultdict(list)

    def read(self, event: e.Event) -> None:
        match event:
            case e.Invoked():
                self._begin(self._calls[event.call])
            case e.Retrying():
                # Only a tool that is safe to repeat is retried without knowing that nothing happened.
                is_sure = self._calls[event.call].effect not in REPEATABLE
                self._fail(event.call, event.error, is_sure=is_sure)
            case e.Awaiting(reason="unknown_outcome"):
                self._fail(event.call, cause_of(event), is_sure=False)
            case e.Reconciled():
                self._fail(event.call, event.error or INTERRUPTED, is_sure=False)
                self._settle(event, is_about_all=not event.happened)
            case e.Decided(decision="result" | "rerun" | "not_made"):
                self._settle(event, is_about_all=event.decision == "not_made")
            case e.Observed():
                self._end(event)

    def _begin(self, call: CallState) -> None:
        before = self._latest.get(call.id)
        if before and call.id in self._delegations:
            return  # A sub-agent is entered again after each pause.
        self._fail(call.id, INTERRUPTED, is_sure=False)
        attempt = Attempt(call, number=before.number + 1 if before else 1)
        self._latest[call.id] = attempt
        self._by_signature[call.signatures[-1]].append(attempt)
        self.attempts.append(attempt)

    def _open(self, call_id: str) -> Attempt | None:
        attempt = self._latest.get(call_id)
        if attempt and attempt.ending == "open":
            return attempt
        return None

    def _fail(self, call_id: str, error: str, *, is_sure: bool) -> None:
        attempt = self._open(call_id)
        if attempt:
            attempt.ending = "failed" if is_sure else "unknown"
            attempt.error = without_advice(error).removesuffix(DOUBT)

    def _end(self, outcome: e.Observed) -> None:
        attempt = self._open(outcome.call)
        if not attempt:
            return
        attempt.seconds = outcome.seconds
        if outcome.fault and not outcome.by_hook:
            self._fail(outcome.call, outcome.text, is_sure=not outcome.may_have_happened)
        else:
            attempt.ending = "returned"

    def _settle(self, verdict: e.Decided | e.Reconciled, *, is_about_all: bool) -> None:
        """A verdict may be about an earlier call that asked for the same thing.

        That a write is not there clears every attempt at it. That it is there accounts for only one.
        """
        alike = self._by_signature[self._calls[verdict.call].signatures[-1]]
        in_doubt = [attempt for attempt in alike if attempt.happened is None]
        for attempt in in_doubt if is_about_all else in_doubt[-1:]:
            attempt.verdict = verdict
