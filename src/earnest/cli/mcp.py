"""`earnest mcp`: an agent as a tool for other programs, over stdio."""

import asyncio
import re
from collections.abc import Coroutine, Iterator
from importlib.metadata import version
from itertools import count
from typing import Any

import click

from earnest.agent import runner_of
from earnest.cli.conduct import where_flags
from earnest.cli.launch import Launch, agent_flags, take_limits
from earnest.core.display import call_text
from earnest.core.events import Started
from earnest.core.limits import Limits
from earnest.core.result import Result, Status
from earnest.core.store import StoreError
from earnest.core.tool import READS, Tool
from earnest.run.settings import AgentTool, Settings
from earnest.support.errors import UsageError, require
from earnest.support.files import digest
from earnest.support.values import dumps

_SERVER_LABEL = "earnest.mcp"
_PROGRESS_SECONDS = 5
# The findings stay in the journal: they are long, and the operator may not mean to share them.
_SHARED = {"run_id", "ok", "status", "reason", "detail", "answer", "output", "effects", "pending", "usage"}


@click.command()
@click.option("--name", default="run", help="The name of the tool that does a task. Default: run.")
@click.option("--description", default="Have an agent do a task.", help="What callers are told it is for.")
@agent_flags
def command(name: str, description: str, **flags: Any) -> None:
    """Serve an agent to other programs, as an MCP server on standard input and output.

    A caller can start and resume runs. Only a person can approve a call, with earnest approve or earnest ui.
    """
    require("mcp", "mcp")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) or name == "resume":
        raise UsageError("Give --name up to 64 letters, digits, _ or -, other than resume.")
    limits = take_limits(flags)
    _serve(Launch(flags), limits, name, description)


def _serve(launch: Launch, limits: Limits, name: str, description: str) -> None:
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.types import CallToolResult, TextContent, ToolAnnotations

    agent, scope = launch.build(), launch.flags["scope"]
    identity = digest(dumps(launch.labels, canonical=True).encode())[:12]
    server = MCPServer("earnest", version=version("earnest"), log_level="WARNING")

    hints = ToolAnnotations(**_hints(runner_of(agent).settings))

    async def reply(work: Coroutine[Any, Any, Result], ctx: Context) -> CallToolResult:
        try:
            result = await _with_progress(work, ctx)
        except (UsageError, StoreError) as error:
            return CallToolResult(content=[TextContent(text=str(error))], is_error=True)
        return CallToolResult(
            content=[TextContent(text=_report(result, where_flags(launch.flags["store"], scope)))],
            structured_content=result.model_dump(mode="json", include=_SHARED),
            is_error=not result.ok,
        )

    async def resume_own(run_id: str) -> Result:
        started = (await asyncio.to_thread(agent.journal.events, run_id, scope=scope))[0]
        if not isinstance(started, Started) or started.labels.get(_SERVER_LABEL) != identity:
            raise UsageError(f"Run {run_id} was not started by this server; a person can use earnest resume.")
        return await agent.aresume(run_id, scope=scope)

    @server.tool(
        name, description=f"{description} Rely on its answer only if the result is ok.", annotations=hints
    )
    async def run(task: str, ctx: Context) -> CallToolResult:
        labels = launch.labels | {_SERVER_LABEL: identity}
        return await reply(agent.arun(task, scope=scope, labels=labels, limits=limits), ctx)

    @server.tool(
        description="Carry on a stopped run, or a paused one once a person has decided.", annotations=hints
    )
    async def resume(run_id: str, ctx: Context) -> CallToolResult:
        return await reply(resume_own(run_id), ctx)

    server.run()


def _hints(settings: Settings) -> dict[str, Any]:
    """What a client should expect of a run, given all that its tools may do."""
    tools = list(_tools_of(settings))
    if all(tool.effect in READS for tool in tools):
        return {"read_only_hint": True, "destructive_hint": False}
    may_destroy = any(tool.effect in (None, "irreversible") or tool.approval for tool in tools)
    return {"read_only_hint": False, "destructive_hint": may_destroy, "idempotent_hint": False}


def _tools_of(settings: Settings) -> Iterator[Tool]:
    """An agent's tools, with those of each sub-agent in its place."""
    for tool in (*settings.tools.values(), settings.validator):
        if isinstance(tool, AgentTool) and tool.settings:
            yield from _tools_of(tool.settings)
        elif isinstance(tool, Tool) and tool is not settings.validator:
            yield tool


async def _with_progress(work: Coroutine[Any, Any, Result], ctx: Any) -> Result:
    """Wait for a run while sending progress, which keeps a client from timing out."""
    task, ticks = asyncio.ensure_future(work), count(_PROGRESS_SECONDS, _PROGRESS_SECONDS)
    try:
        while not (await asyncio.wait([task], timeout=_PROGRESS_SECONDS))[0]:
            await ctx.report_progress(next(ticks))
        return task.result()
    finally:
        import anyio

        # The SDK cancels again at every await, so with no shield the server could exit in mid-write.
        with anyio.CancelScope(shield=True):
            task.cancel()
            await asyncio.wait([task])


def _report(result: Result, where: str) -> str:
    """A result as text. The status comes first, for callers that read only the text."""
    status = str(result.status)
    if result.reason:
        status += f" ({result.reason})"
    verdict, heading = "ok", "Answer"
    if not result.ok:
        verdict, heading = "NOT ok", "Not to be relied on"
    lines = [f"Run {result.run_id} is {verdict}: {status}. {result.detail}"]
    lines += [f"Note: {note}" for note in result.notes]
    lines += [f"Done: {call_text(effect.tool, effect.arguments)}" for effect in result.effects]
    lines += [f"Waiting ({call.reason}): {call_text(call.tool, call.arguments)}" for call in result.pending]
    if result.status is Status.PAUSED:
        lines.append(f"Ask a person to decide (earnest show {result.run_id}{where}), and then call resume.")
    if result.answer:
        lines.append(f"{heading}: {result.answer}")
    return "\n".join(lines)
