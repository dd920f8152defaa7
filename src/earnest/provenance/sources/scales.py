"""The ways in which a source says that its figures are in thousands, millions or cents."""

import re

_SCALES = {
    1e3: r"thousands?\b|(?<![\d,.])(?:['’‘]|[$£€] ?|\()000|(?<![\d,.])000['’]?s\b"
    r"|(?:[$£€_]|\b(?:usd|eur|gbp) ?)k\b",
    1e6: r"millions?\b|(?:[$£€] ?['’]?|\b(?:usd|eur|gbp|rmb)[ _'’]?|\()m[mn]?\b(?! ?/)",
    1e9: r"billions?\b|(?:[$£€_] ?|\b(?:usd|eur|gbp)[ _]?|\()bn?\b(?<!\(b)(?<!_b)",
    0.01: r"(?<![a-z])(?:cents|pence|minor.units?)\b",
}
_PATTERNS = {scale: re.compile(pattern) for scale, pattern in _SCALES.items()}
_CLUES = {word: re.compile(word) for word in ("thousand", "illion", "cents", "pence", "minor")}
_CLUES["000"] = re.compile(r"000(?<![\d,.]000)")
_CLUES |= {letter: re.compile(rf"{letter}(?<![ace-oqs-z]{letter})[mn]?\b") for letter in "kmb"}
"""Every statement has one, near its start. These are found many times faster than the patterns."""
_LONGEST_LEAD = 4
_FIGURE_BEFORE = re.compile(r"\d[ -]?\Z")


def stated_scales(text: str) -> tuple[float, ...]:
    """The scales that a heading, a key or a caption states. That of "5 million" is the figure's own."""
    text = text.lower()
    found = [match.start() for word, clue in _CLUES.items() if word in text for match in clue.finditer(text)]
    if not found:
        return ()
    starts = {start for place in found for start in range(max(0, place - _LONGEST_LEAD), place + 1)}
    return tuple(
        scale
        for scale, pattern in _PATTERNS.items()
        if any(_stands_alone(match) for start in starts if (match := pattern.match(text, start)))
    )


def _stands_alone(match: re.Match[str]) -> bool:
    if not match[0].startswith(("thousand", "million", "billion", "cents", "pence")):
        return True
    return not _FIGURE_BEFORE.search(match.string, max(0, match.start() - 2), match.start())
