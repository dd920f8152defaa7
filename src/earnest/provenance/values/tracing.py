"""Giving each value in a draft its status.

A value is first looked for in the sources, where its sentence says that it should be. One that is not there
may still follow from others: by shown working, by a change of unit, or by arithmetic over what is named.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from earnest.core.claims import GIVEN
from earnest.provenance.drafts.draft import Draft, Place, Sentence
from earnest.provenance.findings import Findings
from earnest.provenance.mentions.operators import is_constant
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.index import MOST_HOLDERS
from earnest.provenance.sources.records import Field
from earnest.provenance.values import counts, directions, moments, substitutes, units
from earnest.provenance.values.agreement import is_out_of_range, is_wrong_unit
from earnest.provenance.values.binding import Binding
from earnest.provenance.values.currencies import is_another_currency
from earnest.provenance.values.derivation import Derivation, matches
from earnest.provenance.values.formulas import Operand, Worked, added
from earnest.provenance.values.naming import describe
from earnest.provenance.values.operands import Group
from earnest.provenance.values.quoting import quoted
from earnest.provenance.values.working import Working, workings
from earnest.provenance.words import vocabulary
from earnest.support.numbers import Amount

_SHOWN_BEFORE, _SHOWN_AFTER = 12, 6
_MOST_HOLDERS_TESTED = 12
_PAGE = vocabulary("page")
_MOST_LOCATED = 50
_THE_REST = vocabulary("rest remaining remainder other keep kept retain left leave")


@dataclass(eq=False)
class Value:
    """A mention in the draft, and what has been found out about it so far."""

    place: Place
    holder: Field | None = None
    working: Worked | None = None
    is_constant: bool = False
    is_misplaced: bool = False
    """A source has it, but as something else."""
    rival: Field | None = None
    """The field that its sentence names, which has another value."""
    against: tuple[Field, ...] = ()
    """The fields that its first problem speaks of: any rival, and then the one that has its value."""
    is_refuted: bool = False
    """A source gives it the other direction, or its own working comes to something else."""
    problem: str = ""
    scales: tuple[float, ...] = ()

    @property
    def is_sound(self) -> bool:
        return bool(self.holder or self.working)

    @property
    def fields(self) -> tuple[Field, ...]:
        """The one that holds it, or those that it was worked out from."""
        if self.holder:
            return (self.holder,)
        if self.working:
            return tuple(dict.fromkeys(self.working.fields))[:_MOST_LOCATED]
        return ()

    def as_operand(self) -> Operand:
        mention = self.place.mention
        return Operand(mention.value, self.place.text, mention.unit, self.holder, self.scales, self.fields)


class ValueTracer:
    def __init__(self, draft: Draft, facts: Facts) -> None:
        self._draft, self._facts = draft, facts
        self._derivation = Derivation(facts)
        self.values = [Value(place) for place in draft.places()]
        self._at = {value.place.mention.start: value for value in self.values}
        self._sound: list[int] = []
        """Where the sound figures and dates start, in order."""
        self._derived: dict[tuple[float, bool], Value] = {}

    def trace(self, findings: Findings, *, derives: bool) -> None:
        for value in self.values:
            self._look_up(value)
        self._count_own_lists()
        self._sound = [start for start, value in self._at.items() if _is_operand(value)]
        # A second pass is for a total that comes before its parts, where those are derived too.
        for _ in range(2 if derives else 0):
            known = len(self._sound)
            for sentence in self._draft.sentences:
                self._derive_in(sentence)
            if len(self._sound) == known:
                break
        for value in self.values:
            _report(value, self._facts, findings)

    def _look_up(self, value: Value) -> None:
        place = value.place
        holders = self._facts.admitted.holders(place.mention, self._draft.text)
        if holders and not self._may_be_a_page(place):
            holders = [holder for holder in holders if not holder.is_page_number]
        binding = Binding(place, self._facts) if holders and not place.mention.minor else None
        if binding and len(holders) >= MOST_HOLDERS:  # The one that is meant may have been left out.
            holders = list(dict.fromkeys([*holders, *binding.named_holders()]))
        if binding and len(holders) > 1:
            holders.sort(key=lambda holder: (is_wrong_unit(place, holder), -binding.fit(holder)))
        for holder in holders[:_MOST_HOLDERS_TESTED]:
            problem = self._objection(value, holder, binding) if binding else ""
            if not problem:
                value.holder, value.scales = holder, holder.scales
                return
            if not value.problem:
                value.against = (value.rival, holder) if value.rival else (holder,)
            value.problem, value.is_misplaced = value.problem or problem, True
        value.holder = next(quoted(place, self._facts), None)

    def _may_be_a_page(self, place: Place) -> bool:
        """Its clause says so, or it is the whole answer to a question about pages."""
        if place.sentence.words:
            return bool(place.clause.words & _PAGE)
        return bool(self._facts.question & _PAGE)

    def _objection(self, value: Value, holder: Field, binding: Binding) -> str:
        """Why this field does not vouch for the mention, though it has the same value."""
        place = value.place
        if is_wrong_unit(place, holder) or is_out_of_range(place, holder, self._facts):
            held = f"{holder.text} as {describe(holder, binding.terms)}"
            return f"the source has {held}, so the unit of {place.text} is wrong"
        rival = binding.rival_of(holder)
        if not rival:
            problem = directions.wrong_direction(place, holder, self._facts)
            value.is_refuted |= bool(problem)
            return problem or substitutes.wrong_subject(place, holder, self._facts)
        value.rival = value.rival or rival
        held = f"{describe(rival, binding.terms)} is {'-' * rival.is_negative}{rival.text}"
        if holder.source.id in GIVEN and holder.form == "prose" and not holder.record.labels:
            return f"{held}; {place.text} is only in {holder.source.label or holder.source.id}"
        return f"{held}; {holder.text} is {describe(holder, frozenset())}"

    def _count_own_lists(self) -> None:
        lengths = {str(length) for length in self._draft.list_lengths()}
        for value in self.values:
            if not value.is_sound and not value.is_misplaced and value.place.mention.integer in lengths:
                value.working = Worked("the items listed")

    def _derive_in(self, sentence: Sentence) -> None:
        values = [self._at[mention.start] for mention in sentence.mentions]
        if all(value.is_sound or value.is_constant for value in values):
            return
        shown = list(workings(sentence))
        for working in shown:
            self._follow(working, values)
        operands = {operand.start for working in shown for operand in working.operands}
        # Operands first, as the result of the working may rest on them.
        for value in sorted(values, key=lambda each: each.place.mention.start not in operands):
            if not (value.is_sound or value.is_constant or value.is_refuted or value.place.mention.minor):
                self._settle(value, self._unshown_working(value))
                for working in shown if value.is_sound else ():
                    self._follow(working, values)

    def _follow(self, working: Working, values: list[Value]) -> None:
        """If a working's operands are sound, then so is any other figure in its sentence that it comes to."""
        operands = [self._at[mention.start] for mention in working.operands]
        if not any(operand.is_sound for operand in operands):
            return
        for number, operand in enumerate(operands):
            operand.is_constant = not operand.is_sound and working.is_constant(number)
        if not all(operand.is_sound or operand.is_constant for operand in operands):
            return
        scales = tuple({scale for operand in operands for scale in operand.scales})
        fields = tuple(field for operand in operands for field in operand.fields)
        results = list(working.values())
        figures = [value for value in values if value.place.mention.is_quantity and value not in operands]
        is_explained = False
        for value in figures:
            figure = value.place.mention
            if any(
                matches(figure, result, (100,) if figure.unit == "percent" else scales) for result in results
            ):
                is_explained = True
                if not value.is_sound:
                    value.scales = scales
                    self._settle(value, Worked(working.text, fields))
        for value in figures if results and not is_explained else ():
            if not value.is_sound and working.is_offered_for(value.place):
                value.problem = f"{working.text} is {results[0]:,.6g}, not {value.place.text}"
                value.is_refuted = True

    def _settle(self, value: Value, working: Worked | None) -> None:
        if working:
            value.working = working
            insort(self._sound, value.place.mention.start)
            if value.place.mention.amounts:
                self._derived[_identity(value)] = value

    def _unshown_working(self, value: Value) -> Worked | None:
        place, mention = value.place, value.place.mention
        if mention.kind == "date":
            return None if value.is_misplaced else self._by_calendar(place)
        if not mention.is_quantity:
            return None
        nearby = self._nearby(place)
        if is_constant(mention, self._draft.text) and any(
            it.place.sentence is place.sentence for it in nearby
        ):
            value.is_constant = True
            return None
        if _identity(value) in self._derived and not value.is_misplaced and not place.sentence.line.cells:
            return self._derived[_identity(value)].working
        restated = next(self._restatements(place, nearby), None) or self._sum_of_shares(place)
        if restated:
            return restated
        if units.unit_after(place) and (duration := self._by_calendar(place)):
            return duration
        count = counts.counted(place, self._facts) if mention.integer else ""
        if count:
            return Worked(count)
        return self._arithmetic(value, [each for each in nearby if each.place.mention.is_quantity])

    def _restatements(self, place: Place, nearby: list[Value]) -> Iterator[Worked]:
        """The workings by which it is one sound figure put another way: in another unit, or for a year."""
        binding = Binding(place, self._facts)
        for field, working in units.conversions(place, self._facts):
            is_another_unit = field.value == place.mention.value and is_wrong_unit(place, field)
            if not is_another_unit and not binding.rival_of(field):
                yield Worked(working, (field,))
        for amount, step in (*units.rates(place), *units.shares(place, self._facts)):
            for field in self._facts.admitted.known.near(amount):
                if not binding.rival_of(field):
                    yield Worked(f"{field.text} {step}", (field,))
            for other in nearby:
                if other.place.mention.unit == "money" and amount.covers(other.place.mention.value):
                    yield Worked(f"{other.place.text} {step}", other.fields)
        if place.mention.unit == "percent" and place.clause.words & _THE_REST:
            said = place.mention.amounts[0]
            for field in self._facts.admitted.known.near(Amount(abs(100 - said.value), said.slack)):
                if field.mention.unit == "percent":
                    yield Worked(f"100% - {field.text}", (field,))

    def _arithmetic(self, value: Value, nearby: list[Value]) -> Worked | None:
        place = value.place
        shown = list(_shown_groups(place, nearby))
        if value.is_misplaced:
            result = self._derivation.find_if_called_for(place, shown, value.rival)
        else:
            result = self._derivation.find(place, shown)
        if not result:
            return None
        is_money = place.mention.unit == "money"
        if is_money and result.fields and all(is_another_currency(place, it) for it in result.fields):
            value.problem = f"the source has another currency, so the unit of {place.text} is wrong"
            return None
        fields = [operand.field for operand in result.operands[:2] if operand.field]
        if result.is_gap and len(fields) == 2:
            value.problem = directions.wrong_difference(place, *fields, is_relative=result.is_relative)
            if value.problem:
                return None
        value.scales = result.scales
        result = self._derivation.over_named_fields(place, result) or result
        return Worked(result.working, result.fields)

    def _nearby(self, place: Place) -> list[Value]:
        at = bisect_left(self._sound, place.mention.start)
        return [self._at[start] for start in self._sound[max(0, at - _SHOWN_BEFORE) : at + _SHOWN_AFTER]]

    def _by_calendar(self, place: Place) -> Worked | None:
        shown = [(value.place, value.fields) for value in self._nearby(place)]
        named = self._derivation.selection.fields(*self._derivation.terms_around(place))
        work_out = moments.shifted if place.mention.kind == "date" else moments.duration
        return work_out(place, shown, named, self._facts)

    def _sum_of_shares(self, place: Place) -> Worked | None:
        """100% is what the other percentages of its column or its list come to, but for their rounding."""
        lines = place.sentence.line.siblings
        if not lines or (place.mention.unit, place.mention.value) != ("percent", 100):
            return None
        shares = [
            value
            for value in self.values
            if value.place.sentence.line.siblings is lines
            and value.place.mention.unit == "percent"
            and value.place is not place
            and (not place.sentence.line.cells or value.place.column == place.column)
        ]
        amounts = [share.place.mention.amounts[0] for share in shares]
        whole = Amount(sum(it.value for it in amounts), sum(it.slack for it in amounts))
        if not whole.covers(100) or not all(share.is_sound for share in shares):
            return None
        fields = tuple(field for share in shares for field in share.fields)
        return Worked(added(len(shares)).format(*(share.place.text for share in shares)), fields)


def _is_operand(value: Value) -> bool:
    return value.is_sound and value.place.mention.kind in ("figure", "date")


def _identity(value: Value) -> tuple[float, bool]:
    return value.place.mention.value, value.place.mention.unit == "percent"


def _shown_groups(place: Place, nearby: list[Value]) -> Iterator[Group]:
    """Pairs and unbroken runs of the figures near a mention, the nearest first."""
    position = sum(value.place.mention.start < place.mention.start for value in nearby)
    distance = {value: abs(n - position + 0.4) for n, value in enumerate(nearby)}
    groups = [list(pair) for pair in combinations(nearby, 2)]
    alike = [value for value in nearby if value.place.mention.unit == place.mention.unit]
    groups += [alike[first:last] for first in range(len(alike)) for last in range(first + 3, len(alike) + 1)]

    def remoteness(group: list[Value]) -> float:
        is_a_run = len(group) > 2
        distances = [distance[value] for value in group]
        return 2 * min(distances) + 1 + len(group) / 10 if is_a_run else sum(distances)

    operands = {value: value.as_operand() for value in nearby}
    for group in sorted(groups, key=remoteness):
        if not place.sentence.line.cells or _is_in_line_with(place, group):
            yield Group(0, [operands[value] for value in group])


def _is_in_line_with(cell: Place, group: list[Value]) -> bool:
    """A table's cell is worked out from its own row or its own column, or from outside the table."""
    others = [value.place for value in group if value.place.sentence.line.cells]
    if any(other.sentence is cell.sentence for other in others):
        return True
    return all(other.column == cell.column for other in others)


def _report(value: Value, facts: Facts, findings: Findings) -> None:
    mention = value.place.mention
    span = mention.start, mention.end
    if mention.minor or value.is_constant:
        return
    fields = value.fields if value.is_sound else value.against
    locations = [facts.admitted.location_of(field) for field in fields]
    if value.holder:
        findings.traced(mention.kind, span, value.holder.source, locations[0])
    elif value.working:
        findings.derived(mention.kind, span, value.working.text, locations)
    else:
        findings.untraced(mention.kind, span, value.problem, locations)
