"""Results as lines for a person, and as exit codes."""

import json
import sys

from earnest.cli.columns import in_columns
from earnest.cli.terminal import one_line, say
from earnest.core.claims import origin_text
from earnest.core.display import call_text
from earnest.core.result import Pending, Result, Status, Usage
from earnest.support.text import counted
from earnest.support.values import as_text

EXIT_CODES = {Status.UNVERIFIED: 3, Status.GAVE_UP: 4, Status.STOPPED: 5, Status.PAUSED: 6}
INTERRUPTED = 130
COLOURS = {"verified": "green", "answered": "green", "paused": "yellow", "running": "cyan"}

_CALLS_SHOWN = 5
_CLAIMS_SHOWN = 30
_NOTES_SHOWN = 20
_LONGEST_ORIGIN = 1200
_DECISIONS = {
    "approval": ("approve {}", "deny {}"),
    "question": ("answer {} TEXT",),
    "unknown_outcome": ("answer {} RESULT", "approve {} --rerun", "deny {} --not-made"),
}
_HIGHER = {"steps": " --steps N", "tokens": " --tokens N", "cost": " --usd N", "time": " --seconds N"}


def show_result(result: Result, *, as_json: bool = False, err: bool = True, hint: str = "") -> None:
    """The answer on stdout, and beside it why to trust it or not. `hint` has the flags that find the run."""
    if as_json:
        print(json.dumps(result.model_dump(mode="json"), indent=2))
        return
    say("", err=err)
    if result.answer:
        say(in_columns(result.answer) if sys.stdout.isatty() else result.answer, err=False)
        say("", err=err)
    status = result.status + (f" ({result.reason})" if result.reason else "")
    say(f"{status}: {result.detail}", COLOURS.get(result.status, "red"), err=err)
    _show_evidence(result, err=err)
    for note in result.notes[:_NOTES_SHOWN]:
        say(f"  note: {one_line(note, 1000)}", "yellow", err=err)
    if len(result.notes) > _NOTES_SHOWN:
        say(f"  and {counted(len(result.notes) - _NOTES_SHOWN, 'more note')}; --json has them all", err=err)
    for effect in result.effects:
        made = call_text(effect.tool, effect.arguments, 60)
        say(f"  effect: {made} gave {one_line(as_text(effect.result), 80)}", "yellow", err=err)
    for failure in result.failures:
        if failure.may_have_happened:
            say(f"  may have happened: {call_text(failure.tool, failure.arguments, 60)}", "yellow", err=err)
    for call in result.pending:
        say(f"  waiting: {waiting_text(call)}", "yellow", err=err)
        for command in _DECISIONS[call.reason]:
            say(f"    earnest {command.format(f'{result.run_id} {call.id}')}{hint}", err=err)
    if result.status in (Status.PAUSED, Status.STOPPED):
        say(
            f"  to go on: earnest resume {result.run_id}{_HIGHER.get(result.reason or '', '')}{hint}", err=err
        )
    say(f"run {result.run_id} · {cost_text(result.usage)}", err=err, dim=True)


def _show_evidence(result: Result, *, err: bool) -> None:
    claims = list(result.evidence.values())
    last = ""
    for claim in claims[:_CLAIMS_SHOWN]:
        has_expression = bool(claim.calls and claim.working and not claim.document)
        origin = claim.working if has_expression else origin_text(claim)
        # The figures of a table are all from one query.
        shown = "the same" if origin == last and claim.calls and not has_expression else origin
        last = origin
        colour = "red" if claim.status == "untraced" else None
        say(f"  {claim.text} ← {one_line(shown, _LONGEST_ORIGIN)}", colour, err=err)
        if has_expression:
            _show_calls(result, claim.calls, err=err)
    if len(claims) > _CLAIMS_SHOWN:
        say(f"  and {len(claims) - _CLAIMS_SHOWN} more; --json has them all", err=err)


def _show_calls(result: Result, ids: tuple[str, ...], *, err: bool) -> None:
    """The calls behind a figure that a program made."""
    findings = [finding for finding in result.findings if finding.id in ids]
    for finding in findings[:_CALLS_SHOWN]:
        made = call_text(
            finding.tool, finding.arguments, _LONGEST_ORIGIN if "sql" in finding.arguments else 120
        )
        if isinstance(finding.result, dict) and "rests_on" in finding.result:
            made += f", over {finding.result['rests_on']}"
        say(f"      {finding.id} {one_line(made, _LONGEST_ORIGIN)}", err=err, dim=True)
    if len(findings) > _CALLS_SHOWN:
        say(f"      and {counted(len(findings) - _CALLS_SHOWN, 'more call')}", err=err, dim=True)


def waiting_text(call: Pending) -> str:
    """All that a person is asked to decide on, with no argument cut short."""
    if call.reason != "approval":
        return call.detail
    return call_text(call.tool, call.arguments, 100_000) + call.detail.partition(" needs approval.")[2]


def cost_text(usage: Usage) -> str:
    tokens = f"{'about ' if usage.estimated else ''}{usage.input_tokens + usage.output_tokens:,} tokens"
    if usage.multiplier > 1:
        tokens += f" ({usage.multiplier:g}× a single pass)"
    counts = [counted(usage.steps, "step"), counted(usage.model_calls, "model call"), tokens]
    return " · ".join([*counts, dollars(usage.usd), f"{usage.seconds:.1f} s"])


def dollars(usd: float | None) -> str:
    return "price unknown" if usd is None else f"${usd:.4f}" if 0 < usd < 1 else f"${usd:.2f}"
