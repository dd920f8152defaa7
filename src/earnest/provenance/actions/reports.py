"""Finding where a draft says that something was done, and does not just offer, ask, suppose or deny it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from earnest.provenance.actions.verbs import IDIOMS, PAST, verb_of
from earnest.provenance.drafts.draft import Draft, Sentence
from earnest.provenance.mentions.scanning import blanked
from earnest.provenance.words import CONDITION, FAILURE, QUOTED

Voice = Literal["active", "passive", "stative"]
"""An active report says who did it. A passive one may only say how things stand, as a stative one does."""

PREPOSITION = re.compile(r"\b(?:for|of|to|from|with|on|in|at|by|as|under|using|that|which)\b|\(")
_ADVERBS = r"(?:\ +(?:\w+ly|now|just|also|already|both|all|each|then|(?:gone|went)\ ahead\ and))*"
_VERB = rf"\ +(?P<verb>{PAST})"
_IS = r"(?:\b(?:is|are|was|were)|['’](?:s|re))"
_ENDS_THERE = r"(?=\ *(?:[.!,;:—–]|$|-\ |and\b|successfully|as\ (?:you\ )?requested|for\ you|in\ full))"
_BARE_VERB = rf"(?:successfully\ +)?(?P<verb>{PAST})"
_A_FEW_WORDS = r"(?:[\w#$.-]++:?\ +(?:\|\ +)?){1,4}?"


class _Form(NamedTuple):
    """One way to word a report."""

    pattern: re.Pattern[str]
    voice: Voice
    is_headline: bool
    """It leaves out "I" or "has been", as the items of a checklist do."""
    verb: str
    """For an idiom, the verb that it stands for."""


def _form(pattern: str, voice: Voice, *, is_headline: bool = False, verb: str = "") -> _Form:
    return _Form(re.compile(pattern, re.IGNORECASE | re.VERBOSE), voice, is_headline, verb)


_FORMS = (
    # I have cancelled it.
    _form(rf"\b(?:I|we)(?:['’]ve|{_ADVERBS}\ +have)?{_ADVERBS}{_VERB}", "active"),
    # I've got it booked.
    _form(rf"\b(?:I|we)(?:['’]ve|\ have)?\ got(?:\ \w+){{1,3}}?{_VERB}", "active"),
    # I was able to cancel it.
    _form(rf"\b(?:I|we)\ (?:was\ able|were\ able|managed)\ to{_ADVERBS}\ (?P<verb>[a-z]+)", "active"),
    # It has been cancelled.
    _form(rf"(?:\bha(?:s|ve)|['’](?:s|ve)){_ADVERBS}\ +been{_ADVERBS}{_VERB}", "passive"),
    # It is now cancelled.
    _form(rf"{_IS}\ +(?:now|successfully){_ADVERBS}{_VERB}", "passive"),
    # It is cancelled.
    _form(rf"{_IS}{_ADVERBS}{_VERB}{_ENDS_THERE}", "passive"),
    # It was sent to Ann.
    _form(rf"\b(?:was|were){_ADVERBS}{_VERB}(?<!assigned)(?=\ (?:to|back)\b)", "passive"),
    # The refund went through.
    _form(
        rf"\b(?P<verb>succeeded|(?:(?<=went\ )|(?<=gone\ ))through)(?:{_ENDS_THERE}|(?=\ for\b))", "passive"
    ),
    # The refund was successful.
    _form(rf"(?:{_IS}|\bha(?:s|ve)\ been){_ADVERBS}\ +(?P<verb>successful|complete)\b", "passive"),
    # Cancelled your order.
    _form(
        rf"^[\W\d]*+{_BARE_VERB}"
        r"(?=\ *[.!]\W*$|\ +(?:the|your|an?|it|them|both|all|you)\b|\ +(?:[a-z]+\ )?[$#]?[\w-]*\d)",
        "passive",
        is_headline=True,
    ),
    # Order cancelled, refund issued.
    _form(
        rf"(?:^[\W\d]*+|[,:;]\ +|\ and\ ){_A_FEW_WORDS}{_BARE_VERB}"
        r"(?=(?:\ successfully)?(?:[^\w:?]*$|,|\ and\b))",
        "passive",
        is_headline=True,
    ),
    # | A-101 | $60.00 | Reminder sent |
    _form(
        rf"^\|[^|\d]*+\d[^|]*+\|(?:[^|]*+\|){{0,9}}?\ *+[a-z]++(?<!ly)\ {_BARE_VERB}(?=\ *+\|\W*$)",
        "passive",
        is_headline=True,
    ),
    # It is booked for Monday.
    _form(rf"{_IS}{_VERB}(?=\ +(?:for|as|in|to|on|with|at|under)\b)", "stative"),
    # Priority set to high. Pushed to main.
    _form(
        rf"^[\W\d]*+(?:{_A_FEW_WORDS})??{_BARE_VERB}(?=:?\ +[\w$#])(?!\ +by\b)", "stative", is_headline=True
    ),
    *(
        _form(rf"(?<!\w)(?P<verb>{idiom})\b", "active" if "I|we" in idiom else "passive", verb=verb)
        for idiom, verb in IDIOMS.items()
    ),
)
_NEXT_VERB = re.compile(rf"(?:,? and|,)(?: have)?{_ADVERBS}{_VERB}(?! by\b)", re.IGNORECASE | re.VERBOSE)
_HAS_A_VERB = re.compile(rf"\b(?:{PAST}|successful|complete|through|able to)", re.IGNORECASE)
_HAS_AN_IDIOM = re.compile(rf"\b(?:{'|'.join(IDIOMS)})", re.IGNORECASE | re.VERBOSE)

_BREAK = re.compile(r"[;:—–]| - |,? (?:but|so|while|whereas|however|because|since)\b", re.IGNORECASE)
_NEW_CLAUSE = re.compile(
    r",? (?:and|which|as) (?=(?:[\w$#.'’-]+ ){0,6}?(?:will|is|are|was|were|has|have|should|can)\b)"
    r"|, (?:and )?I\b"
)
_FINITE = re.compile(
    r"\b(?:is|are|was|were|has|have|had|will|would|can|could|should|may|must|be|I|we)\b", re.I
)
_NOT_ASSERTED = re.compile(
    r"""\b(?: no | not | none | neither | nothing | never | sure | ensure | verify | said | says? | mentioned
            | claims? | believe | think | seems? | appears? | sorry )\b
      | n['’]t\b
      | \b(?:that|which|who|will|would|should|could|may|might|must|to|be|being)\ *$""",
    re.IGNORECASE | re.VERBOSE,
)
_EXCEPTED = re.compile(
    rf"{FAILURE.pattern}|\b(?:kept|left|still|remains?|unchanged|skipped|will)\b", re.I | re.X
)
_INTRODUCES_A_DRAFT = re.compile(
    r"\b(?:draft|template|(?:could|might|can) (?:say|send|write))\b.*:\W*$", re.I
)
_NO_DEED = re.compile(
    r" *(?:(?:no|nothing|none|neither|that|whether)\b(?! *[.!])|you (?:[$€£\d]|time|money))"
)
_CONFIRMS = re.compile(r".*\b(?:confirm|know|note|news is)(?: that)?\b", re.IGNORECASE)
_LONGEST_LIST = 20


@dataclass
class Report:
    """One deed that a draft says was done."""

    start: int
    end: int
    written: str
    """Its verb, as the draft has it."""
    verb: str
    """The stem of that verb."""
    voice: Voice
    topic: str
    """What it was done to: the object of an active verb, or the subject of a passive one."""
    rest: str
    """What follows in its clause, with the subjects in a list that it introduces."""
    sentence: Sentence

    @property
    def head(self) -> str:
        """Its topic, less what qualifies that: "the refund", of "the refund for A-101"."""
        return PREPOSITION.split(self.topic)[0]

    @property
    def is_news(self) -> bool:
        """Its sentence says that something has just changed."""
        return re.search(r"successfully|\bnow\b", self.sentence.text) is not None


def reports_in(draft: Draft) -> Iterator[Report]:
    for sentence in draft.sentences:
        text = sentence.text
        if ":" in text and _INTRODUCES_A_DRAFT.search(text):
            return
        is_quoted = text.lstrip().startswith(">")
        if not is_quoted and (_HAS_A_VERB.search(text) or _HAS_AN_IDIOM.search(text)):
            yield from _Parse(draft, sentence).reports()


class _Parse:
    """One sentence, without its emphasis and its quotations."""

    def __init__(self, draft: Draft, sentence: Sentence) -> None:
        self._draft, self._sentence = draft, sentence
        text = re.sub(r"[*`]", " ", sentence.text)
        if sentence.line.is_json:
            self._text = text.replace('"', " ")
        else:
            self._text = blanked(text, (quote.span() for quote in QUOTED.finditer(text)))

    def reports(self) -> Iterator[Report]:
        seen = set()
        for form in _FORMS:
            for match in form.pattern.finditer(self._text):
                if match.end() in seen:
                    continue
                seen.add(match.end())
                start = match.start("verb") if form.is_headline else match.start()
                if self._is_asserted(start, match.end(), is_headline=form.is_headline):
                    for report in self._coordinated(match, start, form):
                        seen.add(report.end - self._sentence.start)
                        yield report

    def _is_asserted(self, start: int, end: int, *, is_headline: bool) -> bool:
        before = self._text[self._clause_start(start) : start]
        lead = _CONFIRMS.sub("", before.rpartition(",")[2])
        if CONDITION.search(lead) or _NOT_ASSERTED.search(lead):
            return False
        # "It has been cancelled and the refund issued" leaves out a second "has been".
        if is_headline and _FINITE.search(before if " been " in self._text[:start] else self._text[:start]):
            return False
        if _NO_DEED.match(self._text, end):
            return False
        is_last_clause = not re.search(r"[,;—–]| - ", self._text[end:])
        return not (self._sentence.is_question and is_last_clause)

    def _coordinated(self, match: re.Match[str], start: int, form: _Form) -> Iterator[Report]:
        """A report for its verb, and for each that shares its subject: "I cancelled it and refunded you"."""
        is_a_label = form.is_headline and self._text.startswith(":", match.end())  # "Approved: A-1, A-2"
        end = self._clause_end(match.end() + 1 if is_a_label else match.end())
        verbs = [match, *_NEXT_VERB.finditer(self._text, match.end(), end)]
        stops = [*(verb.start() for verb in verbs[1:]), end]
        subject = self._text[match.start() if form.is_headline else self._clause_start(start) : start]
        for verb, stop in zip(verbs, stops, strict=True):
            # An idiom may hold its object, as "took the fee off" does.
            rest = self._text[verb.start() if form.verb else verb.end() : stop]
            has_subject = form.voice != "active" and re.search("[A-Za-z]", subject)
            yield Report(
                start=self._sentence.start + (start if verb is match else verb.start("verb")),
                end=self._sentence.start + verb.end(),
                written=verb["verb"],
                verb=verb_of(form.verb if form.verb and verb is match else verb["verb"]),
                voice=form.voice,
                topic=subject if has_subject else rest,
                rest=rest + self._listed(),
                sentence=self._sentence,
            )

    def _clause_start(self, position: int) -> int:
        starts = [gap.end() for gap in _BREAK.finditer(self._text, 0, position)]
        # "A and B have been" has one subject, and "A is late and B has been" has two.
        for joint in re.finditer(r",? and |, ", self._text[:position]):
            if _FINITE.search(self._text, max(starts, default=0), joint.start()):
                starts.append(joint.end())
        return max((start for start in starts if self._text[start:position].strip()), default=0)

    def _clause_end(self, position: int) -> int:
        gaps = (pattern.search(self._text, position) for pattern in (_BREAK, _NEW_CLAUSE))
        return min((gap.start() for gap in gaps if gap), default=len(self._text))

    def _listed(self) -> str:
        """The subjects in a list that the sentence introduces: each item, up to any verb of its own."""
        if not self._text.rstrip().endswith(":"):
            return ""
        items = [self._draft.whole(line).text for line in self._sentence.line.children[:_LONGEST_LIST]]
        return "".join(f", {_FINITE.split(item)[0]}" for item in items if not _EXCEPTED.search(item))
