"""LangGraph, through LangChain's `create_agent`, and its middleware."""

import asyncio

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from peers.driver import KEY, MODEL, Ending, awaits_approval, cannot_resume, clipped, raised
from peers.safeguards import Guard, is_unusable, made_once


def build(setup):
    timeout = {"timeout": setup.model_seconds} if setup.configured else {}
    model = ChatOpenAI(model=MODEL, base_url=setup.url, api_key=KEY, **timeout)
    guard = Guard(setup)
    parts = _robust(setup, guard) if setup.configured else {"tools": [*setup.reads, *setup.writes]}
    agent = create_agent(model, **parts)
    options = {}
    if setup.configured:
        agent.step_timeout = setup.run_seconds
        options = {"durability": "sync"}

    async def run(task, run_id, resume=False):
        if resume and not setup.configured:
            return cannot_resume()
        guard.trusted.append(task)
        config = {"configurable": {"thread_id": run_id}}
        if setup.steps:
            config["recursion_limit"] = 10 * setup.steps
        start = None if resume else {"messages": [{"role": "user", "content": task}]}
        try:
            state = await agent.ainvoke(start, config, **options)
        except Exception as error:
            return raised(error, (await agent.aget_state(config)).values if setup.configured else "")
        return (
            awaits_approval(state) if "__interrupt__" in state else Ending(True, state["messages"][-1].text)
        )

    return run


def _robust(setup, guard):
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

    @middleware.wrap_model_call
    async def reject_unusable(request, handler):
        response = await handler(request)
        reply = response.result[-1]
        if is_unusable(reply.text, reply.tool_calls, reply.response_metadata.get("finish_reason")):
            raise ValueError("The reply cannot be used.")
        return response

    def is_doubtful(request):
        return guard.needs_approval(request.tool_call["name"], request.tool_call["args"])

    reviews = {
        name: {"allowed_decisions": ["approve", "reject"], "when": is_doubtful} for name in setup.guarded
    }
    reads = [f.__name__ for f in setup.reads]
    return {
        "tools": [*guard.reads, *(made_once(f, setup) for f in setup.writes)],
        "state_schema": DeltaState,
        "checkpointer": AsyncSqliteSaver(aiosqlite.connect(f"{setup.folder}/checkpoints.db")),
        "middleware": [
            middleware.ModelCallLimitMiddleware(run_limit=setup.step_limit, exit_behavior="error"),
            *([middleware.HumanInTheLoopMiddleware(reviews)] if reviews else []),
            middleware.ModelRetryMiddleware(retry_on=(Exception,), on_failure="error"),
            reject_unusable,
            middleware.ModelRefusalMiddleware(),
            middleware.ContextEditingMiddleware(
                edits=[middleware.ClearToolUsesEdit(trigger=setup.window // 2)]
            ),
            middleware.ToolErrorMiddleware(lambda error, request: f"The tool failed: {error}", tools=reads),
            middleware.ToolRetryMiddleware(tools=reads, on_failure="error"),
            time_and_clip,
        ],
    }
