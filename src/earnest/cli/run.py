"""`earnest run` and `earnest resume`."""

import os
import secrets
import sys
from typing import Any

import click

from earnest.agent import Agent, runner_of
from earnest.cli.conduct import conduct, finish
from earnest.cli.launch import (
    Launch,
    agent_flags,
    database_flag,
    json_flag,
    limit_flags,
    named_values,
    server_flags,
    store_flags,
    take_limits,
    together,
)
from earnest.cli.saving.destination import Destination, out_flags
from earnest.core.events import Started
from earnest.journal import Journal
from earnest.support.errors import UsageError
from earnest.support.files import File

conversation_flags = together(
    click.option(
        "--continue", "continues", is_flag=True, help="Follow up on the latest run, with its flags."
    ),
    click.option("--conversation", metavar="NAME", help="Follow up on this conversation, or start it."),
)


def in_conversation(flags: dict[str, Any], continues: bool, name: str | None) -> tuple[Launch, str]:
    """The launch, and the conversation that its run joins.

    Every run from the command line is in a conversation, so that any can be followed up.
    """
    if not (continues or name):
        return Launch(flags), secrets.token_hex(6)
    runs = Journal(flags["store"]).runs(scope=flags["scope"], conversation=name)
    latest = next((run for run in runs if run.conversation), None)
    earlier = None
    if latest:
        name = name or latest.conversation
        earlier = Launch.stored(latest.labels, **flags)
    if not name:
        raise UsageError("There is no earlier run to continue; drop --continue.")
    # Stored paths hold only in the folder where they were given.
    if earlier and earlier.directory == os.getcwd():
        return earlier, name
    return Launch(flags), name


@click.command()
@click.argument("task")
@agent_flags
@click.option(
    "--input", "inputs", multiple=True, metavar="NAME=VALUE", help="An input, for a plan or the model."
)
@click.option(
    "--label", "labels", multiple=True, metavar="NAME=VALUE", help="A label, which the model is not shown."
)
@click.option("--file", "files", multiple=True, metavar="FILE", help="An image or a PDF to show the model.")
@click.option("--run-id", help="Name the run. Running it again with that name does not repeat its work.")
@conversation_flags
@out_flags
@json_flag
def command(
    task: str,
    inputs: tuple[str, ...],
    labels: tuple[str, ...],
    files: tuple[str, ...],
    run_id: str | None,
    continues: bool,
    conversation: str | None,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Do TASK, or with - the task on standard input. The agent has no tool that a flag does not give it."""
    limits = take_limits(flags)
    launch, conversation = in_conversation(flags, continues, conversation)
    given = named_values(inputs, "--input")
    given |= {f"file_{number}": File(path) for number, path in enumerate(files, 1)}
    destination = Destination.checked(out, overwrite)
    if destination:
        destination.refuse_to_replace_data(launch)
    elif flags["chart"]:
        raise UsageError("--chart draws into a file; add --out, as in --out answer.html.")
    agent = launch.build()
    if task == "-":
        task = sys.stdin.read()
    session = runner_of(agent).start(
        task,
        inputs=given,
        scope=flags["scope"],
        labels=named_values(labels, "--label") | launch.labels,
        run_id=run_id,
        conversation=conversation,
        limits=limits,
    )
    save = destination.saver(agent.journal, flags["store"], flags["scope"]) if destination else None
    finish(conduct(agent, session), flags, as_json=as_json, save=save)


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--agent", metavar="MODULE:NAME", help="The agent, for a run that was started from Python.")
@click.option("--model", "-m", multiple=True, help="Go on with another model.")
@server_flags
@database_flag
@limit_flags
@store_flags
@out_flags
@json_flag
def resume(run_id: str, out: str | None, overwrite: bool, as_json: bool, **flags: Any) -> None:
    """Carry on RUN, with the flags and limits that it had. New limits are totals for the whole run."""
    limits, where = take_limits(flags), dict(flags)
    destination = Destination.checked(out, overwrite)
    agent = agent_of_run(run_id, flags)
    session = runner_of(agent).resume(run_id, scope=flags["scope"], limits=limits)
    save = destination.saver(agent.journal, where["store"], where["scope"]) if destination else None
    finish(conduct(agent, session), where, as_json=as_json, save=save)


def agent_of_run(run_id: str, flags: dict[str, Any]) -> Agent:
    """The agent that --agent names, or else the one that the run's flags describe, in the run's folder."""
    started = Journal(flags["store"]).events(run_id, scope=flags["scope"])[0]
    assert isinstance(started, Started)
    launch: Launch | None
    if flags["agent"]:
        launch = Launch(flags)
    else:
        launch = Launch.stored(started.labels, **flags)
    if not launch:
        raise UsageError(f"Run {run_id} was started from Python; name its agent with --agent module:name.")
    # The store is the one that was just read, wherever the run's own folder is.
    store = flags["store"] or os.environ.get("EARNEST_STORE")
    if store and "://" not in store:
        launch.flags["store"] = os.path.abspath(os.path.expanduser(store))
    try:
        os.chdir(launch.directory)
    except OSError as error:
        raise UsageError(f"Run {run_id} was started in {launch.directory}; put that folder back.") from error
    return launch.build()
