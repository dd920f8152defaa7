"""`earnest approve`, `deny`, `answer` and `cancel`."""

import json
from collections.abc import Callable
from typing import Any

import click

from earnest.cli.conduct import where_flags
from earnest.cli.launch import store_flags
from earnest.cli.terminal import say
from earnest.core.display import call_text
from earnest.core.result import Pending
from earnest.journal import Journal
from earnest.support.errors import UsageError


def _decision(command: Callable[..., None]) -> click.Command:
    command = click.option("--by", help="Who decides. Default: your user name.")(command)
    command = click.option("--note", default="", help="Why. The model reads the note on a refusal.")(command)
    return click.command()(click.argument("run_id", metavar="RUN")(store_flags(command)))


@_decision
@click.argument("call_id", metavar="[CALL]", required=False)
@click.option("--rerun", is_flag=True, help="Run again a call whose outcome is unknown.")
def approve(rerun: bool, **given: Any) -> None:
    """Let CALL run when RUN is resumed. CALL may be left out if only one is waiting."""

    def decision(call: Pending) -> dict[str, Any]:
        if call.reason == "question":
            raise UsageError(f"Call {call.id} is a question; use earnest answer.")
        if call.reason == "approval":
            if rerun:
                raise UsageError(f"Call {call.id} has not run; drop --rerun.")
            return {"allow": True}
        if not rerun:
            fix = "give its result with earnest answer, or pass --rerun"
            raise UsageError(f"Call {call.id} may have happened already; {fix}.")
        return {"rerun": True}

    _decide("Approved", decision, **given)


@_decision
@click.argument("call_id", metavar="[CALL]", required=False)
@click.option("--not-made", is_flag=True, help="A call whose outcome is unknown did not happen.")
def deny(not_made: bool, **given: Any) -> None:
    """Refuse CALL of RUN. The other calls of its turn are not affected."""

    def decision(call: Pending) -> dict[str, Any]:
        if call.reason != "unknown_outcome":
            if not_made:
                raise UsageError(f"Call {call.id} has not run; drop --not-made.")
            return {"allow": False}
        if not not_made:
            fix = "pass --not-made if it did not, or use earnest answer or approve --rerun"
            raise UsageError(f"Call {call.id} may have happened already; {fix}.")
        return {"not_made": True}

    _decide("Denied", decision, **given)


@_decision
@click.argument("words", metavar="[CALL] TEXT", nargs=-1, required=True)
@click.option("--parse-json", "is_json", is_flag=True, help="TEXT is JSON, such as a tool's result.")
def answer(words: tuple[str, ...], is_json: bool, **given: Any) -> None:
    """Answer a question of RUN, or give the result of a call that did happen."""
    if len(words) > 2:
        raise UsageError("The answer has several words; put it in quotes.")
    call_id, result = None, words[-1]
    if len(words) == 2:
        call_id = words[0]
    if is_json:
        try:
            result = json.loads(result)
        except ValueError as error:
            raise UsageError(f"The answer is not JSON ({error}); mend it, or drop --parse-json.") from error

    def decision(call: Pending) -> dict[str, Any]:
        if call.reason == "approval":
            raise UsageError(f"Call {call.id} needs approval; use earnest approve or earnest deny.")
        if words == (call.id,):
            raise UsageError(f"The answer is missing; put it after {call.id}, in quotes.")
        return {"result": result}

    _decide("Answered", decision, call_id=call_id, **given)


@click.command()
@click.argument("run_id", metavar="RUN")
@store_flags
def cancel(run_id: str, store: str | None, scope: str | None) -> None:
    """Stop RUN, once any write that is under way has ended. It can be resumed."""
    journal = Journal(store)
    before = journal.get(run_id, scope=scope)
    journal.cancel(run_id, scope=scope)
    if before is not None and before.status != "paused":
        say(f"Run {run_id} had already ended.")
    else:
        say(f"Run {run_id} is cancelled.")


def _decide(
    verb: str,
    decision: Callable[[Pending], dict[str, Any]],
    *,
    run_id: str,
    call_id: str | None,
    store: str | None,
    scope: str | None,
    by: str | None,
    note: str,
) -> None:
    journal = Journal(store)
    result = journal.get(run_id, scope=scope)
    if not result or not result.pending:
        raise UsageError(
            f"Run {run_id} is not waiting for a decision; earnest show {run_id} says how it stands."
        )
    waiting = result.pending
    chosen = [call for call in waiting if call_id in (None, call.id)]
    if len(chosen) != 1:
        listed = "; ".join(f"{call.id} {call_text(call.tool, call.arguments, 40)}" for call in waiting)
        raise UsageError(f"Name one of the calls that are waiting: {listed}.")
    (call,) = chosen
    journal.decide(run_id, call.id, arguments=call.arguments, by=by, note=note, scope=scope, **decision(call))
    say(f"{verb} {call_text(call.tool, call.arguments)}.")
    say(f"Unless a worker has this run, go on with: earnest resume {run_id}{where_flags(store, scope)}")
