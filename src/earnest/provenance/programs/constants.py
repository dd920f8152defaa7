"""The numbers that words stand for: 60 where minutes and hours are spoken of, and 3 for March."""

import calendar
import math
import re

# Each unit's size, in the first unit of its kind.
_UNITS: list[dict[str, float]] = [
    {"second sec": 1, "millisecond ms": 0.001, "minute min": 60, "hour hr hourly": 3600, "day daily": 86_400},
    {"day daily": 1, "week weekly": 7, "fortnight": 14},
    {"day daily": 1, "month monthly": 30},
    {"day daily": 1, "year yearly annual annually age old": 365},
    {"day daily": 1, "year yearly annual annually age old": 365.25},
    {"week weekly": 1, "year yearly annual annually": 52},
    {"month monthly": 1, "quarter quarterly": 3, "year yearly annual annually": 12},
    {"metre meter": 1, "cm centimetre centimeter": 0.01, "mm": 0.001, "km kilometre kilometer": 1000}
    | {"inch inche": 0.0254, "foot feet ft": 0.3048, "yard": 0.9144, "mile mph": 1609.344},
    {"gram": 1, "mg milligram": 0.001, "kg kilogram kilo": 1000, "tonne ton": 1e6}
    | {"ounce oz": 28.3495, "pound lb": 453.592},
    {"litre liter": 1, "ml millilitre milliliter": 0.001, "gallon": 3.78541},
    {"byte": 1, "kb kib kilobyte": 2**10, "mb mib megabyte": 2**20, "gb gib gigabyte": 2**30, "tb": 2**40},
]
_NAMED: dict[str, tuple[float, ...]] = {
    "half halve halved middle median midpoint": (2, 0.5),
    "double doubled twice both pair return": (2,),
    "triple tripled third": (3,),
    "quarter": (4, 0.25),
    "dozen": (12,),
    "percent percentage cent": (100, 0.01),
    "celsius fahrenheit": (32, 1.8, 9, 5),
    "kelvin": (273.15,),
    "weekday weekend working business": (4, 5, 6),
    **{name.lower(): (number,) for number, name in enumerate(calendar.month_name) if name},
    **{f"q{n}": (n, 3 * n - 2, 3 * n - 1, 3 * n) for n in range(1, 5)},
}
_NUMERALS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTS: dict[str, float] = {"half a": 0.5, "half an": 0.5, "quarter of an": 0.25, "a": 1, "an": 1}
_COUNTS |= {word: number for number, word in enumerate(_NUMERALS, 1)}
_QUANTITY = re.compile(rf"\b({'|'.join(_COUNTS)}|\d{{1,15}}(?:\.\d{{1,15}})?)(?:[ -]|(?<=\d))([a-z]+)")
_PERIODS = {
    "first quarter": "q1",
    "second quarter": "q2",
    "third quarter": "q3",
    "fourth quarter": "q4",
    "last quarter": "q4",
    "first half": "q1 q2",
    "second half": "q3 q4",
}
_POWERS_OF_TEN = (1e2, 1e3, 1e6, 1e9, 1e-2, 1e-3)
_ROUNDED = 0.007
"""How far off a conversion may be written, as 1.6 is for the 1.609 km in a mile."""


def is_power_of_ten(number: float) -> bool:
    """Whether it turns a share into a percentage, or a figure into thousands or millions."""
    return number in _POWERS_OF_TEN


class Constants:
    """The numbers that the words of a text account for."""

    def __init__(self, text: str) -> None:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower().replace("%", " percent ")
        words = set(re.findall(r"q[1-4]|[a-z]+", spaced))
        words.update(*(quarters.split() for period, quarters in _PERIODS.items() if period in spaced))
        self._words = words | {word.removesuffix("s") for word in words}
        self._quantities = set(_QUANTITY.findall(spaced))

    def names(self, number: float) -> bool:
        """Whether a word of the text means this number, as "half" means 2 or 0.5."""
        return any(number in numbers and self._says(words) for words, numbers in _NAMED.items())

    def restates(self, number: float) -> bool:
        """Whether it is a quantity of the text in another unit, as 30 is of "half an hour"."""
        for count, unit in self._quantities:
            amount = _COUNTS.get(count) or float(count)
            for units in _UNITS:
                sizes = [size for words, size in units.items() if unit.removesuffix("s") in words.split()]
                amounts = (amount * size / other for size in sizes for other in units.values())
                if any(math.isclose(each, number) for each in amounts):
                    return True
        return False

    def converts(self, number: float) -> bool:
        """Whether this number turns a unit that the text names into another, or back."""
        for units in _UNITS:
            for words, size in units.items():
                if not self._says(words):
                    continue
                ratios = [ratio for other in units.values() for ratio in (size / other, other / size)]
                if any(_is_written_as(ratio, number) for ratio in ratios):
                    return True
        return False

    def _says(self, words: str) -> bool:
        return not self._words.isdisjoint(words.split())


def _is_written_as(ratio: float, number: float) -> bool:
    is_whole = math.isclose(ratio, round(ratio), rel_tol=1e-4)
    return math.isclose(number, ratio, rel_tol=1e-4 if is_whole else _ROUNDED)
