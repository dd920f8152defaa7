"""Finding the claims of a draft, and those of the prose that the run's writes have sent."""

from functools import partial
from typing import TYPE_CHECKING

from earnest.core.claims import VALUE_KINDS, Claim
from earnest.plan.query import query_in
from earnest.run.claims import has_reviewed_prose, source_of_call
from earnest.run.run import Run
from earnest.run.sources import LONGEST_TRACED, tracing_of
from earnest.state.drafts import Draft
from earnest.state.programs import ProgramState
from earnest.support.calling import in_thread

if TYPE_CHECKING:
    from earnest.provenance.check import Checker


async def claims_of(run: Run, draft: Draft, checker: "Checker") -> list[Claim]:
    if not _has_sources(run):
        return []
    text = draft.text[:LONGEST_TRACED]
    if run.settings.output:  # Typed output is data, whatever language its fence names.
        text = text.replace("`", " ").replace("~~~", "   ")
    program = run.state.programs.get(draft.id)
    is_a_result = program is not None and query_in(program.code) is not None

    def judge() -> list[Claim]:
        found = checker.claims(text, run.settings.opinion_schema, derives=not is_a_result)
        return found + untraced_in_sent(run, checker)

    claims = await in_thread(judge)
    if program:
        claims = await _by_data_flow(run, program, text, claims)
    if program and is_a_result and not claims:
        claims = [_whole_result(program, text)]
    return await in_thread(partial(checker.with_places, claims, text))


def _whole_result(program: ProgramState, text: str) -> Claim:
    """A query's answer that has no figure, such as a name, still shows the query as its evidence."""
    call = program.calls[-1]
    return Claim(
        text=text, start=0, end=len(text), kind="name", status="traced", source=call.id, via=call.citation
    )


async def _by_data_flow(run: Run, program: ProgramState, text: str, claims: list[Claim]) -> list[Claim]:
    tracing = await tracing_of(run, program)
    values = [claim for claim in claims if claim.kind in VALUE_KINDS and not claim.within]
    others = [claim for claim in claims if claim not in values and _stands_for_a_program(run, claim)]
    traced = await in_thread(partial(tracing.claims, text, values))
    return sorted([*traced, *others], key=lambda claim: (claim.start == claim.end, claim.start))


def untraced_in_sent(run: Run, checker: "Checker") -> list[Claim]:
    """The untraced claims in the prose that this agent's own writes have sent. It blocks."""
    calls = [call for call in run.state.calls.values() if call.succeeded and has_reviewed_prose(call)]
    return checker.untraced_in_sent(
        [source_of_call(run, call) for call in calls if call.id not in run.state.children]
    )


def _has_sources(run: Run) -> bool:
    """An agent with neither tools nor inputs answers from what its model knows."""
    root = run.writer.state.started
    if run.settings.tools or run.state.started.inputs or run.state.programs:
        return True
    if run.settings.is_handoff:
        return any(turn.calls for turn in run.state.started.earlier)
    return run.settings.is_step and bool(root.tools or root.inputs)


def _stands_for_a_program(run: Run, claim: Claim) -> bool:
    """Words that no program spells out came from the data, of which the model may have seen only a part."""
    if claim.status != "untraced" or claim.within:
        return True
    return any(claim.text.split()[-1] in program.code for program in run.state.programs.values())
