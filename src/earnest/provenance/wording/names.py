"""A name that a sentence gives as a record's field, or as a speaker, must be in a source."""

import re
from collections.abc import Iterator

from earnest.provenance.drafts.draft import Draft, Sentence
from earnest.provenance.findings import Findings
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Label, Record
from earnest.provenance.wording.texts import Texts, plain_words
from earnest.provenance.words import NEGATION, ordered_words, vocabulary, words_of
from earnest.support.lazy import lazy

_COMMON = r"(?:The|This|That|It|Its|Your|Our|Their|There|Here|Not?|None|Yes|Unknown|An?)\b"
_WORD = rf"(?!{_COMMON})[A-ZÀ-Þ][a-zß-ÿ][\w'’-]*+"
_NAME = rf"(?:(?:Dr|Mr|Mrs|Ms|Prof)\.?\ )?(?P<name>{_WORD}(?:\ {_WORD}){{0,3}}+)"
_A_NAME = re.compile(_WORD)
_AS_A_FIELD = (
    re.compile(  # The owner of A-101 is Ann Lee.
        rf"""\b(?P<role>[A-Za-z_]{{3,30}}+) (?:\ (?:of|for|on)(?:\ [\w#'’-]++){{1,4}}?)?
        (?: \ (?:is|was) | ["*]*:[*]* | (?:(?<=ed)|(?<=en))\ (?:by|to) ) \ +["*]* {_NAME}""",
        re.VERBOSE,
    ),
    re.compile(
        rf"{_NAME}\**\ (?:is|was)\ (?:the|your|its|our)\ (?:\w+\ )??"
        rf"(?P<role>[a-z]{{3,30}})(?=\ (?:of|for)|[.,]|$)",
        re.X,
    ),
)
_AS_A_SPEAKER = (
    re.compile(rf"{_NAME} (?:said|says|wrote|writes|replied|commented)[,:]? [\"“]"),
    re.compile(rf"[Aa]ccording to {_NAME}"),
)
_ROLE_IN_PROSE = re.compile(rf"\b(\w{{3,30}}+) (?:is|was|(?:in \d+ )?by) {_WORD} {_WORD}")
_OPENS_A_SENTENCE = re.compile(rf":[ *]+{_WORD} [a-z]")
"""In "Address: Update it", the capital is no sign of a name."""
_WHOLE_CELL = re.compile(rf"[ *]*{_NAME}[ *]*")
_NOT_A_NAME = vocabulary(
    """title subject summary description status state category type kind priority severity label tag note text
    result reason action answer message method level sentiment topic color colour size
    class row key section"""
)
_SUMMARY_ROW = vocabulary("total subtotal grand sum overall all combined net average mean median other rest")
"""A row that a table's writer adds is not one of the source's records."""
_PEOPLE = vocabulary("owner author assignee manager customer contact sender recipient")
_SHORTEST_ROOT = 3


class Names:
    def __init__(self, facts: Facts, texts: Texts) -> None:
        self._facts, self._texts = facts, texts

    def judge(self, draft: Draft, findings: Findings) -> None:
        for sentence in draft.sentences:
            if (
                _A_NAME.search(sentence.text)
                and not sentence.is_hypothetical
                and not NEGATION.search(sentence.text)
            ):
                for (start, end), role in dict(self._names_in(sentence, draft)).items():
                    self._judge(draft.text[start:end], (start, end), role, sentence, findings)

    def _names_in(self, sentence: Sentence, draft: Draft) -> Iterator[tuple[tuple[int, int], str]]:
        """The span of each name, with the field that it is given as."""
        for pattern in (*_AS_A_FIELD, *_AS_A_SPEAKER):
            for match in pattern.finditer(draft.text, sentence.start, sentence.end):
                role = self._role(match["role"]) if pattern in _AS_A_FIELD else ""
                around = draft.text[max(0, match.start("name") - 5) : match.end("name") + 2]
                if (role or pattern in _AS_A_SPEAKER) and not _OPENS_A_SENTENCE.search(around):
                    yield match.span("name"), role
        for cell, heading in sentence.line.cells:
            name = _WHOLE_CELL.fullmatch(draft.text, *cell)
            if (
                name
                and not words_of(name["name"]) <= _SUMMARY_ROW
                and self._role(draft.text[slice(*heading)])
            ):
                yield name.span("name"), self._role(draft.text[slice(*heading)])

    def _role(self, text: str) -> str:
        """The field of names that a word means, as "owned" means the owner. Empty if there is none."""
        word = "".join(ordered_words(text)[-1:])
        if word in _NOT_A_NAME or len(word) < _SHORTEST_ROOT:
            return ""
        forms = (word, f"{word}er", f"{word}or", f"{word}e")
        return next((form for form in forms if form in self._roles or self._facts.names_under(form)), "")

    def _judge(
        self, name: str, span: tuple[int, int], role: str, sentence: Sentence, findings: Findings
    ) -> None:
        words = plain_words(re.sub(r"['’]s$", "", name))
        # The records with this name, and those that the sentence names, are holders only once read.
        self._facts.records_labelled(re.sub(r"['’]s$", "", name))
        self._facts.records_with(sentence.terms)
        holders = self._facts.names_under(role)
        named = [(record, held) for record, held in holders if _ids(record) & sentence.terms]
        source = self._texts.with_words(words)
        is_anothers = any(plain_words(held.text) == words for _, held in holders)
        was_sent = any(name in write.arguments for write in self._texts.sent)
        if source and (was_sent or not (named and is_anothers and _is_none_of(words, named, sentence))):
            findings.traced("name", span, source)
            return
        held = ", ".join(dict.fromkeys(label.text for _, label in (named or holders)[:3]))
        findings.untraced("name", span, f"the source has {held}, and not {name}" if held else "")

    @lazy
    def _roles(self) -> frozenset[str]:
        """The words under which the results give names in prose, and the usual ones."""
        results = (source.text for source in self._facts.sources if source.tool)
        in_prose = [role for text in results for role in _ROLE_IN_PROSE.findall(text)]
        return _PEOPLE.union(words_of(" ".join(in_prose)))


def _ids(record: Record) -> frozenset[str]:
    return frozenset().union(*(label.ids for label in record.labels.values()))


def _is_none_of(words: list[str], named: list[tuple[Record, Label]], sentence: Sentence) -> bool:
    """Neither this name, nor any other in the sentence, is what the named records hold."""
    return not any(
        set(words) <= set(plain_words(held.text)) or held.words <= sentence.words for _, held in named
    )
