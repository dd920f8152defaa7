"""What a program's data flow says of its writes, its answer and what it printed."""

import ast
import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from earnest.core.claims import Claim, Source
from earnest.plan.plan import script_name
from earnest.plan.program import ANSWER, parse
from earnest.provenance.lookup import mentions_in
from earnest.provenance.programs.answers import (
    answer_expressions,
    is_picked_from,
    parts_of,
    spelled_out,
    working,
)
from earnest.provenance.programs.flow import DataFlow
from earnest.provenance.programs.graph import Origins, Value, origins_of
from earnest.provenance.programs.idioms import Roles
from earnest.provenance.programs.literals import Invented, Literals
from earnest.provenance.queries import is_query
from earnest.state.calls import CallState
from earnest.state.programs import ProgramState
from earnest.state.state import State

_CALLS_NAMED = 4
_VOCABULARY_OF_A_RESULT = 500


class Tracing:
    """The data flow of one program, with that of the earlier programs whose variables it may use."""

    def __init__(self, state: State, program: ProgramState, sources: Sequence[Source]) -> None:
        self._state = state
        self._tree = parse(program.code)
        tools = {script_name(name): offer for name, offer in state.calls.tools.items()}
        self._flow = DataFlow(tools, state.started.inputs)
        for earlier in state.programs.values():
            if earlier is program:
                break
            if earlier.outcome and earlier.outcome.keeps_variables:
                self._flow.add(earlier.id, parse(earlier.code), failed=bool(earlier.outcome.error))
        self._flow.add(program.id, self._tree)

        own = {program.id, *(call.id for call in program.calls)}
        known = [source for source in sources if source.id not in own]
        if program.proposal.by == "memory":  # A recipe has passed this check on every run that proved it.
            known.append(Source("task", program.code, "the recipe"))
        results = [source for source in sources if source.id in own]
        vocabulary = [offer.description for offer in tools.values()]
        vocabulary += [source.text[:_VOCABULARY_OF_A_RESULT] for source in sources]
        self._literals = Literals(known, results, " ".join(vocabulary))

    @property
    def may_write(self) -> bool:
        return bool(self._flow.writes)

    def invented(self, *, is_typed: bool) -> list[Invented]:
        """What is made up in the program's writes or its answer, as far as can be told before it runs.

        The fields of a typed answer are left to the review, which knows those that are opinions.
        """
        answer = origins_of(self._flow.answer)
        if is_typed:
            answer = self._without_spelled_out(answer)
        answer.has_data = True
        invented = self._invented_in_arguments() + self._literals.invented(_without_matches(answer))
        return list(dict.fromkeys(invented))

    def _invented_in_arguments(self) -> list[Invented]:
        return [
            invented
            for write in self._flow.writes
            for invented in self._literals.invented(_without_matches(origins_of(write)))
        ]

    def printed_is_traced(self) -> bool:
        origins = origins_of(self._flow.printed)
        return not self._literals.invented(origins)

    def claims(self, text: str, as_typed: list[Claim]) -> list[Claim]:
        """The claims of the program's answer, given what they would be if a model had typed it.

        What the program spells out was typed. All else is as traced as what flowed into it.
        """
        origins = origins_of(self._flow.answer)
        invented = self._literals.invented(self._without_spelled_out(origins))
        problem = ""
        if invented:
            listed = ", ".join(map(str, invented[:8]))
            problem = f"the program uses values that neither the task nor a result gave: {listed}"
        typed = self._typed_values(origins)
        parts = parts_of(self._tree, text)
        claims = {claim.start: claim for claim in as_typed}
        for mention in mentions_in(text):
            claim = claims.get(mention.start)
            if not claim or _value_of(claim.text) in typed:
                continue
            expression: ast.expr = ast.Name(ANSWER)
            for part in parts:
                if part.start <= claim.start < part.end:
                    expression = part.expression
            claims[claim.start] = self._computed(claim, expression, origins, problem)
        untraced = Claim(text="", start=0, end=0, kind="figure", status="untraced", problem=problem)
        made_up = [
            untraced.model_copy(update={"text": each.text, "via": f"line {each.line}"}) for each in invented
        ]
        return [*claims.values(), *made_up]

    def _computed(self, claim: Claim, expression: ast.expr, whole: Origins, problem: str) -> Claim:
        calls = self._calls_behind(expression) or self._calls_in(whole)
        named = "; ".join(call.citation for call in calls[:_CALLS_NAMED])
        if len(calls) > _CALLS_NAMED:
            named += f"; and {len(calls) - _CALLS_NAMED} more"
        shown = working(self._tree, expression)
        is_a_result = claim.status == "traced" and claim.source in [call.id for call in calls]
        status: Literal["traced", "derived"] = "traced" if is_a_result else "derived"
        via = f"{shown}, from {named}" if calls else shown
        if len(calls) == 1 and calls[0].takes_sql and is_picked_from(self._tree, expression, calls[0].tool):
            via, shown = named, ""  # The query is the working.
        elif is_a_result and len(calls) == 1 and any(map(is_query, map(str, calls[0].arguments.values()))):
            via = named
        return Claim(
            text=claim.text,
            start=claim.start,
            end=claim.end,
            kind=claim.kind,
            status="untraced" if problem else status,
            problem=problem,
            source=claim.source if is_a_result else None,
            via=via,
            path=claim.path if is_a_result else "",
            locations=claim.locations if is_a_result else (),
            working=shown,
            calls=tuple(call.id for call in calls),
        )

    def _calls_behind(self, expression: ast.expr) -> list[CallState]:
        value: Value = self._flow.visit(expression)
        return self._calls_in(origins_of(value))

    def _calls_in(self, origins: Origins) -> list[CallState]:
        sites = {(site.program, site.tool) for site in origins.calls}
        calls = self._state.calls.values()
        return [call for call in calls if call.succeeded and (call.proposal.program, call.tool) in sites]

    def _spelled_out(self) -> list[ast.Constant]:
        return [node for expression in answer_expressions(self._tree) for node in spelled_out(expression)]

    def _without_spelled_out(self, origins: Origins) -> Origins:
        spelled = set(self._spelled_out())
        literals = [literal for literal in origins.literals if literal.node not in spelled]
        return dataclasses.replace(origins, literals=literals)

    def _typed_values(self, origins: Origins) -> set[object]:
        """The values that would be in the answer only because the program's author wrote them."""
        nodes = self._spelled_out()
        if origins.has_data:  # A count of none or one, under a condition on the data, is worked out.
            roles = Roles(self._tree)
            nodes = [node for node in nodes if not roles.is_part_of_a_formula(node)]
        nodes += [literal.node for literal in origins.search_texts]
        texts = [str(node.value) for node in nodes]
        return {_value_of(text[each.start : each.end]) for text in texts for each in mentions_in(text)}


def _without_matches(origins: Origins) -> Origins:
    """Before a program runs, there are no results to bear out its tests for equality."""
    roles = {tree: Roles(tree) for tree in {literal.tree for literal in origins.literals}}
    kept = [literal for literal in origins.literals if not roles[literal.tree].is_matched(literal.node)]
    return dataclasses.replace(origins, literals=kept)


def _value_of(text: str) -> object:
    """A figure's size, however it is written, or else the text."""
    with suppress(IndexError):
        return mentions_in(text)[0].amounts[0].value
    return text.lower()
