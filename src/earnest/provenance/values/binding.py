"""Binding: a figure must be that of the record and the field which its sentence names.

A field that holds the figure is its *holder*. A *rival* is a field with another value that the sentence names
in place of the holder. A holder stands unless it has a rival, so where nothing is named, any holder will do.
"""

import re
from collections.abc import Iterator
from enum import Enum

from earnest.core.claims import GIVEN
from earnest.provenance.drafts.draft import Place
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field, Label, Record
from earnest.provenance.values import phrasing
from earnest.provenance.values.naming import GENERIC, fields_within, is_field_named, is_named, labels_of
from earnest.provenance.values.parallels import restates
from earnest.provenance.words import NEGATION, Terms, vocabulary, words_of
from earnest.support.lazy import lazy

_NOT_ITS_VALUE_NOW = re.compile(
    r"\b(?:(?:to|from|by|than|of the)[ *]*$"
    r"|new|said|mentioned|asked|requested|expected|thought|wanted|instead)",
    re.IGNORECASE,
)
_WHEN = vocabulary("date day time")
_MOST_RECORDS = 12


class Choice(Enum):
    """Which of two records a passage is about."""

    HOLDER = "holder"
    RIVAL = "rival"
    NEITHER = "neither"


class Binding:
    """Tests the holders of one mention."""

    def __init__(self, place: Place, facts: Facts) -> None:
        self._place, self._facts = place, facts
        self._scopes = [scope.terms - place.own_terms for scope in place.scopes]
        self._nearest = self._scopes[0]
        self.terms: Terms = frozenset().union(*self._scopes)
        self._choices: dict[object, tuple[Choice, int]] = {}

    def fit(self, field: Field) -> int:
        """How many of the terms around the mention name a field or its record."""
        if field.source.id in GIVEN and field.form == "prose":
            return 0
        return len(field.record.terms & self.terms) + len(field.name.terms & self._nearest)

    def named_holders(self) -> list[Field]:
        """The fields of the named records that hold the mention."""
        return [field for field in self._of_named_records if _holds(field, self._place.mention)]

    def rival_of(self, holder: Field) -> Field | None:
        """The best of those that the narrowest passage names."""
        if holder.source.pure or not _is_bound(self._place.mention, holder):
            return None
        depths = {other: self._depth_that_prefers(other, holder) for other in self._others(holder)}
        depth = min((each for each in depths.values() if each is not None), default=None)
        if depth is None:
            return None
        rivals = [other for other in depths if depths[other] == depth]
        # A rival that is also stated explains why it was named: "it rose to 60 from 50 in 2018".
        stated = [*self._place.scopes[depth].mentions, self._place.mention]
        # One that is stated as another sort of figure explains nothing: "$35 a month for 900 Mbps".
        unlike = [
            mention for mention in stated if mention.amounts and mention.unit != self._place.mention.unit
        ]
        rivals = [it for it in rivals if not any(_holds(it, mention) for mention in unlike)] or rivals
        best = max(map(self.fit, rivals))
        for rival in (it for it in rivals if self.fit(it) == best):
            if any(_holds(rival, it) and not self._is_swapped(it, rival, holder) for it in stated):
                return None
        return max(rivals, key=lambda rival: (self.fit(rival), rival.name is holder.name))

    def _is_swapped(self, stated: Mention, rival: Field, holder: Field) -> bool:
        """The rival's value is given as the holder's field, in another clause."""
        others = (it for it in self._place.sentence.clauses if it is not self._place.clause)
        words = next((clause.words for clause in others if stated in clause.mentions), frozenset[str]())
        return (
            rival.record is holder.record and is_field_named(holder, words) and not rival.name.words & words
        )

    def _others(self, holder: Field) -> Iterator[Field]:
        yield from self._of_named_records
        yield from filter(self._is_comparable, fields_within([holder.record]))
        if holder.form == "prose" and holder.source.id not in GIVEN and holder.record.parent:
            yield from filter(self._is_comparable, fields_within([holder.record.parent]))
        if holder.source.id == "task" or holder.form != "data":
            lone = (it.head for it in self._facts.columns.named(self._nearest) if not it.is_longer_than(1))
            yield from filter(self._is_comparable, lone)

    @lazy
    def _of_named_records(self) -> list[Field]:
        records = [record for terms in self._scopes for record in self._facts.records_with(terms)]
        named = [record for record in dict.fromkeys(records) if self._has_own_name(record)]
        return list(filter(self._is_comparable, fields_within(named[:_MOST_RECORDS])))

    @lazy
    def _asides(self) -> Terms:
        return phrasing.asides(self._place)

    def _has_own_name(self, record: Record) -> bool:
        return any(is_named(label, self.terms, key) for key, label in record.own_labels.items())

    def _is_comparable(self, other: Field) -> bool:
        mine, theirs = self._place.mention, other.mention
        if mine.kind != theirs.kind or other.form not in ("data", "prose") or theirs.minor:
            return False
        if mine.kind == "date":
            return (mine.minute is None) == (theirs.minute is None)
        return not theirs.unit or not mine.unit or theirs.unit == mine.unit

    def _depth_that_prefers(self, other: Field, holder: Field) -> int | None:
        """Which passage, from the narrowest, names the other field in place of the holder, if any does."""
        if self._is_the_event_named(other, holder):
            return 0
        holder_words = holder.name.words & self._nearest - holder.name.period
        both_are_prose = holder.form == other.form == "prose" and holder.source.id not in GIVEN
        if not both_are_prose and not holder_words <= other.name.words | self._naming(other.record, holder):
            return None
        if both_are_prose and (
            self._counts_something_else(other, holder) or restates(self._place, other, holder)
        ):
            return 0
        is_named_instead = self._names_field_instead(other, holder)
        may_be_meant = (
            both_are_prose or _is_same_field(other, holder) or self._are_both_amounts(other, holder)
        )
        if not may_be_meant and not is_named_instead:
            return None
        choice, depth = self._choose(other, holder)
        if choice is Choice.RIVAL:
            return depth
        if choice is Choice.NEITHER and is_named_instead and self._is_about(other, holder):
            return depth
        return None

    def _naming(self, record: Record, field: Field) -> Terms:
        """The terms that name a record, and not this field."""
        if field.mention.kind != "figure" or not field.name.words & record.terms & self._nearest:
            return record.terms
        return record.terms - phrasing.spelled_as_the_field(self._place, field, record)

    def _is_the_event_named(self, other: Field, holder: Field) -> bool:
        """In "shipped on May 6", the word before the date names another of the record's: `shipped_on`."""
        if holder.mention.kind != "date" or other.record is not holder.record or holder.form != "data":
            return False
        key = words_of(other.path.rpartition(".")[2]) - _WHEN
        return bool(key) and key == phrasing.event_of(self._place) and not key & holder.name.words

    def _counts_something_else(self, other: Field, holder: Field) -> bool:
        """In a summary such as "3 failed, 41 passed", the one word by each count is its field's name."""
        if not all(each.mention.integer and not each.mention.is_year for each in (other, holder)):
            return False
        are_counts = len(other.name.words) == len(holder.name.words) == 1 and other.source is holder.source
        return are_counts and other.name.words <= self._nearest and not holder.name.words & self._nearest

    def _are_both_amounts(self, other: Field, holder: Field) -> bool:
        """In "Kettle: $54.85" no field is named, so any amount of the kettle's may be meant."""
        is_an_amount = self._place.mention.unit == "money" or "." in self._place.text
        return is_an_amount and other.form == holder.form == "data" and not other.mention.integer

    def _names_field_instead(self, other: Field, holder: Field) -> bool:
        named = other.name.words & self._nearest - self._asides
        if not named or not is_field_named(other, self.terms):
            return False
        if holder.source.id == "task":
            return is_field_named(other, self._nearest)
        extra = named - holder.name.words - self._naming(holder.record, other) - other.name.period
        if other.record is holder.record:
            return bool(extra) and other.form == "data" and is_field_named(other, self._nearest)
        return bool(extra - GENERIC) and other.form == "data"

    def _is_about(self, other: Field, holder: Field) -> bool:
        """With no label to tell their records apart, whether the other field's is still the one meant."""
        if other.record is holder.record:
            return True
        place = self._place
        is_stated = not (place.sentence.is_hypothetical or NEGATION.search(place.sentence.text))
        if place.mention.kind != "figure" or not is_stated or _NOT_ITS_VALUE_NOW.search(place.before):
            return False
        labels = other.record.labels
        if holder.form == "data" and holder.source.id != "task":
            return not self.fit(holder) and any(label.ids & self.terms for label in labels.values())
        if holder.source.id == "task" and not self._facts.columns.of(other).is_longer_than(1):
            return True
        return any(is_named(label, self.terms, key) for key, label in labels.items())

    def _choose(self, other: Field, holder: Field) -> tuple[Choice, int]:
        """The narrowest passage that tells their records apart decides. Failing that, it is the sentence."""
        key = (other.record, other.name.period, holder.record, holder.name.period)
        if key not in self._choices:
            theirs, mine = labels_of(other), labels_of(holder)
            choices = ((_choice(theirs, mine, terms), depth) for depth, terms in enumerate(self._scopes))
            decided = (pair for pair in choices if pair[0] is not Choice.NEITHER)
            self._choices[key] = next(decided, (Choice.NEITHER, min(1, len(self._scopes) - 1)))
        return self._choices[key]


def _choice(rival: dict[str, Label], holder: dict[str, Label], terms: Terms) -> Choice:
    """The rival needs a label that is named where the holder has another. An id outweighs any other label."""
    for_rival = [
        it for key, it in rival.items() if key in holder and _is_preferred(it, holder[key], terms, key)
    ]
    shared = frozenset().union(*(label.terms for label in rival.values()))
    for_holder = []
    for key, label in holder.items():
        is_only_its = is_named(label, terms, key) and not label.terms & terms <= shared
        if is_only_its or (key in rival and _is_preferred(label, rival[key], terms, key)):
            for_holder.append(label)
    if any(label.ids & terms for label in for_rival) and not any(label.ids & terms for label in for_holder):
        return Choice.RIVAL
    if for_holder:
        return Choice.HOLDER
    return Choice.RIVAL if for_rival else Choice.NEITHER


def _is_preferred(label: Label, other: Label, terms: Terms, key: str) -> bool:
    """It has the other's hits and more; or those and nothing else, as "Sales" has over "Cost of sales"."""
    if label is other or label.terms.isdisjoint(terms):
        return False
    hits, other_hits = label.terms & terms, other.terms & terms
    if key == "period":
        return hits > other_hits
    if not is_named(label, terms, key):
        return False
    return hits > other_hits or (hits == other_hits == label.terms != other.terms)


def _is_bound(mention: Mention, holder: Field) -> bool:
    """Ids and years name records, and are not their figures."""
    if mention.kind not in ("figure", "date") or mention.is_year or mention.minor:
        return False
    return holder.form != "key" and holder.mention.kind == mention.kind


def _is_same_field(other: Field, holder: Field) -> bool:
    if holder.form != "data" or other.form != "data":
        return False
    both_are_periods = bool(other.name.period and holder.name.period)
    return (
        other.name.text == holder.name.text or both_are_periods or bool(other.name.words & holder.name.words)
    )


def _holds(field: Field, mention: Mention) -> bool:
    if any(amount.covers(size) for amount in mention.amounts for size in field.sizes):
        return True
    keys = {*mention.needs, *(key for combination in mention.combinations for key in combination.all_of)}
    return mention.kind == "date" and not keys.isdisjoint(field.mention.provides)
