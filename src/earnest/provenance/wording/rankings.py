"""A ranking with no figure must agree with the sources: "West had the highest revenue"."""

import re
from collections.abc import Callable

from earnest.provenance.drafts.draft import Draft, Sentence
from earnest.provenance.findings import Findings
from earnest.provenance.sources.facts import Facts
from earnest.provenance.sources.records import Field
from earnest.provenance.values.naming import describe, is_field_named, is_named
from earnest.provenance.words import NEGATION, Terms, is_period, vocabulary, words_of

_MEASURE = r"(?P<measure>[a-z]+(?:[ ][a-z]+)??)"
_SUPERLATIVE = re.compile(
    rf"""\ (?:has|had|have)\ the\ (?:(?P<up>highest|largest|biggest|most)|lowest|smallest|fewest|least)
    \ {_MEASURE} (?=[.,:(]|$|\ (?:in|at|with|\())""",
    re.VERBOSE,
)
_COMPARATIVE = re.compile(
    rf" (?:has|had|have) (?:an? )?(?:(?P<up>more|higher)|less|fewer|lower) {_MEASURE} than "
)
_NARROWED = re.compile(r"\b(?:among|of|after|exclud\w+|except|apart|besides|other|only|per|within)\b", re.I)
_TOTALS = vocabulary("total all overall")
_LONGEST_RANKED = 1000


def judge_rankings(draft: Draft, facts: Facts, findings: Findings) -> None:
    for sentence in draft.sentences:
        match = _SUPERLATIVE.search(sentence.text) or _COMPARATIVE.search(sentence.text)
        if not match or sentence.is_hypothetical or NEGATION.search(sentence.text):
            continue
        if _NARROWED.search(sentence.text) or sentence.context:  # It may rank only some of the records.
            continue
        better = _outranking(match, sentence, draft, facts)
        if better:
            span = sentence.start + match.start() + 1, sentence.start + match.end("measure")
            findings.untraced("statement", span, f"{describe(better, frozenset())} is {better.text}")


def _outranking(match: re.Match[str], sentence: Sentence, draft: Draft, facts: Facts) -> Field | None:
    """A field that beats the subject's, if the sentence names one column and one record in it."""
    measure = words_of(match["measure"])
    columns = [it for it in facts.columns.named(measure) if is_field_named(it.head, measure)]
    if len(columns) != 1 or not measure <= columns[0].head.name.words:
        return None
    subject = draft.passage(sentence.start, sentence.start + match.start()).terms
    rest = draft.passage(sentence.start + match.end(), sentence.end)
    column = [it for it in columns[0].first(_LONGEST_RANKED) if it.is_quantity and it.form == "data"]
    column = [it for it in column if not it.record.terms & _TOTALS]

    # "in Q2" narrows the column to the rows of that period.
    period = frozenset(filter(is_period, rest.terms | subject))
    column = [field for field in column if period <= field.record.terms]
    own = _named_in(column, subject - period)
    rivals = column
    if match.re is _COMPARATIVE:
        rivals = _named_in(column, rest.terms - period)
    elif rest.words and not period and not re.match(r"[,:( ]*(?:at|with|\()", rest.text):
        return None
    if len(own) != 1 or not rivals or (match.re is _COMPARATIVE and len(rivals) > 1):
        return None
    best: Callable[..., Field] = max if match["up"] else min
    winner = best([own[0], *rivals], key=lambda field: field.value)
    return None if winner is own[0] else winner


def _named_in(column: list[Field], terms: Terms) -> list[Field]:
    return [field for field in column if any(is_named(it, terms) for it in field.record.own_labels.values())]
