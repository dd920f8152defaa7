"""A citation, such as `[3]` or `(guide.md)`, must point at a passage that holds its sentence's claims."""

import re
from collections.abc import Iterator, Sequence

from earnest.core.claims import Source
from earnest.provenance.drafts.draft import Draft, Passage
from earnest.provenance.drafts.exemptions import CITATION
from earnest.provenance.findings import Findings
from earnest.provenance.sources.arguments import strings_in
from earnest.provenance.sources.documents import Retrieved
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.words import SENTENCE_BREAK

_BY_NAME = re.compile(
    r"[(\[](?:[Ss]ource: |[Ss]ee )?(?P<name>[\w/:.-]{1,200}\.[a-z]{2,4}[\w/#-]{0,200})[)\]](?!\()"
)
_NUMBERED_LINE = re.compile(r"^\[?(\d{1,2})[\].)]:? ", re.MULTILINE)
_OWN_REFERENCES = re.compile(r"^\W{0,3}\[\^?\d{1,2}\]:? \S", re.MULTILINE)
_FEWEST_WORDS_IN_A_PASSAGE = 3
_MOST_PASSAGES = 200


def judge_citations(draft: Draft, sources: Sequence[Source], findings: Findings) -> None:
    citations = list(_citations(draft))
    passages = _passages(sources)[-_MOST_PASSAGES:] if citations else []
    tasks = tasks_in(sources)
    for span, names, claim in citations if passages else ():
        cited = [passage for passage in passages if passage.names & names]
        if not cited and not all(map(str.isdigit, names)):
            continue  # It is judged as a path or a URL.
        better = better_passage(claim, cited, passages, tasks)
        mark = draft.text[slice(*span)]
        if not cited:
            findings.untraced("citation", span, f"there is no passage {mark}")
        elif better:
            findings.untraced(
                "citation", span, f'{mark} does not say that; the passage "{better.text[:60]}" does'
            )
        else:
            findings.traced("citation", span, cited[-1].source)


def _citations(draft: Draft) -> Iterator[tuple[tuple[int, int], set[str], Passage]]:
    """Each run of marks, with what it cites and the text that it backs."""
    prose = draft.prose
    marks = [(mark.span(), {mark["name"]}) for mark in _BY_NAME.finditer(prose)]
    if not _OWN_REFERENCES.search(prose):  # A draft that lists its references numbers them itself.
        marks += [(mark.span(), set(re.findall(r"\d+", mark[0]))) for mark in CITATION.finditer(prose)]
    runs: list[tuple[tuple[int, int], set[str]]] = []
    for (start, end), names in sorted(marks, key=lambda mark: mark[0]):
        if runs and start - runs[-1][0][1] <= 2:
            (start, _), earlier = runs.pop()
            names |= earlier
        runs.append(((start, end), names))
    done = 0
    for (start, end), names in runs:
        breaks = SENTENCE_BREAK.finditer(prose, max(done, start - 600), max(0, start - 3))
        opening = max((gap.end() for gap in breaks), default=max(done, start - 600))
        is_an_index = re.match(r"\w\[", prose[start - 1 : start + 1]) and not re.match(
            r"[.,;]|$", prose[end : end + 1]
        )
        if not is_an_index:
            yield (start, end), names, draft.passage(opening, start)
        done = end


def tasks_in(sources: Sequence[Source]) -> list[Retrieved]:
    """An answer may repeat a figure of the question, which the passage that it cites then need not hold."""
    return [Retrieved(source, source.text) for source in sources if source.id == "task"]


def better_passage(
    claim: Passage, cited: list[Retrieved], passages: list[Retrieved], tasks: list[Retrieved]
) -> Retrieved | None:
    """One that has a figure of the claim that the cited ones lack, or far more of its words."""
    vouching = [*cited, *tasks]
    for figure in claim.mentions:
        if figure.amounts and not figure.minor and not any(passage.holds(figure) for passage in vouching):
            holder = next((passage for passage in passages if passage.holds(figure)), None)
            if holder:
                return holder
    in_cited = claim.words & frozenset().union(*(passage.words for passage in cited))
    best = max(passages, key=lambda passage: len(passage.words & claim.words))
    in_best = best.words & claim.words
    is_far_better = len(in_best) >= max(2, 2 * len(in_cited)) and len(in_best) * 2 > len(claim.words)
    is_the_only_one = bool(in_best) and in_best == claim.words and not in_cited and not claim.mentions
    return best if is_far_better or is_the_only_one else None


def _passages(sources: Sequence[Source]) -> list[Retrieved]:
    """A model may number them within each result, or on from one result to the next."""
    passages: list[Retrieved] = []
    for source in sources:
        for place, (text, names) in enumerate(_items(source.text) if source.id != "instructions" else (), 1):
            numbers = {name for name in names if name.isdigit()} or {str(place), str(len(passages) + 1)}
            passages.append(Retrieved(source, text, frozenset(names | numbers)))
    return passages


def _items(text: str) -> Iterator[tuple[str, set[str]]]:
    """The passages of one result, each with its short values."""
    data = parse_json(text)
    if isinstance(data, str):
        pieces = _NUMBERED_LINE.split(data)[1:]
        yield from ((body, {number}) for number, body in zip(pieces[::2], pieces[1::2], strict=True))
        return
    lists = (
        [value for value in data.values() if isinstance(value, list)] if isinstance(data, dict) else [data]
    )
    for item in (item for items in lists if isinstance(items, list) for item in items):
        strings = [(key, value) for key, value in strings_in({"text": item}) if key]
        if any(value.count(" ") + 1 >= _FEWEST_WORDS_IN_A_PASSAGE for _, value in strings):
            ids = {
                value for key, value in strings if not value.isdigit() or key in ("id", "n", "number", "ref")
            }
            yield " ".join(value for _, value in strings), ids
