"""Records and their fields: the one shape into which JSON, tables and text are all read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, Protocol

from earnest.core.claims import Source
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import blanked, normalise, scan
from earnest.provenance.sources.scales import stated_scales
from earnest.provenance.words import Terms, is_period, terms_of, words_of
from earnest.support.lazy import lazy

Form = Literal["data", "key", "prose", "count"]
Order = tuple[int, ...]
"""Where a record or a field stands in the sources, whenever it was read. Its source's place is first."""
Sort = tuple[str, str, bool]
"""What the fields of a column share: their name, their kind, and whether they are times of day."""

LONGEST_LABEL = 200
_IDENTIFYING_KEY = re.compile(
    r"(?i:(?:^|[_ .])(?:ids?|no|number|code|sku|zip|year|key|ref|reference|last.four)|^page)$|[a-z]Id$"
)
_NUMBERED_NAME = re.compile(r"[a-z_]++\d{1,2}(?:_[a-z_]++)?|[a-z_]++(?:19|20)\d\d")
"""A field's name that looks like an id: `address1` and `p95_ms`, but not `A-101`."""
_PAGE_NUMBER = re.compile(r"^page$|\[Page \d+\]$")
_PROPER_NAME = re.compile(r"[A-ZÀ-Þ][^\W\dA-Z_][\w'’-]*(?: [A-ZÀ-Þ][\w'’.-]*){0,3}")


class Label:
    """Text by which a sentence may name something: a key, a heading, an id or a person's name."""

    def __init__(self, text: str) -> None:
        self.text = text

    @lazy
    def mentions(self) -> list[Mention]:
        return scan(normalise(self.text))

    @lazy
    def words(self) -> Terms:
        values = [mention for mention in self.mentions if mention.kind != "figure" or not mention.minor]
        return words_of(blanked(self.text, ((mention.start, mention.end) for mention in values)))

    @lazy
    def ids(self) -> Terms:
        """Its ids, each also as its bare number, since ORD-1234 may be called "order 1234"."""
        ids = [m for m in self.mentions if m.kind in ("id", "path", "url") and not m.minor]
        numbers = [key for m in ids for key in m.provides if key.startswith("id:#") and len(key) > 6]
        if self.text.isdigit():
            ids = [mention for mention in self.mentions if not mention.is_year]
        return terms_of(ids).union(numbers)

    @lazy
    def terms(self) -> Terms:
        return self.words | self.ids | terms_of(self.mentions)

    @lazy
    def period(self) -> Terms:
        """The terms that say when, such as a year."""
        return frozenset(filter(is_period, self.terms))

    @lazy
    def as_period(self) -> "Label":
        """Itself, with only the terms that say when."""
        when = Label(self.text)
        when.terms, when.ids = self.period, frozenset()
        return when

    @lazy
    def scales(self) -> tuple[float, ...]:
        return stated_scales(self.text)

    @lazy
    def is_identifying(self) -> bool:
        """As a key, it says that its value is an id and no quantity."""
        return _IDENTIFYING_KEY.search(self.text) is not None

    @lazy
    def names_a_record(self) -> bool:
        """As a key, it is the id of what stands under it."""
        return bool(self.ids) and not _NUMBERED_NAME.fullmatch(self.text)

    @lazy
    def is_one_figure(self) -> bool:
        """It is a figure and at most its unit, as "12 GB" is and "Suite 217" is not."""
        if len(self.mentions) != 1:
            return False
        figure = self.mentions[0]
        if not figure.amounts or figure.minor or self.text[: figure.start].strip("$€£(-−+ "):
            return False
        return figure.end == len(self.text) or len(self.words) <= 1

    @lazy
    def is_proper_name(self) -> bool:
        return _PROPER_NAME.fullmatch(self.text) is not None


@lru_cache(maxsize=16384)
def label(text: str) -> Label:
    """Results repeat their keys and many of their values, so each is read once."""
    return Label(text)


def sort_of(mention: Mention, form: Form, name: Label) -> Sort:
    """Prose has no names, so its figures go by their units."""
    return mention.unit if form == "prose" else name.text, mention.kind, mention.minute is not None


class Items(Protocol):
    """What a record needs of a `Series`."""

    order: Order

    def unread(self) -> Iterator[int]: ...

    def read(self, item: int) -> object: ...


@dataclass(eq=False)
class Record:
    """An object, a table's row, a block of `key: value` lines or a clause of prose."""

    source: Source
    parent: "Record | None" = None
    path: str = ""
    order: Order = ()
    own_labels: dict[str, Label] = field(default_factory=dict)
    """What tells it from others, by key: its id, its name, its other short texts."""
    flags: dict[str, bool] = field(default_factory=dict)
    fields: list["Field"] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)
    """Those that have been read, in order."""
    series: list[Items] = field(default_factory=list)
    """The long lists, tables and texts that its other children are in."""

    def first_children(self, count: int) -> list["Record"]:
        for series in self.series:
            for item in series.unread():
                if len(self.children) >= count and self.children[count - 1].order < (*series.order, item):
                    break
                series.read(item)
        return self.children[:count]

    @property
    def root(self) -> "Record":
        return self.parent.root if self.parent else self

    @lazy
    def labels(self) -> dict[str, Label]:
        """Its own labels and those of the records around it. The outermost has the call's arguments."""
        if not self.parent:
            return self.own_labels
        # An order and its items may each have an `id`.
        inherited = {
            f"^{key}" if key in self.own_labels else key: it for key, it in self.parent.labels.items()
        }
        return inherited | self.own_labels

    @lazy
    def terms(self) -> Terms:
        return frozenset().union(*(each.terms for each in self.labels.values()))

    @lazy
    def quantities(self) -> list["Field"]:
        """The fields that arithmetic can use."""
        return [each for each in self.fields if each.is_quantity]


@dataclass(slots=True, eq=False)
class Field:
    """One value in a source, with what says what it is."""

    mention: Mention
    text: str
    """The value as the source writes it."""
    record: Record
    name: Label
    """Its key or its column's heading. In prose, the clause that it stands in."""
    path: str = ""
    form: Form = "data"
    """A `key` identifies its record. A `count` is the length of a list, which is shown but never stated."""
    is_negative: bool = False
    scales: tuple[float, ...] = ()
    """What the source says that its figures are in, such as 1,000 for "in thousands"."""
    unit_text: str = ""
    """What follows the figure in its cell, such as "GB"."""
    is_reread: bool = False
    """Its text is that of an earlier field, as a column's heading is on each row."""
    order: Order = ()

    @property
    def source(self) -> Source:
        return self.record.source

    @property
    def is_page_number(self) -> bool:
        return _PAGE_NUMBER.search(self.name.text) is not None

    @property
    def is_quantity(self) -> bool:
        return bool(self.mention.amounts) and self.form in ("data", "prose") and not self.mention.minor

    @property
    def value(self) -> float:
        return -self.mention.value if self.is_negative else self.mention.value

    @property
    def sizes(self) -> list[float]:
        """Every size at which a draft may give it."""
        sizes = [amount.value for amount in self.mention.amounts]
        if sizes and self.mention.unit != "percent":
            sizes += [sizes[0] * scale for scale in self.scales]
        return sizes
