"""The origin guard: a guarded argument has a trusted origin, or else the call waits for approval."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from earnest.core.events import Concern
from earnest.core.store import RunKey
from earnest.phases.act.arguments import handles_of
from earnest.provenance.origins.matching import Value, values_in
from earnest.provenance.origins.reading import RunReader
from earnest.provenance.origins.trust import Origins
from earnest.run.ready import Held, ReadyCall
from earnest.run.run import Run
from earnest.run.writer import read_events
from earnest.state.state import State
from earnest.support.calling import in_thread
from earnest.support.text import clip
from earnest.support.values import to_json

_VALUES_SHOWN = 10


async def check_origin(run: Run, ready: ReadyCall) -> ReadyCall | Held:
    """Add a concern for each guarded value that has no trusted origin, saying where it came from."""
    if not ready.tool.guard or ready.call.decision or ready.call.attempts:
        return ready
    own = RunReader(run.writer.state, run.stored_blob)
    await run.writer.commit()  # Large results are read from the store.
    for concern in await in_thread(partial(_concerns, run, ready, own)):
        ready = ready.with_concern(concern.text, value=concern.value, source=concern.source)
    return ready


def _concerns(run: Run, ready: ReadyCall, own: RunReader) -> list[Concern]:
    origins = _origins(run, own)
    doubtful = [(name, value) for name in ready.tool.guard for value in _untrusted(run, ready, name, origins)]
    concerns = [_concern(name, value, origins) for name, value in doubtful[:_VALUES_SHOWN]]
    if len(doubtful) > _VALUES_SHOWN:
        concerns.append(Concern(text=f"{len(doubtful) - _VALUES_SHOWN} more values have no trusted source."))
    return concerns


def _concern(name: str, value: Value, origins: Origins) -> Concern:
    explanation, source = origins.explain(value)
    return Concern(
        text=f"Its argument {name!r} has {_spelled_out(value)}, which {explanation}.",
        value=clip(str(value), 300),
        source=source.call if source else "",
    )


def _untrusted(run: Run, ready: ReadyCall, name: str, origins: Origins) -> list[Value]:
    """The values in one argument with no trusted origin. What a default or a hook adds is the developer's."""
    call, tool = ready.call, ready.tool
    written = call.proposal.arguments
    if name not in ready.arguments or (call.hooked and name in call.hooked.changed and name not in written):
        return []
    schema = tool.spec.parameters
    sent = run.writer.redactor.hide_in(to_json({name: ready.arguments[name]}))[name]
    declared = schema["properties"][name]
    if isinstance(declared, dict) and "default" in declared and declared["default"] == sent:
        return []
    fields = set(_field_names(schema))

    def doubtful_in(data: Any) -> list[Value]:
        values = dict.fromkeys(values_in(data, fields))
        return [value for value in values if not origins.is_trusted(value)]

    doubtful = doubtful_in(sent)
    # Validation or a hook may respell a value, such as a time or a Decimal, so the written form counts too.
    is_written_out = name in written and name not in handles_of(run, call) and not call.is_abridged
    if doubtful and is_written_out and written[name] and not doubtful_in(written[name]):
        return []
    return doubtful


def _field_names(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(schema.get("properties"), dict):
            yield from schema["properties"]
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _field_names(part)


def _origins(run: Run, own: RunReader) -> Origins:
    """It blocks. The other turns are read from their own journals, of which the history has only a part."""
    store, key, root = run.writer.store, run.writer.lease.key, run.writer.state
    readers = [own]
    for run_id in root.started.turns_read:
        other = RunKey(key.scope, run_id)
        events = read_events(store, other)
        if events:
            readers.append(RunReader(State.fold(events), partial(store.blob, other), f" in run {run_id}"))
    return Origins(
        (passage for reader in readers for passage in reader.passages()),
        (deposit for reader in readers for deposit in reader.deposits()),
    )


def _spelled_out(value: Value) -> str:
    """Among Latin letters, any other character is escaped, so that one which only looks like them shows."""
    has_latin = re.search("[A-Za-z]", str(value)) is not None
    return clip(json.dumps(value, ensure_ascii=has_latin), 300)
