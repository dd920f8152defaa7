"""Searching many values at once, without reading them one by one.

Texts that differ only in their digits have one *shape*: `A-17` and `A-42` are both `A-11`. They have the same
kinds of mention in the same places, so scanning one tells where the figures of all the others are.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.phrases import phrases_in
from earnest.provenance.sources import cells, layouts
from earnest.provenance.sources.clues import Clue
from earnest.provenance.sources.records import LONGEST_LABEL, Form, Label, Sort, label, sort_of
from earnest.support.lazy import lazy
from earnest.support.numbers import digit_shape, has_number_words, plain_characters, value_of

Role = Literal["cell", "first cell", "prose", "label", "count"]
"""A `label` is a key, a title or a section's name. A `count` is the length of a list."""

_PART = re.compile(r"\d++(?:\.\d++)?")
_PLAIN_NUMERAL = re.compile(r"[^1.,]*+(?P<numeral>(?:1{1,3}(?:,111)++|1++)(?:\.1++)?)[^1]*+")


class Slot(NamedTuple):
    """A figure or a date that stands at the same place in all the texts of one shape."""

    mention: Mention
    """As it is in the first of them."""
    form: Form
    is_negative: bool
    places: list[int]
    """Those of the texts in their strip."""


class Strip:
    """The texts that the items of a series have under one name, such as a table's column."""

    def __init__(
        self, name: str, role: Role, texts: Sequence[str], items: Sequence[int], *, is_nested: bool = False
    ) -> None:
        self.name, self.role, self.texts = label(name), role, texts
        self.items = items
        """For each text, the number of the item that it is in."""
        self.is_nested = is_nested
        """They belong to records inside the items, and so stand in no column that runs through the series."""
        self.joined = "\n".join(texts)
        self._sizes: dict[tuple[int, int], list[list[float]]] = {}

    def places_with(self, clue: Clue) -> Iterator[int]:
        """Those of the texts that have a clue, in order."""
        text, (searched, *others) = self._lower, clue
        found = searched.search(text)
        while found and found.start() < len(text):
            place = bisect_right(self._starts, found.start()) - 1
            start, end = self._starts[place], self._starts[place + 1]
            if not others or all(other.search(text, start, end) for other in others):
                yield place
            found = searched.search(text, end)

    def places_naming(self, term: str, clue: Clue, test: Callable[[Label], bool]) -> Iterator[int]:
        """Those with a term's clue that pass a test. If the term is a word, one text speaks for its shape."""
        outcomes: dict[str, bool] = {}
        for place in self.places_with(clue):
            alike = self.texts[place] if ":" in term else self._shapes[place]
            if alike not in outcomes:
                outcomes[alike] = test(self.scanned(place))
            if outcomes[alike]:
                yield place

    def scanned(self, place: int) -> Label:
        text = self.texts[place]
        return label(text) if len(text) <= LONGEST_LABEL else Label(text)

    @lazy
    def figures(self) -> "Strip":
        """The strip whose slots are asked for: itself, or for prose the phrases that have its figures."""
        if self.role != "prose":
            return self
        shapes, texts = list(self._alike), self._plain_texts
        phrases: list[str] = []
        places: list[int] = []
        for number, start, end in phrases_in(shapes):
            shape = shapes[number]
            # A comma and a space tell the scan that this is prose, and no row of CSV.
            lead = ", " if "," in shape[start:end] and ", " in shape else " "
            phrases += [lead + texts[place][start:end] for place in self._alike[shape]]
            places += self._alike[shape]
        ranked = sorted(range(len(places)), key=places.__getitem__)
        items = [self.items[places[rank]] for rank in ranked]
        return Strip(
            self.name.text, "prose", [phrases[rank] for rank in ranked], items, is_nested=self.is_nested
        )

    @lazy
    def slots(self) -> list[Slot]:
        may_be_spelled = has_number_words(self.joined)
        shapes = self._alike if self.role != "count" else ()
        with_figures = (it for it in shapes if "1" in it or (may_be_spelled and has_number_words(it)))
        return [slot for shape in with_figures for slot in self._slots_of(self._alike[shape])]

    @lazy
    def sorts(self) -> dict[int, tuple[Sort, ...]]:
        """For each item, those of the columns that its figures and dates here stand in."""
        sorts: dict[int, tuple[Sort, ...]] = {}
        for slot in (it for it in self.figures.slots if it.form != "key"):
            own = (sort_of(slot.mention, slot.form, self.name),)
            for item in map(self.figures.items.__getitem__, slot.places):
                sorts[item] = sorts.get(item, ()) + own
        return sorts

    def sizes_in(self, slot: Slot) -> list[list[float]]:
        """For each reading of a slot's figure, the likeliest first, its size in each of the slot's texts."""
        key = slot.places[0], slot.mention.start
        if key not in self._sizes:
            self._sizes[key] = self._sizes_by_shape(slot)
        return self._sizes[key]

    def parts_in(self, slot: Slot) -> list[list[float]]:
        """As `sizes_in`, for each of the numbers that `100 200` may also be."""
        mention = slot.mention
        if " " not in self._plain_texts[slot.places[0]][mention.start : mention.end]:
            return []
        written = (self._plain_texts[place][mention.start : mention.end] for place in slot.places)
        parts = [map(float, _PART.findall(text)) for text in written]
        return [list(sizes) for sizes in zip(*parts, strict=True)]

    def _sizes_by_shape(self, slot: Slot) -> list[list[float]]:
        mention, places = slot.mention, slot.places
        if len(places) == 1:
            return [[amount.value] for amount in mention.amounts]
        shape = self._shapes[places[0]]
        plain = _PLAIN_NUMERAL.fullmatch(shape, mention.start, mention.end)
        models = label(shape[mention.start : mention.end + 2]).mentions if plain else []
        if not plain or not models or not models[0].amounts:
            return self._scanned_sizes(slot)
        (start, end), texts = plain.span("numeral"), self._plain_texts
        read = value_of if "," in plain["numeral"] else float
        values = [read(texts[place][start:end]) for place in places]
        # "$1.2M" is a million times its numeral, and "5%" is also a hundredth of it.
        factors = [amount.value / value_of(plain["numeral"]) for amount in models[0].amounts]
        return [values if factor == 1 else [value * factor for value in values] for factor in factors]

    def _scanned_sizes(self, slot: Slot) -> list[list[float]]:
        """For a figure such as `1.234,5`, `2e-3` or "forty"."""
        sizes: list[list[float]] = [[] for _ in slot.mention.amounts]
        for place in slot.places:
            alike = (it for it in self.scanned(place).mentions if it.start == slot.mention.start)
            amounts = next(alike, slot.mention).amounts or slot.mention.amounts
            for reading, column in enumerate(sizes):
                column.append(amounts[min(reading, len(amounts) - 1)].value)
        return sizes

    def _slots_of(self, places: list[int]) -> Iterator[Slot]:
        cell = self.scanned(places[0])
        for mention in (it for it in cell.mentions if it.kind in ("figure", "date")):
            if self.role == "prose":
                yield Slot(mention, "prose", mention.is_negative, places)
            elif self.role == "label":
                yield Slot(mention, "key", mention.is_negative, places)
            else:
                heads_a_row = self.role == "first cell" and not layouts.is_quantity(cell.text)
                form = cells.form_of(mention, cell, self.name, heads_a_row=heads_a_row)
                yield Slot(mention, form, mention.is_negative or cells.is_in_brackets(cell), places)

    @lazy
    def _plain(self) -> str:
        """A line for each text, of the text's length."""
        if self.joined.count("\n") < max(len(self.texts), 1):
            return plain_characters(self.joined)
        return plain_characters("\n".join(text.replace("\n", " ") for text in self.texts))

    @lazy
    def _plain_texts(self) -> Sequence[str]:
        return self.texts if self._plain is self.joined else self._plain.split("\n")

    @lazy
    def _shapes(self) -> list[str]:
        return digit_shape(self._plain).split("\n")

    @lazy
    def _alike(self) -> dict[str, list[int]]:
        """The places of the texts of each shape."""
        alike = defaultdict(list)
        for place, shape in enumerate(self._shapes if self.texts else ()):
            alike[shape].append(place)
        return alike

    @lazy
    def _lower(self) -> str:
        return self._plain.replace("İ", "i").lower()  # The one letter whose lower case is longer.

    @lazy
    def _starts(self) -> list[int]:
        return list(accumulate([len(text) + 1 for text in self.texts], initial=0))
