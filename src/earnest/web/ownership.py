"""Whether a run belongs to the agent that `earnest ui --agent` names."""

from collections.abc import Iterator
from dataclasses import dataclass

from earnest.core.redaction import Redactor
from earnest.run.settings import AgentTool, Settings
from earnest.state.state import State


@dataclass(frozen=True)
class NamedAgent:
    """An agent, with the `module:name` by which another process can load it."""

    reference: str
    settings: Settings

    def differences(self, run_id: str, state: State) -> list[str]:
        """The ways in which it is not the run's own agent. Agents have no names, so that is all there is."""
        settings, started, hide = self.settings, state.started, Redactor(run_id).hide
        offers = settings.tools.offers
        if isinstance(settings.instructions, str):
            same_instructions = hide(settings.instructions) == state.instructions[-1]
        else:
            same_instructions = state.has_worked_out_instructions
        is_same = {
            "model": settings.models[0].name == started.model,
            "tools": {offer.name for offer in offers} == state.calls.tools.keys(),
            "instructions": same_instructions,
            "system prompt": hide(settings.system_prompt or "") == (started.system_prompt or ""),
        }
        return [name for name, same in is_same.items() if not same]

    def undoable_tools(self) -> frozenset[str]:
        return frozenset(_with_undo(self.settings))


def _with_undo(settings: Settings) -> Iterator[str]:
    for tool in settings.tools.values():
        if isinstance(tool, AgentTool) and tool.settings:
            yield from _with_undo(tool.settings)
        elif tool.undo:
            yield tool.name
