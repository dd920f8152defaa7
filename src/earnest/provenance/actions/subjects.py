"""Whether the writes behind a report were made to all that it names."""

import re
from collections.abc import Sequence

from earnest.provenance.actions import verbs
from earnest.provenance.actions.objects import objects_left_out
from earnest.provenance.actions.reports import Report
from earnest.provenance.actions.writes import Write, holds_whole
from earnest.provenance.lookup import mentions_in
from earnest.provenance.sources.arguments import AMOUNT
from earnest.provenance.sources.facts import Facts, plain_label
from earnest.provenance.sources.records import label
from earnest.provenance.words import shape_of, words_of

_TOKEN = re.compile(r"#?\w(?:[\w@./-]*\w)?")
_ASIDE = re.compile(
    r"\b(?:instead of|in place of|rather than|replacing|except|not|leaving|left|keeping|kept|like)\b[^,;]*"
)
_COUNTED = re.compile(
    r"\b(?:both|two|three|four|five)(?: of)?(?: your| the)?(?: [a-z]+[^s ])? (?P<noun>[a-z]+s)\b", re.I
)
_PURPOSE = re.compile(r"\b(?:for|by|that|which|to (?:make|match|pass|fix))\b[^,;]*\w\.[a-z]{1,4}\b")
_AFTER_THE_OBJECT = re.compile(r"\b(?:on|for|from|to|against|towards?|out of)\b|\(")
_GOAL = re.compile(r"\b(?:for|to)\b((?:(?!\bfrom\b)[^;(])*)")
_COUNTS = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5}


class Subjects:
    """Knows which values are of one sort: those under one key in the results, and ids of one shape."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts

    def left_out(self, report: Report, writes: Sequence[Write], doers: Sequence[Write]) -> list[str]:
        """What the report names, of the sort that `writes` act on, that no possible doer acted on."""
        if not writes or any(write.tool.is_all_purpose for write in writes):
            return []
        text = _ASIDE.sub("", f"{report.topic}, {report.rest}")
        text = _PURPOSE.sub("", text)
        targets = {target for write in writes for target in write.targets}
        if report.verb in verbs.CHANGING:
            text = re.sub(r"\bfrom\b[^,;]*", "", text)
            targets = {target for target in targets if not _is_a_goal(target, text)}
        tokens = dict.fromkeys(_TOKEN.findall(text))
        peers = [token for token in tokens if any(self._are_peers(token, target) for target in targets)]
        missing = [peer for peer in peers if not any(write.holds(peer) for write in doers)]
        missing = missing or objects_left_out(report, writes, doers, self._facts)
        return missing if len(peers) > 1 else missing or _too_few(report, writes)

    def _are_peers(self, token: str, target: str) -> bool:
        if token.islower() and token.isalpha():
            return False
        if self._keys_of(token) & self._keys_of(target):
            return not token.isdigit() or len(token) == len(target)
        if _is_a_path(token) and _is_a_path(target):
            return True
        has_a_shape = re.search(r"\d", target) and (not target.isdigit() or len(target) > 4)
        return bool(has_a_shape) and shape_of(token) == shape_of(target)

    def _keys_of(self, value: str) -> set[str]:
        """The keys under which the results hold a short value."""
        labels = (
            pair for record in self._facts.records_labelled(value) for pair in record.own_labels.items()
        )
        return {key for key, held in labels if plain_label(held.text) == plain_label(value)}


def misstated(report: Report, writes: Sequence[Write]) -> str:
    """Why the amount or the day in a report is not the one that its writes were made with, if it is not."""
    amounts = [text for write in writes for text in write.values_named(AMOUNT)]
    said = mentions_in(_AFTER_THE_OBJECT.split(report.topic)[0])
    money = [mention for mention in said if mention.unit == "money"]
    if amounts and money:
        total = sum(mention.value for text in amounts for mention in mentions_in(text)[:1] if mention.amounts)
        sizes = [total, *(held.value for write in writes for held in write.values if held.amounts)]
        if not any(it.amounts[0].covers(size / unit) for it in money for size in sizes for unit in (1, 100)):
            return f"{writes[-1].tool.name} was made for {' and '.join(amounts[:3])}"

    goals = " ; ".join(_GOAL.findall(report.rest)) if verbs.sets_a_day(report.verb) else ""
    days = {mention.day[1:] for mention in mentions_in(goals) if mention.day and mention.day.day}
    held = {value.day[1:] for write in writes for value in write.values if value.day} if days else set()
    if held and held.isdisjoint(days):
        return f"{writes[-1].source.label or writes[-1].tool.name} is for another day"
    return ""


def _is_a_path(text: str) -> bool:
    return [mention.kind for mention in label(text).mentions] == ["path"]


def _is_a_goal(target: str, text: str) -> bool:
    """In "changed seat 12A to 14C" the write is given only the new value."""
    goals = re.findall(r"\b(?:to|with|into)\b[^,;]*", text)
    return any(holds_whole(goal, target) for goal in goals)


def _too_few(report: Report, writes: Sequence[Write]) -> list[str]:
    """For "both orders": each call acts on one order, and there were fewer calls."""
    counted = _COUNTED.search(report.topic)
    if not counted or not all(words_of(counted["noun"]) & words_of(" ".join(it.subject)) for it in writes):
        return []
    subjects = {tuple(write.subject.values()) for write in writes}
    return [counted[0]] if len(subjects) < _COUNTS[counted[0].split()[0].lower()] else []
