"""Finding the fields that hold a mention, without going through the sources again."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from earnest.core.claims import GIVEN
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.sources.backlog import Backlog
from earnest.provenance.sources.catalogue import put_in_order
from earnest.provenance.sources.records import Field, Order
from earnest.support.numbers import Amount

MOST_HOLDERS = 40
"""When more fields than this hold a value, only the latest or the nearest are given."""


class Index:
    """Fields by their sizes and their keys. Those in `backlog` are read, and so added, as they are sought."""

    def __init__(self) -> None:
        self.backlog = Backlog()
        self._fields: defaultdict[str | float, list[Field]] = defaultdict(list)
        self._latest: Order = ()
        # Sorted runs of sizes, each under half as long as the last, so adding and searching can alternate.
        self._runs: list[list[float]] = []

    @property
    def is_empty(self) -> bool:
        return not self._fields and not self.backlog.series

    def add(self, fields: Iterable[Field], *, whole_only: bool = False) -> None:
        """With `whole_only` a date is found as that date, and not as its year or its month."""
        run = []
        for field in fields:
            put = list.append if field.order >= self._latest else put_in_order
            self._latest = max(self._latest, field.order)
            for key in field.mention.provides[: 1 if whole_only else None]:
                put(self._fields[key], field)
            for size in field.sizes:
                if size not in self._fields:
                    run.append(size)
                put(self._fields[size], field)
        if run:
            while self._runs and len(self._runs[-1]) <= 2 * len(run):
                run += self._runs.pop()
            self._runs.append(sorted(run))

    def with_key(self, key: str | float) -> list[Field]:
        """The latest first, and results before what a person gave."""
        self.backlog.read_holders(key, MOST_HOLDERS)
        latest = self._fields.get(key, [])[: -MOST_HOLDERS - 1 : -1]
        return sorted(latest, key=lambda field: field.source.id in GIVEN)

    def find(self, mention: Mention) -> list[Field]:
        """Those with its exact value, then those with one of its keys, then those that round to it."""
        found = [field for key in self._keys_for(mention) for field in self.with_key(key)]
        found += [field for amount in mention.amounts for field in self.near(amount)]
        return list(dict.fromkeys(found))

    def holds(self, mention: Mention) -> bool:
        if self.is_empty:
            return False
        is_read = any(key in self._fields for key in (*mention.needs, *(it.value for it in mention.amounts)))
        return is_read or bool(self.find(mention))

    def held_by(self, mention: Mention, order: Order) -> bool:
        """Whether a field that has been added, and that comes before this order, holds it."""
        if self.is_empty:
            return False
        keys = [*self._keys_for(mention), *(size for it in mention.amounts for size in self._sizes_near(it))]
        return any(self._fields[key][0].order < order for key in keys if key in self._fields)

    def near(self, amount: Amount) -> list[Field]:
        """The fields that round to an amount, the nearest first."""
        wanted = MOST_HOLDERS
        for size in _nearest(amount, set(self.backlog.sizes_near(amount, MOST_HOLDERS))):
            if wanted > 0:
                wanted -= self.backlog.read_holders(size, MOST_HOLDERS)
        found: list[Field] = []
        for size in self._sizes_near(amount):
            if len(found) < MOST_HOLDERS:
                found += self.with_key(size)
        return found

    def _keys_for(self, mention: Mention) -> Iterator[str | float]:
        yield from (amount.value for amount in mention.amounts)
        yield from mention.needs
        for keys, unless in mention.combinations:
            if not (unless and self.with_key(unless)) and all(map(self.with_key, keys)):
                yield keys[0]

    def _sizes_near(self, amount: Amount) -> list[float]:
        sizes: list[float] = []
        for run in self._runs:
            low, high = (
                bisect_left(run, amount.value - 2 * amount.reach),
                bisect_right(run, amount.value + 2 * amount.reach),
            )
            place = bisect_left(run, amount.value, low, high)
            sizes += run[max(low, place - MOST_HOLDERS) : min(high, place + MOST_HOLDERS)]
        return _nearest(amount, filter(amount.covers, sizes))


def _nearest(amount: Amount, sizes: Iterable[float]) -> list[float]:
    return sorted(sizes, key=lambda size: (abs(size - amount.value), size))[:MOST_HOLDERS]
