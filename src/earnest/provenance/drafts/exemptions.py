"""The parts of a draft that look like values and claim nothing: code, numbering, idioms, citation marks."""

import re
from collections.abc import Iterator

from earnest.provenance.code import FENCE, is_code

Span = tuple[int, int]

CITATION = re.compile(
    r"(?<![:=\[] )(?<! is )(?<! are )(?<! was )(?<! were )\[\^?(?P<numbers>\d{1,2}(?:[,;] ?\d{1,2}){0,5})\]"
)
_NUMBERING = re.compile(
    r"""^[ \t>#*-]*+ \(?(\d{1,3}) (?:\.\d\.?(?=\ [A-Z])|[.)]) \**+[ \t]               # 2. and 2.1 and (2)
      | ^[ \t]*+ \|\ *+(\d{1,3})\ *+(?=\|)                                            # a table's first column
      | ^[ \t>#*-]*+ (?:\d{1,3}\.\ \**)? (?:[A-Z][a-z]++\ ){1,2}\#?(\d{1,2}) (?=[:*]|\ \(|\ -|$)  # Flight 2:
      | \b(?i:step|option|part|item|section|table|figure)\ \#?(\d{1,2})\b (?![.,]\d)""",
    re.MULTILINE | re.VERBOSE,
)
_IDIOM = re.compile(
    r"""\b(?=\D{0,12}+\d) (?:    # Each has a digit near its start. This is only for speed.
        \b24[/x×]7(?:[/x×]365)?\b(?!/) | \b50[/-]50\b | \b1[:-]1\b(?![:.-]\d) | \b1-on-1\b | \b[23]D\b
      | \b(?:IEEE|ISO|IEC|RFC|ANSI|ASTM|DIN|PEP|ECMA|FIPS|NIST|IFRS|IAS|ASC|SOC|Form|Fortune|S&P|FTSE)
        (?:/IEC)? [ -]? \d++ (?:[.:-]\w++)*+    # a standard, by its name
      | \b(?i:utf|sha|aes|covid|base|ipv|u?int|float|oauth|http/)-?\d{1,3}(?:\.\d)?\b
      | \b\d{1,2}(?=\ (?:decimal|significant)\b)
      | (?<!in\ the\ )\b(?i:top|bottom)\ \d{1,2}(?=\ [a-z]+s\b)    # how many the answer chose to list
      | \b401\(k\) | \b10-[KQ]\b | \bx86(?:[_-]64)?\b )""",
    re.VERBOSE,
)
_TOP_OF_A_SCALE = re.compile(r"(?<=[\d*])(?: stars?)?(?: out of | ?/ ?)(?:5|10|100)\b(?![.,/]\d| ?=)")
_RATING = re.compile(r"\b(?:rat(?:ed|ings?)|scor|stars?\b|review|grade)", re.IGNORECASE)
_SUGGESTED_PERIOD = re.compile(
    r"\b(?:I|[Ww]e)(?:['’]d| would)? (?:recommend|suggest|propose)\b[^.!?\n]{0,120}? "
    r"(?:next|in|every|after|another) (?P<length>\d{1,3}) (?:minute|hour|day|week|month)s\b"
)
_INLINE_COMPARISON = re.compile(r"(?<![`\w])`[\w(][^`\n]{0,80}? (?:[=!<>]=|[<>]) [^`\n]{1,80}`")
_REDACTED = re.compile(r"(?<!\S)\S{0,200}?\[redacted:[0-9a-f]{6}\]\S*")


def code_blocks(text: str) -> Iterator[Span]:
    """Closed fences around code. A fence around data hides only its own marks."""
    for fence in FENCE.finditer(text):
        if fence["unclosed"] is not None:
            return
        if is_code(fence[0]):
            yield fence.span()
        else:
            yield fence.start(), fence.start("body")
            yield fence.end("body"), fence.end()


def numbering(text: str) -> Iterator[Span]:
    """Numbers that count up from 1. Any other, as in "42. That is the answer", is a claim."""
    seen = {0}
    for match in _NUMBERING.finditer(text):
        group = match.lastindex or 0
        if int(match[group]) - 1 in seen:
            seen.add(int(match[group]))
            marker = re.match(r"[ \t>#*-]*+(\d{1,3})\. ", match[0])
            if marker and match.start() + marker.start(1) < match.start(group):
                seen.add(int(marker[1]))
                yield match.start() + marker.start(1), match.start() + marker.end(1)
            yield match.start(group) - (text[match.start(group) - 1] == "#"), match.end()


def figures_of_speech(text: str) -> list[Span]:
    spans = [match.span() for pattern in (_IDIOM, CITATION) for match in pattern.finditer(text)]
    spans += [match.span("length") for match in _SUGGESTED_PERIOD.finditer(text)]
    spans += [match.span() for match in _INLINE_COMPARISON.finditer(text)]
    if "[redacted:" in text:
        spans += [match.span() for match in _REDACTED.finditer(text)]
    for match in _TOP_OF_A_SCALE.finditer(text):
        if _RATING.search(text, max(0, match.start() - 60), match.end() + 20):
            spans.append(match.span())
    return spans
