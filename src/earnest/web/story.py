"""One run, arranged for reading: what belongs to a call or a draft is gathered under it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from earnest.core import events as e
from earnest.core.store import RunKey, RunSummary, StoreError
from earnest.core.tool import REPEATABLE
from earnest.journal import Journal, store_of, summary_of
from earnest.state.calls import CallState
from earnest.state.outcome import notes_of
from earnest.state.programs import ProgramState
from earnest.state.state import State
from earnest.web.chart import Chart, chart_of
from earnest.web.proofs import Proofs
from earnest.web.wording import has_failed

# These show in the budget, the chart, a call or a program.
_UNLISTED = (e.Asked, e.Replied, e.Invoked, e.Started, e.Admitted, e.Hooked, e.ProgramEnded)


@dataclass
class CallEntry:
    """A call in the timeline, with its own events and its sub-agent's."""

    state: CallState
    elapsed: float
    events: list[e.Awaiting | e.Decided | e.Retrying] = field(default_factory=list)
    below: list["Entry"] = field(default_factory=list)
    """The timeline of the sub-agent that it called."""
    type = "call"


@dataclass
class ProgramEntry:
    """A program in the timeline, with its calls."""

    state: ProgramState
    elapsed: float
    calls: list[CallEntry] = field(default_factory=list)
    type = "program"

    def lines(self) -> list[tuple[str, list[CallEntry]]]:
        """Each line with the calls that it made. One whose line is not known goes under the last."""
        lines: list[tuple[str, list[CallEntry]]] = [(text, []) for text in self.state.code.split("\n")]
        for call in self.calls:
            number = call.state.proposal.line
            lines[number - 1 if 0 < number <= len(lines) else -1][1].append(call)
        return lines


@dataclass
class Version:
    """A draft or a plan, with the text of the one before it and the verdicts that it got."""

    event: e.Drafted | e.Planned
    number: int
    text: str
    before: str | None
    verdicts: list[e.Reviewed | e.Validated | e.Critiqued] = field(default_factory=list)
    type = "version"

    @property
    def elapsed(self) -> float:
        return self.event.elapsed


Entry = e.Event | CallEntry | ProgramEntry | Version


class Story:
    """All that the page of one run shows."""

    def __init__(self, summary: RunSummary, events: list[e.Event]) -> None:
        self.summary, self.state = summary, State.fold(events)
        self.events = events
        self.timeline: list[Entry] = []
        self.calls: dict[str, CallEntry] = {}
        self._programs: dict[tuple[str, str], ProgramEntry] = {}
        self._asked = [event for event in events if isinstance(event, e.Asked)]
        self.replies = {event.id: event.reply.text for event in events if isinstance(event, e.Replied)}
        self._states = {call.id: call for call in self.state.all_calls()}
        self._versions: defaultdict[tuple[str, str], list[Version]] = defaultdict(list)
        for event in events:
            self._place(event)
        self.plans, self.drafts = self._versions["", "planned"], self._versions["", "drafted"]

    @property
    def status(self) -> str:
        if self.state.ended:
            return self.state.ended.status.value
        if self.summary.status == "crashed":
            return "crashed"
        return "running"

    @cached_property
    def chart(self) -> Chart | None:
        return chart_of(self._asked)

    @cached_property
    def proofs(self) -> Proofs:
        return Proofs(self.state)

    @property
    def waiting(self) -> list[CallState]:
        if self.status != "paused":
            return []
        return [call for call in self._states.values() if call.awaiting]

    @property
    def cut_off(self) -> list[CallState]:
        """The calls that a crash came in the middle of, and that are not safe to make again."""
        if self.status != "crashed":
            return []
        begun = [entry.state for entry in self.calls.values() if entry.state.in_flight and not entry.below]
        return [call for call in begun if call.effect not in REPEATABLE]

    @property
    def notes(self) -> list[str]:
        return notes_of(self.state)

    @property
    def failures(self) -> list[CallState]:
        return [call for call in self._states.values() if has_failed(call)]

    @property
    def refusals(self) -> list[CallState]:
        """Calls that a person, a hook or one of Earnest's rules kept from running."""
        return [call for call in self._states.values() if call.fault and not has_failed(call)]

    @property
    def hooked(self) -> list[CallState]:
        """Calls whose arguments or result a hook changed."""
        calls = self._states.values()
        return [
            call
            for call in calls
            if call.hooked_signature or (call.succeeded and call.outcome and call.outcome.by_hook)
        ]

    @property
    def checks(self) -> list[e.Check]:
        """The verdicts on the draft that became the answer."""
        answer = self.state.ended and self.state.ended.answer
        for draft in reversed(self.state.drafts):
            if draft.text == answer and draft.review:
                return [*draft.review.checks, *filter(None, [draft.validation])]
        return []

    def _place(self, event: e.Event) -> None:
        # A validating agent has no call of its own, so its steps go under the nearest call above it.
        callers = [self.calls[name] for name in event.path.split("/") if name in self.calls]
        entries = callers[-1].below if callers else self.timeline
        match event:
            case e.Thought() | e.Proposed():
                if isinstance(event, e.Thought) and event.text.strip():
                    entries.append(event)
                for call in event.calls:
                    if call.id in self.calls:
                        continue
                    self.calls[call.id] = CallEntry(self._states[call.id], event.elapsed)
                    if call.program:
                        self._programs[event.path, call.program].calls.append(self.calls[call.id])
                    else:
                        entries.append(self.calls[call.id])
            case e.Programmed():
                program = ProgramEntry(self.state.at(event.path).programs[event.id], event.elapsed)
                self._programs[event.path, event.id] = program
                entries.append(program)
            case e.Awaiting() | e.Decided() | e.Retrying():
                self.calls[event.call].events.append(event)
            case e.Drafted(text=text) | e.Planned(script=text):
                versions = self._versions[event.path, event.type]
                previous = versions[-1].text if versions else None
                versions.append(Version(event, len(versions) + 1, text, previous))
                entries.append(versions[-1])
            case e.Reviewed() | e.Validated() | e.Critiqued():
                self._versions[event.path, "drafted"][-1].verdicts.append(event)
            case e.Started() if event.path:
                entries.append(event)
            case _ if not isinstance(event, (e.Observed, *_UNLISTED)):
                entries.append(event)


def read_story(journal: Journal, run_id: str, scope: str | None) -> Story:
    summary = summary_of(journal, run_id, scope)
    bodies = store_of(journal).events(RunKey(scope or "", run_id))
    try:
        return Story(summary, [_event(body) for body in bodies])
    except (AssertionError, LookupError, ValueError) as error:
        raise StoreError(f"Run {run_id} cannot be read by this version of Earnest; upgrade it.") from error


def _event(body: str) -> e.Event:
    """An event from a newer Earnest keeps its place in the timeline, by its type alone."""
    try:
        return e.stored_events().validate_json(body)
    except ValueError:
        bare = e.Event.model_validate_json(body)
        return bare.model_copy(update={"type": f"unreadable event: {bare.type}"})
