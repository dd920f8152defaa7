"""The runs that need a person, grouped by status and by cause."""

from collections.abc import Mapping
from typing import NamedTuple

from earnest.stores.overview import ELSEWHERE, IN_A_WRITE, Cause

_STATUSES = ("paused", "crashed", "unverified", "stopped", "gave_up")
_WORDING = {
    "approval": "Needs approval",
    "question": "Asks a question",
    "unknown_outcome": "A write may have happened",
    IN_A_WRITE: "In the middle of a write",
    ELSEWHERE: "Outside any write",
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


class Group(NamedTuple):
    """The runs with one status."""

    status: str
    total: int
    reasons: list[tuple[str, int]]
    """Each with its count, commonest first."""


def grouped(counts: Mapping[Cause, int]) -> list[Group]:
    groups = []
    for status in _STATUSES:
        own = {cause.reason: count for cause, count in counts.items() if cause.status == status}
        reasons = sorted(own.items(), key=lambda item: (-item[1], item[0]))
        groups.append(Group(status, sum(own.values()), [item for item in reasons if item[0]]))
    return groups


def in_words(reason: str) -> str:
    return _WORDING.get(reason, reason.replace("_", " "))
