"""A run in progress, as the phases see it."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from earnest.core.context import Context
from earnest.core.display import shown
from earnest.core.events import Event, Hooked, Noted, Observed, Proposed, Thought
from earnest.core.model import Model
from earnest.core.tool import READS
from earnest.run.ready import ReadyCall
from earnest.run.settings import Settings
from earnest.run.writer import Writer, off_loop
from earnest.state.calls import CallState
from earnest.state.state import State
from earnest.support.files import File, StoredFile
from earnest.support.sandbox import Finished, Sandbox, Suspended

RESULT_CHARS = 12_000


@dataclass
class Control:
    """How the caller watches and stops a run. Any thread may cancel."""

    on_event: Callable[[Event], None] | None = None
    keep_pace: Callable[[], Awaitable[None]] | None = None
    """Awaited before each phase, so that a run does not get ahead of its reader."""
    cancels: int = 0
    """One waits for a running write; two do not."""
    wake: Callable[[], object] = lambda: None
    has_own_loop: bool = False
    """No other run is on its event loop."""

    def cancel(self) -> None:
        self.cancels += 1
        self.wake()


@dataclass
class ProgramPosition:
    """How far this process has run a program."""

    sandbox: Sandbox
    step: Suspended | Finished
    calls_answered: int = 0


@dataclass
class Run:
    """One agent's state, with what cannot be stored: its settings, deps and live Python values."""

    settings: Settings
    writer: Writer
    control: Control
    deps: Any
    inputs: Mapping[str, Any]
    path: str = ""
    parent: "Run | None" = None
    values: dict[str, Any] = field(default_factory=dict)
    """The results that may be passed on whole, by call id."""
    ready: dict[str, ReadyCall] = field(default_factory=dict)
    """The calls that have passed the gate and are yet to end, by id."""
    proposed_again: set[str] = field(default_factory=set)
    """The ids of the plan's steps that this process has given new arguments."""
    programs: dict[str, ProgramPosition] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)
    thins_history: ClassVar[bool] = True
    """Old turns are compacted to save money, and not only to fit the window."""

    @property
    def state(self) -> State:
        return self.writer.state.at(self.path)

    @property
    def instructions(self) -> str:
        return self.state.instructions[-1]

    @property
    def time_left(self) -> float:
        return self.writer.state.ledger.limits.seconds - self.writer.clock.read()

    @property
    def result_chars(self) -> int:
        """The longest result that is shown whole."""
        return min(RESULT_CHARS, (self.window(self.settings.models[0]) or 2 * RESULT_CHARS) // 2)

    def shown_inputs(self) -> list[str]:
        """Each input as a model is shown it, after its name."""
        texts = self.state.input_texts
        inputs = self.state.started.inputs
        return [f"{name}: {shown(inputs[name], name, self.result_chars, texts[name])}" for name in inputs]

    def child(self, name: str, settings: Settings, deps: Any, inputs: Mapping[str, Any]) -> "Run":
        return Run(settings, self.writer, self.control, deps, inputs, f"{self.path}/{name}", self)

    def window(self, model: Model) -> int | None:
        return self.state.ledger.windows.get(model.name) or model.context

    async def emit(self, *events: Event) -> None:
        """Commit events together: after a crash, either all are there or none."""
        for event in events:
            self.writer.record(event, self.path)
        if events and self._leads_straight_on(events[-1]):
            self.writer.commit_soon()
        else:
            await self.writer.commit()

    def _leads_straight_on(self, event: Event) -> bool:
        """Choosing a call leads to its intent, and a read's result to a reservation: they share a commit.

        A reader who sets the pace must see each phase before the next begins.
        """
        if self.control.keep_pace:
            return False
        if isinstance(event, Observed):
            return self.state.calls[event.call].effect in READS
        if isinstance(event, Hooked):
            return True
        if isinstance(event, Proposed):
            return self.state.programs.running is not None
        return isinstance(event, Thought) and bool(event.calls)

    def note_once(self, topic: str, message: str) -> list[Event]:
        """A note for the developer, unless the run has had one on this topic."""
        if topic in self.state.ledger.noted:
            return []
        return [Noted(topic=topic, message=message)]

    async def sleep(self, seconds: float) -> None:
        if seconds > 0:
            await asyncio.sleep(seconds)

    def context(self, purpose: str) -> Context[Any]:
        """`purpose` tells this use of the context from every other in the run."""
        return self.context_for(self._key_for(purpose))

    def request_for(self, call: CallState) -> str:
        """A call's idempotency key. To ask again for what never succeeded is the same request."""
        return self._key_for(f"{call.signature} {self.state.ledger.successes[call.signature]}")

    def _key_for(self, purpose: str) -> str:
        return hashlib.sha256(f"{self.writer.state.started.nonce} {purpose}".encode()).hexdigest()[:32]

    def context_for(self, request: str) -> Context[Any]:
        """The context with this idempotency key."""
        root, key = self.writer.state.started, self.writer.lease.key
        return Context(
            deps=self.deps,
            inputs=self.inputs,
            labels=root.labels,
            run_id=key.run_id,
            scope=key.scope or None,
            findings=tuple(self.state.calls.findings),
            key=request,
        )

    def keep_file(self, file: File) -> StoredFile:
        self.files[self.writer.keep(file.data)] = file
        return file.stored()

    async def file(self, stored: StoredFile) -> File:
        if stored.blob not in self.files:
            self.files[stored.blob] = File(await self._blob(stored.blob), name=stored.name)
        return self.files[stored.blob]

    async def whole_text(self, outcome: Observed) -> str:
        """A result's text, however large."""
        if not outcome.blob:
            return outcome.text
        data = await self._blob(outcome.blob)
        return data.decode()

    async def whole_json(self, outcome: Observed) -> Any:
        text = await self.whole_text(outcome)
        if outcome.is_json:
            return json.loads(text)
        return text

    async def _blob(self, name: str) -> bytes:
        await self.writer.commit()  # The result that holds it may not be stored yet.
        return await off_loop(self.writer.store, self.stored_blob, name)

    def stored_blob(self, name: str) -> bytes:
        """A file or a large result that has been committed. It blocks."""
        return self.writer.store.blob(self.writer.lease.key, name)
