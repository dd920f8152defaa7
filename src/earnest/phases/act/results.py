"""A result on its way into the journal, and back out as a Python value."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from earnest.core.display import shown
from earnest.core.events import Observed
from earnest.core.signature import adapter_for
from earnest.core.tool import Tool
from earnest.run.run import Run
from earnest.state.calls import CallState
from earnest.support.calling import in_thread
from earnest.support.files import File
from earnest.support.values import as_text, dumps_in_pieces, is_empty, to_json


@dataclass(frozen=True)
class _Encoded:
    """A result in the form that is stored."""

    data: Any
    shown: str
    whole: bytes | None
    """Its text, if that is too long to be shown."""
    files: list[File]
    may_be_passed_on: bool
    """A later call may be given the Python value itself: by a plan, a program or a handle."""
    is_lossy: bool


async def observation(run: Run, call: CallState, tool: Tool, value: Any, seconds: float = 0.0) -> Observed:
    """The event for a result. A small one is its own text. A large one is stored whole, and summarised."""
    limit = run.result_chars
    encode = partial(_encode, run, call, tool, value)
    if _is_quick_to_encode(value, limit):
        encoded = encode()
    else:
        encoded = await in_thread(encode)
    if encoded.may_be_passed_on:
        run.values[call.id] = value
    blob = await run.writer.keep_large(encoded.whole) if encoded.whole else None
    return Observed(
        call=call.id,
        text=encoded.shown,
        is_json=not isinstance(encoded.data, str),
        blob=blob,
        lossy=encoded.is_lossy,
        empty=is_empty(value),
        files=tuple(run.keep_file(file) for file in encoded.files),
        seconds=round(seconds, 4),
        trusted=not tool.untrusted and tool.role in ("function", "question"),
        notes=_notes_in(encoded.data) if tool.has_notes else (),
    )


async def given_result(run: Run, call: CallState, tool: Tool, data: Any) -> Observed:
    """The event for a result that comes as JSON, from a person or from a `once` record."""
    observed = await observation(run, call, tool, data)
    run.values.pop(call.id, None)  # Later calls get it rebuilt as the tool's return type.
    return observed.model_copy(update={"lossy": False})


async def value_of(run: Run, call: CallState, tool: Tool | None) -> Any:
    """The live value if this process has it, or else what the journal can rebuild."""
    assert call.outcome
    if call.id in run.values:
        return run.values[call.id]
    files = [await run.file(stored) for stored in call.outcome.files]
    if files and call.shown == repr(files[0]):
        return files[0]
    data = await run.whole_json(call.outcome)
    if not tool:
        return data
    return _rebuilt(tool, data)


def _notes_in(data: Any) -> tuple[str, ...]:
    """A hook may have put anything in the place of the result."""
    notes = data.get("notes") if isinstance(data, dict) else None
    return tuple(map(as_text, notes)) if isinstance(notes, list) else ()


def _is_quick_to_encode(value: Any, limit: int) -> bool:
    if isinstance(value, str):
        return len(value) <= limit
    return isinstance(value, int | float | None)


def _encode(run: Run, call: CallState, tool: Tool, value: Any) -> _Encoded:
    files: list[File] = []
    data = run.writer.redactor.hide_in(to_json(value, files))
    text = data if isinstance(data, str) else dumps_in_pieces(data)
    limit = run.result_chars
    whole = text.encode() if len(text) > limit else None
    may_be_passed_on = bool(call.step or call.proposal.program or whole)
    is_lossy = may_be_passed_on and not isinstance(value, File) and not _same(_rebuilt(tool, data), value)
    return _Encoded(data, shown(data, call.id, limit, text), whole, files, may_be_passed_on, is_lossy)


def _rebuilt(tool: Tool, data: Any) -> Any:
    """JSON as the type that the tool says it returns, where that fits."""
    if tool.schema:
        return data
    try:
        return adapter_for(tool.signature.returns).validate_python(data)
    except BaseException:
        return data


def _same(rebuilt: Any, value: Any) -> bool:
    try:
        return type(rebuilt) is type(value) and bool(rebuilt == value)
    except BaseException:
        return False
