"""Following references: an answer often lies in a document that the best passages only name."""

import re
from collections.abc import Mapping, Sequence

from earnest.tools._knowledge.index import Passage

_READ_FOR_NAMES = 3
_KEPT_FIRST = 2
_MOST_MOVED_UP = 2
_NOT_THE_TITLE = re.compile(r"\A.*/|\.[A-Za-z]\w{0,4}\Z|\([^()]*\)")


def with_references(ranked: Sequence[int], passages: Mapping[int, Passage], query: str) -> list[int]:
    """The ranking, with the documents that the query names first, and those that the best passages name next.

    It only reorders, so a document moves up only if it matches the query too.
    """
    named = _named_in(query, ranked, passages)
    best = list(dict.fromkeys([*named, *ranked]))[:_READ_FOR_NAMES]
    sources = {passages[number].source for number in best}
    others = [number for number in ranked if passages[number].source not in sources]
    referred_to = _named_in(" ".join(passages[number].text for number in best), others, passages)
    return list(dict.fromkeys([*named, *ranked[:_KEPT_FIRST], *referred_to, *ranked]))


def _named_in(text: str, ranked: Sequence[int], passages: Mapping[int, Passage]) -> list[int]:
    """The best passage of each of the first documents whose title is in the text."""
    words = _spaced(text)
    found: dict[str, int] = {}
    for number in ranked:
        source = passages[number].source
        title = _spaced(_NOT_THE_TITLE.sub("", source))
        if len(title.strip()) > 2 and title in words:
            found.setdefault(source, number)
    return list(found.values())[:_MOST_MOVED_UP]


def _spaced(text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold())
    return f" {' '.join(words)} "
