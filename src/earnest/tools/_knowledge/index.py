"""A full-text index in memory that reads again only the documents that changed."""

import sqlite3
import weakref
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from earnest.support.documents.content import Unreadable
from earnest.support.progress import tracked
from earnest.support.similarity import fts_query, searchable
from earnest.support.text import without_surrogates
from earnest.tools._knowledge.documents import Document
from earnest.tools._knowledge.gaps import Gaps
from earnest.tools._knowledge.parsing import Parser
from earnest.tools._knowledge.passages import passages_of, passages_of_records

_TOKENIZER = "porter unicode61 remove_diacritics 2"


class Passage(NamedTuple):
    """A piece of a document, as a lookup returns it."""

    source: str
    text: str
    page: int | None

    def shown(self) -> dict[str, str | int]:
        if self.page is None:
            return {"source": self.source, "text": self.text}
        return {"source": self.source, "page": self.page, "text": self.text}


@dataclass
class _Indexed:
    """What the index holds of one document."""

    version: object
    numbers: list[int] = field(default_factory=list)
    gaps: Gaps = field(default_factory=Gaps)


class Index:
    """Passages, searched by their words."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self.passages: dict[int, Passage] = {}
        self._documents: dict[str, _Indexed] = {}
        self._numbers = count(1)
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(f"CREATE VIRTUAL TABLE words USING fts5(source, text, tokenize='{_TOKENIZER}')")
        weakref.finalize(self, self._db.close).atexit = False

    def update(self, documents: Iterable[Document]) -> dict[str, Gaps]:
        """Hold just these documents, and say what is missing or doubtful in any."""
        present = {document.name: document for document in documents}
        for name, known in list(self._documents.items()):
            if name not in present or present[name].version != known.version:
                self._remove(name)
        new = [document for name, document in present.items() if name not in self._documents]
        with closing(self._parser):
            for document in tracked(new, "Reading documents"):
                self._add(document)
        self._db.commit()
        gaps = {name: known.gaps for name, known in self._documents.items() if any(known.gaps)}
        return {without_surrogates(name): gaps[name] for name in sorted(gaps)}

    def matching(self, query: str, limit: int) -> list[int]:
        """The numbers of the passages that share words with the query, best first by BM25."""
        sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
        return [number for (number,) in self._db.execute(sql, (fts_query(query), limit))]

    def _add(self, document: Document) -> None:
        known = self._documents[document.name] = _Indexed(document.version)
        try:
            content = document.read(self._parser)
        except Unreadable as error:
            known.gaps = Gaps(fault=str(error))
            return
        known.gaps = Gaps(left_out=content.left_out, assumed_encoding=content.assumed_encoding)
        # SQLite refuses the lone surrogates that stand for a file name's undecodable bytes.
        source = without_surrogates(document.name)
        cut = passages_of_records if source.lower().endswith((".csv", ".tsv")) else passages_of
        for page, whole in enumerate(content.pages, 1):
            for text in cut(without_surrogates(whole)):
                passage = Passage(source, text, page if content.is_numbered else None)
                known.numbers.append(self._insert(passage))

    def _insert(self, passage: Passage) -> int:
        number = next(self._numbers)
        self.passages[number] = passage
        row = (number, searchable(passage.source), searchable(passage.text))
        self._db.execute("INSERT INTO words (rowid, source, text) VALUES (?, ?, ?)", row)
        return number

    def _remove(self, name: str) -> None:
        for number in self._documents.pop(name).numbers:
            del self.passages[number]
            self._db.execute("DELETE FROM words WHERE rowid = ?", (number,))
