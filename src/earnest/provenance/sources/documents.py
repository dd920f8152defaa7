"""The passages of documents among the sources, each with its file and page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from earnest.core.claims import Source
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import normalise, scan
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.wording.texts import plain_words
from earnest.provenance.words import Terms, words_of
from earnest.support.lazy import lazy

# These are patterns, and not a parse, because a long result is cut short before the model sees it.
_STRING = r'(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*+'
_PASSAGE = re.compile(
    rf'"source": ?"(?P<file>{_STRING})", ?(?:"page": ?(?P<page>\d{{1,6}}), ?)?"text": ?"(?P<text>{_STRING})'
)
_URL = re.compile(rf'"url": ?"({_STRING})"')
_PAGE_MARK = re.compile(r"\[Page (\d{1,6})\]")


@dataclass(eq=False)
class Retrieved:
    """One passage of a result."""

    source: Source
    text: str
    names: frozenset[str] = frozenset()
    """What a citation may call it: its place in the list, and its short values, such as its id or file."""
    file: str = ""
    page: int | None = None

    @property
    def place(self) -> str:
        """Where a person would find it: `terms.pdf, page 3`."""
        page = f"page {self.page}" if self.page else ""
        return ", ".join(filter(None, [self.file, page]))

    @lazy
    def words(self) -> Terms:
        return words_of(self.text)

    @lazy
    def _mentions(self) -> list[Mention]:
        return scan(normalise(self.text))

    @lazy
    def _sizes(self) -> list[float]:
        return [amount.value for mention in self._mentions for amount in mention.amounts]

    @lazy
    def _plain(self) -> str:
        return f" {' '.join(plain_words(self.text))} "

    def has_phrase(self, text: str) -> bool:
        return f" {' '.join(plain_words(text))} " in self._plain

    def holds(self, value: Mention) -> bool:
        if value.kind == "date":
            return any(key in mention.provides for mention in self._mentions for key in value.needs)
        return any(amount.covers(size) for amount in value.amounts for size in self._sizes)


def document_passages(sources: Sequence[Source]) -> list[Retrieved]:
    """What `knowledge` found, and the pages of what `fetch_url` read."""
    results = [source for source in sources if source.tool]
    return [passage for source in results for passage in (*_looked_up(source), *_fetched(source))]


def without_page_numbers(text: str) -> str:
    """A result without the numbers that Earnest gave its pages."""
    return _PAGE_MARK.sub("", _PASSAGE.sub(r"\g<text>", text))


def _looked_up(source: Source) -> Iterator[Retrieved]:
    for found in _PASSAGE.finditer(source.text):
        page = int(found["page"]) if found["page"] else None
        yield Retrieved(source, _decoded(found["text"]), file=_decoded(found["file"]), page=page)


def _fetched(source: Source) -> Iterator[Retrieved]:
    before, *pieces = _PAGE_MARK.split(source.text)
    url = _URL.search(before) if pieces else None
    for page, text in zip(pieces[::2], pieces[1::2], strict=True):
        lines = text.replace(r"\n", "\n")
        yield Retrieved(source, lines, file=_decoded(url[1]) if url else "", page=int(page))


def _decoded(string: str) -> str:
    return str(parse_json(f'"{string}"'))
