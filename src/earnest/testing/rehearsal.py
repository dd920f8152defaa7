"""A run whose phases have no consequences, and a model that only repeats what is on record."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earnest.core.events import Asked, AskFailed, Event, Replied
from earnest.core.model import Model, ModelError, OnText, Reply, Request
from earnest.core.redaction import Redactor
from earnest.run.run import Run
from earnest.run.settings import Settings


class RecordedModel(Model):
    """A stand-in for every model, so that none is loaded or connected to."""

    name = "recorded"
    _settled: Event | None = None

    def cue(self, asked: Asked, settled: Event) -> None:
        """Become the model that was asked, and answer the next request as it did."""
        self.name = asked.model
        self.max_output = asked.output_tokens
        self._settled = settled
        self.tool_mode = "native" if asked.window.get("tools") else "json"

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        settled, self._settled = self._settled, None
        if isinstance(settled, Replied):
            return settled.reply
        if isinstance(settled, AskFailed):
            raise ModelError("rejected", settled.message)
        raise ModelError("rejected", "Not recorded.")

    def standing_in(self, settings: Settings) -> Settings:
        """The settings with this model in every role, and no memory, budget or hooks."""
        validator = settings.validator
        if isinstance(validator, Sequence):
            validator = [self]
        return dataclasses.replace(
            settings,
            models=[self],
            critic=[self],
            planner=[self],
            validator=validator,
            memory=None,
            budget=None,
            hooks=(),
        )


class ReplayRedactor(Redactor):
    """No tool runs, so a placeholder need not be turned back into its secret, which may be gone."""

    was_refused = False
    """Whether the recorded call was. A recording does not say who first wrote a secret."""

    def restore(self, data: Any) -> Any:
        return data

    def is_models_own(self, placeholder: str) -> bool:
        return not self.was_refused


@dataclass(kw_only=True)
class Rehearsal(Run):
    """A run that only collects what it would have journalled. Its sub-agents share these fields."""

    model: RecordedModel
    blobs: Callable[[str], bytes]
    emitted: list[Event]
    agents: dict[str, "Rehearsal"]
    thins_history = False  # The recording says when that happened. One from release 0.1.0 never did.

    @property
    def time_left(self) -> float:
        return self.state.ledger.limits.seconds - self.state.ledger.elapsed

    def child(self, name: str, settings: Settings, deps: Any, inputs: Mapping[str, Any]) -> Run:
        path = f"{self.path}/{name}"
        settings = self.model.standing_in(settings)
        self.agents[path] = dataclasses.replace(
            self, settings=settings, deps=deps, inputs=inputs, path=path, programs={}
        )
        return self.agents[path]

    async def emit(self, *events: Event) -> None:
        self.emitted += events

    async def sleep(self, seconds: float) -> None:
        pass

    def stored_blob(self, name: str) -> bytes:
        return self.blobs(name)
