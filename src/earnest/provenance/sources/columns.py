"""Columns: the same field of records that stand side by side."""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import islice, repeat
from operator import neg

from earnest.provenance.sources.admission import Admitted
from earnest.provenance.sources.backlog import Item, read_first
from earnest.provenance.sources.catalogue import Catalogue
from earnest.provenance.sources.clues import clue_to
from earnest.provenance.sources.records import Field, Record, Sort, sort_of
from earnest.provenance.sources.series import Series
from earnest.provenance.sources.strips import Slot, Strip
from earnest.provenance.words import Terms

_MOST_NAMESAKES = 30

Key = tuple[Record | str | None, Sort]


class Column:
    """`fields` gives those that have been read. The others are in `slots`."""

    def __init__(self, fields: Callable[[], list[Field]], slots: list[tuple[Series, Strip, Slot]]) -> None:
        self._fields, self._slots = fields, slots
        self._read_up_to = 0

    @property
    def head(self) -> Field:
        return self.first(1)[0]

    def is_longer_than(self, count: int) -> bool:
        """It reads nothing, and so counts an echo that has not been read."""
        unread = (item for series, item in self._members() if item not in series.fields)
        return len(self._fields()) + len(list(islice(unread, count + 1))) > count

    def first(self, count: int) -> list[Field]:
        if self._slots and count > self._read_up_to:
            for done, (series, item) in enumerate(self._members(), 1):
                series.read(item)
                if done >= count and len(self._fields()) >= count:  # One may turn out to be an echo.
                    break
            self._read_up_to = count
        return self._fields()[:count]

    def quantities(self, guesses: set[float]) -> tuple[list[Field], list[float]]:
        """All of them: the fields that have been read, and the values of the others.

        One with the size of a guess is read, since it may be an echo.
        """
        for size in guesses:
            read_first(self._unread_with(size), None)
        values: list[float] = []
        for series, strip, slot in self._quantity_slots:
            pairs = zip(slot.places, strip.sizes_in(slot)[0], strict=True)
            sizes = [size for place, size in pairs if strip.items[place] not in series.fields]
            values += map(neg, sizes) if slot.is_negative else sizes
        return [field for field in self._fields() if field.is_quantity], values

    def middle(self) -> list[Field]:
        """The one or two quantities that a median is taken from."""
        fields, unread = self.quantities(set())
        values = sorted([*(field.value for field in fields), *unread])
        middle: list[Field] = []
        for value in values[(len(values) - 1) // 2 : len(values) // 2 + 1]:
            read_first(self._unread_with(abs(value)), _MOST_NAMESAKES)
            others = (field for field in self._fields() if field.is_quantity and field not in middle)
            middle.append(min(others, key=lambda field: abs(field.value - value)))
        return middle

    @property
    def _quantity_slots(self) -> list[tuple[Series, Strip, Slot]]:
        return [each for each in self._slots if each[2].mention.amounts and not each[2].mention.minor]

    def _unread_with(self, size: float) -> Iterator[Item]:
        for series in dict.fromkeys(series for series, _, _ in self._slots):
            yield from ((series, item) for item in series.items_with_size(size) if item not in series.fields)

    def _members(self) -> Iterator[Item]:
        for series in dict.fromkeys(series for series, _, _ in self._slots):
            runs = [
                map(strip.items.__getitem__, slot.places) for it, strip, slot in self._slots if it is series
            ]
            yield from zip(repeat(series), merge(*runs))


class Columns:
    """All the columns of some sources."""

    def __init__(self, admitted: Admitted) -> None:
        self._backlog = admitted.backlog
        self._fields = Catalogue(admitted.records, lambda it: ((_key(each), each) for each in _members(it)))
        self._named = Catalogue(admitted.records, _named_members)
        self._columns: dict[Key, Column] = {}
        self._by_term: dict[str, list[Column]] = {}
        for series in self._backlog.series:
            _read_one_of_each_sort(series)

    def of(self, field: Field) -> Column:
        key = _key(field)
        return self._at(key) if self._fields.get(key) else Column(lambda: [field], [])

    def first(self, count: int) -> list[Column]:
        """In the order of their first fields."""
        for series, strip in self._backlog.strips():
            if strip.is_nested and len(self._fields.entries()) < count:
                read_first(zip(repeat(series), sorted(strip.sorts)), count)
        return self._in_order(list(self._fields.entries()))[:count]

    def named(self, terms: Terms) -> list[Column]:
        """Those that have any of these terms in their name: for each, the latest few."""
        return list(dict.fromkeys(column for term in sorted(terms) for column in self._with(term)))

    def _with(self, term: str) -> list[Column]:
        if term not in self._by_term:
            strips = reversed(list(self._backlog.strips()))
            read_first((item for each in strips for item in _naming(*each, term)), _MOST_NAMESAKES)
            keys = list(dict.fromkeys(map(_key, self._named.get(term))))
            self._by_term[term] = self._in_order(keys)[-_MOST_NAMESAKES:]
        return self._by_term[term]

    def _in_order(self, keys: list[Key]) -> list[Column]:
        heads = {key: self._fields.get(key)[0] for key in keys}
        return [
            self._at(key) for key in sorted(keys, key=lambda it: (heads[it].record.order, heads[it].order))
        ]

    def _at(self, key: Key) -> Column:
        if key not in self._columns:
            around, sort = key
            every = self._backlog.under(around) if isinstance(around, Record) else []
            slots = [(series, *each) for series in every for each in series.columns.get(sort, [])]
            self._columns[key] = Column(lambda: self._fields.get(key), slots)
        return self._columns[key]


def _read_one_of_each_sort(series: Series) -> None:
    """So that each column has a first field, and one in each unit that it mixes."""
    first: dict[object, int] = {}
    for sort, slots in series.columns.items():
        for strip, slot in slots:
            variety = sort, slot.mention.unit, bool(slot.mention.integer), slot.mention.minor
            item = strip.items[slot.places[0]]
            first[variety] = min(item, first.get(variety, item))
    for item in sorted(first.values()):
        series.read(item)


def _naming(series: Series, strip: Strip, term: str) -> Iterator[Item]:
    """An item for each column of a strip that may have a term in its name.

    A column of cells that runs through the series is left out: its first field has been read.
    """
    is_named = term in strip.name.terms
    if strip.role != "prose" and not (strip.is_nested and is_named):
        return
    places: Iterable[int] = range(len(strip.texts)) if is_named else strip.places_with(clue_to(term))
    if strip.is_nested:  # Each item has columns of its own, and the latest are wanted.
        places = reversed(list(places))
    unseen = {
        sort_of(slot.mention, slot.form, strip.name) for slot in strip.figures.slots if slot.form != "key"
    }
    for place in places:
        item = strip.items[place]
        if not unseen:
            return
        if unseen.isdisjoint(strip.sorts.get(item, ())):
            continue
        if is_named or term in strip.scanned(place).terms:
            yield series, item
            if not strip.is_nested:
                unseen -= {_key(field)[1] for field in series.read(item) if term in field.name.terms}


def _members(record: Record) -> Iterator[Field]:
    for field in record.fields:
        if field.form in ("data", "prose") and field.mention.kind in ("figure", "date"):
            yield field


def _named_members(record: Record) -> Iterator[tuple[str, Field]]:
    return ((term, field) for field in _members(record) for term in field.name.terms)


def _key(field: Field) -> Key:
    """Records that came one to a call, from one tool, also stand side by side."""
    record = field.record
    is_whole_result = record.parent is not None and record.parent.parent is None
    around = field.source.tool if is_whole_result and field.source.tool else record.parent
    return around, sort_of(field.mention, field.form, field.name)
