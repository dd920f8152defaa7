"""A call on its way through the gate, and what can stop it there."""

from dataclasses import dataclass, replace
from typing import Any

from earnest.core.events import Awaiting, Concern, Event, Observed
from earnest.core.result import ToolFault, Wait
from earnest.core.tool import Tool
from earnest.state.calls import CallState


@dataclass(frozen=True)
class Held:
    """The gate's verdict on a call that does not run now. Its events say why, and are journalled."""

    events: tuple[Event, ...]


@dataclass(frozen=True)
class ReadyCall:
    """A call with its tool and its arguments. Once it has passed every policy, exactly this is run."""

    call: CallState
    tool: Tool
    arguments: dict[str, Any]
    """As the author wrote them, until validation makes them the values that the function takes."""
    concerns: tuple[Concern, ...] = ()

    def with_concern(self, sentence: str, *, value: str = "", source: str = "") -> "ReadyCall":
        """The call, marked as one that a person must approve."""
        concern = Concern(text=sentence, value=value, source=source)
        return replace(self, concerns=(*self.concerns, concern))

    def refuse(self, fault: ToolFault, why: str) -> Held:
        """End the call as failed, without running it. The model reads `why`."""
        return Held((Observed(call=self.call.id, fault=fault, text=why),))

    def wait(self, reason: Wait, detail: str) -> Held:
        """Pause the call for a person, who reads `detail`."""
        return Held((Awaiting(call=self.call.id, reason=reason, detail=detail, concerns=self.concerns),))
