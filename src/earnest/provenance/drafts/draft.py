"""A draft as sentences and clauses, each of which knows the wider passages around it."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from earnest.provenance.code import FENCE, is_code
from earnest.provenance.drafts import exemptions
from earnest.provenance.drafts.exemptions import Span
from earnest.provenance.drafts.outline import IsOpinion, Line, json_lines, prose_lines
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import blanked, normalise, scan, with_semicolons, without_escapes
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.words import CLAUSE_BREAK, CONDITION, SENTENCE_BREAK, Terms, terms_of, words_of
from earnest.support.lazy import lazy

_PRONOUN = re.compile(r"\W*+(?:It|Its|This|That|They|Their|He|His|She|Her)\b")
_MODAL = re.compile(r"\b(?:will|would|could|can|may|might|shall|should|must)\b|['’](?:ll|d)\b")
_NUMBERED_THING = re.compile(r"(?:\b(?!\w+(?:s|ed)\b)(?P<noun>[A-Za-z]+)[\"*: ]+|^[\W]*)$")
_CONTRAST = re.compile(r"\b(?:than|instead of|compared (?:to|with)) (?:the|your|its|their|our) [^,;:]*$")
_CLOSES_A_BRACKET = re.compile(r"[^()]*+\)")
_AUXILIARY = r"(?:is|are|was|were|has|have|had)\b"
# A bare "and" may join two nouns, as in "shipping and handling", so it needs a verb or a subject after it.
_NEXT_STATEMENT = re.compile(
    rf"""(?: ;
    | \ (?:but|while|whereas|although|though|despite)
    | \ and (?=\ (?:also\b|{_AUXILIARY}|(?:saw|took|\w+ed)\ (?:the|an?|in|on|more|fewer)\b))
    | ,\ and (?=(?:\ \w+){{1,3}}\ {_AUXILIARY})
    ) \ (?!that\b|this\b)""",
    re.VERBOSE,
)
_RANKING_BEFORE = re.compile(
    r"\bthe (?:most|fewest|least|highest|lowest|largest|smallest)(?: \w+){1,2},? (?:and|but) "
    r"(?!(?:that|this|it|they|those)\b)"
)
_LONGEST_SENTENCE = 600
_MOST_SIBLINGS = 12
_MOST_ANCESTORS = 4


@dataclass(eq=False)
class Passage:
    """Some of a draft's text, with the terms by which it may name a record or a field."""

    start: int
    end: int
    text: str
    mentions: list[Mention]
    words: Terms
    terms: Terms
    """Its words, and its ids and dates."""

    def terms_from(self, position: int) -> Terms:
        """The terms from a position in the draft on."""
        later = [mention for mention in self.mentions if mention.start >= position]
        return words_of(self.text[position - self.start :]) | terms_of(later)


@dataclass(eq=False)
class Sentence(Passage):
    line: Line
    context: list[Passage]
    """What it stands under, the nearest first: its list with that list's lead-in, and then outer headings."""
    clauses: list[Passage] = field(default_factory=list)
    previous: Passage | None = None
    """The sentence before it in its paragraph."""

    @property
    def is_question(self) -> bool:
        return self.text.rstrip(" \n*\"')").endswith(("?", "？"))

    @lazy
    def is_hypothetical(self) -> bool:
        """It asks, offers, foretells or sets a condition."""
        return self.is_question or bool(_MODAL.search(self.text) or CONDITION.search(self.text))


@dataclass(eq=False)
class Place:
    """A mention, where it stands."""

    mention: Mention
    clause: Passage
    sentence: Sentence
    draft: "Draft"

    @lazy
    def scopes(self) -> list[Passage]:
        """The passages that may say what it is, the narrowest first."""
        wider = [self.sentence, *self.sentence.context]
        contrast = _CONTRAST.search(self.before)
        if contrast:  # What comes before "than" is about something else.
            return [self.draft.passage(self.clause.start + contrast.start(), self.clause.end)]
        bracket = _CLOSES_A_BRACKET.match(self.draft.text, self.mention.end, self.clause.end)
        if bracket and not self.sentence.line.cells:  # A bracket tells of what comes before it.
            return [self.draft.passage(self.clause.start, bracket.end()), *wider]
        return [self._statement(), *wider]

    def _statement(self) -> Passage:
        """Its clause, less a statement with no value that is joined to it: "…, and had the most returns"."""
        clause = self.clause
        if self.sentence.line.cells:
            return clause
        ranking = _RANKING_BEFORE.search(self.draft.text, clause.start, self.mention.start)
        following = _NEXT_STATEMENT.search(self.draft.text, self.mention.end, clause.end)
        if not ranking and not following:
            return clause
        start = ranking.end() if ranking else clause.start
        return self.draft.passage(start, following.start() if following else clause.end)

    @lazy
    def own_terms(self) -> Terms:
        """A value does not name itself."""
        return terms_of([self.mention])

    @property
    def column(self) -> int:
        """In a table's row, which cell it is in."""
        return self.sentence.clauses.index(self.clause)

    @property
    def offset(self) -> int:
        """Where it starts in its sentence."""
        return self.mention.start - self.sentence.start

    @property
    def text(self) -> str:
        return self.sentence.text[self.offset : self.mention.end - self.sentence.start]

    @property
    def before(self) -> str:
        """Its clause, up to it."""
        return self.clause.text[: self.mention.start - self.clause.start]

    @property
    def after(self) -> str:
        """Its sentence, from it on."""
        return self.sentence.text[self.mention.end - self.sentence.start :]


class Draft:
    """`text` has the length of what was written, with code blanked out and digits made plain.

    `prose` has JSON blanked out too. The values in `citations` are left out of `mentions`.
    """

    def __init__(
        self, written: str, is_opinion: IsOpinion = lambda path: False, citations: Sequence[Span] = ()
    ) -> None:
        self.written = written
        data = list(_json_spans(written))
        text = blanked(written, exemptions.code_blocks(written))
        self.prose = blanked(text, data)
        self.lines = prose_lines(self.prose)
        exempt = [*exemptions.numbering(self.prose), *citations]
        pieces, done = [], 0
        for start, end in data:
            lines, names_and_opinions = json_lines(written, (start, end), is_opinion)
            self.lines += lines
            exempt += names_and_opinions
            pieces += [text[done:start], without_escapes(with_semicolons(text[start:end]))]
            done = end
        self.lines.sort(key=lambda line: line.start)
        self.text = normalise("".join(pieces) + text[done:])
        self.mentions = scan(blanked(self.text, sorted(exempt + exemptions.figures_of_speech(self.text))))

        self._starts = [mention.start for mention in self.mentions]
        values = ((each.start, each.end) for each in self.mentions if not each.minor or each.kind == "id")
        self._wording = blanked(self.text, values, "_")
        self._whole_lines: dict[Line, Passage] = {}
        self._lists: dict[int, Passage] = {}
        self.sentences = [sentence for line in self.lines for sentence in self._sentences(line)]

    def places(self) -> Iterator[Place]:
        for sentence in self.sentences:
            for clause in sentence.clauses:
                yield from (Place(mention, clause, sentence, self) for mention in clause.mentions)

    def list_lengths(self) -> set[int]:
        """How many items each of its lists has, and how many rows each table."""
        return set(Counter(id(line.siblings) for line in self.lines if line.siblings).values())

    def passage(self, start: int, end: int) -> Passage:
        mentions = self.mentions[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        words = words_of(self._wording[start:end])
        names = terms_of(mention for mention in mentions if self._may_name(mention, start))
        return Passage(start, end, self.text[start:end], mentions, words, words | names)

    def whole(self, line: Line) -> Passage:
        """A line as one passage. Of a long one, only the end."""
        if line not in self._whole_lines:
            self._whole_lines[line] = self.passage(max(line.start, line.end - _LONGEST_SENTENCE), line.end)
        return self._whole_lines[line]

    def _may_name(self, mention: Mention, start: int) -> bool:
        """A short number names a record in "order 3", and not in "has 3 items"."""
        if not mention.integer or len(mention.integer) > 3:
            return True
        before = _NUMBERED_THING.search(self.text[max(start, mention.start - 30) : mention.start])
        return before is not None and (not before["noun"] or bool(words_of(before["noun"])))

    def _sentences(self, line: Line) -> Iterator[Sentence]:
        context = self._context(line)
        if line.cells:
            spans = [(line.start, line.end)] if line.end - line.start <= _LONGEST_SENTENCE else []
        else:
            spans = []
        previous: list[Passage] = []
        for start, end in spans or self._split(line.start, line.end):
            clauses = self._cells(line) if spans else self._clauses(start, end)
            whole = _merged(clauses)
            text = self.text[start:end]
            wider = [*previous, *context] if _PRONOUN.match(text) or line.siblings else context
            sentence = Sentence(
                start, end, text, whole.mentions, whole.words, whole.terms, line, wider, clauses
            )
            sentence.previous = previous[0] if previous else None
            previous = [sentence]
            yield sentence

    def _split(self, start: int, end: int) -> Iterator[Span]:
        """A line's sentences. An endless one is cut up, so that no value has too much around it to read."""
        ends = [match.end() for match in SENTENCE_BREAK.finditer(self._wording, start, end)]
        for stop in (*ends, end):
            while stop - start > _LONGEST_SENTENCE:
                cut = self._cut_near(start + _LONGEST_SENTENCE // 2, stop)
                yield start, cut
                start = cut
            if stop > start:
                yield start, stop
            start = stop

    def _cut_near(self, position: int, end: int) -> int:
        gap = CLAUSE_BREAK.search(self._wording, position, min(end, position + _LONGEST_SENTENCE // 2))
        if gap:
            return gap.end()
        last = bisect_left(self._starts, position) - 1
        return min(end, max(position, self.mentions[last].end)) if last >= 0 else position

    def _clauses(self, start: int, end: int) -> list[Passage]:
        """Each has a value: a piece with none joins the next, so "A and B cost $5" is one clause."""
        mentions = self.mentions[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        values = [each.start for each in mentions if not each.minor and (each.is_quantity or each.day)]
        values += [each.start for each in mentions if each.minute is not None]
        cuts = [start]
        for gap in CLAUSE_BREAK.finditer(self._wording, start, end) if len(values) > 1 else ():
            before = self._wording[cuts[-1] : gap.start()]
            is_in_brackets = before.count("(") > before.count(")")
            has_a_value = any(cuts[-1] <= value < gap.start() for value in values)
            if has_a_value and gap.end() <= max(values) and not is_in_brackets:
                cuts.append(gap.end())
        return [self.passage(*span) for span in zip(cuts, [*cuts[1:], end], strict=True)]

    def _cells(self, row: Line) -> list[Passage]:
        """A table's cell is a clause, which also has the words of its heading."""
        cells = [self.passage(*span) for span, _ in row.cells]
        for cell, (_, span) in zip(cells, row.cells, strict=True):
            heading = self.passage(span[0], min(span[1], span[0] + _LONGEST_SENTENCE))
            cell.words |= heading.words
            cell.terms |= heading.terms
        rest = self.passage(row.cells[-1][0][1], row.end)
        return [*cells, rest]

    def _context(self, line: Line) -> list[Passage]:
        context = []
        ancestor = line.parent
        if not line.cells and 1 < len(line.siblings) <= _MOST_SIBLINGS:
            if id(line.siblings) not in self._lists:
                lines = [ancestor, *line.siblings] if ancestor else line.siblings
                self._lists[id(line.siblings)] = _merged([self.whole(each) for each in lines])
            context.append(self._lists[id(line.siblings)])
            ancestor = ancestor and ancestor.parent
        while ancestor and len(context) < _MOST_ANCESTORS:
            context.append(self.whole(ancestor))
            ancestor = ancestor.parent
        return context


def _merged(parts: list[Passage]) -> Passage:
    return Passage(
        parts[0].start,
        parts[-1].end,
        " ".join(part.text for part in parts),
        [mention for part in parts for mention in part.mentions],
        frozenset().union(*(part.words for part in parts)),
        frozenset().union(*(part.terms for part in parts)),
    )


def _json_spans(text: str) -> Iterator[Span]:
    """The whole text if it is JSON, or the one object in it, or else each fence that holds JSON."""
    if isinstance(parse_json(text), dict | list):
        yield 0, len(text)
        return
    start, end = text.find("{"), text.rfind("}") + 1
    if start >= 0 and not FENCE.search(text) and isinstance(parse_json(text[start:end]), dict):
        yield start, end
    for fence in FENCE.finditer(text):
        if isinstance(parse_json(fence["body"]), dict | list) and not is_code(fence[0]):
            yield fence.span("body")
