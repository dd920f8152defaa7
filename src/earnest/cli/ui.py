"""`earnest ui`."""

from contextlib import suppress

import click

from earnest.agent import runner_of
from earnest.cli.conduct import where_flags
from earnest.cli.launch import LAUNCH_LABEL, store_flags
from earnest.cli.loading import load_agent
from earnest.cli.terminal import say
from earnest.journal import Journal
from earnest.memory import Memory
from earnest.support.errors import require


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1. Default: a free one.")
@click.option("--agent", metavar="MODULE:NAME", help="An agent from Python, to resume and undo its own runs.")
@store_flags
def command(port: int, agent: str | None, store: str | None, scope: str | None) -> None:
    """Look at runs, and decide on them, in a browser. Whoever has the printed address can approve calls."""
    for module in ("jinja2", "starlette", "uvicorn"):
        require(module, "ui")
    from earnest.web.app import app
    from earnest.web.ownership import NamedAgent
    from earnest.web.resuming import Resumer
    from earnest.web.server import serve
    from earnest.web.site import Site

    def announce(address: str) -> None:
        say(address, err=False)
        say("Open that address, and keep it to yourself. Ctrl-C stops the viewer.", dim=True)

    named = None
    if agent:
        named = NamedAgent(agent, runner_of(load_agent(agent, store)).settings)
    journal = Journal(store)
    resumer = Resumer(
        journal, store, named, lambda run: LAUNCH_LABEL in run.labels, where_flags(store, scope)
    )
    with suppress(KeyboardInterrupt):
        serve(app(Site(journal, Memory(store), scope, resumer)), port, announce)
