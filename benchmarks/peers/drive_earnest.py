"""Earnest, whose journal is always on."""

from earnest import Agent, Limits, connect, tool
from peers.driver import MODEL, Ending


def build(setup):
    tools, options, limits = [*setup.reads, *setup.writes], {}, {}
    if setup.configured:
        tools = [_read(f, setup) for f in setup.reads] + [_write(f, setup) for f in setup.writes]
        options = {"context": setup.window, "timeout": setup.model_seconds}
        limits = {"seconds": setup.run_seconds}
    if setup.steps:
        limits = {"steps": setup.steps, "tokens": 10**10, "usd": None, "seconds": setup.run_seconds}
    model = connect(f"chat:{MODEL}", base_url=setup.url, **options)
    agent = Agent(model, tools, limits=Limits(**limits), store=f"{setup.folder}/journal.db")

    async def run(task, run_id, resume=False):
        result = await (agent.aresume(run_id) if resume else agent.arun(task, run_id=run_id))
        detail = f"{result.status} {result.reason or ''}".strip()
        return Ending(result.ok, result.answer, detail, "" if result.ok else str(result.findings))

    return run


def _read(function, setup):
    traits = {"polls": function in setup.polls, "untrusted": function in setup.untrusted}
    return tool(effect="read", timeout=setup.tool_seconds, **traits)(function)


def _write(function, setup):
    name = function.__name__
    return tool(
        effect="write",
        timeout=setup.tool_seconds,
        once=True,
        reconcile=lambda ctx, args: setup.look_up(name, args),
        guard=setup.guarded.get(name, ()),
    )(function)
