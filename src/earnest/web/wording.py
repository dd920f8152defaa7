"""A call's outcome in words for a person. The journal has it as the model was told it, with advice."""

import re

from earnest.core.display import CUT
from earnest.state.calls import CallState

_KEPT_FROM_RUNNING = {"denied": "denied", "repeat": "held back", "untraced": "sent back"}
_FAILED = {"invalid": "invalid", "error": "failed", "down": "down", "cut_off": "cut off", "agent": "failed"}
_ADVICE = re.compile(
    r" Use another source, or give up and say so\."
    r"| Do not repeat it unless the task needs it done twice\."
    r"| Give each as its source has it, get it from a tool, show the arithmetic, or leave it out\."
    r"| Make the call if the task asks for it, or else say that it was not done\."
    r"|\n\[More (?:matches )?from offset [\d, of]+\.\]$"
)


def has_failed(call: CallState) -> bool:
    """A call that was kept from running has not failed."""
    return call.fault in _FAILED


def standing(call: CallState) -> str:
    """A word for a call that did not succeed."""
    if call.fault == "denied" and call.is_ruled_out:
        return "did not happen"
    if call.fault == "denied" and call.outcome and call.outcome.by_hook:
        return "withheld"
    if call.hooked and call.hooked.refusal:
        return "refused"
    return (_KEPT_FROM_RUNNING | _FAILED).get(call.fault or "", "")


def outcome(call: CallState) -> str:
    """The result, the error or the reason. A result keeps its offsets, as only its end is dropped."""
    if call.hooked and call.hooked.refusal:
        return f"A hook refused it: {call.hooked.refusal}"
    if call.fault == "denied" and call.decision and call.decision.decision == "deny":
        return f"{call.decision.by} denied it. {call.decision.note}".strip()
    if call.fault == "denied" and call.decision and call.is_ruled_out:
        return f"{call.decision.by} found that it did not happen. {call.decision.note}".strip()
    if call.outcome and call.outcome.blob:
        return call.shown.rpartition(CUT)[0] or call.shown
    if call.fault or call.tool == "read_result":
        return without_advice(call.shown)
    return call.shown


def lack_of_result(call: CallState, *, may_yet_end: bool) -> str:
    """Why a call has no outcome. `may_yet_end` is for one in a live run, or one that is a sub-agent."""
    if call.is_ruled_out:
        return "It did not happen"
    if may_yet_end or (call.awaiting and call.awaiting.reason == "question"):
        return "No result yet"
    return "It gave no result" if call.attempts else "Not run"


def without_advice(text: str) -> str:
    return _ADVICE.sub("", text)
