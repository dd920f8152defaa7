"""Making the claims that the checks report."""

from collections.abc import Sequence

from earnest.core.claims import Claim, ClaimKind, Location, Source
from earnest.provenance.drafts.exemptions import Span


class Findings:
    """Collects the claims of one draft."""

    def __init__(self, written: str) -> None:
        self._written = written
        self._claims: list[Claim] = []

    def traced(self, kind: ClaimKind, span: Span, source: Source, location: Location | None = None) -> None:
        where = {"path": location.path, "locations": [location]} if location else {}
        self._add(kind, span, status="traced", source=source.id, via=source.label, **where)

    def derived(self, kind: ClaimKind, span: Span, working: str, operands: Sequence[Location]) -> None:
        self._add(kind, span, status="derived", via=working, working=working, locations=operands)

    def untraced(
        self, kind: ClaimKind, span: Span, problem: str = "", against: Sequence[Location] = ()
    ) -> None:
        self._add(kind, span, status="untraced", problem=problem, locations=against)

    def in_order(self, *, has_files: bool) -> list[Claim]:
        """With an image among the sources, what was not found may be in it, unless it is an action."""
        claims = sorted(self._claims, key=lambda claim: claim.start)
        if not has_files:
            return claims
        unreadable = {"status": "untraceable", "problem": "", "locations": ()}
        return [
            claim.model_copy(update=unreadable)
            if claim.status == "untraced" and claim.kind != "action"
            else claim
            for claim in claims
        ]

    def _add(self, kind: ClaimKind, span: Span, **found: object) -> None:
        start, end = span
        claim = {"text": self._written[start:end], "start": start, "end": end, "kind": kind}
        self._claims.append(Claim.model_validate(claim | found))
