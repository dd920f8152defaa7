"""The OpenAI Agents SDK."""

import asyncio
from functools import wraps

from agents import (
    Agent,
    ModelRetrySettings,
    ModelSettings,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    SQLiteSession,
    function_tool,
    retry_policies,
)
from openai import AsyncOpenAI

from peers.driver import KEY, MODEL, RECENT_RESULTS, Ending, cannot_resume, clipped, raised


def build(setup):
    model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=setup.url, api_key=KEY))
    options = {"max_turns": setup.step_limit} if setup.configured or setup.steps else {}
    if setup.configured:
        tools, options["run_config"] = _robust(setup)
    else:
        tools = [function_tool(f) for f in (*setup.reads, *setup.writes)]
    agent = Agent(name="agent", model=model, tools=tools)

    async def run(task, run_id, resume=False):
        session = SQLiteSession(run_id, f"{setup.folder}/sessions.db") if setup.configured else None
        if resume and not session:
            return cannot_resume()
        try:
            result = await Runner.run(agent, [] if resume else task, session=session, **options)
            return Ending(True, result.final_output)
        except Exception as error:
            details = getattr(error, "run_data", None)
            return raised(error, await session.get_items() if session else details and details.new_items)

    return run


def _robust(setup):
    timeout = setup.tool_seconds
    tools = [function_tool(_in_thread(f), timeout=timeout) for f in setup.reads]
    strictly = {"timeout_behavior": "raise_exception", "failure_error_function": None}
    tools += [function_tool(_in_thread(f), timeout=timeout, **strictly) for f in setup.writes]
    policy = retry_policies.any(
        retry_policies.provider_suggested(),
        retry_policies.retry_after(),
        retry_policies.network_error(),
        retry_policies.http_status([408, 409, 429, 500, 502, 503, 504]),
    )
    retry = ModelRetrySettings(max_retries=4, policy=policy)
    return tools, RunConfig(
        model_settings=ModelSettings(timeout=setup.model_seconds, retry=retry),
        tool_not_found_behavior="return_error_to_model",
        call_model_input_filter=_trim,
    )


def _in_thread(function):
    """Only an async tool can have a timeout."""

    @wraps(function)
    async def call(*args, **kwargs):
        return await asyncio.to_thread(function, *args, **kwargs)

    return call


def _trim(call):
    """The SDK's own `ToolOutputTrimmer` spares the current user turn, and so all of one run."""
    items = call.model_data.input
    results = [i for i, item in enumerate(items) if item.get("type") == "function_call_output"]
    for age, i in enumerate(reversed(results)):
        output = clipped(items[i]["output"]) if age < RECENT_RESULTS else "[cleared]"
        items[i] = items[i] | {"output": output}
    return call.model_data
