"""What stands behind each claim of a run: the values, calls and working that its check recorded."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from earnest.core.claims import Claim, Location
from earnest.core.events import IMPORTED
from earnest.provenance.lookup import Span, only_span
from earnest.state.calls import CallState
from earnest.state.state import State


@dataclass(frozen=True)
class Origin:
    """A source, and where a page shows it."""

    title: str
    text: str
    anchor: str = ""
    run_id: str = ""
    """Set if it is on the page of an earlier run of the conversation."""
    call: CallState | None = None
    is_on_the_page: bool = False
    """The anchor's element has this very text, so a value can be marked there."""


@dataclass(frozen=True)
class Spot:
    """A value in its source."""

    origin: Origin
    value: str
    path: str = ""
    span: Span | None = None

    @property
    def anchor(self) -> str:
        if self.span and self.origin.is_on_the_page:
            return f"{self.origin.anchor}-{self.span[0]}"
        return self.origin.anchor


@dataclass(frozen=True)
class Proof:
    """All that is shown when a claim is clicked."""

    number: int
    claim: Claim
    spots: list[Spot]
    calls: list[CallState]
    """The calls that a program worked it out from, or the write whose prose makes it."""

    @property
    def verdict(self) -> str:
        claim = self.claim
        if claim.status != "untraced":
            return {"traced": "traced", "derived": "worked out", "untraceable": "maybe from an image"}[
                claim.status
            ]
        if claim.kind == "action":
            return "not done"
        if len(claim.locations) > 1:
            return "misplaced"
        if claim.problem:
            return "not borne out"
        return "no source"


class Proofs:
    """The proofs of the answers of a run's agents. Claims that differ only in where they stand share one."""

    def __init__(self, state: State) -> None:
        self._calls = {call.id: call for call in state.all_calls()}
        self._proofs: dict[tuple[object, ...], Proof] = {}
        self._by_claim: dict[int, Proof] = {}
        self.spans: defaultdict[str, set[Span]] = defaultdict(set)
        """The cited values of each source, by its anchor."""
        for agent in state.family():
            for claim in agent.ended.claims if agent.ended else ():
                self._add(agent, claim)
        own = {self.of(claim).number for claim in (state.ended.claims if state.ended else ())}
        self.of_the_answer = [proof for proof in self if proof.number in own]

    def __iter__(self) -> Iterator[Proof]:
        return iter(self._proofs.values())

    def of(self, claim: Claim) -> Proof:
        return self._by_claim[id(claim)]

    def _add(self, agent: State, claim: Claim) -> None:
        key = agent.started.path, claim.model_copy(update={"start": 0, "end": 0})
        if key not in self._proofs:
            spots = list(self._spots(agent, claim))
            calls = [self._calls[name] for name in (*claim.calls, claim.within) if name in self._calls]
            self._proofs[key] = Proof(len(self._proofs) + 1, claim, spots, calls)
            for spot in spots:
                if spot.span and spot.origin.is_on_the_page:
                    self.spans[spot.origin.anchor].add(spot.span)
        self._by_claim[id(claim)] = self._proofs[key]

    def _spots(self, agent: State, claim: Claim) -> Iterator[Spot]:
        for location in claim.locations:
            yield from self._located(agent, location)
        if claim.source and not claim.locations:
            # It is words and no field, or else was stored before locations were.
            origins = list(self._origins(agent, claim.source))
            named = [origin for origin in origins if origin.title.lower() == claim.via]
            for origin in (named or origins)[:1]:
                span = None if claim.kind == "action" else only_span(origin.text, claim.text)
                yield Spot(origin, "", claim.path, span)

    def _located(self, agent: State, location: Location) -> Iterator[Spot]:
        if location.source in agent.children and location.start is not None:
            child = agent.children[location.source]
            passed_on = _claim_at(child, location.start)
            spots = list(self._spots(child, passed_on)) if passed_on and passed_on.status == "traced" else []
            if spots:
                yield from spots
                return
        origins = list(self._origins(agent, location.source))
        if location.start is not None:
            span = location.start, location.start + len(location.text)
            for origin in origins:
                if origin.text[span[0] : span[1]] == location.text:
                    yield Spot(origin, location.text, location.path, span)
                    return
        for origin in origins[:1]:
            # The check read a shortened form of this text, or else the value is not written in it.
            found = None if location.start is None else only_span(origin.text, location.text)
            yield Spot(origin, location.text, location.path, found)

    def _origins(self, agent: State, source: str) -> Iterator[Origin]:
        """The texts that a source's id may stand for, the likeliest first."""
        call = self._calls.get(source.removesuffix("/hook"))
        if call:
            yield from _of_call(call, is_hook=source != call.id)
        program = agent.programs.get(source)
        if program and program.outcome:
            anchor = program_anchor(agent.started.path, source)
            yield Origin(
                f"The output of program {source}", program.outcome.printed, anchor, is_on_the_page=True
            )
        given = given_to(agent) | {"plan": agent.progress.supplied}
        if source in given and agent.started.path:
            yield Origin(f"The sub-agent's {source}", given[source], "timeline")
        elif source in given:
            yield Origin(f"The {source}", given[source], source, is_on_the_page=source != "plan")
        for turn in reversed(agent.started.earlier):
            earlier = {"task": ("An earlier task", turn.task, "task")}
            earlier[turn.run_id] = ("An earlier answer", turn.answer, "answer")
            earlier |= {it.id: (it.label, it.text, it.id.rpartition("/")[2]) for it in turn.sources}
            if source in earlier:
                title, text, anchor = earlier[source]
                if turn.run_id and not turn.run_id.startswith(IMPORTED):
                    yield Origin(title, text, anchor, turn.run_id)
                else:
                    yield Origin(title, text, "earlier")


def given_to(agent: State) -> dict[str, str]:
    """What a person supplied, by its id as a source."""
    inputs = "\n".join(f"{name}: {text}" for name, text in agent.input_texts.items())
    return {"task": agent.started.task, "instructions": agent.all_instructions, "inputs": inputs}


def program_anchor(path: str, program_id: str) -> str:
    """Each agent numbers its own programs."""
    return f"{path}/{program_id}".lstrip("/").replace("/", "-")


def _of_call(call: CallState, *, is_hook: bool) -> Iterator[Origin]:
    if is_hook:
        yield Origin("Set by a hook", "", call.id, call=call)
    elif call.fault == "denied":
        note = call.decision.note if call.decision else ""
        yield Origin(str(call), (call.hooked and call.hooked.refusal) or note, call.id, call=call)
    else:
        yield Origin(str(call), call.shown, call.id, call=call, is_on_the_page=call.succeeded)


def _claim_at(child: State, offset: int) -> Claim | None:
    """As a source, a sub-agent's answer is its sound claims, one to a line."""
    for claim in child.ended.claims if child.ended else ():
        if claim.status in ("traced", "derived"):
            offset -= len(claim.text) + 1
            if offset < 0:
                return claim
    return None
