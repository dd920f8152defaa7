"""Choosing the figures that an unshown calculation may have used: those that are named or stand nearby."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, groupby
from typing import NamedTuple

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.columns import Column
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field, Label, Record
from earnest.provenance.values.formulas import COUNTS, MEAN, MEDIAN, Formula, Operand, Result, added
from earnest.provenance.values.naming import fields_within, is_named
from earnest.provenance.words import Terms, words_of
from earnest.support.numbers import Unit

_RATE = re.compile(r"%|percent|pct", re.IGNORECASE)
_PER = re.compile(r"\bper (?P<noun>[a-z]+)", re.IGNORECASE)
_PER_AFTER = re.compile(r"(?: (?:an?|per|(?:for|on) each) | ?/ ?)(?P<noun>[a-z]+)")
_FEW_COLUMNS = 12
"""When the results have no more columns than this, all of them are meant, named or not."""
_MOST_RECORDS, _MOST_LINES, _MOST_PAIRED, _LONGEST_RANKED = 16, 24, 6, 40
_MOST_CHANGED = 2
LONGEST_GROUPED = 500
_AHEAD = 0.02


class Group(NamedTuple):
    """Operands that belong together, and how well they are named."""

    score: float
    operands: Sequence[Operand]
    is_arbitrary: bool = False
    """It is a part of a column, and other members are named as well as its own."""
    is_a_share: bool = False
    """It is a part and the whole that has it."""
    memo: dict[tuple[Formula, Unit], list[Result]] | None = None
    """A long column keeps its results, so that it is not gone through again for each figure in a draft."""
    column: Column | None = None
    """That column. Its last operand may stand for many figures."""

    def results(self, formula: Formula, unit: Unit) -> Iterator[Result]:
        if self.memo is None:
            return formula.apply(self.operands, unit)
        if (formula, unit) not in self.memo:
            self.memo[formula, unit] = [result.abridged() for result in self._over_column(formula, unit)]
        return iter(self.memo[formula, unit])

    def _over_column(self, formula: Formula, unit: Unit) -> Iterator[Result]:
        if formula is MEDIAN and self.column and any(formula.apply(self.operands, unit)):
            return MEAN.apply([operand_of(field) for field in self.column.middle()], unit)
        return formula.apply(self.operands, unit)


def operand_of(field: Field) -> Operand:
    unit = field.mention.unit
    if not unit and field.form == "data" and _RATE.search(field.name.text):
        unit = "percent"
    text = f"(-{field.text.lstrip('-')})" if field.is_negative else field.text
    return Operand(field.value, text, unit, field, field.scales)


class Selection:
    """The fields that a sentence and the question name, in the groups in which they may be combined."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._whole_columns: dict[Column, Group] = {}

    def groups(self, near: Terms, far: Terms) -> list[Group]:
        """The best first. `near` has the sentence's terms, and `far` those around it and the question's."""
        scores = {field: _score(field, near, far) for field in self.fields(near, far) if field.is_quantity}
        ranked = sorted(scores, key=lambda field: -scores[field])
        rows: dict[object, list[Field]] = defaultdict(list)
        columns: dict[Column, list[Field]] = defaultdict(list)
        for field in ranked:
            rows[field.record.parent if field.form == "prose" else field.record].append(field)
            columns[self._facts.columns.of(field)].append(field)

        groups: list[Group] = []
        for row in _not_passed_over(list(rows.values())[:_MOST_LINES], near, far):
            groups += _within(row, scores, is_a_series=all(field.name.period for field in row))
            groups += _runs(row, scores)
        for column in list(columns)[:_MOST_LINES]:
            members = [field for field in column.first(_LONGEST_RANKED) if field.is_quantity]
            if column.is_longer_than(_LONGEST_RANKED):
                members = columns[column]
                groups.append(self._whole(column)._replace(score=scores[members[0]]))
            scores |= {field: _score(field, near, far) for field in members if field not in scores}
            groups += _within(members[:_LONGEST_RANKED], scores, is_a_series=True)
            groups += self._line_totals(members, scores)
            if self._may_be_grouped(column, near, far):
                groups += _by_category(column.first(LONGEST_GROUPED), scores, near, far)
        for first, second in combinations(ranked[:_MOST_PAIRED], 2):
            is_in_column = self._facts.columns.of(first) is self._facts.columns.of(second)
            if first.record is not second.record and not is_in_column and not _are_askew(first, second):
                groups.append(_group((first, second), scores, penalty=0.5))
        for field in ranked[:_MOST_CHANGED]:  # A balance, less the payment that was just made.
            moved = (operand_of(amount) for amount in self._facts.admitted.moved)
            groups += [Group(scores[field] - 0.5, (operand_of(field), amount)) for amount in moved]
        return sorted(groups, key=lambda group: -group.score)

    def fields(self, near: Terms, far: Terms) -> list[Field]:
        facts = self._facts
        records = facts.records_with(near)[:_MOST_RECORDS] + facts.records_with(far)[:_MOST_RECORDS]
        columns = facts.columns.named(near)[:_MOST_LINES] + facts.columns.named(far)[:_MOST_LINES]
        first_few = facts.columns.first(_FEW_COLUMNS + 1)
        if len(first_few) <= _FEW_COLUMNS:
            columns += first_few
        in_columns = (field for column in columns for field in column.first(_LONGEST_RANKED))
        return list(dict.fromkeys([*fields_within(records), *in_columns, *facts.admitted.asked]))

    def columns_of(self, groups: list[Group]) -> Iterator[Column]:
        """The first few columns that these groups draw on, except any that is too long to go through."""
        fields = (operand.field for group in groups for operand in group.operands[:2] if operand.field)
        heads = dict.fromkeys(self._facts.columns.of(field).head for field in fields)
        columns = map(self._facts.columns.of, list(heads)[:_MOST_PAIRED])
        return (it for it in columns if not it.is_longer_than(LONGEST_GROUPED))

    def _may_be_grouped(self, column: Column, near: Terms, far: Terms) -> bool:
        """A label that records share is named, or its key is. Otherwise their rows need not be read."""
        keys = {key for field in column.first(_LONGEST_RANKED) for key in field.record.own_labels}
        return any(words_of(key) & near for key in keys) or self._facts.is_shared(near | far)

    def _whole(self, column: Column) -> Group:
        if column not in self._whole_columns:
            fields, unread = column.quantities(self._facts.admitted.guessed)
            operands = [operand_of(field) for field in fields]
            if unread:
                operands.append(Operand(sum(unread), "…", figures=len(unread)))
            self._whole_columns[column] = Group(0, operands, memo={}, column=column)
        return self._whole_columns[column]

    @staticmethod
    def _line_totals(column: list[Field], scores: dict[Field, float]) -> Iterator[Group]:
        """Each price times the quantity beside it, as on an invoice."""
        lines = []
        for price in column:
            others = (it for it in price.record.quantities[:_LONGEST_RANKED] if it is not price)
            quantity = next((it for it in others if it.name.words & COUNTS and it.mention.integer), None)
            if not quantity or price.name.words & COUNTS:
                return
            text = f"{price.text} × {quantity.text}"
            total = price.value * quantity.value
            lines.append(Operand(total, text, price.mention.unit, None, price.scales, (price, quantity)))
        if len(lines) > 1:
            yield Group(min(scores[field] for field in column), lines)


def overall_rates(place: Place, facts: Facts) -> Iterator[Result]:
    """For "$29 a box": the total of another column, over that of the column which counts boxes."""
    per = _PER_AFTER.match(place.after) or _PER.search(place.clause.text)
    if not per or place.mention.unit == "percent":
        return
    for named in facts.columns.named(words_of(per["noun"]))[:_MOST_PAIRED]:
        column = [] if named.is_longer_than(LONGEST_GROUPED) else named.first(LONGEST_GROUPED)
        if len(column) < 2 or not all(it.is_quantity for it in column):
            continue
        # A sentence that names some of the rows gives their rate, and not that of all.
        are_named = {
            any(is_named(label, place.sentence.terms) for label in field.record.own_labels.values())
            for field in column
        }
        count = _summed(column)
        for field in (
            column[0].record.quantities[:_MOST_PAIRED] if len(are_named) == 1 and count.value else ()
        ):
            other = facts.columns.of(field)
            others = other.first(len(column) + 1)
            if other is not named and len(others) == len(column):
                total = _summed(others)
                yield Result(total.value / count.value, "{} / {}", (total, count))


def _not_passed_over(rows: list[list[Field]], near: Terms, far: Terms) -> Iterator[list[Field]]:
    """Where the sentence names some records of a list, arithmetic within one of the others is not meant."""

    def is_called(record: Record, terms: Terms) -> bool:
        names = (label for label in record.own_labels.values() if label.ids or label.is_proper_name)
        return any(is_named(name, terms) for name in names)

    lists = {row[0].record.parent for row in rows if row[0].form == "data" and is_called(row[0].record, near)}
    for row in rows:
        record = row[0].record
        is_hinted_at = any(label.terms & (near | far) for label in record.own_labels.values())
        if record.parent not in lists or is_hinted_at:
            yield row


def _within(line: list[Field], scores: dict[Field, float], *, is_a_series: bool) -> Iterator[Group]:
    """The groups in one row or column: the whole, its best named parts, and pairs."""
    ranked = sorted(line, key=lambda field: -scores[field])
    for count in range(3, len(ranked) + 1):
        if count == len(ranked) or scores[ranked[count]] < scores[ranked[count - 1]]:
            chosen = set(ranked[:count])
            yield _group([field for field in line if field in chosen], scores, penalty=-0.01)
    parts = [field for field in line if not _is_a_total(field)]
    if 2 < len(parts) < len(line):
        yield _group(parts, scores, penalty=-_AHEAD)
    dated = [field for field in line if field.name.period and field.mention.unit == ranked[0].mention.unit]
    if 1 < len(dated) < len(line):
        yield _group(dated, scores)
    pairs = [
        *combinations(ranked[:_MOST_PAIRED], 2),
        *((ranked[0], other) for other in ranked[_MOST_PAIRED:]),
    ]
    for first, second in pairs:
        distance = min(abs(line.index(first) - line.index(second)), _MOST_PAIRED)
        stands_out = len(ranked) == 2 or scores[second] > scores[ranked[2]]
        pair = _group((first, second), scores, penalty=0.02 * distance)
        yield pair._replace(is_arbitrary=is_a_series and not stands_out)
    if len(line) > 1:
        best = [field for field in ranked if scores[field] == scores[ranked[0]]]
        part = best if len(best) < len(line) else ranked[:1]
        yield Group(scores[ranked[0]] - 1, (_summed(part), _summed(line)), is_a_share=True)


def _is_a_total(field: Field) -> bool:
    row = field.record.own_labels.get("row")
    return row is not None and row.text.lower().startswith("total")


def _by_category(column: list[Field], scores: dict[Field, float], near: Terms, far: Terms) -> Iterator[Group]:
    """Subtotals, as SQL's GROUP BY gives them: the rows that share a named label, such as a quarter."""
    categories: dict[tuple[str, Label], list[Field]] = defaultdict(list)
    for field in column if len(column) > 2 else ():
        for key, label in field.record.own_labels.items():
            if field.is_quantity:
                categories[key, label].append(field)

    subtotals: dict[str, list[Group]] = defaultdict(list)
    for (key, label), members in categories.items():
        is_meant = is_named(label, near | far) or words_of(key) & near
        if not is_meant or not 1 < len(members) < len(column):
            continue
        score = min(_score(field, near, far) for field in members[:_MOST_PAIRED])
        subtotal = _summed(members)
        subtotals[key].append(Group(score, (subtotal,)))
        # Rows that are named only by a label they share are not meant one by one, so their total comes first.
        yield Group(score + _AHEAD, [operand_of(field) for field in members])
        best = max(members, key=lambda field: scores.get(field, 0))
        if scores.get(best, 0) > score:
            yield Group(scores[best], (operand_of(best), subtotal), is_a_share=True)
    for alike in subtotals.values():
        for first, second in combinations(alike[:_MOST_PAIRED], 2):
            yield Group((first.score + second.score) / 2 + _AHEAD, (*first.operands, *second.operands))


def _are_askew(first: Field, second: Field) -> bool:
    """They share a table, but no row or column, as last year's returns and this year's orders do."""
    if first.form != "data" or first.record.parent is not second.record.parent:
        return False
    return any(field.name is second.name for field in first.record.fields[:_LONGEST_RANKED])


def _runs(row: list[Field], scores: dict[Field, float]) -> Iterator[Group]:
    """Counts that prose lists one after another, as in "3 failed, 41 passed, 2 skipped"."""
    if row[0].form != "prose" or not row[0].record.parent:
        return
    clauses = row[0].record.parent.first_children(_LONGEST_RANKED)
    in_order = [field for clause in clauses for field in clause.quantities]
    for is_count, members in groupby(in_order, key=lambda field: bool(field.mention.integer)):
        run = [field for field in members if field in scores]
        if is_count and 2 < len(run) < len(row):
            best = max(run, key=lambda field: scores[field])
            yield Group(scores[best], [operand_of(field) for field in run])
            yield Group(scores[best], (operand_of(best), _summed(run)), is_a_share=True)


def _summed(fields: list[Field]) -> Operand:
    if len(fields) == 1:
        return operand_of(fields[0])
    text = added(len(fields)).format(*(field.text for field in fields))
    total = sum(field.value for field in fields)
    return Operand(total, f"({text})", fields[0].mention.unit, None, fields[0].scales, tuple(fields))


def _group(fields: Sequence[Field], scores: dict[Field, float], penalty: float = 0) -> Group:
    mean = sum(scores[field] for field in fields) / len(fields)
    return Group(mean - penalty, [operand_of(field) for field in fields])


def _score(field: Field, near: Terms, far: Terms) -> float:
    """How well a field is named. The sentence counts for more than what is around it."""
    labels = (field.name, *field.record.labels.values())
    score = sum(_label_score(label, near, far) for label in labels)
    name = field.record.own_labels.get("name")
    return score + 1 if name and name.is_proper_name and is_named(name, near) else score


@lru_cache(maxsize=512)
def _label_score(label: Label, near: Terms, far: Terms) -> float:
    """The fields of a row, and those of a column, share their labels."""
    return max(_coverage(label, near), 0.7 * _coverage(label, near | far))


def _coverage(label: Label, terms: Terms) -> float:
    if not label.terms.isdisjoint(terms):
        if label.ids & terms:
            return 1.5
        words = label.terms - label.period
        hits = len(words & terms)
        return (hits / len(words) + 0.2 * hits if hits else 0) + bool(label.period & terms)
    return 0
