"""Each tool's record over the latest runs."""

import statistics
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earnest.core.events import Awaiting, Decided
from earnest.core.store import RunSummary, StoreError
from earnest.core.tool import WRITES
from earnest.journal import Journal
from earnest.plan.script import VALUE
from earnest.support.errors import UsageError
from earnest.web.attempts import INTERRUPTED, Attempt, attempts_of
from earnest.web.story import CallEntry, Story, read_story

MOST_RUNS = 500
MOST_STEPS = 10_000


class LastFailure(NamedTuple):
    """Where a tool last failed."""

    run_id: str
    call_id: str
    error: str


@dataclass
class ToolRecord:
    """How one tool's calls have gone. A call that was denied, or was invalid, made no attempt."""

    name: str
    effect: str | None = None
    calls: int = 0
    invalid: int = 0
    attempts: int = 0
    """Those that have ended, in any way."""
    returned: int = 0
    unknown: int = 0
    """Attempts at a write that broke off, whatever was found out later."""
    retries: int = 0
    seconds: list[float] = field(default_factory=list)
    approved: int = 0
    denied: int = 0
    decided_by_code: int = 0
    last_failure: LastFailure | None = None

    @property
    def success(self) -> float | None:
        return self.returned / self.attempts if self.attempts else None

    @property
    def approval(self) -> float | None:
        decided = self.approved + self.denied
        return self.approved / decided if decided else None

    @property
    def median_seconds(self) -> float | None:
        return statistics.median(self.seconds) if self.seconds else None

    @property
    def most_seconds(self) -> float | None:
        return max(self.seconds, default=None)

    def add_call(self, entry: CallEntry) -> None:
        self.effect = self.effect or entry.state.effect
        self.calls += 1
        self.invalid += entry.state.fault == "invalid"
        reason = None
        for event in entry.events:
            if isinstance(event, Awaiting):
                reason = event.reason
            elif isinstance(event, Decided) and reason == "approval":
                self.approved += event.decision == "allow"
                self.denied += event.decision == "deny"
                self.decided_by_code += event.by == "callback"

    def add_attempt(self, run_id: str, attempt: Attempt) -> None:
        """Give the newest first."""
        self.attempts += 1
        self.retries += attempt.number > 1
        if attempt.seconds is not None:
            self.seconds.append(attempt.seconds)
        if attempt.ending == "returned":
            self.returned += 1
            return
        self.unknown += attempt.ending != "failed" and attempt.call.effect in WRITES
        error = attempt.error or INTERRUPTED
        self.last_failure = self.last_failure or LastFailure(run_id, attempt.call.id, error)


COLUMNS: dict[str, Callable[[ToolRecord], str | float | None]] = {
    "tool": lambda record: record.name.casefold(),
    "calls": lambda record: record.calls,
    "succeeded": lambda record: record.success,
    "median": lambda record: record.median_seconds,
    "slowest": lambda record: record.most_seconds,
    "retries": lambda record: record.retries,
    "approved": lambda record: record.approval,
}


def survey(journal: Journal, scope: str | None) -> tuple[list[ToolRecord], list[RunSummary]]:
    """The records, and the runs that they cover, newest first."""
    records: dict[str, ToolRecord] = {}
    covered, steps = [], 0
    for run in journal.runs(scope=scope, limit=MOST_RUNS):
        with suppress(UsageError, StoreError):  # One run that is gone or unreadable must not hide the rest.
            _add_run(records, read_story(journal, run.run_id, scope))
            covered.append(run)
        steps += run.steps
        if steps >= MOST_STEPS:
            break
    return [record for name, record in sorted(records.items()) if name != VALUE], covered


def in_order(records: list[ToolRecord], column: str, *, descending: bool) -> list[ToolRecord]:
    """Those with no value in the column come last either way."""
    value: Callable[[ToolRecord], Any] = COLUMNS[column]
    having = [record for record in records if value(record) is not None]
    lacking = [record for record in records if value(record) is None]
    return sorted(having, key=value, reverse=descending) + lacking


def _add_run(records: dict[str, ToolRecord], story: Story) -> None:
    for entry in story.calls.values():
        name = entry.state.tool
        records.setdefault(name, ToolRecord(name)).add_call(entry)
    for attempt in reversed(attempts_of(story.state, story.events)):
        is_unfinished = story.status == "running" or story.calls[attempt.call.id].below
        if not (attempt.ending == "open" and is_unfinished):
            records[attempt.call.tool].add_attempt(story.summary.run_id, attempt)
