"""Subtotals by status, where a sentence has its own word for it: what is "owed" is all that is not `paid`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.columns import Column
from earnest.provenance.sources.records import Field, label
from earnest.provenance.values.formulas import MEAN, TOTAL, Result
from earnest.provenance.values.naming import GENERIC, is_named
from earnest.provenance.values.operands import LONGEST_GROUPED, operand_of
from earnest.provenance.words import NEGATION, Terms, vocabulary, words_of

_STATUS = vocabulary("status state stage")
_MOST_STATUSES = 6


def subtotals(place: Place, columns: Iterable[Column], question: Terms) -> Iterator[Result]:
    """Each column's totals over the records with one status, and over all but those."""
    words = place.scopes[0].words or question
    if place.mention.unit == "percent" or words & MEAN.cues:
        return
    is_negated = bool(NEGATION.search(place.scopes[0].text))
    for column in (it for it in columns if _may_name_a_status(words, it.head)):
        for part in _parts(column.first(LONGEST_GROUPED), words, is_negated=is_negated):
            if len(part) > 1 and all(field.is_quantity for field in part):
                yield from TOTAL.apply([operand_of(field) for field in part], place.mention.unit)


def _parts(column: list[Field], words: Terms, *, is_negated: bool) -> Iterator[list[Field]]:
    by_status: dict[str, list[Field]] = defaultdict(list)
    for field in column:
        by_status[_status_of(field)].append(field)
    if not 1 < len(by_status) <= _MOST_STATUSES:
        return
    named = [status for status in by_status if is_named(label(status), words)]
    if not named:
        yield from by_status.values()
    # A status that the sentence spells out is the one meant, unless it is denied.
    if not named or is_negated:
        for status in named or by_status:
            yield [field for field in column if _status_of(field) != status]


def _status_of(field: Field) -> str:
    labels = field.record.own_labels
    return next((it.text for key, it in labels.items() if label(key).words & _STATUS), "")


def _may_name_a_status(words: Terms, field: Field) -> bool:
    """With no word but those for the list and its sum, as in "the invoices total", all of it is meant."""
    known = (
        words_of(f"{field.source.tool} {field.path}") | field.record.terms - label(_status_of(field)).terms
    )
    return bool(words - known - GENERIC - TOTAL.cues)
