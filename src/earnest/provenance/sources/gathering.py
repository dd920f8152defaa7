"""The records and fields that have been read of one source so far, and the series that hold the rest."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, Self

from earnest.core.claims import Source
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import DIGIT_SPACE, scan
from earnest.provenance.sources.catalogue import BY_ORDER, put_in_order
from earnest.provenance.sources.records import Field, Form, Label, Order, Record, label
from earnest.provenance.sources.scales import stated_scales
from earnest.provenance.sources.series import Series
from earnest.provenance.sources.skimming import SHORTEST_SERIES, Skim

Receiver = Callable[[list[Field], list[Record]], list[Field]]
"""Takes what has just been read, and gives back the fields that it admits."""


class Gathering:
    """It keeps them in the source's order, whenever each is read. `Reading` says what they are."""

    def __init__(self, source: Source, place: int) -> None:
        self._within: Order = (place,)
        """The order of the item that is being read."""
        self._counter = count()
        self.root = Record(source, order=self.next_order())
        self.records = [self.root]
        self.fields: list[Field] = []
        """Those read so far, as they were read."""
        self.series: list[Series] = []
        self._scales: set[float] = set()
        self._source_scales: tuple[float, ...] = ()
        self._receive: Receiver = lambda fields, _: fields

    def next_order(self) -> Order:
        return (*self._within, next(self._counter))

    def hand_over(self, receive: Receiver) -> None:
        """Give a receiver all that has been read, and from now on each item as it is read."""
        self._receive = receive
        receive(self.fields, self.records)

    def in_order(self) -> Iterator[Field]:
        """All its fields, read as far as they are taken."""
        ready = sorted(self.fields, key=BY_ORDER, reverse=True)
        for series in self.series:
            for item in series.unread():
                while ready and ready[-1].order < (*series.order, item):
                    yield ready.pop()
                done = len(self.fields)
                series.read(item)
                yield from self.fields[done:]
        yield from reversed(ready)

    def whole(self) -> Self:
        """Itself, with nothing left unread."""
        self.fields = list(self.in_order())
        return self

    # Series

    def _each(
        self, parent: Record, items: Sequence[Any], read: Callable[[int], None], skim: Callable[[Skim], None]
    ) -> None:
        """Read a few items now, or skim many. `items` are what the text has of them, as JSON data."""
        if len(items) < SHORTEST_SERIES:
            for item in range(len(items)):
                read(item)
            return
        skimmed, order = Skim(), self.next_order()
        skim(skimmed)
        series = Series(parent, order, items, skimmed.strips(), lambda it: self._read_item(order, it, read))
        self.series.append(series)
        parent.series.append(series)
        for strip in series.strips:
            self._scales.update(stated_scales(strip.joined) if strip.role != "label" else ())
        for item in sorted(skimmed.tangled):
            series.read(item)

    def _read_item(self, order: Order, item: int, read: Callable[[int], None]) -> list[Field]:
        outer, self._within = self._within, (*order, item)
        fields_before, records_before = len(self.fields), len(self.records)
        read(item)
        self._within = outer
        fields = self.fields[fields_before:]
        self._give_scales(fields)
        return self._receive(fields, self.records[records_before:])

    def _settle(self) -> None:
        """Once all is read or skimmed, a scale that was stated anywhere holds everywhere."""
        self._source_scales = tuple(self._scales)
        self._give_scales(self.fields)
        self.series.sort(key=BY_ORDER)
        for series in self.series:
            series.scales = self._source_scales

    def _give_scales(self, fields: list[Field]) -> None:
        for field in fields if self._source_scales else ():
            field.scales = field.scales or self._source_scales

    # Records and fields

    def _child(self, parent: Record, path: str) -> Record:
        child = Record(parent.source, parent, path, self.next_order())
        put_in_order(parent.children, child)
        self.records.append(child)
        return child

    def _add(self, mention: Mention, text: str, record: Record, name: Label, path: str, form: Form) -> Field:
        written = text[mention.start : mention.end]
        field = Field(
            mention, written, record, name, path, form, mention.is_negative, order=self.next_order()
        )
        self.fields.append(field)
        if DIGIT_SPACE in written or (" " in written and mention.amounts and written[-1].isdigit()):
            # Spaces may group one number's digits, or part several numbers.
            parted = re.sub(r"\s", ";", written)
            self.fields += [
                Field(
                    m, parted[m.start : m.end], record, name, path, "key", is_reread=True, order=field.order
                )
                for m in scan(parted)
            ]
        return field

    def _add_all(self, text: Label, record: Record, name: Label, path: str, form: Form) -> list[Field]:
        return [self._add(mention, text.text, record, name, path, form) for mention in text.mentions]

    def _add_count(self, length: int, record: Record, name: str, path: str) -> None:
        mention = Mention("figure", 0, 0, provides=(f"count:{length}",), integer=str(length))
        field = Field(mention, str(length), record, label(name), f"len({path})", "count")
        field.order = self.next_order()
        self.fields.append(field)
