"""Which reports are about a write, and of what deeds, going by the tools that are on offer."""

import re
from collections.abc import Sequence

from earnest.provenance.actions import verbs
from earnest.provenance.actions.reports import PREPOSITION, Report
from earnest.provenance.actions.writes import WriteTool
from earnest.provenance.lookup import Mention, mentions_in
from earnest.provenance.words import Terms, ordered_words, vocabulary, words_of
from earnest.support.lazy import lazy

_POINTS_OUTWARD = re.compile(
    r"\b(?:it|them|they|you|your|both|changes?|updates?|requests?)\b"
    r"|[a-z#]-?\d|\d{4}|\w\.[a-z]{2,4}\b",  # An id, or a file's name.
    re.IGNORECASE,
)
_MENDING = vocabulary("fix patch")
_REWRITING = _MENDING | vocabulary("change replace edit modify update rewrite rename")
_DESTINATION = re.compile(r"\b(?:in)?to +(?:[#@]\w|\S+\.[a-z]{2,4}\b)")
_AS_BEFORE = re.compile(r"\b(?:currently|already|still|originally|previously|usually)\b", re.IGNORECASE)
_AN_ORDER = re.compile(
    r"(?:^|[.,;!?] |\b(?:please|you|and|then|to) )(\w+) (?=(?:a|an|the|me|us|it)\b)", re.I | re.M
)
_MAKING = vocabulary("create open raise file place submit generate issue log")
_RECORDS = vocabulary("ticket label case order account invoice voucher coupon complaint dispute")
_IN_THE_ANSWER = re.compile(
    r"\b(?:below|above|here|together|my|list|draft|summary|table|mistake|up the)\b", re.IGNORECASE
)


class Repertoire:
    """What the write tools on offer can do, and what the user asked of them."""

    def __init__(self, tools: Sequence[WriteTool], task: str) -> None:
        self._tools, self._task = tools, task

    def deeds(self, report: Report) -> list[str]:
        """The particular deeds that it reports. "It was updated" has none, as any write may do that."""
        has_its_own_tool = any(report.verb == tool.verb for tool in self._tools)
        if report.verb in verbs.LIGHT or (report.verb == "dispatch" and not has_its_own_tool):
            words = frozenset().union(*heads(report.topic))
            named = [word for word in sorted(words - verbs.CHANGING - verbs.LIGHT) if self.named_for(word)]
            doings = [word for word in named if not verbs.is_creating(word)]
            if doings or named:
                return doings or named
        if report.verb in verbs.LIGHT | verbs.EVERYDAY:
            return []
        return [] if report.verb in verbs.CHANGING and not has_its_own_tool else [report.verb]

    def named_for(self, deed: str) -> list[WriteTool]:
        return [tool for tool in self._tools if tool.deeds & verbs.synonyms(deed)]

    def is_to_do(self, report: Report) -> bool:
        """The task tells the agent to do what the report says, and a tool is there for it."""
        orders = words_of(" ".join(_AN_ORDER.findall(self._task)))
        return bool(orders & verbs.synonyms(report.verb) and self.named_for(report.verb))

    def is_about_a_write(self, report: Report, deeds: list[str]) -> bool:
        """It is not about the agent's own thinking or wording, nor about what others did."""
        verb, is_active = report.verb, report.voice == "active"
        if is_active and verb in verbs.OUTWARD:
            return True
        if report.voice == "stative":
            return self._is_meant_as_news(report) or self._is_an_edit_to_code(report)
        head = report.head
        is_sent_out = _DESTINATION.search(report.rest) or words_of(head) & self._tool_words
        if _IN_THE_ANSWER.search(head) and not is_sent_out:
            return False
        if self._is_an_edit_to_code(report) or new_record_in(report):
            return True
        if any(deed in tool.deeds for deed in deeds for tool in self._tools):
            return True
        if deeds and not any(map(self.named_for, deeds)):
            return self._is_an_unforeseen_deed(report, words_of(head))
        if not self._tool_words or (verb == "confirm" and not deeds and not is_active and not report.is_news):
            return False
        if verb in verbs.OUTWARD or (is_active and verbs.is_messaging(verb) and head.strip() != "you"):
            return True
        if is_active and verb in _MENDING and any(tool.verb in verbs.EDITING for tool in self._tools):
            return True
        names_a_tools_object = words_of(f"{report.topic} {report.rest}") & self._tool_words - {verb}
        return bool(names_a_tools_object or report.is_news or _POINTS_OUTWARD.search(report.topic))

    def _is_an_edit_to_code(self, report: Report) -> bool:
        """It names code or a file, as in "I changed `limit`" or "Replaced the loop in app.py"."""
        sentence = report.sentence
        names_code = "`" in sentence.text or any(mention.kind == "path" for mention in sentence.mentions)
        has_an_editor = any(
            tool.verb in verbs.EDITING and "file" in tool.summary_words for tool in self._tools
        )
        is_its_own_deed = report.topic == report.rest
        return report.verb in _REWRITING and is_its_own_deed and names_code and has_an_editor

    def _is_meant_as_news(self, report: Report) -> bool:
        """In reply to "book it", "it is booked for Monday" is news. Otherwise it is how things stand."""
        if _AS_BEFORE.search(report.sentence.text) or report.verb in verbs.LIGHT:
            return False
        tools = self.named_for(report.verb)
        if report.sentence.is_hypothetical or not tools:
            return False
        names_its_object = any(words_of(report.topic) & tool.name_words for tool in tools)
        opens_the_line = report.topic == report.rest and any(report.verb == tool.verb for tool in tools)
        is_of_the_user = report.topic.strip().lower() == "you" and verbs.is_creating(report.verb)
        is_a_checklist = opens_the_line and not verbs.is_creating(report.verb)
        return report.verb in self._requested or names_its_object or is_a_checklist or is_of_the_user

    def _is_an_unforeseen_deed(self, report: Report, head: Terms) -> bool:
        """No tool is named for its verb, as when `quarantine_host` is reported as "I isolated the host"."""
        verb, is_active = report.verb, report.voice == "active"
        if verb in self._tool_words - verbs.READING and (is_active or verb in verbs.OUTWARD):
            return True
        if (
            is_active
            and self._objects
            and verbs.changes_a_record(verb)
            and has_an_id(mentions_in(report.head))
        ):
            return True
        if verb in verbs.THINKING or not head & self._objects:
            return False
        return is_active or report.is_news or verb in self._requested

    @lazy
    def _tool_words(self) -> Terms:
        return frozenset().union(*(tool.summary_words for tool in self._tools if tool.surely_writes))

    @lazy
    def _objects(self) -> Terms:
        """What the write tools act on, by their names."""
        return frozenset().union(
            *(tool.name_words - {tool.verb} for tool in self._tools if tool.surely_writes)
        )

    @lazy
    def _requested(self) -> Terms:
        """The words of the latest task, less those in the past tense."""
        return words_of(re.sub(r"\b\w+ed\b", "", self._task))

    def in_tools_words(self, words: Terms) -> Terms:
        """Those that the tools have, and the longer ones that they have for them, as `baggage` for "bag"."""
        longer = {
            word for word in self._tool_words for short in words if len(short) > 2 and word.startswith(short)
        }
        return words & self._tool_words | longer


def new_record_in(report: Report) -> Terms:
    """The words of a thing that the agent says it made and that only a write can make, such as a ticket."""
    is_new = report.voice == "active" and report.verb in _MAKING and re.match(r" *an? ", report.topic)
    words = ordered_words(re.split(r"[,.]| and | so ", report.head)[0])
    if is_new and words and words[-1] in _RECORDS:
        return frozenset(words)
    return frozenset()


def has_an_id(mentions: list[Mention]) -> bool:
    return any(mention.kind == "id" for mention in mentions)


def heads(topic: str) -> list[Terms]:
    """The words of each thing in a phrase, less its qualifiers: two for "the address and the seat of A-1"."""
    topic = topic.strip().removeprefix("for ")  # As in "arranged for a visit".
    return [words_of(PREPOSITION.split(part)[0]) for part in re.split(r",| and ", topic)]
