"""Shortening text, and small pieces of English."""

import re
from collections.abc import Callable
from contextvars import ContextVar

_LONGEST_WORD = 40
_LONGEST_SECRET = 8000
# These hide or reorder text, so a person could approve something other than what they read.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff"
    "\U000e0000-\U000e007f]"
)

hide_before_cutting: ContextVar[Callable[[str], str]] = ContextVar("hide_before_cutting", default=str)
"""How the current run hides secrets. Half of a secret would not be recognised afterwards."""


def visible(text: str) -> str:
    """The text for a page, with each character that cannot be seen spelled out."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters of a text, with an ellipsis where it was cut."""
    if len(text) > limit:
        text = _hidden_start(text, limit)
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def head(text: str, limit: int) -> str:
    """The first `limit` characters of a text."""
    if len(text) <= limit:
        return text
    return _hidden_start(text, limit)[:limit]


def tail(text: str, limit: int) -> str:
    """The last `limit` characters of a text."""
    if len(text) <= limit:
        return text
    text = _hidden_part(lambda size: text[-size:], limit)
    return text[max(len(text) - limit, 0) :]


def excerpt(text: str, position: int, limit: int) -> str:
    """At most `limit` characters of a text, from around a position."""
    if position > limit // 2:
        hide = hide_before_cutting.get()
        start = len(hide(text[:position])) - limit // 2
        text = hide(text)[max(start, 0) :]
    return clip(text, limit)


def head_and_tail(text: str, limit: int) -> str:
    """Both ends of a long text, cut between words so that no half of a figure passes for a whole one."""
    if len(text) <= limit:
        return text
    start = without_last_word(head(text, limit * 2 // 3))
    end = tail(text, limit // 3)
    end = re.sub(r"^\S+", "", end[:_LONGEST_WORD]) + end[_LONGEST_WORD:]
    return f"{start}\n[…]\n{end}"


def _hidden_start(text: str, limit: int) -> str:
    return _hidden_part(lambda size: text[:size], limit)


def _hidden_part(part_of_size: Callable[[int], str], limit: int) -> str:
    """One end of a text with its secrets hidden: all of the text, or well over `limit` characters."""
    hide = hide_before_cutting.get()
    size = limit + 2 * _LONGEST_SECRET
    while True:
        part = part_of_size(size)
        hidden = hide(part)
        if len(part) < size or len(hidden) > limit + _LONGEST_SECRET:
            return hidden
        size *= 2


def without_last_word(text: str) -> str:
    """A text that was cut short, less the word that the cut may have split."""
    return text[:-_LONGEST_WORD] + re.sub(r"\S+$", "", text[-_LONGEST_WORD:])


def without_surrogates(text: str) -> str:
    """The text with `?` for each lone surrogate, which UTF-8 cannot hold."""
    if text.isascii():
        return text
    return text.encode(errors="replace").decode()


def counted(count: int, thing: str) -> str:
    """A count with its noun: `1 row`, `1,200 rows`."""
    if count == 1:
        return f"1 {thing}"
    return f"{count:,} {thing}s"
