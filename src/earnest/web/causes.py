"""The runs that need a person, grouped by status and by cause."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from earnest.core.display import REASONS
from earnest.stores.overview import ELSEWHERE, IN_A_WRITE, WAITING, Cause

_STATUSES = ("paused", "crashed", "unverified", "stopped", "gave_up")
_WORDING = REASONS | {
    IN_A_WRITE: "In the middle of a write",
    ELSEWHERE: "Outside any write",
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


def by_urgency(scopes: Mapping[str, Counter[str]]) -> list[tuple[str, dict[str, int]]]:
    """Each scope with its counts by status. Those in which the most runs wait come first."""

    def rank(scope: str) -> tuple[int, int, str]:
        counts = scopes[scope]
        return -sum(counts[status] for status in WAITING), -counts.total(), scope

    return [
        (scope, {status: scopes[scope][status] for status in _STATUSES if scopes[scope][status]})
        for scope in sorted(scopes, key=rank)
    ]


def in_words(reason: str) -> str:
    return _WORDING.get(reason, reason.replace("_", " "))
