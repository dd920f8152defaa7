"""The command line. Progress goes to stderr; the answer, or the result's JSON, goes to stdout."""

import logging
import os
from importlib import import_module
from typing import Any

import click

from earnest.core.store import StoreError
from earnest.support import progress
from earnest.support.errors import UsageError

# Each is `module:attribute` here, with its summary, so that --help imports none of them.
_COMMANDS = {
    "run": ("run:command", "Do a task."),
    "fix": ("fix:command", "Edit code until a check passes."),
    "undo": ("undo:command", "Take back the edits of a fix."),
    "chat": ("chat:command", "Do one task after another, in one conversation."),
    "runs": ("runs:command", "List, delete and prune runs."),
    "show": ("show:command", "Show a run's steps and its result."),
    "resume": ("run:resume", "Carry on a paused, stopped or crashed run."),
    "approve": ("decide:approve", "Let a waiting call run."),
    "deny": ("decide:deny", "Refuse a waiting call."),
    "answer": ("decide:answer", "Answer a question, or give a call's result."),
    "cancel": ("decide:cancel", "Stop a run."),
    "ui": ("ui:command", "Look at runs, and decide on them, in a browser."),
    "export": ("export:command", "Print runs for audit or for training."),
    "memory": ("memory:command", "Look at and edit what agents remember."),
    "eval": ("evaluate:command", "Score an agent on a file of cases."),
    "verify": ("verify:command", "Check the claims in transcripts from any runtime."),
    "worker": ("worker:command", "Take runs from Temporal."),
    "submit": ("submit:command", "Hand a task or a batch to the workers."),
    "serve": ("serve:command", "Serve an agent over HTTP, as AG-UI and JSON."),
    "mcp": ("mcp:command", "Serve an agent as an MCP tool."),
    "doctor": ("doctor:command", "Check a model, the sandbox and the store."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, attribute = _COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (UsageError, StoreError) as error:
            from earnest.cli.terminal import plain

            click.echo(f"earnest: {plain(str(error))}", err=True)
            ctx.exit(2)


class _ShowProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from earnest.cli.terminal import say

        say(record.getMessage(), dim=True)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="earnest")
def main() -> None:
    """Agents that solve what they can, say so when they cannot, and always stop.

    Exit codes: 0 answered or verified, 2 a usage error, 3 unverified, 4 gave up, 5 stopped, 6 paused.
    """
    # Notes to the developer are shown among the steps, so the log need not repeat them.
    logging.getLogger("earnest.run").addHandler(logging.NullHandler())
    progress.LOG.setLevel(logging.INFO)
    progress.LOG.handlers = [_ShowProgress()]
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        import_module("earnest.telemetry").from_environment()
