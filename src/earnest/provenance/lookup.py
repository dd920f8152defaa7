"""Finding a single value in the sources, with no sentence around it to say what it is."""

from collections.abc import Sequence
from functools import lru_cache

from earnest.core.claims import Source
from earnest.provenance.mentions.figures import factor_key
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import normalise, scan
from earnest.provenance.sources.admission import Admitted
from earnest.provenance.sources.index import Index
from earnest.provenance.sources.reading import Reading
from earnest.provenance.sources.records import Field
from earnest.provenance.sources.spans import Span, spans_of

__all__ = ["Lookup", "Mention", "Span", "mentions_in", "only_span"]


def mentions_in(text: str) -> list[Mention]:
    """The figures, dates, ids, paths and URLs in a text, in order."""
    return scan(normalise(text))


class Lookup:
    """The values that some sources hold, less those that a model fed into them."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._admitted = Admitted(sources)

    def source_of(self, mention: Mention) -> Source | None:
        """The source that holds this value, however it spells it."""
        return _first_source(self._admitted.holders(mention))

    def source_of_factor(self, number: float) -> Source | None:
        """The source of the percentage that this factor adds or takes off, as 19% is for 1.19."""
        known = self._admitted.known
        return _first_source(known.with_key(float(number)) or known.with_key(factor_key(number)))


def _first_source(fields: list[Field]) -> Source | None:
    return fields[0].source if fields else None


def only_span(text: str, value: str) -> Span | None:
    """Where a text has a value or some words, if it has them in just one place."""
    wanted = mentions_in(value)
    index, spans = _indexed(text)
    is_a_value = len(wanted) == 1 and not any(map(str.isalpha, value[: wanted[0].start]))
    holders = index.find(wanted[0]) if is_a_value else []
    if len(holders) == 1:
        return spans[holders[0]]
    if not holders and text.count(value) == 1:
        return text.index(value), text.index(value) + len(value)
    return None


@lru_cache(maxsize=32)
def _indexed(text: str) -> tuple[Index, dict[Field, Span]]:
    """A report may cite one result thousands of times."""
    spans = spans_of(Reading(Source("", text), text).whole(), text)
    index = Index()
    index.add(spans)
    return index, spans
