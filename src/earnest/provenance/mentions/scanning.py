"""Reading a text into mentions. Nothing here changes a text's length, so spans hold for the original."""

import re
from collections.abc import Callable, Iterable

from earnest.provenance.mentions import dates, identifiers
from earnest.provenance.mentions.figures import figures_in_digits, figures_in_words
from earnest.provenance.mentions.mention import Mention
from earnest.support.numbers import plain_characters

JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
DIGIT_SPACE = "\u202f"
"""Stands for a space that groups digits, as in 1 234 567."""

_DIGIT = re.compile(r"\d")
_ONE_NUMBER = re.compile(r"[($ -]*+\d[\d,]{0,14}(?:\.\d{1,9})?[)%]*")
_STRING_OR_COMMA = re.compile(rf"({JSON_STRING})|,")
_COMMA_WITH_NO_SPACE = re.compile(r"[^\d\s],\S|\S,[^\d\s]")
_NUMBER_LIST = re.compile(r"(?:\[|\w\()[-\d.,]++[\])]")
_SPACED_DIGITS = re.compile(r"(?<![\w.,:/-])(?<!\d )[1-9]\d{0,2}(?: \d{3}){1,4}+(?! ?\d)")
_DIGITS_AROUND_A_SPACE = re.compile(r"\d \d")
_ESCAPE = re.compile(r"\\\\|\\u[0-9a-fA-F]{4}|\\[nrt]")
_EXTENSION = re.compile(r"\.[a-z]")


def normalise(text: str) -> str:
    """The text with plain digits, and with no comma or space that could be taken for part of a number."""
    text = plain_characters(text)
    if _ONE_NUMBER.fullmatch(text):
        return text
    if "," in text:
        text = _separate_cells(text)
    if not _DIGITS_AROUND_A_SPACE.search(text):  # It only saves time.
        return text
    return _SPACED_DIGITS.sub(lambda match: match[0].replace(" ", DIGIT_SPACE), text)


def _separate_cells(text: str) -> str:
    """Turn the commas of CSV rows and of lists into semicolons, so that `100,200` is two numbers there."""
    lines, commas_in_a_row = [], 0
    for line in text.split("\n"):
        unquoted = re.sub(JSON_STRING, "x", line)
        is_prose = ", " in unquoted
        if not is_prose and _COMMA_WITH_NO_SPACE.search(unquoted):
            commas_in_a_row = unquoted.count(",")
        is_row = not is_prose and unquoted.count(",") == commas_in_a_row > 0
        lines.append(with_semicolons(line) if is_row else line)
    return _NUMBER_LIST.sub(lambda match: match[0].replace(",", ";"), "\n".join(lines))


def with_semicolons(text: str) -> str:
    """The text with a semicolon for each comma that is outside quotes."""
    return _STRING_OR_COMMA.sub(lambda match: match[1] or ";", text)


def without_escapes(text: str) -> str:
    """JSON text with its escapes decoded, and padded to their old length."""

    def decoded(match: re.Match[str]) -> str:
        escape = match[0]
        if escape[1] == "\\":
            return escape
        character = chr(int(escape[2:], 16)) if escape[1] == "u" else "\n"
        return character.rjust(len(escape))

    return _ESCAPE.sub(decoded, text)


def blanked(text: str, spans: Iterable[tuple[int, int]], filler: str = " ") -> str:
    """The text with these spans overwritten. They must come in order of their starts."""
    pieces, done = [], 0
    for start, end in spans:
        if end > done:
            start = max(start, done)
            pieces += [text[done:start], filler * (end - start)]
            done = end
    return "".join(pieces) + text[done:]


class _Scan:
    """Each kind of mention takes its text away from those after it, so no figure is cut from a date."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self.found: list[Mention] = []

    @property
    def is_done(self) -> bool:
        """The whole text is one mention, as most cells are."""
        return len(self.found) == 1 and self.found[0].end - self.found[0].start == len(self.rest)

    def take(self, mentions: Iterable[Mention | None]) -> None:
        taken = [mention for mention in mentions if mention]
        if taken:
            self.found += taken
            self.rest = blanked(self.rest, ((mention.start, mention.end) for mention in taken), "\0")

    def take_matches(self, pattern: re.Pattern[str], read: Callable[[re.Match[str]], Mention | None]) -> None:
        self.take(map(read, pattern.finditer(self.rest)))


def scan(text: str) -> list[Mention]:
    """The mentions of a normalised text, in order. The conditions only save time."""
    if _ONE_NUMBER.fullmatch(text):
        return list(figures_in_digits(text))
    reading = _Scan(text)
    if "://" in text or "www." in text:
        reading.take_matches(identifiers.URL, identifiers.read_url)
    if "@" in text:
        reading.take_matches(identifiers.EMAIL, identifiers.read_email)
    if "/" in text or "\\" in text or _EXTENSION.search(text):
        reading.take_matches(identifiers.PATH, identifiers.read_path)
    if _DIGIT.search(text):
        for pattern in dates.date_patterns(text):
            reading.take_matches(pattern, dates.read_date)
            if reading.is_done:
                return reading.found
        if "Y" in text:
            reading.take(dates.fiscal_years(reading.rest))
        if dates.may_have_a_time(text):
            reading.take(dates.times(reading.rest))
        reading.take_matches(identifiers.ID, identifiers.read_id)
        if reading.is_done:
            return reading.found
        reading.take(figures_in_digits(reading.rest))
    reading.take(figures_in_words(reading.rest))
    return sorted(reading.found, key=lambda mention: mention.start)
