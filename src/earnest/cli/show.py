"""`earnest show`."""

import click

from earnest.cli.conduct import where_flags
from earnest.cli.display import show_result
from earnest.cli.launch import json_flag, store_flags
from earnest.cli.saving.destination import Destination, out_flags
from earnest.cli.steps import Steps
from earnest.cli.terminal import say
from earnest.core.events import Started
from earnest.journal import Journal
from earnest.support.errors import UsageError, require


@click.command()
@click.argument("run_id", metavar="RUN")
@click.option("--follow", "-f", is_flag=True, help="Keep printing steps until the run ends.")
@click.option("--full", is_flag=True, help="Do not shorten results.")
@click.option("--html", is_flag=True, help="Print it as one self-contained web page.")
@out_flags
@store_flags
@json_flag
def command(
    run_id: str,
    follow: bool,
    full: bool,
    html: bool,
    out: str | None,
    overwrite: bool,
    store: str | None,
    scope: str | None,
    as_json: bool,
) -> None:
    """Show the steps of RUN, its answer, and where each figure came from."""
    journal = Journal(store)
    destination = Destination.checked(out, overwrite)
    if html and destination:
        raise UsageError("--html prints all the steps, and --out saves the answer; drop one of them.")
    if html:
        require("jinja2", "ui")
        from earnest.web import page

        return click.echo(page(journal, run_id, scope=scope).encode())
    steps = Steps(err=False, width=100_000 if full else 200)
    for event in journal.follow(run_id, scope=scope) if follow else journal.events(run_id, scope=scope):
        if as_json:
            continue
        if isinstance(event, Started) and not event.path:
            say(f"{event.task}\n", err=False)
        steps(event)
    if result := journal.get(run_id, scope=scope):
        show_result(result, as_json=as_json, err=False, hint=where_flags(store, scope))
        if destination:
            destination.saver(journal, store, scope)(result)
        return None
    unfinished = f"Run {run_id} has no result yet: it is still running, or it crashed and can be resumed."
    if as_json or destination:
        raise UsageError(unfinished)
    return say(f"\n{unfinished}", err=False)
