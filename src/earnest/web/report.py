"""An answer's Markdown as a flat series of tags and texts, for a template to print.

The tags are a fixed few, and have no attribute that a model wrote. HTML, links, images and entities are not
parsed at all, so they show as they were typed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from earnest.core.claims import Claim
from earnest.provenance.sources.reading import parse_json
from earnest.web.marks import claimed

_LONGEST = 200_000
# Markdown keeps no offsets, so a claim goes through it between characters that Unicode keeps for such use.
_OPEN, _THEN, _CLOSE, _TIMES = "\ufdd0", "\ufdd1", "\ufdd2", "\ufdd3"
_SET_ASIDE = re.compile(f"[{_OPEN}-{_TIMES}]")
_BOUNDARY = re.compile(rf"{_OPEN}(\d+){_THEN}|{_CLOSE}")
_WORDS = re.compile(r"(?:[-+>#] |[\s*`~|])*+(?P<words>.*[^\s*`~|])")
"""A line of a claim, without the markup at its ends."""
_PRODUCT = re.compile(r"(?<=[\w)%])\*(?=[\w($])")
"""As in 2*3*4, which Markdown would show as 234."""


class Piece(NamedTuple):
    kind: Literal["open", "close", "void", "text"]
    text: str
    """The text, or the tag's name."""
    claim: Claim | None = None
    align: str = ""
    number: str = ""
    """An ordered list's item keeps its own, as the text may refer to it."""


def is_markdown(text: str) -> bool:
    return len(text) <= _LONGEST and not isinstance(parse_json(text), dict | list)


def pieces(text: str, claims: Sequence[Claim]) -> Iterator[Piece]:
    text = _SET_ASIDE.sub("\ufffd", text)
    products = {found.start() for found in _PRODUCT.finditer(text)}
    marked, made, done = [], [], 0
    for part, claim in claimed(text, claims):
        written = "".join(_TIMES if at in products else sign for at, sign in enumerate(part, done))
        done += len(part)
        if claim:
            made.append(claim)
            written = _bounded(written, len(made) - 1)
        marked.append(written)
    return _Flattener(made).flatten(_parser().parse("".join(marked)))


def _bounded(text: str, number: int) -> str:
    lines = []
    for line in text.split("\n"):
        found = _WORDS.match(line)
        if found:
            start, end = found.span("words")
            line = f"{line[:start]}{_OPEN}{number}{_THEN}{found['words']}{_CLOSE}{line[end:]}"
        lines.append(line)
    return "\n".join(lines)


class _Flattener:
    """A claim may run across tags, so each text in it is given the claim."""

    def __init__(self, claims: Sequence[Claim]) -> None:
        self._claims = claims
        self._claim: Claim | None = None

    def flatten(self, tokens: Iterable[Token]) -> Iterator[Piece]:
        for token in tokens:
            if token.type == "inline":
                yield from self.flatten(token.children or ())
            elif token.type == "text":
                yield from self._texts(token.content)
            elif token.type in ("softbreak", "hardbreak", "hr"):
                yield Piece("void", token.tag)
            elif token.tag == "code":
                tag = "code" if token.type == "code_inline" else "pre"
                yield from (Piece("open", tag), *self._texts(token.content), Piece("close", tag))
            elif not token.hidden:
                yield _tag(token)

    def _texts(self, text: str) -> Iterator[Piece]:
        text, done = text.replace(_TIMES, "*"), 0
        for boundary in _BOUNDARY.finditer(text):
            if boundary.start() > done:
                yield Piece("text", text[done : boundary.start()], self._claim)
            self._claim = self._claims[int(boundary[1])] if boundary[1] else None
            done = boundary.end()
        if text[done:]:
            yield Piece("text", text[done:], self._claim)


def _tag(token: Token) -> Piece:
    tag = token.tag
    if token.type.startswith("heading"):  # The page has the first two levels.
        tag = f"h{min(int(tag[1]) + 2, 6)}"
    if token.nesting < 0:
        return Piece("close", tag)
    align = str(token.attrs.get("style", "")).removeprefix("text-align:")
    return Piece("open", tag, align=align, number=token.info if tag == "li" else "")


@cache
def _parser() -> MarkdownIt:
    inert = ["html_block", "html_inline", "link", "image", "autolink", "reference", "entity"]
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(inert)
