"""Finding the arithmetic behind a figure whose working is not shown.

Some sum or ratio of enough numbers comes close to any figure. So results are tried in order, the likeliest
first, and the search stops when a match could well be luck. That is soon for "54%", and late for "39,512.75".
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice

from earnest.provenance.drafts.draft import Place
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.values.formulas import (
    DIFFERENCE,
    FORMULAS,
    GROWTH,
    MEAN,
    PRODUCT,
    RATIO,
    SHARE,
    TOTAL,
    Formula,
    Operand,
    Result,
)
from earnest.provenance.values.naming import fields_within
from earnest.provenance.values.operands import Group, Selection, operand_of, overall_rates
from earnest.provenance.values.statuses import subtotals
from earnest.provenance.words import Terms, vocabulary
from earnest.support.numbers import Amount, Unit

LUCK = 0.05
"""The search ends when a wrong figure would have had this chance of matching some result."""

_NEAR = 0.4
"""A result within this fraction of the figure is one that a wrong figure might have hit."""
_ALWAYS_TRIED = 2
_MOST_RESULTS = 1500
_MOST_GROUPS, _MOST_COMBINED = 150, 10
_LARGEST_COUNT = 12
_EXCLUDING = vocabulary("excluding except without other rest remaining apart")
_BY_TWO = vocabulary("half halve double")
_TIMES = re.compile(r"[x×](?![\w ]?\d|\w)|-?fold\b")
_NOISE = 1e-12


def matches(figure: Mention, value: float, scales: Sequence[float] = ()) -> bool:
    """The figure is this value as rounded, at any scale that its operands were given in."""
    sizes = [abs(value), *(abs(value) * scale for scale in scales)]
    return any(_covers(amount, size) for amount in _readings(figure) for size in sizes)


def _readings(figure: Mention) -> Sequence[Amount]:
    return figure.amounts[:1] if figure.unit == "percent" else figure.amounts


def _covers(amount: Amount, size: float) -> bool:
    return abs(size - amount.value) <= amount.slack + amount.value * _NOISE


class Derivation:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self.selection = Selection(facts)

    def terms_around(self, place: Place) -> tuple[Terms, Terms]:
        """Those of its sentence; and those around that, of the question, and of what was last written to."""
        sentence = place.sentence
        around = [*sentence.context, *filter(None, [sentence.previous])]
        wider = frozenset().union(*(passage.terms for passage in around))
        return sentence.terms - place.own_terms, wider | self._facts.question | self._facts.last_written

    def find(self, place: Place, shown: Sequence[Group]) -> Result | None:
        """`shown` has the sound figures that stand near it in the draft."""
        near, far = self.terms_around(place)
        cued = [formula for formula in FORMULAS if formula.cues & place.clause.words]
        if _TIMES.match(place.after):
            cued.insert(0, RATIO)
        hinted = [formula for formula in FORMULAS if formula.cues & (near | far)]
        if place.mention.unit == "percent":
            hinted += [SHARE, GROWTH]
        if place.sentence.line.cells or place.sentence.line.is_json:
            hinted.append(RATIO)  # A heading may be jargon, such as "CPA".
        others = [formula for formula in FORMULAS if not formula.needs_a_cue]

        # A formula that is less called for waits until the better ones have been tried on more groups.
        delays: dict[Formula, int] = {}
        for formulas, delay in ((cued, 1), (hinted, 2 if cued else 1), (others, 6)):
            delays |= {formula: delay for formula in formulas if formula not in delays}
        if MEAN in cued and TOTAL not in cued:  # An average is not a sum.
            del delays[TOTAL]
        named = self.selection.groups(near, far)[:_MOST_GROUPS]
        if place.mention.unit == "percent" and place.after.startswith(" of "):
            named.sort(key=lambda group: -group.score - group.is_a_share)
        tries = _in_order(delays, shown, named)
        tries += _with_counts(place, named)
        unit = place.mention.unit
        results = chain(
            subtotals(place, self.selection.columns_of(named), self._facts.question),
            overall_rates(place, self._facts),
            _first_steps(tries, unit),
            _second_steps(tries, named, near | far, unit),
        )
        return _first_match(place.mention, results)

    def find_if_called_for(self, place: Place, shown: Sequence[Group], rival: Field | None) -> Result | None:
        """For a figure that a source has as something else: its words must ask for a formula."""
        near, far = self.terms_around(place)
        words = near - (rival.name.words | rival.record.terms if rival else frozenset())
        formulas = [formula for formula in FORMULAS if formula.cues & words]
        if place.mention.unit == "percent" and not rival:
            formulas += [SHARE, GROWTH]
        named = self.selection.groups(near, far)[:_MOST_GROUPS] if formulas else []
        results = _first_steps(_in_order(dict.fromkeys(formulas, 1), shown, named), place.mention.unit)
        return _first_match(place.mention, results)

    def over_named_fields(self, place: Place, found: Result) -> Result | None:
        """The same arithmetic over just the fields that the sentence names, if that gives the figure too.

        Other fields may come to the same, and the search stops at the first that do.
        """
        terms = place.sentence.terms
        named = [
            operand_of(field)
            for field in fields_within(self._facts.records_with(terms)[:_MOST_COMBINED])
            if field.is_quantity
            and field.name.words & terms
            and any(label.ids & terms for label in field.record.labels.values())
        ]
        if len(named) != len(found.operands):
            return None
        results = (result for formula in FORMULAS for result in formula.apply(named, place.mention.unit))
        alike = (result for result in results if result.form == found.form)
        return next((it for it in alike if matches(place.mention, it.value, it.scales)), None)


def _in_order(
    delays: dict[Formula, int], shown: Sequence[Group], named: Sequence[Group]
) -> list[tuple[Formula, Group]]:
    ranked = [(rank / 2, group) for rank, group in enumerate(shown)] + list(enumerate(named))
    tries = [
        ((rank + 1) * delay, formula, group) for formula, delay in delays.items() for rank, group in ranked
    ]
    tries.sort(key=lambda each: each[0])
    return [(formula, group) for _, formula, group in tries if _suits(formula, group)]


def _with_counts(place: Place, named: list[Group]) -> Iterator[tuple[Formula, Group]]:
    """A well named field, times or over a count in its sentence: "for 3 nights", "split three ways"."""
    fields = dict.fromkeys(operand for group in named[:_MOST_COMBINED] for operand in group.operands[:3])
    amounts = [field for field in fields if place.mention.unit != "money" or not field.is_a_count]
    others = [it for it in place.sentence.mentions if it is not place.mention and it.amounts]
    counts = [it.value for it in others if (it.minor or it.integer) and 1 < it.value <= _LARGEST_COUNT]
    if place.sentence.words & _BY_TWO:
        counts.append(2)
    for count in counts:
        factor = Operand(count, f"{count:g}")
        yield from ((formula, Group(0, (field, factor))) for field in amounts for formula in (PRODUCT, RATIO))


def _suits(formula: Formula, group: Group) -> bool:
    """A total or a mean that leaves out some of a column, for no reason that is given, is just wrong."""
    if group.is_a_share:
        return formula is SHARE
    return not (group.is_arbitrary and formula in (TOTAL, MEAN))


def _first_match(figure: Mention, results: Iterator[Result]) -> Result | None:
    wanted = figure.amounts[0]
    near_misses: set[float] = set()
    chance_each = wanted.reach / (_NEAR * wanted.value) if wanted.value else 1
    for result in islice(results, _MOST_RESULTS):
        if matches(figure, result.value, result.scales) and not _is_trivial(figure, result):
            return result
        sizes = (abs(result.value) * scale for scale in (1, *result.scales))
        near_misses.update(
            round(size, 9) for size in sizes if abs(size - wanted.value) <= _NEAR * wanted.value
        )
        if len(near_misses) >= _ALWAYS_TRIED and len(near_misses) * chance_each > LUCK:
            break
    return None


def _first_steps(tries: list[tuple[Formula, Group]], unit: Unit) -> Iterator[Result]:
    for formula, group in tries:
        yield from _apply(formula, group, unit)


def _apply(formula: Formula, group: Group, unit: Unit) -> Iterator[Result]:
    yield from group.results(formula, unit)
    # Accounts write a cost in brackets, and prose then adds it as a plain amount.
    if len(group.operands) <= 3 and len({operand.value < 0 for operand in group.operands}) > 1:
        sizes = [
            it._replace(value=abs(it.value), text=it.text.strip("(-)"), field=None, parts=it.fields)
            for it in group.operands
        ]
        yield from formula.apply(sizes, unit)


def _second_steps(
    tries: list[tuple[Formula, Group]], named: list[Group], terms: Terms, unit: Unit
) -> Iterator[Result]:
    """One more step over the likeliest results: the gap between two means, or a sum as a share of a total."""
    formulas = [formula for formula in (DIFFERENCE, SHARE, TOTAL, PRODUCT) if formula.cues & terms]
    if unit == "percent" and not formulas:
        formulas = [SHARE]
    results = (next(group.results(it, ""), None) for it, group in tries if it is not PRODUCT)
    firsts = list(islice(filter(None, results), _MOST_COMBINED))
    plain = dict.fromkeys(operand for group in named[:_MOST_COMBINED] for operand in group.operands[:3])
    pairs = list(combinations([first.as_operand() for first in firsts], 2))
    for first in firsts:
        may_reuse = unit == "percent" or (len(first.operands) > 2 and terms & _EXCLUDING)
        pairs += [(first.as_operand(), other) for other in plain if may_reuse or other not in first.operands]
    # Two steps can cancel out, and so give back any figure that went in.
    given = {round(abs(operand.value), 9) for first in firsts for operand in first.operands}
    for pair in pairs:
        for formula in formulas:
            yield from (it for it in formula.apply(pair, unit) if round(abs(it.value), 9) not in given)


def _is_trivial(figure: Mention, result: Result) -> bool:
    """It is one of its own operands; or a small whole number, to which some quotient or other rounds."""
    if len(result.operands) == 2 and any(abs(each.value) == abs(result.value) for each in result.operands):
        return any(abs(each.value) in (0, 1) for each in result.operands)
    is_small = bool(figure.integer) and figure.value < 20
    return is_small and not result.scales and abs(abs(result.value) - figure.value) > _NOISE
