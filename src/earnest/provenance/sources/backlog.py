"""Reading just those items of long series that a question concerns.

Each method searches the strips, and reads the items that may hold what is asked for. Their records and fields
then stand among all the others, so the answer is the one that reading everything would give. Every question
has a limit on how many it wants, and the reading stops there.
"""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import islice
from math import isclose

from earnest.provenance.mentions.scanning import normalise
from earnest.provenance.sources import cells, prose
from earnest.provenance.sources.clues import Clue, clue_to, clue_to_an_ending
from earnest.provenance.sources.records import Field, Label, Record
from earnest.provenance.sources.series import Series
from earnest.provenance.sources.strips import Strip
from earnest.support.numbers import Amount

Item = tuple[Series, int]

_FACTOR_SLACK = 1e-5


class Backlog:
    """Some series, in the order of their sources."""

    def __init__(self) -> None:
        self.series: list[Series] = []
        self._searched: dict[str | float, tuple[int, int]] = {}
        """For each key that has been sought: in how many series, and how many holders they had."""

    def read_holders(self, key: str | float, most: int) -> int:
        """Read the latest items that provide a key, or have a figure of a size. Return their number."""
        done, found = self._searched.get(key, (0, 0))
        if done < len(self.series):
            reads = (
                series.read(item) for series in self.series[done:][::-1] for item in _holders(series, key)
            )
            holders = (fields for fields in reads if any(_holds(field, key) for field in fields))
            found += len(list(islice(holders, most)))
            self._searched[key] = len(self.series), found
        return found

    def sizes_near(self, amount: Amount, most: int) -> list[float]:
        return [size for series in self.series for size in series.sizes_near(amount, most)]

    def labelled(self, term: str) -> Iterator[Item]:
        """The items that may have a term in one of their labels."""
        for series in self.series:
            for item in merge(*(_labelled(strip, term) for strip in series.strips)):
                yield series, item

    def with_clue(self, clue: Clue) -> Iterator[Item]:
        for series, strip in self.strips():
            yield from ((series, strip.items[place]) for place in strip.places_with(clue))

    def with_cell(self, is_name: Callable[[Label], bool], is_text: Callable[[str], bool]) -> Iterator[Item]:
        """The items with such a text under such a name."""
        for series, strip in self.strips():
            if strip.role != "prose" and is_name(strip.name):
                pairs = zip(strip.items, strip.texts, strict=True)
                yield from ((series, item) for item, text in pairs if is_text(text))

    def with_list(self, word: str) -> list[Item]:
        """The items with a list of more than one, that has a word in its name."""
        return [
            (series, item)
            for series, strip in self.strips()
            if strip.role == "count" and word in strip.name.words
            for item, length in zip(strip.items, strip.texts, strict=True)
            if int(length) > 1
        ]

    def with_each_label(self, word: str, is_wanted: Callable[[Label], bool]) -> Iterator[Item]:
        """For each wanted label that has a word, one item of each list that has it."""
        for series, strip in self.strips():
            if strip.role == "prose":
                yield from ((series, item) for item in _labelled(strip, word))
                continue
            seen = set()
            for place in strip.places_naming(word, clue_to(word), is_wanted):
                text = strip.texts[place]
                if strip.is_nested or text not in seen:
                    yield series, strip.items[place]
                seen.add(text)

    def count_unread(self, parent: Record, name: str) -> int:
        """How many of a record's unread children have a label, or a true field of that name."""
        count = 0
        for series in self.under(parent):
            for strip in series.strips:
                if strip.is_nested or strip.role == "count":
                    continue
                if strip.role == "prose":
                    count += _count_clauses(series, strip, name)
                elif name in strip.joined or strip.name.text == name:
                    pairs = zip(strip.items, strip.texts, strict=True)
                    texts = [text for item, text in pairs if item not in series.fields]
                    count += texts.count(name)
                    if strip.name.text == name:
                        count += sum(cells.YES_OR_NO.get(text.lower(), False) for text in texts)
        return count

    def under(self, parent: Record) -> list[Series]:
        return [series for series in self.series if series.parent is parent] if parent.series else []

    def strips(self) -> Iterator[tuple[Series, Strip]]:
        return ((series, strip) for series in self.series for strip in series.strips)


def read_first(items: Iterable[Item], most: int | None) -> None:
    for series, item in islice(items, most):
        series.read(item)


def _holders(series: Series, key: str | float) -> Iterator[int]:
    """The items that may hold a key, the latest first."""
    if not isinstance(key, str):
        return iter(sorted(set(series.items_with_size(key)), reverse=True))
    if key.startswith("factor:"):  # 1.08 comes from 8%.
        fraction = Amount(abs(float(key.partition(":")[2]) - 1), _FACTOR_SLACK)
        items = {item for size in series.sizes_near(fraction, 2) for item in series.items_with_size(size)}
        return iter(sorted(items, reverse=True))
    return merge(*(_providers(strip, key) for strip in series.strips), reverse=True)


def _providers(strip: Strip, key: str) -> Iterator[int]:
    if (strip.role == "count") != key.startswith("count:"):
        return
    for place in reversed(list(strip.places_with(clue_to(key)))):
        if strip.role == "count" or any(key in it.provides for it in strip.scanned(place).mentions):
            yield strip.items[place]


def _holds(field: Field, key: str | float) -> bool:
    return (
        key in field.mention.provides if isinstance(key, str) else any(isclose(key, it) for it in field.sizes)
    )


def _count_clauses(series: Series, strip: Strip, name: str) -> int:
    texts = (text for item, text in zip(strip.items, strip.texts, strict=True) if item not in series.fields)
    return sum(it.text == name for text in texts if name in text for it in _labels_in(Label(text)))


def _labels_in(sentence: Label) -> Iterator[Label]:
    for clause in prose.clauses(normalise(sentence.text), sentence.mentions):
        yield from clause.labels.values()


def _labelled(strip: Strip, term: str) -> Iterator[int]:
    def has_it_in_a_label(text: Label) -> bool:
        if strip.role == "prose":
            return any(term in it.terms for it in _labels_in(text))
        return term in text.terms and (strip.role == "label" or not cells.is_quantity(text, strip.name))

    clue = clue_to_an_ending(term) if strip.role == "prose" and ":" not in term else clue_to(term)
    places = strip.places_naming(term, clue, has_it_in_a_label) if strip.role != "count" else ()
    return (strip.items[place] for place in places)
