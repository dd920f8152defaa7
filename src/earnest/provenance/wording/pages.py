"""A citation such as `(terms.pdf, page 3)` must point at a page that holds its sentence's claims."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from earnest.core.claims import Source
from earnest.provenance.drafts.draft import Draft, Passage
from earnest.provenance.drafts.exemptions import Span
from earnest.provenance.findings import Findings
from earnest.provenance.sources.documents import Retrieved, document_passages, without_page_numbers
from earnest.provenance.wording.citations import better_passage, tasks_in
from earnest.provenance.words import SENTENCE_BREAK
from earnest.support.lazy import lazy

_NUMBER = r"\d{1,6}+(?![.,]\d{3}|\.\d|%)"
_RANGE = rf"{_NUMBER}(?:(?:\ ?[-–]\ ?|\ to\ ){_NUMBER})?"
_ONE_PAGE = r"""(?<![\w.])(?<!per\ )(?:page(?:\ number)?|pg\.?|p\.|Seite|p[aá]gina|pág\.|стр\.) [*:=]{0,3}\ ?
    | (?<=\.pdf)[,:]\ ?(?:[^\W\d]{1,8}\.?\ ?)?(?=\d+[)\]])   # in any language: (a.pdf, S. 3)
    | 第(?=\d+[页頁])"""
_PAGES = re.compile(
    rf"""\b(?:pages|pp\.?|Seiten|páginas)\ ? (?P<many>{_RANGE}(?:(?:,\ ?|,?\ and\ |\ &\ ){_RANGE}){{0,20}})
       | (?:{_ONE_PAGE}) (?P<one>{_NUMBER}(?:[-–]{_NUMBER})?)""",
    re.IGNORECASE | re.VERBOSE,
)
_AFTER_FILE = r"[\s\"'`*”’,:;#(\[)\]–—-]{0,5}+(?:(?:on|at) )?"
_BEFORE_FILE = r"[\s\"'`*“‘,(\[)\]]{0,4}+(?:(?:of|in|from) (?:the )?(?:file |document )?[\"'`*“‘]{0,2})?"
_BETWEEN_MARKS = re.compile(r"[\W\d]*+(?:and\W*+)?")
_LONGEST_CLAIM = 600
_MOST_PASSAGES = 200
_FEWEST_WORDS_IN_A_CLAIM = 3


@dataclass
class _Mark:
    """One citation, with its file's name if that stands beside it."""

    start: int
    end: int
    pages: list[range]
    files: set[str] = field(default_factory=set)

    def has_page(self, page: int | None) -> bool:
        return any(page in pages for pages in self.pages if page)

    def cites(self, passage: Retrieved) -> bool:
        return self.has_page(passage.page) and (not self.files or passage.file in self.files)


class PageCitations:
    """Those of one text. Where no source has pages, it has none, and "page 3" is a figure like any other."""

    def __init__(self, text: str, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._passages = document_passages(sources)[-_MOST_PASSAGES:] if _PAGES.search(text) else []
        self._marks: list[_Mark] = []
        if any(passage.page for passage in self._passages):
            for mark in _marks_in(text):
                self._marks.append(self._with_file(mark, text))

    @property
    def spans(self) -> list[Span]:
        return [(mark.start, mark.end) for mark in self._marks]

    def judge(self, draft: Draft, findings: Findings) -> None:
        runs = _runs([mark for mark in self._marks if draft.text[mark.start : mark.end].strip()], draft.text)
        tasks = tasks_in(self._sources)
        for place, run in enumerate(runs):
            earliest = runs[place - 1][-1].end if place else 0
            latest = runs[place + 1][0].start if place + 1 < len(runs) else len(draft.text)
            claim = _backed_by(draft, (run[0].start, run[-1].end), (earliest, latest))
            cited = [passage for passage in self._passages if any(mark.cites(passage) for mark in run)]
            better = better_passage(claim, cited, self._passages, tasks) if cited else None
            for mark in run:
                self._judge(mark, better, findings)

    def _judge(self, mark: _Mark, better: Retrieved | None, findings: Findings) -> None:
        span = mark.start, mark.end
        passage = next(filter(mark.cites, self._passages), None)
        if passage and better:
            findings.untraced("citation", span, f"that page does not say so; {better.place} does")
        elif passage:
            findings.traced("citation", span, passage.source)
        elif source := self._source_that_mentions(mark):
            findings.traced("citation", span, source)
        else:
            found = ", ".join(list(dict.fromkeys(f"({each.place})" for each in self._passages))[:8])
            findings.untraced("citation", span, f"no passage is from that page; there are {found}")

    def _source_that_mentions(self, mark: _Mark) -> Source | None:
        first_pages = [pages.start for pages in mark.pages]
        return next(
            (source for source, other in self._mentioned if any(map(other.has_page, first_pages))), None
        )

    @lazy
    def _mentioned(self) -> list[tuple[Source, _Mark]]:
        """A document may refer to one of its pages, and a note names those that are scans."""
        texts = [(source, without_page_numbers(source.text)) for source in self._sources]
        return [(source, mark) for source, text in texts for mark in _marks_in(text)]

    def _with_file(self, mark: _Mark, text: str) -> _Mark:
        """The mark, widened to take in the name of a file just before or after it."""
        done = self._marks[-1].end if self._marks else 0
        before, after = text[max(done, mark.start - 300) : mark.start], text[mark.end : mark.end + 300]
        files: dict[str, set[str]] = {}
        for passage in self._passages:
            for name in filter(None, (passage.file, passage.file.rpartition("/")[2])):
                files.setdefault(name.lower(), set()).add(passage.file)
        for name in sorted(files, key=len, reverse=True):
            if found := re.search(rf"(?<!\w){re.escape(name)}{_AFTER_FILE}\Z", before, re.IGNORECASE):
                return _Mark(mark.start - len(found[0]), mark.end, mark.pages, files[name])
        for name in sorted(files, key=len, reverse=True):
            found = re.match(rf"{_BEFORE_FILE}{re.escape(name)}(?!\w)", after, re.IGNORECASE)
            if found and not _PAGES.match(after[found.end() :].lstrip(" ,(")):
                return _Mark(mark.start, mark.end + found.end(), mark.pages, files[name])
        return mark


def _marks_in(text: str) -> Iterator[_Mark]:
    for found in _PAGES.finditer(text):
        bounds = [re.findall(r"\d+", each) for each in re.findall(_RANGE, found["many"] or found["one"])]
        yield _Mark(*found.span(), [range(int(each[0]), int(each[-1]) + 1) for each in bounds])


def _runs(marks: list[_Mark], text: str) -> list[list[_Mark]]:
    """Citations with no words between them back the same text."""
    runs: list[list[_Mark]] = []
    for mark in marks:
        if runs and _BETWEEN_MARKS.fullmatch(text, runs[-1][-1].end, mark.start):
            runs[-1].append(mark)
        else:
            runs.append([mark])
    return runs


def _backed_by(draft: Draft, run: Span, room: Span) -> Passage:
    """What comes before a citation in its sentence, what follows "According to", or all above "Source:"."""
    (start, end), text = run, draft.text
    earliest, latest = max(room[0], start - _LONGEST_CLAIM), min(room[1], end + _LONGEST_CLAIM)
    breaks = SENTENCE_BREAK.finditer(text, earliest, start)
    before = draft.passage(max((gap.end() for gap in breaks), default=earliest), start)
    closing = SENTENCE_BREAK.search(text, end, latest)
    after = draft.passage(end, closing.start() if closing else latest)
    for passage in (before, after):
        if any(mention.amounts for mention in passage.mentions):
            return passage
    longer = max(before, after, key=lambda passage: len(passage.words))
    if len(longer.words) >= _FEWEST_WORDS_IN_A_CLAIM:
        return longer
    above = draft.passage(earliest, start)
    return above if above.words or above.mentions else after
