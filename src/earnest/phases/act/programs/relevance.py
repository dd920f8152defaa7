"""Catching a program that answers another question than the task's.

Its figures trace, as they are real. Each sign here has innocent causes too, such as a synonym, so a model
that is told of one and stands by its answer is believed.
"""

import ast
import json
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from earnest.phases.act.programs import queries
from earnest.phases.act.programs.report import FIELD, MISSING_FIELD
from earnest.plan.program import parse
from earnest.provenance.words import words_of
from earnest.run.run import Run
from earnest.run.sources import sources
from earnest.state.programs import ProgramState

_WHO_OR_WHICH = re.compile(
    r"(?:who|which)\b(?! (?:year|month|day|week|hour|number|id|date|time)\b)", re.IGNORECASE
)
_ONE_FIGURE = re.compile(
    r"(?:by )?how (?:much|many|far|long)\b(?!.*\b(?:each|every|per|by|and|which|list)\b)", re.IGNORECASE
)
_LIST_OF_TEXTS = re.compile(r'\["[^"\\\x00-\x1f]+"(?:, "[^"\\\x00-\x1f]+")++\]')
_FULL_NAME = re.compile(r"(?:[A-Z][a-z]+\.? )+[A-Z][a-z]+")
_THING_ASKED_FOR = re.compile(r"\b(?:which|what) (\w+)", re.IGNORECASE)


def other_question(run: Run, program: ProgramState, answer: Any, results: str) -> str | None:
    """The first sign that the answer is beside the point, of those that the model has not been told."""
    task = run.state.started.task
    errors = [other.outcome.error for other in run.state.programs.values() if other.outcome]
    texts = _texts_in(program)
    signs = [
        *queries.doubts(run, program),
        *_other_subject(run, program, texts, results),
        *_other_item(task, program, texts),
        *_other_field(run, errors, texts, results),
        *_unread_field(task, answer, texts, results),
        *_skipped_read(program),
        *_other_shape(run, answer),
    ]
    if answer == [] and _ran_a_query(run, program):
        signs.append("The query found no rows. If its conditions are right, send it again.")
    return next((sign for sign in signs if sign not in errors), None)


def invented_name(run: Run, program: ProgramState, answer: Any, results: str) -> str | None:
    """A sentence if "who" or "which" is answered with a full name that only the program holds."""
    if not (_WHO_OR_WHICH.match(run.state.started.task) and isinstance(answer, str)):
        return None
    if not _FULL_NAME.fullmatch(answer) or answer not in program.code:
        return None
    known = [results, *(source.text for source in sources(run))]
    if any(answer.lower() in text.lower() for text in known):
        return None
    return f"No result holds {answer!r}. Take the name from a result, or give up."


def _other_shape(run: Run, answer: Any) -> Iterator[str]:
    task = run.state.started.task
    if run.settings.output:
        return
    if _WHO_OR_WHICH.match(task) and isinstance(answer, int | float | date):
        yield "The task asks which one, so `answer` must give its name, and not only a figure."
    if _ONE_FIGURE.match(task) and isinstance(answer, list) and len(answer) > 1:
        yield "The task asks for one figure, and this gives a list. Compute that figure."


def _skipped_read(program: ProgramState) -> Iterator[str]:
    """A tool failed for one item and worked for others, and the program went on without that item."""
    worked = [call for call in program.calls if call.succeeded]
    tools = {call.tool for call in worked}
    for call in program.calls:
        items = list(call.arguments.values())
        was_made_good = any(list(other.arguments.values()) == items for other in worked)
        if call.fault and call.tool in tools and not was_made_good:
            yield f"A call to {call.tool} failed, and the answer leaves it out. Get it, or give up."


def _other_subject(run: Run, program: ProgramState, texts: set[str], results: str) -> Iterator[str]:
    """What was asked for does not exist, and the program took one of those that the error listed."""
    started = run.state.started
    given = f"{started.task} {started.instructions}"
    failures = " ".join(call.shown for call in run.state.calls.values() if call.fault)
    passed = [value for call in program.calls if call.succeeded for value in call.arguments.values()]
    for value in passed:
        if not isinstance(value, str) or value not in texts or value not in failures:
            continue
        is_asked_for = value.lower() in given.lower() or words_of(value) & words_of(given)
        if not is_asked_for and f'"{value}"' not in results:
            yield f"The task is not about {value!r}. Look the right one up, or give up if there is none."


def _other_item(task: str, program: ProgramState, texts: set[str]) -> Iterator[str]:
    """The task names one item of a list, and the program took another by its place."""
    passed = {str(value) for call in program.calls for value in call.arguments.values()}
    for call in program.calls:
        if not _LIST_OF_TEXTS.fullmatch(call.shown):
            continue
        items = json.loads(call.shown)
        named = [item for item in items if re.search(rf"\b{re.escape(item)}\b", task)]
        taken = [item for item in items if item in passed]
        if named and len(taken) == 1 and not set(named) & (passed | texts):
            yield f"The task is about {named[0]!r}, and the program looked up {taken[0]!r}."


def _other_field(run: Run, errors: list[str], texts: set[str], results: str) -> Iterator[str]:
    """A field that the task names does not exist, and the program read one with an unrelated name."""
    fields_read = words_of(" ".join(texts & set(FIELD.findall(results))))
    # What a tool was given, such as the order, is the task's subject and not what it asks for.
    given = words_of(" ".join(name for call in run.state.calls.values() for name in call.arguments))
    asked_for = words_of(run.state.started.task) - given
    for missing in filter(None, map(MISSING_FIELD.fullmatch, errors)):
        words = words_of(missing[1])
        if words and words <= asked_for and not words & fields_read:
            yield f"No result has {missing[1]!r}. Give up, unless a field is that under another name."


def _unread_field(task: str, answer: Any, texts: set[str], results: str) -> Iterator[str]:
    """The task asks "which office", results have an office, and the program never reads it."""
    for thing in _THING_ASKED_FOR.findall(task):
        field = thing.lower()
        values = re.findall(rf'"{re.escape(field)}": "([^"]+)"', results)
        if values and field not in texts and not any(value in str(answer) for value in values):
            yield f"The task asks for the {field}, and the program does not read the field {field!r}."


def _ran_a_query(run: Run, program: ProgramState) -> bool:
    tools = map(run.settings.tools.for_call, program.calls)
    return any(tool and tool.takes_sql for tool in tools)


def _texts_in(program: ProgramState) -> set[str]:
    constants = [node for node in ast.walk(parse(program.code)) if isinstance(node, ast.Constant)]
    return {node.value for node in constants if isinstance(node.value, str) and node.value}
