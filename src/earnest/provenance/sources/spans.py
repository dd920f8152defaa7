"""Where in a source's text each of its fields stands.

Reading takes a text apart and keeps no offsets. But it loses no value and keeps their order, so each field is
the next place, after the field before it, where the text has its spelling. Items that were left unread are
passed over by counting their digits.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import zip_longest

from earnest.provenance.sources.catalogue import BY_ORDER
from earnest.provenance.sources.reading import Reading
from earnest.provenance.sources.records import Field
from earnest.provenance.sources.series import Passed
from earnest.support.numbers import digit_shape, plain_characters

Span = tuple[int, int]

_ESCAPE = re.compile(r"\\(?:u(?P<code>[0-9a-fA-F]{4})|(?P<sign>[\\/])|[nrtbf])")
_DIGIT = re.compile(r"\d")


def spans_of(reading: Reading, text: str) -> dict[Field, Span]:
    """Those of the fields that have been read from the text so far."""
    decoded, dropped = _decoded(text)
    plain = plain_characters(decoded)
    passed = [each for series in reading.series for each in series.passed()]
    shape = digit_shape(plain) if passed else ""
    written: list[Field | Passed] = [it for it in reading.fields if it.form != "count" and not it.is_reread]
    written = sorted([*written, *passed], key=BY_ORDER)
    while written and isinstance(written[-1], Passed):
        written.pop()
    spellings = [plain_characters(it.text) if isinstance(it, Field) else "" for it in written]

    spans, done = {}, 0
    for field, spelling, following in zip_longest(written, spellings, spellings[1:]):
        if isinstance(field, Passed):
            digits = digit_shape(plain_characters(_decoded(field.text)[0])).count("1")
            done = _after_digits(shape, done, digits)
            continue
        start = _find(plain, spelling, done)
        if start < 0:
            continue
        # If the next field would be passed over, this is a later value that is spelled alike.
        if following and _DIGIT.search(plain, done, start) and 0 <= _find(plain, following, done) < start:
            continue
        done = start + len(spelling)
        spans[field] = (_before_decoding(start, dropped), _before_decoding(done, dropped))
    return spans


def _after_digits(shape: str, position: int, digits: int) -> int:
    while digits and (position := shape.find("1", position)) >= 0:
        end = position + digits  # They cannot end sooner.
        digits -= shape.count("1", position, end)
        position = end
    return position if position >= 0 else len(shape)


def _find(text: str, spelling: str, position: int) -> int:
    """As `str.find`, but never in the middle of a number or a word."""
    start = text.find(spelling, position)
    while start >= 0 and (_is_joined(text, start) or _is_joined(text, start + len(spelling))):
        start = text.find(spelling, start + 1)
    return start


def _is_joined(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isdigit() or pair.isalpha())


def _decoded(text: str) -> tuple[str, list[int]]:
    """The text with JSON's escapes decoded, and the new position of each character that this dropped."""
    dropped: list[int] = []

    def decode(escape: re.Match[str]) -> str:
        dropped.extend([escape.start() - len(dropped)] * (len(escape[0]) - 1))
        if escape["code"]:
            return chr(int(escape["code"], 16))
        return escape["sign"] or " "

    if '"' not in text:  # It is not JSON, so a backslash is itself.
        return text, dropped
    return _ESCAPE.sub(decode, text), dropped


def _before_decoding(position: int, dropped: Sequence[int]) -> int:
    return position + bisect_left(dropped, position)
