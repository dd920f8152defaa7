"""Turning a web page into Markdown."""

import re
from typing import NamedTuple

from earnest.support.html_tables import with_plain_tables

MAX_DEPTH = 256
MAX_TABLE_CELLS = 20_000
_UNSEEN = ("template", "noscript", "svg", "iframe", "select")
# Marks of emphasis would split the figures and quotations that are later sought in the text.
_EMPHASIS = ("b", "strong", "i", "em", "mark")
_QUOTE_TAG = re.compile(r"<(/?)blockquote\b", re.IGNORECASE)
_ROW_TAG = re.compile(r"<(?:/?table|tr)\b", re.IGNORECASE)
_CELL_TAG = re.compile(r"<t[dh]\b", re.IGNORECASE)
_CELL = re.compile(r"<t[dh]\b(?:[^<]++|<(?!/?t[dh]\b))*+", re.IGNORECASE)
_LINE_BREAK = re.compile(r"</?(?:p|div|br|[ou]l|li|h[1-6])\b[^<>]*+>|[\r\n]", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---\n(?:.+\n)+?---\n")


class Page(NamedTuple):
    """A web page's title, and its text as Markdown."""

    title: str
    text: str
    is_whole: bool
    """False if some of it was nested too deeply to be read."""


def read_page(html: str, link_base: str | None = None) -> Page:
    """A page's title and Markdown. With `link_base`, navigation and links are kept, with full URLs."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    dropped, unwrapped = list(_UNSEEN), list(_EMPHASIS)
    if not link_base:
        dropped.append("nav")
        unwrapped.append("a")
    options = ConversionOptions(
        base_url=link_base,
        max_depth=MAX_DEPTH,
        exclude_selectors=dropped,
        strip_tags=unwrapped,
        preprocessing=PreprocessingOptions(enabled=False),  # It drops forms, and some sites are one form.
        skip_images=True,
        compact_tables=True,
        bullets="-",
        sup_symbol="^",
    )
    result = convert(_flattened(with_plain_tables(html)), options)
    return Page(
        title=" ".join((result.metadata.document.title or "").split()),
        text=_FRONT_MATTER.sub("", result.content or "").strip(),
        is_whole=not any(str(warning.kind) == "depth_limit_exceeded" for warning in result.warnings),
    )


def _flattened(html: str) -> str:
    """The page with quotations as plain blocks and, past `MAX_TABLE_CELLS`, tables as plain lines.

    Markdown marks every line of a quotation once for each level, and pads every row of a table to the
    widest, so a small page could otherwise fill gigabytes.
    """
    html = _QUOTE_TAG.sub(r"<\1div", html)
    if len(_CELL_TAG.findall(html)) > MAX_TABLE_CELLS:
        html = _CELL.sub(lambda cell: _LINE_BREAK.sub(" ", cell[0]), html)  # A row must stay one line.
        html = _ROW_TAG.sub("<br", html)
        html = _CELL_TAG.sub(" | <wbr", html)
    return html
