"""smolagents' `ToolCallingAgent`, the one that makes native tool calls as the others do."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from smolagents import ActionStep, LogLevel, OpenAIModel, ToolCallingAgent, tool

from peers.driver import KEY, MODEL, RECENT_RESULTS, Ending, cannot_resume, clipped, raised


def build(setup):
    client = {"timeout": setup.model_seconds, "max_retries": 4} if setup.configured else {}
    # Its own retry sleeps for minutes on any 429, so the configured one leaves retrying to the client.
    retry = not setup.configured
    model = OpenAIModel(MODEL, api_base=setup.url, api_key=KEY, client_kwargs=client, retry=retry)
    tools = [tool(f) for f in (*setup.reads, *setup.writes)]
    options = _robust(setup) if setup.configured else {}

    def new_agent():
        # Silenced, so as not to charge it for printing; and asked for its status, which it otherwise hides.
        quiet = {"verbosity_level": LogLevel.OFF, "return_full_result": True}
        return ToolCallingAgent(tools, model, max_steps=setup.step_limit, **quiet, **options)

    # An agent holds one run's memory, and has no async form: each run takes an agent and a thread.
    built, threads = [new_agent()], ThreadPoolExecutor(max_workers=10_000)

    async def run(task, run_id, resume=False):
        if resume:
            return cannot_resume()
        agent = built.pop() if built else new_agent()
        try:
            result = await asyncio.wrap_future(threads.submit(agent.run, task))
        except Exception as error:
            return raised(error, agent.memory.steps)
        ok = result.state == "success"
        return Ending(ok, str(result.output), result.state, "" if ok else str(result.steps))

    return run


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
