"""Tool protocols: how tools are shown to a model, and how its reply is read."""

from earnest.core.model import Model
from earnest.phases.think.protocols.base import ToolProtocol
from earnest.phases.think.protocols.json_calls import JsonCalls
from earnest.phases.think.protocols.native_calls import NativeCalls
from earnest.phases.think.protocols.programs import Programs
from earnest.phases.think.protocols.reading import Reading
from earnest.run.reading import lookup_of
from earnest.run.run import Run

__all__ = ["ToolProtocol", "protocol_for"]


def protocol_for(run: Run, model: Model) -> ToolProtocol:
    """A run keeps the action that it started with. How calls are written is up to each model."""
    lookup = lookup_of(run.state, run.settings)
    if lookup:
        return Reading(run, model, lookup)
    if run.state.started.action == "program":
        return Programs(run, model)
    if model.tool_mode == "json" and run.settings.tools:
        return JsonCalls(run, model)
    return NativeCalls(run, model)
