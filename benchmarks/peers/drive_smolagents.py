"""smolagents' `ToolCallingAgent`, the one that makes native tool calls as the others do."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from smolagents import ActionStep, LogLevel, OpenAIModel, ToolCallingAgent, tool
from smolagents.utils import Retrying

from peers.driver import KEY, MODEL, RECENT_RESULTS, Ending, cannot_resume, clipped, raised
from peers.safeguards import Guard, made_once


def build(setup):
    client = {"timeout": setup.model_seconds} if setup.configured else {}
    # Its own retry sleeps for minutes on any 429, and is for nothing else.
    retry = not setup.configured
    model = OpenAIModel(MODEL, api_base=setup.url, api_key=KEY, client_kwargs=client, retry=retry)
    tools = [tool(f) for f in (*setup.reads, *setup.writes)]
    guard, options = Guard(setup), {}
    if setup.configured:
        model.generate = partial(
            Retrying(3, 0.5, retry_predicate=lambda error: True, reraise=True), model.generate
        )
        functions = [*guard.reads, *(made_once(f, setup) for f in setup.writes)]
        for each, function in zip(tools, functions, strict=True):
            each.forward = _guarded_and_timed(function, guard, setup.tool_seconds)
        options = _robust(setup)

    def new_agent():
        # Silenced, so as not to charge it for printing; and asked for its status, which it otherwise hides.
        quiet = {"verbosity_level": LogLevel.OFF, "return_full_result": True}
        return ToolCallingAgent(tools, model, max_steps=setup.step_limit, **quiet, **options)

    # An agent holds one run's memory, and has no async form: each run takes an agent and a thread.
    built, threads = [new_agent()], ThreadPoolExecutor(max_workers=10_000)

    async def run(task, run_id, resume=False):
        # It stores nothing. Configured, it can start again, since no write is made twice.
        if resume and not setup.configured:
            return cannot_resume()
        guard.trusted.append(task)
        agent = built.pop() if built else new_agent()
        try:
            result = await asyncio.wrap_future(threads.submit(agent.run, task))
        except Exception as error:
            return raised(error, agent.memory.steps)
        ok = result.state == "success"
        return Ending(ok, str(result.output), result.state, "" if ok else str(result.steps))

    return run


def _guarded_and_timed(function, guard, seconds):
    """It has neither approvals nor a timeout for tools."""
    threads = ThreadPoolExecutor(max_workers=10_000)

    def forward(**arguments):
        if guard.needs_approval(function.__name__, arguments):
            raise PermissionError("This call needs a person's approval.")
        return threads.submit(function, **arguments).result(seconds)

    return forward


def _robust(setup):
    writes = {f.__name__ for f in setup.writes}

    def trim(step, agent):
        step.observations = step.observations and clipped(step.observations)
        for old in agent.memory.steps[-RECENT_RESULTS : 1 - RECENT_RESULTS]:
            if isinstance(old, ActionStep):
                old.observations = "[cleared]"

    def stop_if_a_write_failed(step, agent):
        calls = (step.model_output_message and step.model_output_message.tool_calls) or []
        if step.error and any(call.function.name in writes for call in calls):
            agent.interrupt()

    return {
        "step_callbacks": [trim, stop_if_a_write_failed],
        "final_answer_checks": [lambda answer, memory, agent: bool(str(answer).strip())],
    }
