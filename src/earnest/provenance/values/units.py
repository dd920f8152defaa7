"""Units: a known figure may be given in another."""

import re
from collections.abc import Iterator

from earnest.provenance.drafts.draft import Place
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.words import words_of
from earnest.support.numbers import Amount

# For each dimension, the spellings of each unit, and its size.
DIMENSIONS: list[dict[str, float]] = [
    {"ms milliseconds": 0.001, "s sec secs seconds": 1, "min mins minutes": 60, "h hr hrs hours": 3600}
    | {"days": 86400, "weeks": 604800},
    {"months": 1, "quarters": 3, "yr yrs years": 12},
    {"mm millimetres millimeters": 0.001, "cm centimetres centimeters": 0.01, "m metres meters": 1}
    | {"km kilometres kilometers": 1000, "inch inches": 0.0254, "ft foot feet": 0.3048, "mi miles": 1609.344},
    {"mg milligrams": 0.001, "g grams": 1, "kg kilograms kilos": 1000, "tonnes": 1e6}
    | {"oz ounces": 28.349523125, "lb lbs pounds": 453.59237},
    {"ml millilitres milliliters": 0.001, "l litres liters": 1, "gal gallons": 3.785411784},
    {"bytes": 1, "kb kilobytes": 1e3, "mb megabytes": 1e6, "gb gigabytes": 1e9, "tb terabytes": 1e12},
    {"bytes": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30, "tb tib": 2**40},
    {"wh": 1, "kwh": 1e3, "mwh": 1e6},
    {"kph kmh": 1, "mph": 1.609344, "knots": 1.852},
]
_CELSIUS, _FAHRENHEIT = "c celsius", "f fahrenheit"
_PERIOD = re.compile(
    r"(?:\b(?:a|per|each) |/)(year|yr|quarter|month|mo|week)\b|\b(annual|(?:year|month|week)ly)", re.I
)
_A_YEAR = {"yea": 1, "yr": 1, "ann": 1, "qua": 4, "mon": 12, "mo": 12, "wee": 52}
"""How many of each period a year has, by its first letters."""
_PER_ITEM = re.compile(r"\** (?:per|for each) (?P<item>[a-z]+)")
_NEXT_WORD = re.compile(r"[ *-]*+(?:° ?|degrees )?([A-Za-z]++)")
_SMALLER_PART = re.compile(r" ?(?:h|hrs?|hours?)(?:,| and)? ?(\d{1,2}) ?m")
_LARGER_PART = re.compile(r"(\d{1,3}) ?(?:h|hrs?|hours?)(?:,| and)? ?$")


def unit_after(place: Place) -> str:
    word = _NEXT_WORD.match(place.after)
    if not word and place.text[-1].isalpha():  # The grammar of numbers took the "m" of "5m".
        return place.text.lstrip("0123456789.,").lower()
    return word[1].lower() if word else ""


def seconds_in(unit: str) -> float | None:
    return size_of(unit, DIMENSIONS[0])


def conversion_between(held: str, wanted: str) -> str | None:
    """The step from one unit to another of its kind, as "/ 60" is from minutes to hours."""
    for dimension in DIMENSIONS:
        held_size, wanted_size = size_of(held, dimension), size_of(wanted, dimension)
        if held_size and wanted_size and held_size < wanted_size:
            return f"/ {wanted_size / held_size:g}"
        if held_size and wanted_size and held_size > wanted_size:
            return f"* {held_size / wanted_size:g}"
    return None


def minutes_spelled_out(place: Place) -> int | None:
    """For either figure of "2 hours 30 minutes", the minutes in the whole."""
    minutes, hours = (
        _SMALLER_PART.match(place.after),
        _LARGER_PART.search(place.sentence.text[: place.offset]),
    )
    if minutes and place.mention.integer:
        return int(place.mention.integer) * 60 + int(minutes[1])
    digits = place.text.removesuffix("m")  # Alone, "45m" would be millions.
    if hours and digits.isdigit() and (digits != place.text or unit_after(place).startswith("m")):
        return int(hours[1]) * 60 + int(digits)
    return None


def conversions(place: Place, facts: Facts) -> Iterator[tuple[Field, str]]:
    """The fields that hold this figure in another unit, each with the working."""
    unit, amount = unit_after(place), place.mention.amounts[-1]
    minutes = minutes_spelled_out(place)
    if minutes is not None:
        unit, amount = "minutes", Amount(minutes, 0.5)
    for spellings, wanted in _in_other_units(amount, unit):
        for field in facts.admitted.known.near(wanted):
            if is_in(field, spellings):
                yield field, f"{field.text} {spellings.split()[-1]} in {unit}"


def rates(place: Place) -> Iterator[tuple[Amount, str]]:
    """This amount for other lengths of time, each with the step back: $348 a year is $29 times 12."""
    period = _PERIOD.search(place.after[:20]) or _PERIOD.search(place.before[-30:])
    if not period or place.mention.unit != "money":
        return
    said, amount = _A_YEAR[period[period.lastindex or 0].lower()[:3]], place.mention.amounts[0]
    for held in (1, 12, 52):
        factor = said / held
        if factor != 1 and (factor.is_integer() or (1 / factor).is_integer()):
            step = f"/ {factor:g}" if factor > 1 else f"× {1 / factor:g}"
            yield Amount(amount.value * factor, amount.slack * factor), step


def shares(place: Place, facts: Facts) -> Iterator[tuple[Amount, str]]:
    """For "$38 per passenger": the amount for all of them, by the length of each list of passengers."""
    each = _PER_ITEM.match(place.after)
    amount = place.mention.amounts[0]
    for length in facts.lengths_of(words_of(each["item"])) if each else ():
        yield Amount(amount.value * length, amount.slack * length), f"/ {length}"


def size_of(unit: str, dimension: dict[str, float]) -> float | None:
    return next((size for names, size in dimension.items() if {unit, f"{unit}s"} & {*names.split()}), None)


def _in_other_units(amount: Amount, unit: str) -> Iterator[tuple[str, Amount]]:
    if unit in _CELSIUS.split():
        yield _FAHRENHEIT, Amount(amount.value * 1.8 + 32, amount.slack * 1.8)
    if unit in _FAHRENHEIT.split():
        yield _CELSIUS, Amount(abs(amount.value - 32) / 1.8, amount.slack / 1.8)
    for dimension in DIMENSIONS if unit else ():
        size = size_of(unit, dimension)
        for spellings, other in dimension.items() if size else ():
            factor = (size or 0) / other
            yield spellings, Amount(amount.value * factor, amount.slack * factor)


def is_in(field: Field, spellings: str) -> bool:
    """Its name, its own text or its record's `unit` gives the unit."""
    stated = [
        label.text for key, label in field.record.labels.items() if "unit" in key.lower() or key == "row"
    ]
    text = " ".join([field.name.text, field.unit_text, *stated])
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}
    return any(word in words or word.removesuffix("s") in words for word in spellings.split())
