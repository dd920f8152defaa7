"""From bytes to the text that a person would read."""

import codecs
import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DECLARED_CHARSET = re.compile(rb"<(?:meta[^<>]+charset|\?xml[^<>]+encoding)=[\"']?([\w-]+)", re.IGNORECASE)
_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "select"}
_PARAGRAPH = re.compile("p|h[1-6]|pre|table|[uod]l|blockquote|section|article|main|header|footer|aside")
_BREAKS = {"td": " | ", "th": " | ", "li": "\n- ", "sup": "^"} | dict.fromkeys(
    ("br", "hr", "div", "tr", "dt", "dd", "caption", "figcaption", "summary", "button", "nav"), "\n"
)
_UNPARSABLE = re.compile(r"\x00|&#\d{20,};?")  # The parser raises on a character number of endless digits.
_KEPT_SPACE = "\0"  # Stands for a space in preformatted text while the others are collapsed.


def decode(data: bytes, charset: str | None = None) -> str | None:
    """The text in some bytes, or None if they are not text."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if b"\0" in data[:8192] or data.startswith(b"%PDF"):
        return None
    # UTF-8 goes first, as labels are often wrong and other text is hardly ever close to valid in it.
    text = data.decode(errors="replace")
    if text.count("\ufffd") * 4 <= len(text) - len(text.encode("ascii", "ignore")):
        return text
    declared = _DECLARED_CHARSET.search(data[:2048])
    for label in filter(None, (charset, declared[1].decode() if declared else None)):
        with suppress(LookupError, ValueError):
            if b"a".decode(label) == "a":  # Python has codecs that are not character sets.
                # As in browsers, these two stand for Windows-1252, which adds € and curly quotes.
                is_western = codecs.lookup(label).name in ("ascii", "iso8859-1")
                return data.decode("cp1252" if is_western else label, "replace")
    return data.decode("cp1252", "replace")


def page_text(html: str, link_base: str | None = None) -> tuple[str, str]:
    """A page's title and text. With `link_base`, each link is followed by its full URL."""
    page = _Page(link_base)
    # A last tag flushes the text. `close` would too, but takes quadratic time on unfinished tags.
    page.feed(_UNPARSABLE.sub("", html) + "<br>")
    lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(page.parts).split("\n"))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip().replace(_KEPT_SPACE, " ")
    return " ".join(page.title.split()), text


class _Page(HTMLParser):
    def __init__(self, link_base: str | None) -> None:
        super().__init__()
        self.title = ""
        self.parts: list[str] = []
        self._link_base, self._link = link_base, ""
        self._unseen: list[str] = []
        self._mode = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            if tag == self._unseen[0]:
                self._unseen.append(tag)
        elif tag in _UNSEEN or (tag == "nav" and not self._link_base):
            self._unseen.append(tag)
        elif _PARAGRAPH.fullmatch(tag):
            self.parts.append(f"\n\n{'#' * int(tag[1])} " if tag[-1].isdigit() else "\n\n")
        elif tag in _BREAKS:
            self.parts.append(_BREAKS[tag])
        elif tag == "a" and self._link_base and (target := dict(attrs).get("href")):
            with suppress(ValueError):
                self._link = urljoin(self._link_base, target)
        if tag in ("pre", "title") and not self._unseen:
            self._mode = tag

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            if tag == self._unseen[0]:
                self._unseen.pop()
        elif _PARAGRAPH.fullmatch(tag) or tag == "div":
            self.parts.append("\n")
        elif tag == "a" and self._link.startswith("http"):
            self.parts.append(f" ({self._link})")
            self._link = ""
        if tag == self._mode:
            self._mode = ""

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._mode == "title":
            self.title += data
        elif self._mode == "pre":
            self.parts.append(data.expandtabs(4).replace(" ", _KEPT_SPACE))
        else:
            self.parts.append(data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Read `<![...` as a comment, as browsers do. The inherited method raises on unknown kinds."""
        return self.parse_bogus_comment(i)
