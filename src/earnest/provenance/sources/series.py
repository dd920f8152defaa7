"""A long list, table or text, whose items are read only when a question concerns them."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from earnest.provenance.sources.records import Field, Order, Record, Sort, sort_of
from earnest.provenance.sources.strips import Slot, Strip
from earnest.support.lazy import lazy
from earnest.support.numbers import Amount

_ROUNDING_ERROR = 1e-12


class Passed(NamedTuple):
    """Items that were left unread, as JSON."""

    order: Order
    text: str


class Series:
    """`read` reads one item into records under `parent`, and gives the fields that were admitted."""

    def __init__(
        self,
        parent: Record,
        order: Order,
        items: Sequence[Any],
        strips: list[Strip],
        read: Callable[[int], list[Field]],
    ) -> None:
        self.parent, self.order, self.items, self.strips = parent, order, items, strips
        self.scales: tuple[float, ...] = ()
        """Those that its source states."""
        self.fields: dict[int, list[Field]] = {}
        """Those of each item that has been read."""
        self._read = read

    def read(self, item: int) -> list[Field]:
        if item not in self.fields:
            self.fields[item] = self._read(item)
        return self.fields[item]

    def unread(self) -> Iterator[int]:
        return (item for item in range(len(self.items)) if item not in self.fields)

    def passed(self) -> Iterator[Passed]:
        done = 0
        for item in [*sorted(self.fields), len(self.items)]:
            if done < item:
                yield Passed((*self.order, done), json.dumps(self.items[done:item], ensure_ascii=False))
            done = item + 1

    @lazy
    def columns(self) -> dict[Sort, list[tuple[Strip, Slot]]]:
        """The slots of each column that runs through it."""
        columns = defaultdict(list)
        for strip in (it.figures for it in self.strips if not it.is_nested):
            for slot in strip.slots:
                if slot.form != "key":
                    columns[sort_of(slot.mention, slot.form, strip.name)].append((strip, slot))
        return dict(columns)

    def items_with_size(self, size: float) -> list[int]:
        sizes, items = self._sizes
        return items[slice(*_bounds(sizes, Amount(size)))]

    def sizes_near(self, amount: Amount, most: int) -> list[float]:
        """The nearest distinct ones that round to an amount: at most so many on each side."""
        sizes, _ = self._sizes
        low, high = _bounds(sizes, amount)
        below = above = bisect_left(sizes, amount.value, low, high)
        near = []
        for _ in range(most if low < high else 0):
            if below > low:
                near.append(sizes[below - 1])
                below = bisect_left(sizes, near[-1], low, below)
            if above < high:
                near.append(sizes[above])
                above = bisect_right(sizes, near[-1], above, high)
        return near

    @lazy
    def _sizes(self) -> tuple[list[float], list[int]]:
        """Every size at which a draft may give one of its figures, in order, and the item that has each."""
        sizes: list[float] = []
        items: list[int] = []
        for strip in (it.figures for it in self.strips):
            scales = {*strip.name.scales, *self.scales}
            for slot in (slot for slot in strip.slots if slot.mention.amounts):
                readings = strip.sizes_in(slot)
                scaled = [[size * scale for size in readings[0]] for scale in scales]
                for reading in (*readings, *scaled, *strip.parts_in(slot)):
                    sizes += reading
                    items += map(strip.items.__getitem__, slot.places)
        ranked = sorted(range(len(sizes)), key=sizes.__getitem__)
        return [sizes[place] for place in ranked], [items[place] for place in ranked]


def _bounds(sizes: list[float], amount: Amount) -> tuple[int, int]:
    reach = amount.slack + abs(amount.value) * _ROUNDING_ERROR
    return bisect_left(sizes, amount.value - reach), bisect_right(sizes, amount.value + reach)
