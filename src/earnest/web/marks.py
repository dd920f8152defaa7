"""Cutting text into marked and plain pieces. Templates escape each piece, so no markup is built here."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from earnest.core.claims import Claim
from earnest.provenance.lookup import Span

_MOST_COMPARED = 2000
_AROUND = 110


def claimed(text: str, claims: Iterable[Claim]) -> Iterator[tuple[str, Claim | None]]:
    """An answer in pieces, each with the claim that it makes.

    A figure inside a longer claim, such as an action, cuts that claim in two.
    """
    makers: list[Claim | None] = [None] * len(text)
    placed = [claim for claim in claims if claim.end]  # The others are in a write's prose or a program.
    for claim in sorted(placed, key=lambda claim: (-len(claim.text), claim.status == "untraced")):
        start = claim.start
        if not text.startswith(claim.text, start):  # Redaction has moved the text since.
            found = (each.start() for each in re.finditer(re.escape(claim.text), text))
            start = min(found, key=lambda each: abs(each - claim.start), default=-1)
        if start >= 0:
            makers[start : start + len(claim.text)] = [claim] * len(claim.text)
    done = 0
    for end, maker in enumerate(makers):
        if maker is not makers[done]:
            yield text[done:end], makers[done]
            done = end
    if text:
        yield text[done:], makers[done]


def highlighted(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, int | None]]:
    """A text in pieces. One that is a span comes with its start."""
    done = 0
    for start, end in sorted(spans):
        if start >= done and end <= len(text):
            yield text[done:start], None
            yield text[start:end], start
            done = end
    yield text[done:], None


def excerpt(text: str, span: Span) -> tuple[str, str, str]:
    """What comes before a span, the span, and what follows: as far as its line or its JSON object goes."""
    start, end = span
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    opening = max(before.rfind("{"), before.rfind("\n"))
    if opening >= 0:
        before = before[opening:].lstrip("\n")
    elif start > _AROUND:
        before = f"…{before}"
    closing = re.search(r"[}\n]", after)
    if closing:
        after = after[: closing.end()].rstrip("\n")
    elif end + _AROUND < len(text):
        after = f"{after}…"
    return before, text[start:end], after


def differences(before: str, after: str, *, by_line: bool = False) -> Iterator[tuple[str, str]]:
    """Both texts in pieces marked `del`, `ins` or neither. Long ones are compared by line, or else whole."""
    patterns = [r".*\n"] if by_line else [r"\w+(?:[.,-]\w+)*|\s+|.", r".*\n"]
    old, new = [before], [after]
    for pattern in patterns:
        ending = "\n" if pattern == patterns[-1] else ""
        pieces = [re.findall(pattern, text + ending) for text in (before, after)]
        if max(map(len, pieces)) <= _MOST_COMPARED:
            old, new = pieces
            break
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if change in ("delete", "replace"):
            yield "".join(old[old_start:old_end]), "del"
        if change != "delete":
            yield "".join(new[new_start:new_end]), "" if change == "equal" else "ins"
