"""What an answer may rest on, and the failures that it must not pass over."""

from earnest.core.claims import Source
from earnest.core.expression import literals
from earnest.core.files import StoredFile
from earnest.core.history import CallState
from earnest.core.state import State
from earnest.core.tool import WRITES
from earnest.core.values import clip, dumps, shown
from earnest.run import Run

LONGEST_TRACED = 200_000
"""Only a tool can return a draft this long, and it vouches for all of it."""


def sources(run: Run) -> list[Source]:
    state, started = run.state, run.state.started
    inputs = "\n".join(
        f"{name}: {shown(value, name, run.result_chars)}" for name, value in started.inputs.items()
    )
    files = tuple(file for files in started.files.values() for file in files)
    given = [
        Source("instructions", started.instructions, "the instructions"),
        Source("task", started.task, "the task"),
        Source("inputs", inputs, "the inputs", has_files=_were_seen(run, files)),
        Source("plan", state.progress.supplied, "the plan"),
    ]
    earlier = [
        source
        for turn in started.earlier
        for source in (
            Source("task", turn.task, "an earlier task"),
            *turn.sources,
            Source(turn.run_id, turn.vouched, "an earlier answer"),
        )
    ]
    calls = [
        source_of(state, call, has_files=_were_seen(run, call.outcome.files if call.outcome else ()))
        for call in state.calls.values()
    ]
    return [*earlier, *(source for source in given if source.text), *calls]


def source_of(state: State, call: CallState, *, has_files: bool) -> Source:
    text = call.shown if call.succeeded else ""
    if call.decision and call.fault == "denied":
        text = call.decision.note
    if child := state.children.get(call.id):
        claims = child.ended.claims if child.ended else ()
        text = "\n".join(claim.text for claim in claims if claim.status in ("traced", "derived"))
        has_files = any(claim.status == "untraceable" for claim in claims)
    elif call.outcome and call.outcome.blob and state.draft and state.draft.id == call.id:
        text = state.draft.text[:LONGEST_TRACED]
    if call.call.tool == "read_result" and not all(state.calls[read].succeeded for read in call.after):
        text = ""
    if call.call.by == "user" or call.call.tool == "read_result":
        fed = ""
    elif call.step:
        fed = dumps([value for part in call.step.expressions for value in literals(part)])
    else:
        fed = dumps(call.call.arguments)
    pure = call.effect == "pure" or call.call.tool == "read_result"
    return Source(call.id, text, str(call), fed, pure, call.after, has_files)


def _were_seen(run: Run, files: tuple[StoredFile, ...]) -> bool:
    """A model that cannot take an image cannot have read a figure from it."""
    loaded = [run.files[file.blob] for file in files if file.blob in run.files]
    return len(loaded) < len(files) or any(
        model.file_tokens(file) is not None for file in loaded for model in run.settings.models
    )


def rests_on_something(run: Run) -> bool:
    state = run.state
    has_found = any(finding.tool != "read_result" for finding in state.findings)
    return not run.settings.tools or has_found or bool(state.started.inputs or state.started.earlier)


def unresolved_failure(state: State, *, denials_only: bool) -> str | None:
    """A sentence on the first failure that nothing later made good."""
    worked: dict[str, int] = {}
    last_read = -1
    for call in state.calls.values():
        if call.succeeded:
            worked[call.call.tool] = call.turn
            is_source = call.effect not in ("pure", *WRITES) and call.call.tool != "read_result"
            last_read = call.turn if is_source else last_read
    for call in state.calls.values():
        if not call.fault or call.fault == "repeat" or worked.get(call.call.tool, -1) > call.turn:
            continue
        if call.fault == "denied":
            return f"{call} was denied, so the task may not be done."
        if denials_only:
            continue
        if call.effect in WRITES:
            return f"{call} failed and was not made good: {clip(call.shown, 200)}"
        if call.fault in ("down", "cut_off", "agent") and last_read <= call.turn:
            return f"{call} failed and no other source was read afterwards: {clip(call.shown, 200)}"
    return None
