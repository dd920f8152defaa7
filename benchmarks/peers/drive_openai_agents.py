"""The OpenAI Agents SDK."""

import asyncio
from functools import wraps
from inspect import signature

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

from peers.driver import KEY, MODEL, RECENT_RESULTS, Ending, awaits_approval, cannot_resume, clipped, raised
from peers.safeguards import Guard, is_unusable, made_once


class _CheckedModel(OpenAIChatCompletionsModel):
    """It overrides a private method, since no public hook is told why a reply finished."""

    async def _fetch_response(self, *args, **kwargs):
        response = await super()._fetch_response(*args, **kwargs)
        choice = response.choices[0]
        if is_unusable(choice.message.content, choice.message.tool_calls, choice.finish_reason):
            raise ValueError("The reply cannot be used.")
        return response


def build(setup):
    model_class = _CheckedModel if setup.configured else OpenAIChatCompletionsModel
    model = model_class(MODEL, AsyncOpenAI(base_url=setup.url, api_key=KEY))
    guard = Guard(setup)
    options = {"max_turns": setup.step_limit} if setup.configured or setup.steps else {}
    if setup.configured:
        tools, options["run_config"] = _robust(setup, guard)
    else:
        tools = [function_tool(f) for f in (*setup.reads, *setup.writes)]
    agent = Agent(name="agent", model=model, tools=tools)

    async def run(task, run_id, resume=False):
        session = SQLiteSession(run_id, f"{setup.folder}/sessions.db") if setup.configured else None
        if resume and not session:
            return cannot_resume()
        guard.trusted.append(task)
        try:
            result = await Runner.run(agent, [] if resume else task, session=session, **options)
        except Exception as error:
            details = getattr(error, "run_data", None)
            return raised(error, await session.get_items() if session else details and details.new_items)
        return (
            awaits_approval(result.new_items) if result.interruptions else Ending(True, result.final_output)
        )

    return run


def _robust(setup, guard):
    def write_tool(write):
        async def needs_approval(context, arguments, call_id):
            return guard.needs_approval(write.__name__, arguments)

        return function_tool(
            _in_thread(made_once(write, setup)),
            needs_approval=needs_approval,
            timeout=setup.tool_seconds,
            timeout_behavior="raise_exception",
            failure_error_function=None,
        )

    tools = [function_tool(_in_thread(f), timeout=setup.tool_seconds) for f in guard.reads]
    tools += map(write_tool, setup.writes)
    policy = retry_policies.any(retry_policies.retry_after(), lambda context: True)
    retry = ModelRetrySettings(max_retries=4, policy=policy)
    return tools, RunConfig(
        model_settings=ModelSettings(timeout=setup.model_seconds, retry=retry),
        tool_not_found_behavior="return_error_to_model",
        call_model_input_filter=_trim,
    )


def _in_thread(function):
    """Only an async tool can have a timeout."""

    parameters = signature(function)

    @wraps(function)
    async def call(*args, **kwargs):
        return await asyncio.to_thread(function, **parameters.bind(*args, **kwargs).arguments)

    return call


def _trim(call):
    """The SDK's own `ToolOutputTrimmer` spares the current user turn, and so all of one run."""
    items = call.model_data.input
    results = [i for i, item in enumerate(items) if item.get("type") == "function_call_output"]
    for age, i in enumerate(reversed(results)):
        output = clipped(items[i]["output"]) if age < RECENT_RESULTS else "[cleared]"
        items[i] = items[i] | {"output": output}
    return call.model_data
