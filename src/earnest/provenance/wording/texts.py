"""Looking for words in the sources, with no regard to case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Sequence

from earnest.core.claims import Source
from earnest.provenance.mentions.scanning import without_escapes
from earnest.support.lazy import lazy


def plain_words(text: str) -> list[str]:
    if not text.isascii():
        text = "".join(
            each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
        )
    return re.findall(r"[^\W_]+", text.casefold())


class Texts:
    """The words of some sources. They are read only if a draft has a name or a quotation.

    `sent` are the writes that succeeded. What they were given may be quoted as what was done.
    """

    def __init__(self, sources: Sequence[Source], sent: Sequence[Source] = ()) -> None:
        self._sources, self.sent = sources, sent

    def with_words(self, words: list[str]) -> Source | None:
        """The source of a name's last word, if each of its words is in some source."""
        if words and all(word in self._latest for word in words):
            return self._latest[words[-1]]
        return None

    def with_phrases(self, phrases: list[list[str]]) -> Source | None:
        """The latest source that has each of these runs of words."""
        if not all(word in self._latest for phrase in phrases for word in phrase):
            return None
        for source, text in reversed(self._plain):
            if all(f" {' '.join(phrase)} " in text for phrase in phrases):
                return source
        return None

    @lazy
    def _plain(self) -> list[tuple[Source, str]]:
        texts = [(source, source.arguments) for source in self.sent]
        texts += [(source, source.error or source.text) for source in self._sources]
        return [(source, f" {' '.join(plain_words(_unescaped(text)))} ") for source, text in texts]

    @lazy
    def _latest(self) -> dict[str, Source]:
        return {word: source for source, text in self._plain for word in text.split()}


def _unescaped(text: str) -> str:
    """An escape is decoded where it stands, and so without the padding that keeps a text's length."""
    return re.sub(r"\\u[0-9a-fA-F]{4}|\\[nrt]", lambda escape: without_escapes(escape[0])[-1], text)
