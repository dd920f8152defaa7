"""Giving each claim in a draft its status."""

from collections.abc import Sequence

from earnest.core.claims import Claim, Source
from earnest.reflect.evidence.arithmetic import derive, is_constant
from earnest.reflect.evidence.reading import list_lengths, read_draft
from earnest.reflect.evidence.vouching import Vouched


def trace(text: str, sources: Sequence[Source]) -> list[Claim]:
    """The claims in `text`, in order of position, each with the source or the arithmetic behind it."""
    plain, mentions = read_draft(text)
    if not mentions:
        return []
    vouched = Vouched(sources)
    origins = {mention.start: vouched.source_of(mention, plain) for mention in mentions}
    figures = [mention for mention in mentions if mention.amounts]
    constants = {
        figure.start for figure in figures if not origins[figure.start] and is_constant(figure, plain)
    }
    listed = {f"count:{length}" for length in list_lengths(text)}
    workings = {
        figure.start: "the items listed"
        for figure in figures
        if not origins[figure.start] and listed.intersection(figure.keys)
    }
    places = range(len(figures))
    grounded = {n for n in places if origins[figures[n].start] or figures[n].start in workings}
    derived = derive(plain, figures, grounded, {n for n in places if figures[n].start in constants})
    workings |= {figures[n].start: how for n, how in derived.items()}
    unreadable = next((source for source in reversed(sources) if source.has_files), None)

    claims = []
    for mention in mentions:
        if mention.minor or mention.start in constants:
            continue
        start, end, kind = mention.start, mention.end, mention.kind
        found = {"text": text[start:end], "start": start, "end": end, "kind": kind}
        if source := origins[start]:
            found |= {"status": "traced", "source": source.id, "via": source.label}
        elif start in workings:
            found |= {"status": "derived", "via": workings[start]}
        else:
            found |= {"status": "untraceable" if unreadable else "untraced"}
        claims.append(Claim.model_validate(found))
    return claims
