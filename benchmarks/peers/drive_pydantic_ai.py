"""Pydantic AI, and its harness."""

from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, Tool, UsageLimits, capture_run_messages
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from peers.driver import KEY, MODEL, Ending, awaits_approval, cannot_resume, raised
from peers.safeguards import Guard, is_unusable, made_once


def build(setup):
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=setup.url, api_key=KEY))
    guard = Guard(setup)
    store, options, run_options = None, {"tools": [*setup.reads, *setup.writes]}, {}
    if setup.configured:
        store, options = _robust(setup, guard)
        run_options["timeout"] = setup.run_seconds
    if setup.configured or setup.steps:
        run_options["usage_limits"] = UsageLimits(request_limit=setup.step_limit)
    agent = Agent(model, **options)

    async def run(task, run_id, resume=False):
        guard.trusted.append(task)
        start = {"user_prompt": task, "run_id": run_id}
        if resume:
            if not store:
                return cannot_resume()
            from pydantic_ai_harness.step_persistence import continue_run

            start = {"message_history": await continue_run(store, run_id=run_id)}
        with capture_run_messages() as messages:
            try:
                output = (await agent.run(**start, **run_options)).output
            except Exception as error:
                return raised(error, messages)
        return awaits_approval(messages) if isinstance(output, DeferredToolRequests) else Ending(True, output)

    return run


def _robust(setup, guard):
    from pydantic_ai.capabilities import CompactionThreshold, RetryOnModelErrors
    from pydantic_ai.exceptions import ModelAPIError, OutputTokenLimitExceeded
    from pydantic_ai_harness import (
        DetectLoops,
        GuardrailResult,
        RepairToolArguments,
        ReportToolErrors,
        StepPersistence,
        ToolBudgets,
        ToolGuardrail,
        ToolOutputLimits,
    )
    from pydantic_ai_harness.compaction import ClearToolResults
    from pydantic_ai_harness.step_persistence import SqliteStepStore
    from pydantic_ai_harness.tool_output_limits import LocalFileOverflowStore

    writes = {f.__name__ for f in setup.writes}

    def report_unless_a_write(ctx, failure):
        if failure.name in writes:
            raise failure.error
        return f"The tool failed: {failure.error}"

    def is_worth_retrying(response: ModelResponse):
        return is_unusable(response.text, response.tool_calls, response.finish_reason)

    def check_origin(call):
        is_doubtful = guard.needs_approval(call.name, call.args)
        return GuardrailResult.approve() if is_doubtful else GuardrailResult.allow()

    store = SqliteStepStore(database=f"{setup.folder}/steps.db", max_snapshots_per_run=8)
    capabilities = [
        RetryOnModelErrors(retry_on=[ModelAPIError, OutputTokenLimitExceeded, is_worth_retrying]),
        ReportToolErrors(format_error=report_unless_a_write),
        RepairToolArguments(),
        DetectLoops(),
        ToolBudgets(refuse_repeats=writes),
        *([ToolGuardrail(guard=check_origin)] if setup.guarded else []),
        ToolOutputLimits(store=LocalFileOverflowStore(base_dir=Path(setup.folder))),
        CompactionThreshold(tokens=setup.window // 2),
        ClearToolResults(),
        StepPersistence(store=store),
    ]
    functions = [*guard.reads, *(made_once(f, setup) for f in setup.writes)]
    return store, {
        "capabilities": capabilities,
        "retries": 3,
        "tools": [Tool(f, timeout=setup.tool_seconds) for f in functions],
        "output_type": [str, DeferredToolRequests],
        "model_settings": {"timeout": setup.model_seconds},
    }
