"""Reading the calls that a model chose, however they were written."""

import re
from collections.abc import Sequence
from typing import Any

from earnest.core.events import Asked, Call, Event, Thought
from earnest.core.model import ToolCall
from earnest.run import builtins
from earnest.run.run import Run
from earnest.state.outcome import gave_up
from earnest.support.parsing import leading_json
from earnest.support.values import as_text

FINAL_ANSWER = "final_answer"


def chosen_calls(run: Run, asked: Asked, text: str, wire: Sequence[ToolCall]) -> list[Event]:
    """The events of a turn that makes these calls, or that gives up."""
    calls = _calls(run, wire)
    for call in calls:
        if call.tool == builtins.give_up.name:
            said = f"I give up: {as_text(call.arguments.get('reason') or '')}".strip()
            return [Thought(ask=asked.id, text=said, gives_up=True), gave_up(run.state, call.arguments)]
    is_polling = all(_is_poll(run, call) for call in calls)
    return [Thought(ask=asked.id, text=text, calls=tuple(calls), polling=is_polling)]


def final_answer(run: Run, call: ToolCall) -> str:
    """The answer that a call of `final_answer` gives, which may be none."""
    try:
        data, rest = leading_json(call.arguments)
    except ValueError:
        return call.arguments
    if rest:
        return call.arguments
    is_typed = run.settings.output is not None
    if isinstance(data, dict) and len(data) == 1 and ("answer" in data or not is_typed):
        (data,) = data.values()
        if is_typed:
            return as_text(data)
    if data in ({}, None):
        return ""
    return as_text(data).strip()


def _calls(run: Run, wire: Sequence[ToolCall]) -> list[Call]:
    calls: list[Call] = []
    for call_id, call in zip(run.state.ledger.call_ids(len(wire)), wire, strict=True):
        arguments, fault = _arguments(call.arguments)
        name = re.sub(r"[^\w-]", "_", call.name.removeprefix("functions."), flags=re.ASCII)[:64] or "_"
        wire_id = call.id
        if not wire_id or wire_id in run.state.calls.wire_ids or any(c.wire_id == wire_id for c in calls):
            # Nine letters and digits is the strictest form that any server demands of an id.
            wire_id = f"e{call_id[1:]:0>8}"
        calls.append(
            Call(id=call_id, tool=name, arguments=arguments, wire_id=wire_id, native=call.native, fault=fault)
        )
    return calls


def _arguments(text: str) -> tuple[dict[str, Any], str | None]:
    """A call's arguments, or none and why they cannot be read."""
    try:
        data, rest = leading_json(text.strip() or "{}")
        if isinstance(data, str) and data.lstrip().startswith("{"):  # Encoded twice.
            data, rest = leading_json(data)
    except ValueError as error:
        return {}, f"The arguments are not valid JSON ({error})."
    if rest or not isinstance(data, dict | None):
        return {}, "The arguments must be one JSON object."
    return data or {}, None


def _is_poll(run: Run, call: Call) -> bool:
    tool = run.settings.tools.get(call.tool)
    if not (tool and tool.polls):
        return False
    signature = run.state.calls.signature(call.tool, call.arguments)
    return bool(run.state.ledger.successes[signature])
