"""What the sources vouch for, once all that the model itself fed in is taken out."""

import re
from collections.abc import Iterator, Sequence

from earnest.core.claims import Source
from earnest.reflect.evidence.arithmetic import UNIT_CONSTANTS, is_constant, is_factor
from earnest.reflect.evidence.index import Index
from earnest.reflect.evidence.mention import Mention
from earnest.reflect.evidence.reading import normalise, read_source, scan, walk

_GIVEN = ("task", "instructions", "inputs")
_SETTINGS = (
    "limit|offset|page|per_page|page_size|top|top_[kn]|k|head|tail|depth|timeout|digits|ndigits|decimals|"
    "precision|(?:max|num)_(?:results|rows|items|lines|chars|tokens)|(?:start_|end_)?lines?"
)
_SETTING = re.compile(_SETTINGS, re.I)
_INLINE_SETTING = re.compile(r"\b(?:limit|offset|head|tail)[ =](?:-n? ?)?\d++|(?<=[\d)]), ?\d(?=\)$)", re.I)
_ADDRESS = re.compile(r"path|file|dir|folder|url|uri|command|cmd", re.I)
_SEARCH = re.compile(r"q|query|search|keywords?|pattern|terms?", re.I)
_MOST_SEARCHES = 8


class Vouched:
    """Answers which source, if any, stands behind a mention."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._known = Index()
        self._invented = Index()
        self._tainted: set[str] = set()
        self._by_rank: dict[int, Source] = {}
        for position, source in enumerate(sources):
            rank = position - len(sources) * (source.id in _GIVEN)
            self._by_rank[rank] = source
            self._known.add(list(self._admit(source)), rank)

    def source_of(self, mention: Mention, text: str) -> Source | None:
        rank = self._known.find(mention)
        if rank is None and mention.amounts and is_factor(mention, text):  # 1.08, for a known 8%
            rank = self._known.rank(f"factor:{mention.amounts[0].value:.6g}")
        return None if rank is None else self._by_rank[rank]

    def _admit(self, source: Source) -> Iterator[str | float]:
        arguments = [(name, value) for name, value in walk(source.fed) if isinstance(value, str) and value]
        if self._tainted.intersection(source.after) or (source.pure and self._rests_on_a_guess(arguments)):
            self._tainted.add(source.id)
        shown = source.text
        # A pure call keeps nothing, so what it was fed can come back only in its own result.
        invented = Index() if source.pure else self._invented
        searches = 0
        for name, value, _, mention in self._unknown(arguments):
            if source.text and not source.pure and mention.kind in ("path", "url") and _ADDRESS.search(name):
                yield from mention.gives
            elif _SEARCH.fullmatch(name) and _is_search_word(mention) and searches < _MOST_SEARCHES:
                shown, searches = shown.replace(value, " "), searches + 1
            else:
                invented.add([*_identity(mention), *(amount.value for amount in mention.amounts)])
        if source.id in self._tainted or not source.text:
            return
        mentions, counts = read_source(shown)
        yield from (f"count:{count}" for count in counts)
        for mention in mentions:
            # The user's own words are never an echo.
            is_echo = invented.find(mention) is not None or self._invented.find(mention) is not None
            if not is_echo or source.id in _GIVEN:
                yield from mention.gives
                yield from (amount.value for amount in mention.amounts)

    def _unknown(self, arguments: list[tuple[str, str]]) -> Iterator[tuple[str, str, str, Mention]]:
        for name, value, text, mention in _mentions(arguments):
            if not mention.minor and self.source_of(mention, text) is None:
                yield name, value, text, mention

    def _rests_on_a_guess(self, arguments: list[tuple[str, str]]) -> bool:
        figures = [
            (text, mention, self.source_of(mention, text) is not None)
            for _, _, text, mention in _mentions(arguments)
            if mention.kind in ("figure", "date") and not mention.minor
        ]
        traced = sum(is_traced for _, _, is_traced in figures)
        for text, mention, is_traced in figures:
            if is_traced:
                continue
            if not mention.amounts:
                return True
            value = mention.amounts[0].value
            is_whole_argument = mention.end - mention.start == len(text) and value in UNIT_CONSTANTS
            is_term_count = value == traced and is_factor(mention, text)
            if not (
                is_whole_argument
                or is_term_count
                or value <= 2
                and value.is_integer()
                or is_constant(mention, text)
            ):
                return True
        # Constants alone can be made to give any figure.
        return bool(figures) and not traced


def _mentions(arguments: list[tuple[str, str]]) -> Iterator[tuple[str, str, str, Mention]]:
    for name, value in arguments:
        if not (_SETTING.fullmatch(name) and value.isdigit()):
            text = normalise(_INLINE_SETTING.sub(" ", value))
            yield from ((name, value, text, mention) for mention in scan(text))


def _identity(mention: Mention) -> tuple[str, ...]:
    """The keys by which an echo of it is known."""
    return (
        tuple(key for key in mention.gives if key.startswith("whole:"))
        if mention.amounts
        else mention.gives[:1]
    )


def _is_search_word(mention: Mention) -> bool:
    """Anything but a quantity: `SELECT 4217` is a query too."""
    return not mention.amounts or any(re.fullmatch(r"year:(19|20)\d\d", key) for key in mention.keys)
