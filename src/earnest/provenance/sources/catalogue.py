"""Looking up what has been read so far, while more is still being read."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

from earnest.provenance.sources.records import Field, Record

Key = TypeVar("Key")
Entry = TypeVar("Entry", Record, Field)

BY_ORDER = attrgetter("order")


def put_in_order(entries: list[Entry], entry: Entry) -> None:
    if entries and entry.order < entries[-1].order:
        insort(entries, entry, key=BY_ORDER)
    else:
        entries.append(entry)


class Catalogue(Generic[Key, Entry]):
    """Records or fields by key, in the order in which the sources have them. `records` may grow."""

    def __init__(
        self, records: Sequence[Record], entries_of: Callable[[Record], Iterable[tuple[Key, Entry]]]
    ) -> None:
        self._records = records
        self._entries_of: Callable[[Record], Iterable[tuple[Key, Entry]]] = entries_of
        self._entries: dict[Key, list[Entry]] = defaultdict(list)
        self._done = 0

    def get(self, key: Key) -> list[Entry]:
        return self.entries().get(key, [])

    def entries(self) -> dict[Key, list[Entry]]:
        for record in self._records[self._done :]:
            for key, entry in self._entries_of(record):
                put_in_order(self._entries[key], entry)
        self._done = len(self._records)
        return self._entries
