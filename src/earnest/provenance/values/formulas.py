"""The arithmetic that an answer may do without showing it, and the words that ask for each kind."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from earnest.provenance.sources.records import Field
from earnest.provenance.values.directions import is_later
from earnest.provenance.words import Terms, vocabulary
from earnest.support.numbers import Unit

COUNTS = vocabulary("quantity qty units count seats nights hours")
_MOST_SHOWN = 12


class Operand(NamedTuple):
    value: float
    text: str
    unit: Unit = ""
    field: Field | None = None
    """The field that holds it, unless it was itself worked out."""
    scales: tuple[float, ...] = ()
    parts: tuple[Field, ...] = ()
    """The fields that it was worked out from."""
    figures: int = 1
    """How many figures it is the sum of, if it stands for the rest of a long column."""

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,) if self.field else self.parts

    @property
    def is_a_count(self) -> bool:
        return (
            bool(self.field and self.field.mention.integer and self.field.name.words & COUNTS)
            and not self.unit
        )


class Worked(NamedTuple):
    """How a value comes about, and the fields that go into it."""

    text: str
    fields: tuple[Field, ...] = ()


class Result(NamedTuple):
    value: float
    form: str
    """The working, with `{}` for each operand."""
    operands: Sequence[Operand]
    is_gap: bool = False
    """It says how far the first two operands are apart, so it has a direction."""
    is_relative: bool = False
    """That gap is given as a percentage of the second."""

    @property
    def working(self) -> str:
        return self.form.format(*(operand.text for operand in self.operands[:_MOST_SHOWN]))

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(field for operand in self.operands for field in operand.fields)

    @property
    def scales(self) -> tuple[float, ...]:
        return next((operand.scales for operand in self.operands if operand.scales), ())

    def abridged(self) -> "Result":
        """With only the operands that its working shows."""
        return self._replace(operands=self.operands[:_MOST_SHOWN])

    def as_operand(self) -> Operand:
        units = {operand.unit for operand in self.operands}
        unit: Unit = "money" if "money" in units else ""
        if units == {"percent"}:
            unit = "percent"
        return Operand(self.value, f"({self.working})", unit, None, self.scales, self.fields)


Operands = Sequence[Operand]


@dataclass(frozen=True)
class Formula:
    cues: Terms
    """Words that ask for it."""
    apply: Callable[[Operands, Unit], Iterator[Result]]
    """Its results in a unit. It gives none for operands that it does not suit."""
    needs_a_cue: bool = False


def _agree(operands: Operands, unit: Unit) -> bool:
    """They can be added to give this unit. A source often leaves its unit unsaid."""
    units = {operand.unit for operand in operands} - {""}
    if unit == "money" and any(operand.is_a_count for operand in operands):
        return False
    in_prose = [it.field.mention for it in operands if it.field and it.field.form == "prose" and not it.unit]
    if len({bool(mention.integer) for mention in in_prose}) > 1:
        return False  # As in "48 passed, 1 skipped in 3.1s".
    return len(units) <= 1 and (not unit or units <= {unit})


def added(count: int) -> str:
    """The working of a sum, with `{}` for each of its first terms."""
    if count > _MOST_SHOWN:
        return " + ".join(["{}"] * _MOST_SHOWN) + f" + {count - _MOST_SHOWN} more"
    return " + ".join(["{}"] * count)


def _count(operands: Operands) -> int:
    return sum(operand.figures for operand in operands)


def _total(operands: Operands, unit: Unit) -> Iterator[Result]:
    if _agree(operands, unit):
        yield Result(sum(operand.value for operand in operands), added(_count(operands)), operands)


def _mean(operands: Operands, unit: Unit) -> Iterator[Result]:
    for total in _total(operands, unit):
        count = _count(operands)
        yield Result(total.value / count, f"({total.form}) / {count}", operands)


def _median(operands: Operands, unit: Unit) -> Iterator[Result]:
    if _agree(operands, unit) and len(operands) > 2:
        ordered = sorted(operands, key=lambda operand: operand.value)
        yield from _mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1], unit)


def _difference(operands: Operands, unit: Unit) -> Iterator[Result]:
    """The largest less the others."""
    if _agree(operands, unit) and len(operands) <= _MOST_SHOWN:
        ordered = sorted(operands, key=lambda operand: -operand.value)
        value = ordered[0].value - sum(operand.value for operand in ordered[1:])
        if len(operands) == 2 or value > 0:
            yield Result(value, " - ".join(["{}"] * len(ordered)), ordered, is_gap=len(ordered) == 2)


def _both_ways(operands: Operands) -> Iterator[tuple[Operand, Operand]]:
    if len(operands) == 2 and operands[0].value and operands[1].value:
        yield operands[0], operands[1]
        yield operands[1], operands[0]


def _growth(operands: Operands, unit: Unit) -> Iterator[Result]:
    if unit != "percent" or not _agree(operands, ""):
        return
    # Where it is known which came first, that is the likelier base.
    for new, old in sorted(_both_ways(operands), key=lambda pair: is_later(pair[1].field, pair[0].field)):
        percent = (new.value - old.value) / old.value * 100
        yield Result(percent, "({0} - {1}) / {1}", (new, old), is_gap=True, is_relative=True)


def _share(operands: Operands, unit: Unit) -> Iterator[Result]:
    for part, whole in _both_ways(operands) if unit == "percent" and _agree(operands, "") else ():
        yield Result(part.value / whole.value * 100, "{} / {}", (part, whole))


def _ratio(operands: Operands, unit: Unit) -> Iterator[Result]:
    for top, bottom in _both_ways(operands) if unit != "percent" else ():
        if bottom.unit != "money" or not unit:
            yield Result(top.value / bottom.value, "{} / {}", (top, bottom))


def _product(operands: Operands, unit: Unit) -> Iterator[Result]:
    units = [operand.unit for operand in operands]
    if unit == "money" and all(operand.is_a_count for operand in operands):
        return
    if len(operands) == 2 and unit != "percent" and "percent" not in units and "" in units:
        yield Result(math.prod(operand.value for operand in operands), "{} × {}", operands)


def _percentage_of(operands: Operands, unit: Unit) -> Iterator[Result]:
    for amount, rate in _both_ways(operands) if unit != "percent" else ():
        if rate.unit == "percent" != amount.unit:
            part = amount.value * rate.value / 100
            yield Result(part, "{} × {}", (amount, rate))
            yield Result(amount.value + part, "{} + {}", (amount, rate))
            yield Result(amount.value - part, "{} - {}", (amount, rate))


_CHANGE_WORDS = (
    "change difference increase decrease rose rise risen fell fall fallen grew grow growth grown drop "
    "decline up down more less fewer higher lower gain variance improve reduce"
)
TOTAL = Formula(
    vocabulary("total sum together combined altogether overall across all both plus come came make"), _total
)
MEAN = Formula(vocabulary("average mean avg"), _mean, needs_a_cue=True)
MEDIAN = Formula(vocabulary("median"), _median, needs_a_cue=True)
DIFFERENCE = Formula(
    vocabulary(
        f"{_CHANGE_WORDS} gap save refund remain left leave extra additional net cheaper longer shorter "
        "exceed short excluding without after owe due"
    ),
    _difference,
)
SHARE = Formula(vocabulary("share proportion percentage percent portion ratio margin rate account"), _share)
PRODUCT = Formula(vocabulary("each per times total both all"), _product)
GROWTH = Formula(vocabulary(f"{_CHANGE_WORDS} off discount save"), _growth)
RATIO = Formula(
    vocabulary("ratio per times each split proportion multiple average payback pay last cover"),
    _ratio,
    needs_a_cue=True,
)
FORMULAS = (
    MEAN,
    MEDIAN,
    GROWTH,
    DIFFERENCE,
    TOTAL,
    SHARE,
    RATIO,
    PRODUCT,
    Formula(vocabulary("tax vat discount off tip interest fee commission"), _percentage_of),
)
