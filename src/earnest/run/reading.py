"""A run that answers from documents: whether this is one, and the passages that it has read."""

import json
from typing import NamedTuple

from earnest.core.tool import Tool
from earnest.run.run import Run
from earnest.run.settings import Settings
from earnest.state.state import State


class Passage(NamedTuple):
    place: str
    """As it is cited: `guide.pdf, page 3`."""
    text: str


def lookup_of(state: State, settings: Settings) -> Tool | None:
    """The agent's one tool, if that finds passages. A program could only print them, so none is asked for."""
    started = state.started
    if started.action != "program" or settings.output or settings.plan or started.inputs:
        return None
    tools = [tool for tool in settings.tools.values() if tool.effect != "pure"]
    return tools[0] if len(tools) == 1 and tools[0].finds_passages else None


def passages_in(result: str) -> list[Passage] | None:
    """None if the result was cut short, or a hook has put something else in its place."""
    try:
        return [Passage(_place(found), found["text"]) for found in json.loads(result)["passages"]]
    except (ValueError, LookupError, TypeError):
        return None


def passages_read(run: Run) -> list[Passage]:
    results = [call.shown for call in run.state.calls.values() if call.succeeded]
    return list(dict.fromkeys(passage for result in results for passage in passages_in(result) or ()))


def _place(found: dict[str, str]) -> str:
    return f"{found['source']}, page {found['page']}" if "page" in found else found["source"]
