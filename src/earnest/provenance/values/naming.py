"""Whether a passage names a record or a field."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from earnest.provenance.sources.records import Field, Label, Record, label
from earnest.provenance.words import Terms, vocabulary

GENERIC = vocabulary(
    "total amount value number count num sum figure usd eur gbp dollars cents percent pct gb mb kb ms kg km"
)
"""Words in a field's name that say little of what it holds."""

_NAME = vocabulary("name title")
_MOST_WORDS_IN_A_NAME = 4
_MOST_RECORDS_WITHIN = 40


def is_named(label: Label, terms: Terms, key: str = "") -> bool:
    """One id names a label, and so do most of its words, or half of a person's name."""
    if label.terms.isdisjoint(terms):
        return False
    if label.ids & terms:
        return True
    if label.terms == label.period and len(label.terms) == 2:  # "March" names the row for 2026-03.
        return any(term in terms for term in label.terms if not term.startswith("year:"))
    hits, needed = len(label.terms & terms), len(label.terms)
    if label.is_proper_name and key not in ("row", "section", "key"):
        return hits > 0 and hits * 2 >= needed
    return hits * 2 > needed


def is_field_named(field: Field, terms: Terms) -> bool:
    """Every word of its name that means something is there."""
    telling = field.name.words - GENERIC - field.name.period or field.name.words or field.name.terms
    return bool(telling) and telling <= terms


def labels_of(field: Field) -> dict[str, Label]:
    """Its record's labels. A heading such as "June 2019" says which record a figure is, as a label does."""
    if field.form == "data" and field.name.period:
        return field.record.labels | {"period": field.name.as_period}
    return field.record.labels


def records_within(records: Iterable[Record]) -> Iterator[Record]:
    """These records, and the first few inside each."""
    seen: set[Record] = set()
    for outer in records:
        for record in islice(_with_descendants(outer), _MOST_RECORDS_WITHIN):
            if record not in seen:
                seen.add(record)
                yield record


def fields_within(records: Iterable[Record]) -> Iterator[Field]:
    for record in records_within(records):
        yield from islice(record.fields, _MOST_RECORDS_WITHIN * 2)


def _with_descendants(record: Record) -> Iterator[Record]:
    yield record
    for child in record.first_children(_MOST_RECORDS_WITHIN):
        yield from _with_descendants(child)


def describe(field: Field, terms: Terms) -> str:
    """A field as a sentence with these terms would call it, such as "A-101's total"."""
    if field.form == "prose":
        subject = field.record.own_labels.get("subject")
        return f"{subject.text}'s figure" if subject else f'the figure in "{_clause_of(field)}"'
    name, owner = field.name.text, _owner(field, terms)
    if owner:
        return f"{owner.text}'s {name or 'figure'}"
    return f"the {name}" if name else f"the figure in {field.source.label or field.source.id}"


def _clause_of(field: Field) -> str:
    """Its name, without the keys that lead to its text."""
    clause = field.name.text
    for key in re.split(r"[.\[\]]+", field.path):
        clause = clause.removeprefix(f"{key} ")
    return clause.strip(" .,;")


def _owner(field: Field, terms: Terms) -> Label | None:
    """The label that says whose field it is: one that is named, or else the nearest record's id."""
    labels = {key: it for key, it in field.record.labels.items() if _identifies(field.record, key, it)}
    if field.mention.day:  # A date is not known by itself.
        labels = {key: it for key, it in labels.items() if not it.period}
    own = list(field.record.own_labels.values())
    named = [it for key, it in labels.items() if is_named(it, terms, key)]
    candidates = named or [it for it in labels.values() if it in own] or labels.values()
    return max(candidates, key=lambda it: (it in own, bool(it.ids)), default=None)


def _identifies(record: Record, key: str, name: Label) -> bool:
    """A record that stands alone is known by its id, its name or what was asked for, and by no other text."""
    while key not in record.own_labels and record.parent:
        record, key = record.parent, key.removeprefix("^") if key[1:] in record.own_labels else key
    if not record.parent:
        return len(name.text.split()) <= _MOST_WORDS_IN_A_NAME
    is_one_of_many = record.parent.parent is not None
    return is_one_of_many or label(key).words <= _NAME or (label(key).is_identifying and bool(name.ids))
