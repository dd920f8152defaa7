"""Saying in which file, and on which page, a traced claim stands."""

from collections.abc import Sequence

from earnest.core.claims import Claim, Source
from earnest.provenance.lookup import mentions_in
from earnest.provenance.sources.documents import Retrieved, document_passages
from earnest.provenance.wording.texts import plain_words
from earnest.provenance.words import words_of

_CONTEXT = 150
_LONGEST_EXTRACT = 1000
_SAYS_TOO_LITTLE = ("", "yes", "no", "none", "unknown")


def with_places(claims: list[Claim], text: str, sources: Sequence[Source]) -> list[Claim]:
    """An answer with no claim, such as a bare name, is given as a quotation if a document has its words."""
    passages = document_passages(sources)
    if not passages:
        return claims
    return [_placed(claim, text, passages) for claim in claims or _as_quotation(text, passages)]


def _as_quotation(text: str, passages: list[Retrieved]) -> list[Claim]:
    if len(text) > _LONGEST_EXTRACT or " ".join(plain_words(text)) in _SAYS_TOO_LITTLE:
        return []
    source = next((passage.source for passage in passages if passage.has_phrase(text)), None)
    if not source:
        return []
    whole = Claim(text=text, start=0, end=len(text), kind="quotation", status="traced")
    return [whole.model_copy(update={"source": source.id, "via": source.label})]


def _placed(claim: Claim, text: str, passages: list[Retrieved]) -> Claim:
    """Of the passages that hold it, the one that is most like the words around it."""
    if claim.status != "traced" or claim.kind == "citation":
        return claim
    holders = [each for each in passages if each.source.id == claim.source and _holds(each, claim)]
    if not holders:
        return claim
    around = text[max(0, claim.start - _CONTEXT) : claim.end + _CONTEXT]
    words = words_of(around)
    place = max(holders, key=lambda each: (each.place in around, len(each.words & words))).place
    return claim.model_copy(update={"document": place, "via": f"{place}, from {claim.via}"})


def _holds(passage: Retrieved, claim: Claim) -> bool:
    if claim.kind in ("figure", "date") and any(map(passage.holds, mentions_in(claim.text))):
        return True
    return passage.has_phrase(claim.text)
