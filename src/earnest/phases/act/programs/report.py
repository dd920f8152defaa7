"""What the model is shown of a program that has run."""

import re
from collections.abc import Iterator

from earnest.plan.plan import script_name
from earnest.plan.query import query_in
from earnest.run.offering import shown_tools
from earnest.run.run import Run
from earnest.state.calls import CallState
from earnest.state.programs import ProgramState
from earnest.support.errors import choices
from earnest.support.sandbox import Finished
from earnest.support.text import clip, head_and_tail
from earnest.support.values import as_text, to_json

_SHOWN_OF_EACH_TOOL = 3
_MOST_SHOWN = 20
_GLIMPSE = 500
_UNKNOWN_NAME = re.compile(r"NameError: name '(\w+)' is not defined")
MISSING_FIELD = re.compile(r"KeyError: '(.+)'")
FIELD = re.compile(r'"([^"\\]{1,60})": ')


def report(run: Run, program: ProgramState, finished: Finished) -> str:
    """Its calls with their results, what it printed, and its error or its answer."""
    if finished.error and program.calls and query_in(program.code):
        from earnest.phases.act.programs import queries  # Slow to import.

        return queries.report(run, program, finished.error)
    shown = _worth_showing(program.calls)
    # With nothing else to go on, the model reads the results. Otherwise it needs only their form.
    is_all = not (finished.printed or finished.error or finished.result is not None)
    room = run.result_chars // max(1, len(shown)) if is_all else _GLIMPSE
    lines = [_outcome(call, room) for call in shown]
    if len(shown) < len(program.calls):
        lines.append(f"({len(program.calls) - len(shown)} more calls are not shown.)")
    if finished.printed:
        lines.append(f"Printed:\n{finished.printed}")
    if finished.error:
        lines.append(_error(program, finished))
        lines += _advice(run, program, finished.error)
    elif finished.result is not None:
        lines.append(f"answer is {clip(as_text(to_json(finished.result)), _GLIMPSE)}")
    return "\n".join(lines) or "The program called no tool, printed nothing and did not set answer."


def _worth_showing(calls: list[CallState]) -> list[CallState]:
    """The first few calls of each tool that worked, and the first few that failed."""
    groups: dict[tuple[str, bool], list[CallState]] = {}
    for call in calls:
        groups.setdefault((call.tool, call.succeeded), []).append(call)
    kept = {call.id for group in groups.values() for call in group[:_SHOWN_OF_EACH_TOOL]}
    return [call for call in calls if call.id in kept][-_MOST_SHOWN:]


def _outcome(call: CallState, room: int) -> str:
    text = head_and_tail(call.shown, room)
    if not call.succeeded:
        return f"{call} failed: {text}"
    if call.outcome and call.outcome.repeat_of:
        return f"{call} returned {head_and_tail(call.told, room)}"
    is_text = call.outcome is not None and not call.outcome.is_json
    return f'{call} returned "{text}"' if is_text else f"{call} returned {text}"


def _error(program: ProgramState, finished: Finished) -> str:
    error = head_and_tail(finished.error, 1500)
    if program.calls and program.calls[-1].fault and program.calls[-1].shown in finished.error:
        return f"That error was not caught, on line {finished.line}."
    if not finished.line or error.startswith("KeyError"):  # The results above show the fields.
        return error
    source = program.code.split("\n")[finished.line - 1].strip()
    return f"Error on line {finished.line}, `{clip(source, 160)}`: {error}"


def _advice(run: Run, program: ProgramState, error: str) -> Iterator[str]:
    """What there is, where the program reached for something that is not there."""
    if (name := _UNKNOWN_NAME.fullmatch(error)) and f"{name[1]}(" in program.code:
        tools = [tool for tool in shown_tools(run) if tool.in_programs]
        yield f"The functions are {choices(name[1], (script_name(tool.name) for tool in tools))}."
    elif missing := MISSING_FIELD.fullmatch(error):
        results = " ".join(call.shown for call in program.calls if call.succeeded)
        fields = dict.fromkeys(FIELD.findall(results))
        if fields and missing[1] not in fields:
            yield f"The results have the fields {choices(missing[1], fields)}."
    elif error.startswith("TypeError: string indices"):
        yield "That value is a text, and has no fields. Use it as it is, or pass it to a function."
