"""Events and results as lines for a person."""

import json
import sys
from typing import Any

from earnest.cli.terminal import one_line, say
from earnest.core import events as e
from earnest.core.history import LONGEST_CALL
from earnest.core.result import Pending, Result, Status, Usage
from earnest.core.values import as_text, call_text

EXIT_CODES = {Status.UNVERIFIED: 3, Status.GAVE_UP: 4, Status.STOPPED: 5, Status.PAUSED: 6}
COLOURS = {"verified": "green", "answered": "green", "paused": "yellow", "running": "cyan"}

_HIGHER = {"steps": " --steps N", "tokens": " --tokens N", "cost": " --usd N", "time": " --seconds N"}


Line = tuple[str, str | None]


class Steps:
    """Prints each event that a person would want to see, as it happens."""

    def __init__(self, *, err: bool = True, width: int = 200) -> None:
        self._err, self._width = err, width
        self._script: dict[str, str] = {}
        self._streaming: str | None = None

    def __call__(self, event: e.Event) -> None:
        indent = "  " * event.path.count("/")
        if isinstance(event, e.TextDelta):
            if sys.stderr.isatty():
                say(
                    event.text if self._streaming else f"{indent}  {event.text.lstrip()}", end=False, dim=True
                )
                self._streaming = event.draft
            return
        was_streamed = self._streaming is not None and not isinstance(event, e.Replied | e.Noted)
        lines = [] if was_streamed and isinstance(event, e.Drafted) else self._lines(event)
        if self._streaming and (was_streamed or lines):
            self._streaming = None
            say("")
        for text, colour in lines:
            say(indent + text, colour, err=self._err, dim=colour is None)

    def _lines(self, event: e.Event) -> list[Line]:
        def short(text: str) -> str:
            return one_line(text, self._width)

        match event:
            case e.Started():
                return [(f"task: {short(event.task)}", None)] if event.path else []
            case e.Resumed():
                return [("resumed", None)]
            case e.Thought() | e.Proposed():
                said = (
                    [(f"  {short(event.text)}", None)] if isinstance(event, e.Thought) and event.text else []
                )
                return [*said, *((f"→ {short(self._named(call))}", "cyan") for call in event.calls)]
            case e.Observed():
                mark, colour = ("✗", "red") if event.fault else ("←", None)
                return [(f"{mark} {event.call} {short(event.text)}", colour)]
            case e.Retrying():
                return [(f"↻ {event.call} {short(event.error)} (again in {event.wait:.1f} s)", "yellow")]
            case e.AskFailed() if not event.last:
                then = "trying the next model" if event.wait is None else f"again in {event.wait:.1f} s"
                return [(f"↻ {event.model} is {event.kind}; {then}", "yellow")]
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
            case e.Reflected() if event.on_track is False and not (
                event.root_cause or event.critique or event.hint
            ):
                return [_command(event.command)]
            case e.Reflected():
                verdict = {True: "on track", False: "off track", None: "unknown"}[event.on_track]
                lines: list[Line] = [
                    (f"{event.by}: {verdict}. {short(event.root_cause or event.critique)}", "magenta")
                ]
                lines += [(f"  hint: {short(event.hint)}", None)] if event.hint else []
                return (
                    [*lines, _command(event.command)]
                    if event.command and not event.awaits_arguments
                    else lines
                )
            case e.Decided():
                return [(f"{event.call}: {event.decision}, by {event.by}. {short(event.note)}", "yellow")]
            case e.Drafted():
                return [(f"  draft: {short(event.text)}", None)]
            case e.Reviewed() if event.feedback:
                return [(f"✗ rejected: {short(event.detail)}", "yellow")]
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

    def _named(self, call: e.Call) -> str:
        made = call_text(call.tool, call.arguments)
        if not call.step:
            return f"{call.id} {made}"
        is_crowded = len(made) > LONGEST_CALL and call.step in self._script
        return f"{call.id} {call.step} = {self._script[call.step] if is_crowded else made}"


def _command(command: dict[str, Any]) -> Line:
    fields = {key: value for key, value in command.items() if key != "name"}
    return f"  command: {one_line(call_text(command['name'], fields))}", None


def show_result(result: Result, *, as_json: bool = False, err: bool = True, hint: str = "") -> None:
    """The answer on stdout, and beside it why to trust it or not. `hint` has the flags that find the run."""
    if as_json:
        print(json.dumps(result.model_dump(mode="json"), indent=2))
        return
    say("", err=err)
    if result.answer:
        say(result.answer, err=False)
        say("", err=err)
    status = result.status + (f" ({result.reason})" if result.reason else "")
    say(f"{status}: {result.detail}", COLOURS.get(result.status, "red"), err=err)
    claims = list(result.evidence.values())
    for claim in claims[:30]:
        origin = {"untraced": "no source", "untraceable": "may be from an image"}.get(claim.status, claim.via)
        say(f"  {claim.text} ← {one_line(origin)}", "red" if claim.status == "untraced" else None, err=err)
    if len(claims) > 30:
        say(f"  and {len(claims) - 30} more; --json has them all", err=err)
    for effect in result.effects:
        made = call_text(effect.tool, effect.arguments, 60)
        say(f"  effect: {made} gave {one_line(as_text(effect.result), 80)}", "yellow", err=err)
    for call in result.pending:
        verbs = {
            "approval": "approve|deny",
            "question": "answer",
            "unknown_outcome": "answer|approve --rerun",
        }
        say(f"  waiting: {waiting_text(call)}", "yellow", err=err)
        say(f"    earnest {verbs[call.reason]} {result.run_id} {call.id}{hint}", err=err)
    if result.status in (Status.PAUSED, Status.STOPPED):
        say(
            f"  to go on: earnest resume {result.run_id}{_HIGHER.get(result.reason or '', '')}{hint}", err=err
        )
    say(f"run {result.run_id} · {cost_text(result.usage)}", err=err, dim=True)


def waiting_text(call: Pending) -> str:
    """All that a person is asked to decide on, with no argument cut short."""
    if call.reason != "approval":
        return call.detail
    return call_text(call.tool, call.arguments, 100_000) + call.detail.partition(" needs approval.")[2]


def cost_text(usage: Usage) -> str:
    tokens = f"{'about ' if usage.estimated else ''}{usage.input_tokens + usage.output_tokens:,} tokens"
    if usage.multiplier > 1:
        tokens += f" ({usage.multiplier:g}× a single pass)"
    counts = [_counted(usage.steps, "step"), _counted(usage.model_calls, "model call"), tokens]
    return " · ".join([*counts, dollars(usage.usd), f"{usage.seconds:.1f} s"])


def dollars(usd: float | None) -> str:
    return "price unknown" if usd is None else f"${usd:.4f}" if 0 < usd < 1 else f"${usd:.2f}"


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
