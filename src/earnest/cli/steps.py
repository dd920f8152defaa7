"""A run's events as lines for a person."""

import sys
from typing import Any

from earnest.cli.terminal import one_line, say
from earnest.core import events as e
from earnest.core.display import call_text
from earnest.plan.query import query_in
from earnest.state.calls import LONGEST_CALL
from earnest.support.values import dumps

Line = tuple[str, str | None]


class Steps:
    """Prints each event that a person would want to see, as it happens."""

    def __init__(self, *, err: bool = True, width: int = 200) -> None:
        self._err = err
        self._width = width
        self._script: dict[str, str] = {}
        self._streaming: str | None = None

    def __call__(self, event: e.Event) -> None:
        indent = "  " * event.path.count("/")
        if isinstance(event, e.TextDelta):
            self._stream(event, indent)
            return
        was_streamed = self._streaming is not None and not isinstance(event, e.Replied | e.Noted)
        lines = self._lines(event)
        if was_streamed and isinstance(event, e.Drafted):
            lines = []  # It is on the screen already.
        if self._streaming and (was_streamed or lines):
            self._streaming = None
            say("")
        for text, colour in lines:
            say(indent + text, colour, err=self._err, dim=colour is None)

    def _stream(self, delta: e.TextDelta, indent: str) -> None:
        """Show a draft as it is written, on a terminal only."""
        if not sys.stderr.isatty():
            return
        text = delta.text
        if not self._streaming:
            text = f"{indent}  {text.lstrip()}"
        say(text, end=False, dim=True)
        self._streaming = delta.draft

    def _short(self, text: str) -> str:
        return one_line(text, self._width)

    def _lines(self, event: e.Event) -> list[Line]:
        short = self._short
        match event:
            case e.Started() if event.path:
                return [(f"task: {short(event.task)}", None)]
            case e.Resumed():
                return [("resumed", None)]
            case e.Thought() if event.text:
                return [(f"  {short(event.text)}", None), *map(self._call_line, event.calls)]
            case e.Thought() | e.Proposed():
                return [self._call_line(call) for call in event.calls]
            case e.Programmed():
                written = query_in(event.code) or event.code
                code: list[Line] = [(f"  │ {line}", None) for line in written.split("\n")]
                return [(f"program {event.id}, by {event.by}:", "magenta"), *code]
            case e.ProgramEnded():
                lines: list[Line] = []
                if event.printed:
                    lines.append((f"  printed: {short(event.printed)}", None))
                if event.error:
                    lines.append((f"✗ {event.program} {short(event.error)}", "red"))
                return lines
            case e.Observed() if event.fault:
                return [(f"✗ {event.call} {short(event.text)}", "red")]
            case e.Observed() if event.repeat_of:
                first = f"{event.repeat_of.call} of run {event.repeat_of.run_id}"
                return [(f"← {event.call} not made again; {first} gave {short(event.text)}", None)]
            case e.Observed():
                return [(f"← {event.call} {short(event.text)}", None)]
            case e.Reconciled():
                verdict = "had happened" if event.happened else "had not happened"
                return [(f"{event.call}: reconciled, and {verdict}. {short(event.error)}".strip(), "yellow")]
            case e.Undone():
                return [(f"undo of {event.call}: {event.outcome}. {short(event.error)}".strip(), "yellow")]
            case e.Hooked() if event.changed or event.removed:
                changes = [f"{name}={dumps(value)}" for name, value in event.changed.items()]
                changes += [f"no {name}" for name in event.removed]
                return [(f"  {event.call} changed by a hook: {short(', '.join(changes))}", "yellow")]
            case e.Retrying():
                return [(f"↻ {event.call} {short(event.error)} (again in {event.wait:.1f} s)", "yellow")]
            case e.AskFailed(last=False, wait=None):
                return [(f"↻ {event.model} is {event.kind}; trying the next model", "yellow")]
            case e.AskFailed(last=False):
                return [(f"↻ {event.model} is {event.kind}; again in {event.wait:.1f} s", "yellow")]
            case e.Misspoke():
                return [(f"✗ {short(event.correction)}", "yellow")]
            case e.Planned():
                self._script |= dict(line.split(" = ", 1) for line in event.script.split("\n"))
                steps: list[Line] = [(f"  {short(line)}", None) for line in event.script.splitlines()]
                return [(f"plan by {event.by}: {event.why}".rstrip(": "), "magenta"), *steps]
            case e.Recalled() if event.entries:
                return [(f"recalled {', '.join(event.entries)}", "magenta")]
            case e.Abandoned():
                return [(f"{short(event.why)} The model takes over.", "magenta")]
            case e.Reflected():
                return self._reflection(event)
            case e.Decided():
                return [(f"{event.call}: {event.decision}, by {event.by}. {short(event.note)}", "yellow")]
            case e.Drafted():
                return [(f"  draft: {short(event.text)}", None)]
            case e.Reviewed() if event.feedback:
                return _rejection(event)
            case e.Validated():
                return [(f"validator: {event.check.verdict}. {short(event.check.message)}", "magenta")]
            case e.Critiqued():
                score = "" if event.confidence is None else f"{event.confidence:g}/10, "
                then = f"done ({event.stop})" if event.stop else f"revising. {short(' '.join(event.notes))}"
                return [(f"critique: {score}{then}", "magenta")]
            case e.Compacted():
                return [(f"context compacted: {event.masked - 1} old turns masked or left out", None)]
            case e.Noted() if event.to == "developer":
                return [(f"note: {event.message}", "yellow")]
            case e.Ended() if event.path:
                return [(f"{event.status}: {short(event.detail)}", None)]
        return []

    def _reflection(self, event: e.Reflected) -> list[Line]:
        if event.on_track is False and not (event.root_cause or event.critique or event.hint):
            return [_command(event.command)]  # It was asked only for a retry's arguments.
        verdict = {True: "on track", False: "off track", None: "unknown"}[event.on_track]
        cause = self._short(event.root_cause or event.critique)
        lines: list[Line] = [(f"{event.by}: {verdict}. {cause}", "magenta")]
        if event.hint:
            lines.append((f"  hint: {self._short(event.hint)}", None))
        if event.command and not event.awaits_arguments:
            lines.append(_command(event.command))
        return lines

    def _call_line(self, call: e.Call) -> Line:
        text = call_text(call.tool, call.arguments)
        if call.step:
            if len(text) > LONGEST_CALL:
                text = self._script.get(call.step, text)
            text = f"{call.step} = {text}"
        return "→ " + self._short(f"{call.id} {text}"), "cyan"


def _rejection(review: e.Reviewed) -> list[Line]:
    """Why a draft went back. It is never cut short, as the reason is often at its end."""
    reasons = [check.message for check in review.checks if check.verdict == "fail"] or [review.detail]
    first, *rest = "\n".join(reasons).strip().split("\n")
    return [(f"✗ rejected: {first}", "yellow"), *((f"  {line}", "yellow") for line in rest)]


def _command(command: dict[str, Any]) -> Line:
    fields = {key: value for key, value in command.items() if key != "name"}
    return f"  command: {one_line(call_text(command['name'], fields))}", None
