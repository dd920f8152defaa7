"""Questions that the checks ask of the sources: by value, by record and by column."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from earnest.core.claims import Source
from earnest.core.tool import READS, WRITES
from earnest.provenance.sources.admission import Admitted
from earnest.provenance.sources.arguments import strings_in
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.sources.records import LONGEST_LABEL, Field, Label, Record, label
from earnest.provenance.words import Terms
from earnest.support.lazy import lazy

_LONGEST_QUESTION = 600
_MOST_LISTS = 3
_MOST_NAMESAKES = 30
"""A term that more records than this have names none of them."""


class Facts:
    """The sources are read when the first question is asked, so an answer with no claim costs nothing."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources

    @lazy
    def admitted(self) -> Admitted:
        return Admitted(self.sources)

    @property
    def records(self) -> list[Record]:
        return self.admitted.records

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
        groups = [self._by_term[term] for term in sorted(terms) if term in self._by_term]
        rare = sorted((group for group in groups if len(group) <= _MOST_NAMESAKES), key=len)
        return list(dict.fromkeys(record for group in rare for record in group))

    def columns_with(self, terms: Terms) -> list[list[Field]]:
        """The columns that have any of these terms in their name."""
        found = (self._columns_by_term.get(term, [])[-_MOST_NAMESAKES:] for term in sorted(terms))
        return list({id(column): column for columns in found for column in columns}.values())

    def shared_labels(self, terms: Terms) -> list[tuple[str, int]]:
        """Each label or true field that these terms spell out, with how many records of one list have it."""
        groups = (self._label_counts.get(term, [])[:_MOST_NAMESAKES] for term in sorted(terms))
        return [(name.text, count) for group in groups for name, count in group if name.words <= terms]

    @lazy
    def _label_counts(self) -> dict[str, list[tuple[Label, int]]]:
        counts: Counter[tuple[Record | None, Label]] = Counter()
        for record in self.records:
            flags = [label(name) for name, is_true in record.flags.items() if is_true]
            counts.update((record.parent, each) for each in (*record.own_labels.values(), *flags))
        by_term = defaultdict(list)
        for (parent, name), count in counts.items():
            if parent and len(parent.children) > 1 and name.words:
                by_term[min(name.words)].append((name, count))
        return dict(by_term)

    @lazy
    def flags(self) -> dict[Terms, list[tuple[Record, str]]]:
        """By the words of its name, the records that have a true-or-false field, each with that name."""
        flags = defaultdict(list)
        for record in self.records:
            for name in record.flags:
                flags[label(name).words].append((record, name))
        return dict(flags)

    def lengths_of(self, name: Terms) -> list[int]:
        """How long the latest few lists are that have this name and more than one item."""
        lengths = [length for word in name for length in self._lengths.get(word, [])[-_MOST_LISTS:]]
        return sorted(set(lengths))

    @lazy
    def _lengths(self) -> dict[str, list[int]]:
        lengths = defaultdict(list)
        for record in self.records:
            for field in record.fields:
                if field.form == "count" and int(field.text) > 1:
                    for word in field.name.words:
                        lengths[word].append(int(field.text))
        return dict(lengths)

    def was_written_after(self, source: Source) -> bool:
        """Whether a later call may have changed what a source shows."""
        later = takewhile(lambda other: other is not source, reversed(self.sources))
        return any(other.tool and other.effect not in READS and not other.failed for other in later)

    def column_of(self, field: Field) -> list[Field]:
        return self.columns.get(_column_key(field), [field])

    @lazy
    def columns(self) -> dict[tuple[object, ...], list[Field]]:
        """The same field of records that stand side by side, in their order."""
        columns = defaultdict(list)
        for record in self.records:
            for field in record.fields:
                if field.form in ("data", "prose") and field.mention.kind in ("figure", "date"):
                    columns[_column_key(field)].append(field)
        return dict(columns)

    @lazy
    def _columns_by_term(self) -> dict[str, list[list[Field]]]:
        by_term = defaultdict(list)
        for column in self.columns.values():
            names = {column[0].name, *(field.name for field in column if field.form == "prose")}
            for term in frozenset().union(*(name.terms for name in names)):
                by_term[term].append(column)
        return dict(by_term)

    @lazy
    def _by_term(self) -> dict[str, list[Record]]:
        by_term = defaultdict(list)
        for record in self.records:
            for term in frozenset().union(*(each.terms for each in record.own_labels.values())):
                by_term[term].append(record)
        return dict(by_term)


def _column_key(field: Field) -> tuple[object, ...]:
    """Records that came one to a call, from one tool, also stand side by side."""
    record = field.record
    is_whole_result = record.parent is not None and record.parent.parent is None
    around = field.source.tool if is_whole_result and field.source.tool else record.parent
    name = field.mention.unit if field.form == "prose" else field.name.text
    return around, name, field.mention.kind, field.mention.minute is None
