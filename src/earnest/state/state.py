"""A run's state: the fold of its events, one at a time.

The state is made of parts. A part owns an event by having a method named for its type, as `on_observed`.
"""

from collections.abc import Iterable, Iterator

from earnest.core import events as e
from earnest.core.display import call_text
from earnest.core.result import Reason, Status
from earnest.state.asking import Asking
from earnest.state.calls import Calls, CallState
from earnest.state.drafts import Draft, Drafts
from earnest.state.history import History
from earnest.state.ledger import Ledger
from earnest.state.offering import Offering
from earnest.state.programs import Programs
from earnest.state.progress import Progress
from earnest.state.trouble import Trouble
from earnest.support.lazy import lazy
from earnest.support.values import as_text

OUT_OF_BUDGET = (Reason.STEPS, Reason.TOKENS, Reason.COST, Reason.BUDGET)


class State:
    """One agent's part of a run. The root's `children` are its sub-agents, and all share one ledger."""

    def __init__(self, started: e.Started, ledger: Ledger | None = None) -> None:
        self.started = started
        self.ended: e.Ended | None = None
        self.is_admitted = False
        """Its `before_run` hooks have let the task through."""
        self.instructions = [started.instructions]
        """Each set that the agent has had, the latest last."""
        self.has_worked_out_instructions = False
        self.children: dict[str, State] = {}
        self.handoff: CallState | None = None
        """The call whose agent answers in this one's place."""
        self.recalled: dict[str | None, e.Recalled] = {}
        """What memory offered, by the failed call that prompted it. None is the recall at the start."""

        self.ledger = ledger or Ledger()
        self.asking = Asking()
        self.calls = Calls(self.ledger)
        self.programs = Programs(self.calls)
        self.history = History(self.ledger, self.calls, self.programs)
        self.offering = Offering(self.history)
        self.progress = Progress(self.calls)
        self.trouble = Trouble(self.calls, self.history, self.progress)
        self.drafts = Drafts()

    @classmethod
    def fold(cls, events: Iterable[e.Event]) -> "State":
        """The state after these events, of which the first starts the run."""
        first, *rest = events
        assert isinstance(first, e.Started)
        state = cls(first)
        for event in (first, *rest):
            state.apply(event)
        return state

    def apply(self, event: e.Event) -> None:
        """Fold one event into the root, which hands it to the agent whose it is."""
        self.ledger.seq = event.seq
        self.ledger.elapsed = event.elapsed
        if event.path and isinstance(event, e.Started):
            above, _, name = event.path.rpartition("/")
            parent = self.at(above)
            parent.children.setdefault(name, State(event, self.ledger))
            if event.is_handoff:
                parent.handoff = parent.calls[name]
        method = f"on_{event.type}"
        for part in self.at(event.path)._parts():
            if hasattr(part, method):
                getattr(part, method)(event)

    def _parts(self) -> tuple[object, ...]:
        """In the order in which they see an event: each may read those before it."""
        return (
            self.ledger,
            self.asking,
            self.calls,
            self.programs,
            self.history,
            self.offering,
            self.progress,
            self.trouble,
            self.drafts,
            self,
        )

    def at(self, path: str) -> "State":
        """The agent that an event's path names."""
        if not path:
            return self
        state = self
        for name in path.split("/")[1:]:
            state = state.children[name]
        return state

    def family(self) -> Iterator["State"]:
        """This agent and all below it."""
        yield self
        for child in self.children.values():
            yield from child.family()

    def handoff_line(self) -> list["State"]:
        """This agent, the one that it has handed off to, and so on to the one that answers."""
        if not self.handoff:
            return [self]
        return [self, *self.children[self.handoff.id].handoff_line()]

    def is_a_handoff(self, call: CallState) -> bool:
        return call.id in self.children and self.children[call.id].started.is_handoff

    def all_calls(self) -> Iterator[CallState]:
        """Its own calls and its sub-agents'."""
        for member in self.family():
            yield from member.calls.values()

    @property
    def draft(self) -> Draft | None:
        """The draft under review."""
        if self.drafts and not self.drafts[-1].is_rejected:
            return self.drafts[-1]
        return None

    @lazy
    def input_texts(self) -> dict[str, str]:
        """Each input as text. One may be large, and is needed at every step."""
        return {name: as_text(value) for name, value in self.started.inputs.items()}

    @property
    def all_instructions(self) -> str:
        """All that the developer has told this agent, which an answer may rest on."""
        return "\n".join(filter(None, (self.started.system_prompt, *self.instructions)))

    @property
    def remembered(self) -> str:
        """What memory offered at the start."""
        if None not in self.recalled:
            return ""
        return self.recalled[None].text

    @property
    def is_interrupted(self) -> bool:
        """It waits for a person or for more budget, and so must any agent that called it."""
        if not self.ended:
            return False
        return self.ended.status is Status.PAUSED or self.ended.reason in OUT_OF_BUDGET

    @property
    def was_refused(self) -> bool:
        """A hook refused its task, which no model may then be shown."""
        agent = self.handoff_line()[-1]
        return not agent.is_admitted and agent.ended is not None and agent.ended.reason is Reason.REFUSED

    @property
    def has_done_nothing(self) -> bool:
        """No model has replied, and no plan or program has begun."""
        return len(self.history.turns) == 1 and not self.progress.origin

    @property
    def is_decided(self) -> bool:
        """A person has decided something that the run has yet to act on."""
        return any(call.decision for member in self.family() for call in member.calls.open.values())

    def delegations(self) -> set[str]:
        """The ids of the calls that are sub-agents, at any depth."""
        return {name for member in self.family() for name in member.children}

    @property
    def is_undone(self) -> bool:
        """An undo of one of its writes has begun, so it must not go on."""
        return any(call.undo for call in self.all_calls())

    def on_admitted(self, event: e.Admitted) -> None:
        self.is_admitted = True

    def on_instructed(self, event: e.Instructed) -> None:
        self.instructions.append(event.instructions)
        self.has_worked_out_instructions = event.by_function

    def on_recalled(self, event: e.Recalled) -> None:
        self.recalled[event.call] = event

    def on_observed(self, event: e.Observed) -> None:
        if self.handoff and self.handoff.id == event.call and not self._keeps_the_turn(self.handoff):
            self.handoff = None

    def _keeps_the_turn(self, handoff: CallState) -> bool:
        """Its agent has ended, and the call says the same of it. Otherwise it was refused or handed back."""
        child = self.children[handoff.id]
        if not child.ended or child.is_interrupted:
            return False
        return handoff.succeeded == child.ended.status.ok

    def on_ended(self, event: e.Ended) -> None:
        self.ended = event

    def on_resumed(self, event: e.Resumed) -> None:
        ended = self.ended
        self.ended = None
        for member in self.family():
            if member.is_interrupted:
                member.ended = None
        if ended is None:
            self.ledger.crashes += 1
        elif ended.status is not Status.PAUSED:
            self._try_again(ended)

    def _try_again(self, ended: e.Ended) -> None:
        """Clear what made the last attempt end, so that this one does not end the same way at once."""
        self.asking.reset()
        self.trouble.outages.clear()
        starts_over = ended.status in (Status.GAVE_UP, Status.UNVERIFIED)
        if starts_over or (self.handoff and self.handoff.fault):
            self.handoff = None
        if starts_over or ended.reason is Reason.STUCK:
            self.trouble.forget_turns()
            self.progress.retry(from_last_write=starts_over)
        if not starts_over:
            return
        self.drafts.clear()
        note = f"That attempt did not succeed: {ended.detail} Things may have changed, so try again."
        if self.ledger.effects:
            done = "; ".join(call_text(effect.tool, effect.arguments) for effect in self.ledger.effects)
            note += f" These are already done, and must not be repeated: {done}."
        self.history.tell(note)
