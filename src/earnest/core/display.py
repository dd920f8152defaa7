"""Calls and their results as text, for a model or a person to read."""

from collections.abc import Mapping
from typing import Any

from earnest.support.text import clip, head_and_tail
from earnest.support.values import as_text, dumps

CUT = "\n[Cut: "
"""What starts the note after a result that is too long to show whole."""
DOUBT = " The call may have happened all the same."
"""What ends the error of a write whose outcome is unknown."""
REASONS = {
    "approval": "Needs approval",
    "question": "Asks a question",
    "unknown_outcome": "A write may have happened",
    "untraced": "A claim does not trace",
    "no_evidence": "No source was read",
    "failed_call": "A call failed or was denied",
    "check_failed": "A check failed",
    "check_unknown": "A check gave no verdict",
    "steps": "Step limit",
    "tokens": "Token limit",
    "cost": "Cost limit",
    "time": "Time limit",
    "budget": "Budget spent",
    "stuck": "Stuck",
    "model": "The model failed",
    "cancelled": "Cancelled",
    "refused": "Refused by a hook",
    "journal": "The store failed",
    "error": "An error",
}
"""Why a run is not ok, in the words by which a person sees it listed and searches for it."""


def call_text(tool: str, arguments: Mapping[str, Any], limit: int = 120) -> str:
    """A call as a person would write it, with each argument cut to `limit` characters."""
    if tool == "=":  # A plan's step that only works out an expression.
        return clip(dumps(arguments.get("value")), limit)
    listed = ", ".join(f"{name}={clip(dumps(value), limit)}" for name, value in arguments.items())
    return f"{tool}({listed})"


def shape(data: Any) -> str:
    """The kind and size of some JSON data, such as `a list of 3 items`."""
    if isinstance(data, list):
        return f"a list of {len(data):,} items"
    if isinstance(data, dict):
        return f"an object with {len(data):,} fields"
    lines = as_text(data).count("\n") + 1
    if lines > 1:
        return f"text of {lines:,} lines"
    return "text"


def shown(data: Any, handle: str, limit: int, text: str | None = None) -> str:
    """The data's text if it is within `limit`; else its shape, both ends, and how to get at the rest."""
    if text is None:
        text = as_text(data)
    if len(text) <= limit:
        return text
    return (
        f"{head_and_tail(text, limit // 3)}{CUT}the whole is {shape(data)}, {len(text):,} characters. "
        f'Its handle is "@{handle}": pass that to a tool, or to read_result(handle, offset, find).]'
    )
