"""What a short value under a key or a heading is: a quantity, a label, or a sentence."""

import re

from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.records import LONGEST_LABEL, Form, Label

YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
MOST_WORDS_IN_A_VALUE = 5

_IN_BRACKETS = re.compile(r"[$€£ ]*+\([$€£ ]*+\d[\d,. ]*+%?\) ?%?")


def is_prose(text: str) -> bool:
    return len(text) > LONGEST_LABEL or text.count(" ") >= MOST_WORDS_IN_A_VALUE


def is_key(cell: Label, heading: Label) -> bool:
    return heading.is_identifying and "." not in cell.text


def is_quantity(cell: Label, heading: Label) -> bool:
    return not is_key(cell, heading) and cell.is_one_figure


def is_in_brackets(cell: Label) -> bool:
    """Accounts write a negative amount so."""
    return _IN_BRACKETS.fullmatch(cell.text) is not None


def form_of(mention: Mention, cell: Label, heading: Label, *, heads_a_row: bool) -> Form:
    if is_quantity(cell, heading):
        return "data"
    is_in_a_name = bool(mention.integer) and not cell.text.islower()  # As in "144 Lake Road".
    return "key" if is_key(cell, heading) or heads_a_row or is_in_a_name else "data"
