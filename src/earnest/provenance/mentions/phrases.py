"""Cutting prose down to the few words that its figures and dates are written in.

Sentences seldom repeat, but such phrases do: "in 1994 it made $1.2 million" has `1994` and `$1.2 million`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from earnest.provenance.mentions.dates import MONTH_NAME
from earnest.support.numbers import has_number_words

_BESIDE_A_FIGURE = re.compile(
    rf"""^[^A-Za-z]*+$ | ^[%€千万萬亿億] | [$€£¥₹]-?$ | \b(?:{MONTH_NAME}
    | (?:USD|EUR|GBP|JPY|INR|[FC]Y|(?i:dollar|euro))
    | (?i:per|cent|percent|percentage|points?|bn|x|half|a|[ap]\.?m)\b)""",
    re.VERBOSE,
)
_JOINING = ("of", "the", "to", "and", "or")
_PHRASE = re.compile(r"(?:bj{0,2}){0,3}f(?:j{0,2}[bf])*+")
"""Over the words' kinds: a `f`igure, what may stand `b`eside one, and what may `j`oin those."""


def phrases_in(shapes: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """For each phrase in the shapes of some lines: the number of its line, and its start and end in that.

    Scanning a phrase gives the figures and dates that its line has there.
    """
    words = " \n ".join(shapes).split(" ")
    kind_of = {word: _kind(word) for word in set(words)}
    lines = "".join(map(kind_of.__getitem__, words)).split("\n")
    for number, kinds in enumerate(lines):
        if "f" in kinds:
            lengths = list(accumulate(map(len, shapes[number].split(" ")), initial=0))
            for first, last in (phrase.span() for phrase in _PHRASE.finditer(kinds)):
                yield number, lengths[first] + first, lengths[last] + last - 1


def _kind(word: str) -> str:
    if word == "\n":
        return word
    if word in _JOINING:
        return "j"
    if "1" in word or has_number_words(word):
        return "f"
    return "b" if _BESIDE_A_FIGURE.search(word) else "-"
