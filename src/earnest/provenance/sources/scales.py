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
_CLUES = ("thousand", "illion", "000", "cents", "pence", "minor")
_CLUES_BEFORE_A_LETTER = ("$", "£", "€", "_", "(", "usd", "eur", "gbp", "rmb")
_LAST_LETTER = re.compile(r"[kmnb]\b")
_FIGURE_BEFORE = re.compile(r"\d[ -]?$")


def stated_scales(text: str) -> tuple[float, ...]:
    """The scales that a heading, a key or a caption states. That of "5 million" is the figure's own."""
    text = text.lower()
    if not _may_state_one(text):
        return ()
    return tuple(
        scale
        for scale, pattern in _PATTERNS.items()
        if any(_stands_alone(match) for match in pattern.finditer(text))
    )


def _may_state_one(text: str) -> bool:
    """It only saves time."""
    if any(map(text.__contains__, _CLUES)):
        return True
    return any(map(text.__contains__, _CLUES_BEFORE_A_LETTER)) and _LAST_LETTER.search(text) is not None


def _stands_alone(match: re.Match[str]) -> bool:
    if not match[0].startswith(("thousand", "million", "billion", "cents", "pence")):
        return True
    return not _FIGURE_BEFORE.search(match.string, max(0, match.start() - 2), match.start())
