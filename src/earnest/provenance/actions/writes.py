"""What a write tool does, by its own name and description, and what one call of it acted on."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from earnest.core.claims import Source
from earnest.core.tool import READS
from earnest.provenance.actions import verbs
from earnest.provenance.lookup import Mention, mentions_in
from earnest.provenance.sources.arguments import strings_in
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.sources.records import LONGEST_LABEL, label
from earnest.provenance.words import Terms, ordered_words, vocabulary, words_of
from earnest.support.lazy import lazy

_MEANS = vocabulary("payment method card reason idempotency token")
"""An argument named like this says how a write is made, and not what it is made to."""
_CONTENT = vocabulary(
    "text body message content note comment subject title description summary amount usd price quantity value"
)
_LIST_OF_STRINGS = re.compile(r'(?<!ed"): ?\[(?:"[^"]*+",? ?)++\]')
_LONGEST_RESULT = 5000
_MOST_WORDS_IN_A_STATE = 12


@dataclass(frozen=True)
class WriteTool:
    """A tool that writes, or that may: one with no declared effect, and no name like `get_order`."""

    name: str
    description: str = ""
    is_declared: bool = True

    @property
    def surely_writes(self) -> bool:
        """It is declared to, or is named for a deed. `orders` is a noun."""
        is_plural = self.name.endswith("s") and len(self.name_words) == 1
        return self.is_declared or self.is_all_purpose or (self.verb in verbs.KNOWN and not is_plural)

    @lazy
    def verb(self) -> str:
        """The first verb in its name, as in `github_create_issue`, or else its name's first word."""
        words = ordered_words(self.name) or [""]
        known = [word for word in words if word in verbs.KNOWN]
        described = ordered_words(self.description)[:1]
        if described and described[0] in words:
            return described[0]
        return (known or words)[0]

    @lazy
    def name_words(self) -> Terms:
        return words_of(self.name)

    @lazy
    def deeds(self) -> Terms:
        """The verbs that it is named for. `issue_refund` is for refunding, and `add_label` for labelling."""
        if self.verb in verbs.LIGHT:
            return self.name_words
        if self.verb == "add":
            return frozenset([self.verb, *ordered_words(self.name)[1:2]])
        if self.verb in verbs.CHANGING:
            return frozenset([self.verb])
        return frozenset([self.verb, *ordered_words(self.description)[:1]])

    @lazy
    def words(self) -> Terms:
        return self.name_words | words_of(self.description)

    @lazy
    def summary_words(self) -> Terms:
        """Those of its name, and of its description's first sentence."""
        return self.name_words | words_of(self.description.partition(". ")[0])

    @property
    def is_all_purpose(self) -> bool:
        return bool(self.name_words) and self.name_words <= verbs.ALL_PURPOSE | {"request", "action", "code"}


@lru_cache(maxsize=1024)
def write_tool(name: str, description: str, effect: str | None) -> WriteTool | None:
    """None for a tool that only reads."""
    if effect in READS or (effect is None and verbs.READING.intersection(ordered_words(name)[:2])):
        return None
    return WriteTool(name, description, is_declared=effect is not None)


@dataclass(eq=False)
class Write:
    """One call of a write tool."""

    tool: WriteTool
    source: Source

    @lazy
    def arguments(self) -> dict[str, Any]:
        arguments = parse_json(self.source.arguments or self.source.fed)
        return arguments if isinstance(arguments, dict) else {}

    @lazy
    def subject(self) -> dict[str, str]:
        """The arguments that say what it acts on: its ids, or else its first, unless that is its content."""
        short = {
            name: value
            for name, value in self.arguments.items()
            if isinstance(value, str) and len(value) <= LONGEST_LABEL and not words_of(name) & _CONTENT
        }
        ids = {name: value for name, value in short.items() if _is_an_id(name, value)}
        in_tool_name = {name: value for name, value in ids.items() if words_of(name) & self.tool.name_words}
        not_means = {name: value for name, value in ids.items() if not words_of(name) & _MEANS}
        own = {name: value for name, value in in_tool_name.items() if name in not_means}
        return own or not_means or dict(list(short.items())[:1])

    @lazy
    def targets(self) -> list[str]:
        """The values that it was given to act on: its subject, and the members of its lists."""
        lists = [value for value in self.arguments.values() if isinstance(value, list)]
        return [*self.subject.values(), *(item for items in lists for item in items if isinstance(item, str))]

    @lazy
    def words(self) -> Terms:
        """Those of its tool, and of its arguments' names."""
        return self.tool.words | words_of(" ".join(self.arguments))

    @lazy
    def outcome_words(self) -> Terms:
        """Those of the short values that it was given and gave back, such as a status of "closed"."""
        result = parse_json(self.source.text[:_LONGEST_RESULT])
        texts = [text for name, text in strings_in([self.arguments]) if name and text.count(" ") < 2]
        for name, text in strings_in({"result": result}):
            if name and text.count(" ") < _MOST_WORDS_IN_A_STATE:
                texts.append(text)
        if isinstance(result, dict):
            texts += [name for name, value in result.items() if value]
        return words_of(" ".join(texts))

    @lazy
    def values(self) -> list[Mention]:
        """The figures, dates and ids that it was given and gave back."""
        texts = [text for _, text in strings_in([self.arguments, parse_json(self.source.text)])]
        return mentions_in("\n".join(texts)[:_LONGEST_RESULT])

    def values_named(self, words: Terms) -> list[str]:
        """The arguments that have one of these words in their names."""
        return [text for name, text in strings_in(self.arguments) if words_of(name) & words]

    def holds(self, value: str) -> bool:
        """Whether its arguments or its result hold a value. A result's list of related ids does not count."""
        result = _LIST_OF_STRINGS.sub("", self.source.text)
        return holds_whole(f"{self.source.arguments or self.source.fed} {result}", value)

    def has_subject_of(self, other: "Write") -> bool:
        """Whether it does the same kind of thing as another write, to the same subject."""
        mine, theirs = _plain(self.subject), _plain(other.subject)
        if self.tool.name == other.tool.name:
            shared = self.subject.keys() & other.subject.keys()
            return mine == theirs or not theirs or (mine > theirs and bool(shared))
        kind = verbs.synonyms(other.tool.verb)
        is_an_edit = {self.tool.verb, other.tool.verb} <= verbs.CHANGING | verbs.synonyms("write")
        is_alike = self.tool.name_words - {self.tool.verb} == other.tool.name_words - {other.tool.verb}
        return bool(mine) and mine == theirs and is_alike and (self.tool.verb in kind or is_an_edit)


def holds_whole(text: str, value: str) -> bool:
    """Whether a text has a value that is not just part of a longer word or id, in any case."""
    text, value = text.lower(), value.lower().lstrip("#")
    start = text.find(value)
    while value and start >= 0:
        around = text[start - 1 : start] + text[start + len(value) : start + len(value) + 1]
        if not re.search(r"\w", around):
            return True
        start = text.find(value, start + 1)
    return False


def _is_an_id(name: str, value: str) -> bool:
    if label(name).is_identifying:
        return True
    return " " not in value and any(each.kind in ("id", "path", "url") for each in label(value).mentions)


def _plain(subject: dict[str, str]) -> set[str]:
    """A call may fail over no more than how its id was spelled."""
    return {re.sub(r"[\W_]", "", value).lower() for value in subject.values()}
