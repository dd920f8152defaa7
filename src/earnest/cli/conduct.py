"""Seeing a run through at a terminal: live steps, prompts for what waits, and the result."""

import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, NoReturn

import click

from earnest.agent import Agent, runner_of
from earnest.cli.display import EXIT_CODES, show_result, waiting_text
from earnest.cli.steps import Steps
from earnest.cli.terminal import is_interactive, say
from earnest.core.result import Pending, Result, Status
from earnest.runtime.blocking import Portal
from earnest.runtime.session import Session


def conduct(agent: Agent, session: Session, *, yes: bool = False) -> Result:
    """Run a session of this agent's, asking at the terminal whenever it pauses.

    With `yes`, every approval is given without asking.
    """
    steps, scope = Steps(), session.key.scope or None
    while True:
        session.control.on_event = steps
        # What tools print must not mix with the answer.
        with Portal(session.control) as portal, redirect_stdout(sys.stderr):
            result = portal.wait(session.result, session.result_if_blocked)
        if result.status is not Status.PAUSED:
            return result
        decided = False
        for call in result.pending:
            decision = _decision(call, yes=yes)
            if decision:
                agent.journal.decide(
                    result.run_id, call.id, arguments=call.arguments, scope=scope, **decision
                )
                decided = True
        if not decided:
            return result
        session = runner_of(agent).resume(result.run_id, scope=scope)


def finish(
    result: Result, flags: dict[str, Any], *, as_json: bool, save: Callable[[Result], None] | None = None
) -> NoReturn:
    """Show the result, save it if that was asked for, and exit with its status's code."""
    show_result(result, as_json=as_json, hint=where_flags(flags.get("store"), flags.get("scope")))
    if save:
        save(result)
    sys.exit(EXIT_CODES.get(result.status, 0))


def where_flags(store: str | None, scope: str | None) -> str:
    """The flags that a later command needs to find the same runs."""
    if store and "://" in store:
        store = "URL"  # It may hold a password.
    flags = {"store": store, "scope": scope}
    return "".join(f" --{name} {shlex.quote(value)}" for name, value in flags.items() if value)


def _decision(call: Pending, *, yes: bool) -> dict[str, Any]:
    """The arguments for `Journal.decide`. With none, the call goes on waiting."""
    if yes and call.reason == "approval":
        return {"allow": True, "note": "--yes"}
    if not is_interactive():
        return {}
    say(f"\n{waiting_text(call)}", "yellow")
    try:
        return _ask(call)
    except click.Abort:
        return {}


def _ask(call: Pending) -> dict[str, Any]:
    if call.reason == "question":
        answer = _prompt("Your answer (empty to answer later)", default="", show_default=False)
        if answer:
            return {"result": answer}
    elif call.reason == "approval":
        choice = _prompt("Allow it?", type=click.Choice(["y", "n", "later"]), default="later")
        if choice != "later":
            return {"allow": choice == "y"}
    else:
        answers = click.Choice(["y", "n", "rerun", "later"])
        choice = _prompt("Did it happen? (n does not run it)", type=answers, default="later")
        if choice == "n":
            return {"not_made": True}
        if choice == "y":
            return {"result": _prompt("Its result", default="done")}
        if choice == "rerun":
            return {"rerun": True}
    return {}


def _prompt(text: str, **options: Any) -> str:
    return str(click.prompt(text, err=True, **options))
