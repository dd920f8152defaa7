"""LangGraph, through LangChain's `create_agent`, and its middleware."""

import asyncio

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from peers.driver import KEY, MODEL, Ending, cannot_resume, clipped, raised


def build(setup):
    timeout = {"timeout": setup.model_seconds} if setup.configured else {}
    model = ChatOpenAI(model=MODEL, base_url=setup.url, api_key=KEY, **timeout)
    agent = create_agent(model, [*setup.reads, *setup.writes], **(_robust(setup) if setup.configured else {}))
    options = {}
    if setup.configured:
        agent.step_timeout = setup.run_seconds
        options = {"durability": "sync"}

    async def run(task, run_id, resume=False):
        if resume and not setup.configured:
            return cannot_resume()
        config = {"configurable": {"thread_id": run_id}}
        if setup.steps:
            config["recursion_limit"] = 10 * setup.steps
        start = None if resume else {"messages": [{"role": "user", "content": task}]}
        try:
            return Ending(True, (await agent.ainvoke(start, config, **options))["messages"][-1].text)
        except Exception as error:
            return raised(error, (await agent.aget_state(config)).values if setup.configured else "")

    return run


def _robust(setup):
    from typing import Annotated

    import aiosqlite
    from langchain.agents import AgentState, middleware
    from langgraph.channels.delta import DeltaChannel
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph.message import _messages_delta_reducer

    class DeltaState(AgentState):
        """In beta. Without it every checkpoint holds the whole history."""

        messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]

    @middleware.wrap_tool_call
    async def time_and_clip(request, handler):
        message = await asyncio.wait_for(handler(request), setup.tool_seconds)
        message.content = clipped(message.content)
        return message

    reads = [f.__name__ for f in setup.reads]
    return {
        "state_schema": DeltaState,
        "checkpointer": AsyncSqliteSaver(aiosqlite.connect(f"{setup.folder}/checkpoints.db")),
        "middleware": [
            middleware.ModelCallLimitMiddleware(run_limit=setup.step_limit, exit_behavior="error"),
            *(middleware.ToolCallLimitMiddleware(tool_name=f.__name__, thread_limit=1) for f in setup.writes),
            middleware.ModelRetryMiddleware(on_failure="error"),
            middleware.ModelRefusalMiddleware(),
            middleware.ContextEditingMiddleware(
                edits=[middleware.ClearToolUsesEdit(trigger=setup.window // 2)]
            ),
            middleware.ToolErrorMiddleware(lambda error, request: f"The tool failed: {error}", tools=reads),
            middleware.ToolRetryMiddleware(tools=reads, on_failure="error"),
            time_and_clip,
        ],
    }
