"""The one grammar of numbers in prose: `1,234.5`, `$1.2M`, `37%`, `1.234,50 €`, `two million`."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

Unit = Literal["", "money", "percent"]

_SMALL_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_SMALL_WORDS.split())}
_WORD_VALUES |= {word: 20 + 10 * place for place, word in enumerate(_TENS_WORDS.split())}
_WORD_VALUES |= {"both": 2, "twice": 2, "dozen": 12}

SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
"""The power of ten that each word stands for."""
_SUFFIXES = {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9, "t": 12, "tn": 12}
_POWERS = SCALES | _SUFFIXES | {"千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_SUFFIXES_THAT_ARE_UNITS = ("m", "mm", "t", "b", "B")
"""With no currency, `5m` may as well be metres, and `5t` tonnes."""

_CURRENCY_CODES = "USD|EUR|GBP|JPY|INR"
GROUPED_DIGITS = r"[1-9]\d{0,2}(?:,\d{3})+"
PLAIN_NUMERAL = rf"(?>{GROUPED_DIGITS}(?!\d)|\d+|(?=\.\d))(?:\.\d+)?"
"""`1,234.5` and no other country's form, for text such as a formula, where `3,5` is two numbers."""
_NUMERAL = r"""(?<!\d)(?:
    [1-9]\d{0,2} (?:,\d\d){0,3} (?P<mark>[,'’_\u202f]) \d{3} (?:(?P=mark)\d{3}){0,9}+
        (?:[.,]\d++)?+ (?!\d|[.,]\d)                                               # 1,234.5 and 12,34,567
  | [1-9]\d{0,2} (?: (?:\.\d{3}){1,9}+,\d++ | (?:\.\d{3}){2,9}+ ) (?!\d|[.,]\d)    # 1.234,5
  | (?<!\d,) \d++,\d{1,4}+ (?!\d|[.,]\d)                                           # 3,5
  | \d++ (?:\.\d++)?
  | (?<![\w.]) \.\d++
)"""
_UNIT = rf"""(?:
    (?P<percent> \ ?% | \ per\ ?cent\b | \ percentage\ points?\b )
  | (?= \ ?(?P<money> €(?!\d) | {_CURRENCY_CODES} | dollars? | euros? ) )
)?"""
_IN_DIGITS = re.compile(
    rf"""(?=[\d.$€£¥₹UEGJI])  # Only for speed.
    (?P<currency> [$€£¥₹]\ ?-? | \b(?:{_CURRENCY_CODES})\ ? )?
    (?P<numeral> {_NUMERAL} )
    (?: (?:[eE] | \ ?[x×]\ ?10\^) (?P<exponent>[-+]?\d{{1,3}}) (?!\d) )?
    (?: [ -]? (?P<scale> (?i:{"|".join(SCALES)})\b | [千万萬亿億] | bn\b )
      | (?P<suffix> (?i:{"|".join(_SUFFIXES)})\b ) )?
    (?P<ordinal> (?:st|nd|rd|th)\b )?
    {_UNIT}""",
    re.ASCII | re.VERBOSE,
)
_WORD = rf"(?:{'|'.join([*_WORD_VALUES, *SCALES])})\b"
_IN_WORDS = re.compile(
    rf"""\b(?=[abcdefhlmnostz])  # Only for speed.
    (?P<words> (?:half\ a\ | a\ (?=hundred|thousand|[mb]illion))? {_WORD}
               (?: (?: (?:(?<=hundred)|(?<=thousand))\ and\  | [ -] ) {_WORD} ){{0,20}} )
    {_UNIT}""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_NUMBER_WORDS = frozenset(word.encode() for word in _WORD_VALUES | SCALES)
_LOWER_CASE_OR_SPACE = re.sub(rb"[^a-z]", b" ", bytes(range(256)).lower())
_TO_ONES = bytes.maketrans(b"0123456789", b"1" * 10)
_HEDGE = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|over|under|above|below|than|least|[~≈约約]) ?\**$",
    re.IGNORECASE,
)
_MINUS = re.compile(r"(?<![\w)%-])-")
_ENGLISH = re.compile(r"\d*\.?\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?")
_PLAIN_DECIMAL = re.compile(r"\d+\.\d\d?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LOOKALIKES = {"−": "-", "‑": "-", "٫": ".", "٬": ",", "٪": "%", "％": "%", "＄": "$", "．": ".", "￥": "¥"}
_LOOSEST_ROUNDING, _LOOSEST_HEDGE = 0.05, 0.2
_MOST_DIGITS = 60


class Amount(NamedTuple):
    """A size, without its sign, and how far off a value may be and still be written that way."""

    value: float
    slack: float = 0.0

    @property
    def reach(self) -> float:
        """The slack, with room for the error of floating point."""
        return self.slack + self.value * 4e-16

    def covers(self, value: float) -> bool:
        return abs(value - self.value) <= self.reach


@dataclass(slots=True)
class Number:
    """A number in a text. Its span takes in its currency, scale and percent sign, but not its minus."""

    start: int
    end: int
    amounts: tuple[Amount, ...]
    """Its readings, the likeliest first. There are none if it is too long to be a quantity."""
    unit: Unit = ""
    is_negative: bool = False
    is_ordinal: bool = False
    integer: str = ""
    """Its digits, if it is a whole number with no unit or scale, and so may be a count, a year or an id."""

    @property
    def value(self) -> float:
        return -self.amounts[0].value if self.is_negative else self.amounts[0].value


def plain_characters(text: str) -> str:
    """The text with ASCII for the digits, spaces and signs of other scripts. Its length is unchanged."""
    return text if text.isascii() else re.sub(r"[^\x00-\x7f]", _plain_character, text)


def _plain_character(match: re.Match[str]) -> str:
    character = match[0]
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    return " " if character.isspace() else _LOOKALIKES.get(character, character)


def numbers_in_digits(text: str) -> Iterator[Number]:
    for match in _IN_DIGITS.finditer(text):
        if len(match["numeral"]) > _MOST_DIGITS:
            yield Number(*match.span(), ())
            continue
        scale = (match["scale"] or match["suffix"] or "").lower()
        power = int(match["exponent"] or 0) + _POWERS.get(scale, 0)
        number = _number(match, match["numeral"], power)
        yield number if math.isfinite(number.value) else Number(*match.span(), ())


def has_number_words(text: str) -> bool:
    """Most texts have none, and this tells so many times faster than the pattern."""
    return not _NUMBER_WORDS.isdisjoint(text.encode(errors="replace").translate(_LOWER_CASE_OR_SPACE).split())


def digit_shape(text: str) -> str:
    """The text with a 1 for each of its ASCII digits."""
    return text.encode(errors="surrogatepass").translate(_TO_ONES).decode(errors="surrogatepass")


def value_of(numeral: str) -> float:
    """The likeliest reading of bare digits and their marks, such as `1,234.5`."""
    return float(_readings(numeral)[0])


def numbers_in_words(text: str) -> Iterator[Number]:
    if not has_number_words(text):
        return
    for match in _IN_WORDS.finditer(text):
        words = re.split("[ -]", match["words"].lower())
        if words[0] in SCALES:  # As in "per million".
            continue
        value, power = _spelled_value(words), SCALES.get(words[-1], 0)
        if value % 10**power:
            power = 0
        yield _number(match, str(value // 10**power), power)


def _spelled_value(words: list[str]) -> int:
    total = group = 0
    for word in words:
        if word == "hundred":
            group = (group or 1) * 100
        elif word == "dozen":
            group = (group or 1) * 12
        elif word in SCALES:
            total, group = total + (group or 1) * 10 ** SCALES[word], 0
        elif word in _WORD_VALUES and group % 10:  # As in "two one-way tickets".
            break
        else:
            group += _WORD_VALUES.get(word, 0)
    return (total + group) // 2 if words[0] == "half" else total + group


def _number(match: re.Match[str], numeral: str, power: int) -> Number:
    text, parts = match.string, match.groupdict()
    currency = parts.get("currency") or ""
    unit: Unit = ""
    if parts["percent"]:
        unit = "percent"
    elif currency or parts["money"]:
        unit = "money"

    start = match.start()
    is_hedged = start > 0 and _HEDGE.search(text, max(0, start - 24), start) is not None
    digits, *european = _readings(numeral)
    amounts = [_amount(digits, power, is_hedged)]
    if european and text[match.end() : match.end() + 2].lstrip().startswith("€"):
        amounts.append(_amount(european[0], power, is_hedged))
    if not unit and parts.get("suffix") in _SUFFIXES_THAT_ARE_UNITS:
        amounts.append(_amount(digits, 0, is_hedged))
    if unit == "percent":
        amounts.append(_amount(digits, power - 2, is_hedged))

    return Number(
        *match.span(),
        tuple(amounts),
        unit,
        is_negative=currency.endswith("-") or _follows_minus(text, start),
        is_ordinal=bool(parts.get("ordinal")),
        integer=digits if digits.isdigit() and not unit and not power else "",
    )


def _follows_minus(text: str, start: int) -> bool:
    """The dash of a range, an id or a subtraction is no sign."""
    return start > 0 and _MINUS.match(text, start - 1) is not None


def _readings(numeral: str) -> list[str]:
    """A numeral as `float` takes it. `1.234` and `1,234` each have a second, European reading."""
    if numeral.isdigit() or _PLAIN_DECIMAL.fullmatch(numeral):
        return [numeral]
    numeral = re.sub("['’_\u202f]", "", numeral)
    english = numeral.replace(",", "")
    european = numeral.replace(".", "").replace(",", ".")
    if _AMBIGUOUS.fullmatch(numeral):
        return [english, european]
    if _ENGLISH.fullmatch(numeral) or european.count(".") > 1:
        return [english]
    return [european]


def _amount(digits: str, power: int, is_hedged: bool) -> Amount:
    """A figure is rounded to its last digit. Only a word like "about" makes final zeros a rounding too."""
    whole, _, decimals = digits.partition(".")
    value = float(f"{digits}e{power}")
    last_place = power - len(decimals)
    if is_hedged and value and not decimals:
        last_place += len(whole) - len(whole.rstrip("0"))
    loosest = _LOOSEST_HEDGE if is_hedged else _LOOSEST_ROUNDING
    return Amount(value, min(float(f"5e{last_place - 1}"), value * loosest))
