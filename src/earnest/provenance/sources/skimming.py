"""Sorting the values of a list, a table or a text into strips, under the names that reading gives them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from earnest.provenance.sources import cells, layouts
from earnest.provenance.sources.records import LONGEST_LABEL, label
from earnest.provenance.sources.strips import Role, Strip

SHORTEST_SERIES = 16
"""Fewer items than this are read at once, which costs less than searching them."""
_DEEPEST = 8


class Skim:
    """The values of some items. `item` is always the number of the one that a value is in."""

    def __init__(self) -> None:
        self.tangled: set[int] = set()
        """The items with a layout of their own, such as a table or several lines. They must be read."""
        self._texts: dict[tuple[str, Role, bool], list[str]] = defaultdict(list)
        self._items: dict[tuple[str, Role, bool], list[int]] = defaultdict(list)

    def strips(self) -> list[Strip]:
        return [
            strip
            for key, texts in self._texts.items()
            for strip in _strips(*key, texts=texts, items=self._items[key])
        ]

    def add_column(self, name: str, role: Role, texts: Sequence[str]) -> None:
        """One text for each item."""
        self._texts[name, role, False] += texts
        self._items[name, role, False] += range(len(texts))

    def add_text(self, item: int, text: str, name: str, role: Role, is_nested: bool = False) -> None:
        key = name, role, is_nested
        self._texts[key].append(text)
        self._items[key].append(item)

    def add_json(self, item: int, value: Any, name: str, is_nested: bool = False, depth: int = 0) -> None:
        if isinstance(value, str):
            self._add_string(item, value, name, is_nested)
        elif isinstance(value, bool):
            self.add_text(item, str(value), name, "cell", is_nested)
        elif depth > _DEEPEST:
            self.tangled.add(item)
        elif isinstance(value, dict):
            self._add_object(item, value, name, is_nested, depth + 1)
        elif isinstance(value, list):
            self._add_list(item, value, name, depth + 1)

    def _add_string(self, item: int, text: str, name: str, is_nested: bool) -> None:
        is_text = not name or len(text) > LONGEST_LABEL
        if "\n" in text or text[:1] in ("{", "[") or (is_text and not layouts.is_one_passage(text)):
            self.tangled.add(item)
        elif is_text:
            self.add_text(item, text, name, "prose", True)
        else:
            self.add_text(item, text, name, "cell", is_nested)

    def _add_object(self, item: int, data: dict[str, Any], name: str, is_nested: bool, depth: int) -> None:
        holds_records = False
        if layouts.has_only_containers(data):
            self.add_text(item, str(len(data)), name, "count")
            holds_records = layouts.are_alike(list(data.values()))
        if holds_records and len(data) >= SHORTEST_SERIES:
            self.tangled.add(item)
            return
        for key, value in data.items():
            inner_name, has_mentions, names_a_record = _read_key(name, key)
            if has_mentions or holds_records:
                self.add_text(item, key[:LONGEST_LABEL], "key", "label", True)
            if holds_records or names_a_record:
                self.add_json(item, value, "" if isinstance(value, dict) else name, True, depth)
            else:
                self.add_json(item, value, inner_name, is_nested, depth)

    def _add_list(self, item: int, values: list[Any], name: str, depth: int) -> None:
        if len(values) >= SHORTEST_SERIES or any(isinstance(value, list) for value in values):
            self.tangled.add(item)
            return
        self.add_text(item, str(len(values)), name, "count")
        for value in values:
            self.add_json(item, value, "" if isinstance(value, dict) else name, True, depth)


@lru_cache(maxsize=1024)
def _read_key(outer_name: str, key: str) -> tuple[str, bool, bool]:
    key_label = label(key[:LONGEST_LABEL])
    return layouts.name_under(outer_name, key), bool(key_label.mentions), key_label.names_a_record


def _strips(name: str, role: Role, is_nested: bool, *, texts: list[str], items: list[int]) -> Iterator[Strip]:
    """Prose is searched by the sentence. A cell of many words is prose, and if it is short, a label too."""
    if role == "prose":
        sentences, owners = [], []
        for text, item in zip(texts, items, strict=True):
            parts = layouts.sentences(text)
            sentences += parts
            owners += [item] * len(parts)
        yield Strip(name, role, sentences, owners, is_nested=is_nested)
        return
    strip = Strip(name, role, texts, items, is_nested=is_nested)
    may_be_wordy = role != "label" and (" " in strip.joined or max(map(len, texts)) > LONGEST_LABEL)
    wordy = {place for place, text in enumerate(texts) if cells.is_prose(text)} if may_be_wordy else set()
    if not wordy:
        yield strip
        return
    short = [place for place in range(len(texts)) if place not in wordy]
    labels = [place for place in sorted(wordy) if len(texts[place]) <= LONGEST_LABEL]
    groups: list[tuple[Role, list[int]]] = [(role, short), ("label", labels), ("prose", sorted(wordy))]
    for new_role, places in groups:
        if places:
            chosen, owners = [texts[place] for place in places], [items[place] for place in places]
            yield from _strips(name, new_role, is_nested or new_role == "prose", texts=chosen, items=owners)
