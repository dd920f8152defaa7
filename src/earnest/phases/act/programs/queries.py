"""A program that is one query: holding it against the task, and telling the model what was wrong."""

from typing import Any

from earnest.plan.query import query_in
from earnest.provenance.questions.fit import advice_on, doubts_about, faults_of
from earnest.provenance.questions.question import Question
from earnest.run.run import Run
from earnest.state.programs import ProgramState
from earnest.support.text import head_and_tail

_LONGEST_ERROR = 1000


def fault(run: Run, program: ProgramState, answer: Any) -> str | None:
    sql = query_in(program.code)
    return next(faults_of(_question(run), sql, answer), None) if sql else None


def doubts(run: Run, program: ProgramState) -> list[str]:
    sql = query_in(program.code)
    if not sql or run.state.started.earlier:  # A follow-up's words are only a part of its question.
        return []
    return list(doubts_about(_question(run), sql))


def report(run: Run, program: ProgramState, error: str) -> str:
    """The query itself is left out. Shown it, a small model writes it again, fault and all."""
    call = program.calls[-1]
    if call.succeeded:
        return f"A query was tried, and rejected. {error}"
    advice = advice_on(_question(run), query_in(program.code) or "")
    return " ".join([f"A query was tried, and failed: {head_and_tail(call.shown, _LONGEST_ERROR)}", *advice])


def _question(run: Run) -> Question:
    descriptions = [tool.spec.description for tool in run.settings.tools.values() if tool.takes_sql]
    return Question(run.state.started.task, "\n".join(descriptions))
