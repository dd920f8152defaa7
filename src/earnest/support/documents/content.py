"""What is read from a document."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from earnest.support.text import clip

_QUANTITY = re.compile(r"(?!(?:19|20)\d\d$)\W*+\d[\W\d]*+")


class Unreadable(Exception):
    """Says in a few words why a document was left out."""


class Abandoned(Unreadable):
    """Reading it ran out of time or memory, so another try may succeed."""


class Content(NamedTuple):
    """A document's text."""

    pages: Sequence[str]
    is_numbered: bool = False
    """The pages are the document's own. Otherwise there is one, which holds all the text."""
    left_out: Sequence[str] = ()
    """Each part that was not read, and why: `page 2 (a scan with no text)`."""
    assumed_encoding: str | None = None


def are_headings(cells: Sequence[str]) -> bool:
    """Whether a row of a table may name its columns: it has no figure but years."""
    return not any(map(_QUANTITY.fullmatch, cells))


def page_list(numbers: Sequence[int]) -> str:
    """Page numbers as a person writes them: `page 2`, `pages 2-4, 9`."""
    if len(numbers) == 1:
        return f"page {numbers[0]}"
    ranges = []
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    return clip(f"pages {', '.join(ranges)}", 200)
