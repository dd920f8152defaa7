"""Questions that the checks ask of the sources: by value, by record and by column."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat, takewhile

from earnest.core.claims import Source
from earnest.core.tool import READS, WRITES
from earnest.provenance.sources.admission import Admitted
from earnest.provenance.sources.arguments import strings_in
from earnest.provenance.sources.backlog import read_first
from earnest.provenance.sources.catalogue import BY_ORDER, Catalogue, Key
from earnest.provenance.sources.cells import YES_OR_NO
from earnest.provenance.sources.columns import Columns
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.sources.records import LONGEST_LABEL, Field, Label, Record, label
from earnest.provenance.words import Terms, words_of
from earnest.support.lazy import lazy

_LONGEST_QUESTION = 600
_MOST_LISTS = 3
_MOST_FLAGGED = 200
_MOST_NAMESAKES = 30
"""A term that more records than this have names none of them."""


class Facts:
    """The sources are read when the first question is asked, so an answer with no claim costs nothing."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self._groups: dict[str, list[Record]] = {}
        self._sought: set[tuple[str, object]] = set()

    @lazy
    def admitted(self) -> Admitted:
        return Admitted(self.sources)

    @lazy
    def columns(self) -> Columns:
        return Columns(self.admitted)

    @lazy
    def task(self) -> str:
        """The end of the latest task, where its question is likely to be."""
        tasks = [source.text for source in self.sources if source.id == "task"]
        return "".join(tasks[-1:])[-_LONGEST_QUESTION:]

    @lazy
    def question(self) -> Terms:
        return Label(self.task).terms

    @lazy
    def last_written(self) -> Terms:
        """The ids that the latest write was given. "Your refund is $85" is about those."""
        writes = [source for source in self.sources if source.effect in WRITES and not source.failed]
        arguments = strings_in(parse_json(writes[-1].arguments)) if writes else ()
        values = [text for _, text in arguments if len(text) <= LONGEST_LABEL]
        return frozenset().union(*(label(text).ids for text in values[:_MOST_NAMESAKES]))

    def records_with(self, terms: Terms) -> list[Record]:
        """The records that have any of these terms in a label of their own, the rarest term first."""
        groups = [self._labelled(term) for term in sorted(terms)]
        rare = sorted((group for group in groups if len(group) <= _MOST_NAMESAKES), key=len)
        return list(dict.fromkeys(record for group in rare for record in group))

    def is_shared(self, terms: Terms) -> bool:
        """Whether any of these terms is in the labels of several records."""
        return any(len(self._labelled(term)) > 1 for term in terms)

    def records_about(self, words: Terms) -> list[Record]:
        """In order, some records. Among them are the first with these words in a label or a field's name."""
        for word in words:
            self._labelled(word)
        for is_text in (lambda text: YES_OR_NO.get(text.lower(), False), bool):
            items = self.admitted.backlog.with_cell(lambda name: bool(name.words & words), is_text)
            read_first(items, _MOST_NAMESAKES)
        return sorted(self.admitted.records, key=BY_ORDER)

    def records_labelled(self, text: str) -> list[Record]:
        """Those with this text as a label, in any case and with or without `#`: at least the first few."""
        plain = plain_label(text)
        if self._is_new("text", plain) and self.admitted.backlog.series:
            clue = re.compile(rf"{re.escape(plain)}(?<![^\n#]{re.escape(plain)})(?![^\n])")
            read_first(self.admitted.backlog.with_clue((clue,)), _MOST_NAMESAKES)
        return self._by_text.get(plain)

    def names_under(self, word: str) -> list[tuple[Record, Label]]:
        """The proper names under keys with this word: the first few, and those of records already found."""
        if self._is_new("key", word):
            items = self.admitted.backlog.with_cell(
                lambda it: word in it.words, lambda it: Label(it).is_proper_name
            )
            read_first(items, _MOST_NAMESAKES)
        return [
            (record, name)
            for record in self._by_role.get(word)
            for words, name in _names(record)
            if word in words
        ]

    def flagged(self, words: Terms) -> list[tuple[Record, str]]:
        """The first records with a true-or-false field that has just these words, each with its name."""
        if self._is_new("flag", words):
            items = self.admitted.backlog.with_cell(
                lambda it: it.words == words, lambda it: it.lower() in YES_OR_NO
            )
            read_first(items, _MOST_FLAGGED)
        records = self._by_flag.get(words)[:_MOST_FLAGGED]
        return [(record, name) for record in records for name in record.flags if label(name).words == words]

    def shared_labels(self, terms: Terms) -> list[tuple[str, int]]:
        """Each label or true field that these terms spell out, with how many records of one list have it."""
        return [shared for term in sorted(terms) for shared in self._shared_labels(term, terms)]

    def lengths_of(self, name: Terms) -> list[int]:
        """How long the latest few lists are that have this name and more than one item."""
        for word in name:
            read_first(reversed(self.admitted.backlog.with_list(word)), _MOST_LISTS)
        return sorted({int(count.text) for word in name for count in self._counts.get(word)[-_MOST_LISTS:]})

    def was_written_after(self, source: Source) -> bool:
        """Whether a later call may have changed what a source shows."""
        later = takewhile(lambda other: other is not source, reversed(self.sources))
        return any(other.tool and other.effect not in READS and not other.failed for other in later)

    def _is_new(self, question: str, subject: object) -> bool:
        """Whether the backlog has yet to be searched for this."""
        is_new = (question, subject) not in self._sought
        self._sought.add((question, subject))
        return is_new

    def _labelled(self, term: str) -> list[Record]:
        """All the records with a term, or enough to show that it names none."""
        if term not in self._groups:
            for series, item in self.admitted.backlog.labelled(term):
                series.read(item)
                if len(self._by_term.get(term)) > _MOST_NAMESAKES:
                    break
            self._groups[term] = self._by_term.get(term)
        return self._groups[term]

    def _shared_labels(self, term: str, terms: Terms) -> Iterator[tuple[str, int]]:
        """Those of which it is the first word."""

        def starts_with_it(name: Label) -> bool:
            return min(name.words, default=None) == term

        backlog = self.admitted.backlog
        if self._is_new("shared", term):
            read_first(backlog.with_each_label(term, starts_with_it), _MOST_NAMESAKES)
            read_first(backlog.with_cell(starts_with_it, lambda it: YES_OR_NO.get(it.lower(), False)), 1)
        counts = Counter(
            (record.parent, name.text)
            for record in self._by_first_word.get(term)
            for name in _labels_and_flags(record)
            if starts_with_it(name)
        )
        lists = [(it, text) for it, text in counts if it and (len(it.children) > 1 or it.series)]
        for parent, text in lists[:_MOST_NAMESAKES]:
            if label(text).words <= terms:
                yield text, counts[parent, text] + backlog.count_unread(parent, text)

    def _records_by(self, keys_of: Callable[[Record], Iterable[Key]]) -> Catalogue[Key, Record]:
        return Catalogue(self.admitted.records, lambda record: zip(set(keys_of(record)), repeat(record)))

    @lazy
    def _by_term(self) -> Catalogue[str, Record]:
        return self._records_by(lambda record: set().union(*[it.terms for it in record.own_labels.values()]))

    @lazy
    def _by_text(self) -> Catalogue[str, Record]:
        return self._records_by(lambda record: (plain_label(it.text) for it in record.own_labels.values()))

    @lazy
    def _by_role(self) -> Catalogue[str, Record]:
        return self._records_by(lambda record: (word for words, _ in _names(record) for word in words))

    @lazy
    def _by_flag(self) -> Catalogue[Terms, Record]:
        return self._records_by(lambda record: (label(name).words for name in record.flags))

    @lazy
    def _by_first_word(self) -> Catalogue[str, Record]:
        return self._records_by(
            lambda record: (min(it.words) for it in _labels_and_flags(record) if it.words)
        )

    @lazy
    def _counts(self) -> Catalogue[str, Field]:
        """The lengths of lists, by each word of their names."""

        def entries_of(record: Record) -> Iterator[tuple[str, Field]]:
            counts = (field for field in record.fields if field.form == "count" and int(field.text) > 1)
            return ((word, count) for count in counts for word in count.name.words)

        return Catalogue(self.admitted.records, entries_of)


def plain_label(text: str) -> str:
    return text.lower().lstrip("#")


def _labels_and_flags(record: Record) -> list[Label]:
    return [*record.own_labels.values(), *(label(name) for name, is_true in record.flags.items() if is_true)]


def _names(record: Record) -> Iterator[tuple[Terms, Label]]:
    """Its proper names, each after the words of its key. The outermost record has only a call's arguments."""
    for key, name in record.own_labels.items():
        if record.parent and name.is_proper_name:
            yield words_of(key), name
