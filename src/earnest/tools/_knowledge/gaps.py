"""Saying what was left out of a search, or guessed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

_UNREAD_LISTED = 3
_MOST_NAMED = 10


class Gaps(NamedTuple):
    """What is missing or doubtful in one document."""

    fault: str | None = None
    """Why none of it was read."""
    left_out: Sequence[str] = ()
    assumed_encoding: str | None = None


def report(gaps: Mapping[str, Gaps], shown: Collection[str]) -> dict[str, Any]:
    """The fields that tell of these gaps in a result whose passages come from the `shown` documents."""
    # A gap matters in the other documents too, as it may be why they did not match. They come last.
    ordered = sorted(gaps.items(), key=lambda item: item[0] not in shown)
    unread = {name: gap.fault for name, gap in ordered if gap.fault}
    partly_read = {name: "; ".join(gap.left_out) for name, gap in ordered if gap.left_out}
    assumed = {name: gap.assumed_encoding for name, gap in ordered if gap.assumed_encoding}

    notes = [f"Not read ({fault}): {names}." for fault, names in _grouped(unread)]
    notes += [f"Not read in {name}: {parts}." for name, parts in islice(partly_read.items(), _MOST_NAMED)]
    if len(partly_read) > _MOST_NAMED:
        notes.append(f"Also read only in part: {_listed(list(partly_read)[_MOST_NAMED:])}.")
    notes += [
        f"The encoding was assumed to be {encoding} in {names}." for encoding, names in _grouped(assumed)
    ]

    fields = {
        "assumed_encodings": {name: encoding for name, encoding in assumed.items() if name in shown},
        "unread_count": len(unread),
        "unread": dict(islice(unread.items(), _UNREAD_LISTED)),
        "notes": notes,
    }
    return {key: value for key, value in fields.items() if value}


def _grouped(reasons: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each reason, with the documents that have it."""
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return ((reason, _listed(group)) for reason, group in names.items())


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{listed} and {len(names) - _MOST_NAMED:,} more"
    return listed
