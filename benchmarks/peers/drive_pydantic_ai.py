"""Pydantic AI, and its harness."""

from pathlib import Path

from pydantic_ai import Agent, Tool, UsageLimits, capture_run_messages
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from peers.driver import KEY, MODEL, Ending, cannot_resume, raised


def build(setup):
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=setup.url, api_key=KEY))
    store, options, run_options = None, {"tools": [*setup.reads, *setup.writes]}, {}
    if setup.configured:
        store, options = _robust(setup)
        run_options["timeout"] = setup.run_seconds
    if setup.configured or setup.steps:
        run_options["usage_limits"] = UsageLimits(request_limit=setup.step_limit)
    agent = Agent(model, **options)

    async def run(task, run_id, resume=False):
        start = {"user_prompt": task, "run_id": run_id}
        if resume:
            if not store:
                return cannot_resume()
            from pydantic_ai_harness.step_persistence import continue_run

            # The harness leaves this check to its caller, and its manual shows how.
            start = {"message_history": await continue_run(store, run_id=run_id)}
            unresolved = await store.list_unresolved_tool_effects(run_id=run_id)
            if {record.tool_name for record in unresolved} & {f.__name__ for f in setup.writes}:
                return Ending(False, detail="A write is unresolved.", work=str(start))
        with capture_run_messages() as messages:
            try:
                return Ending(True, (await agent.run(**start, **run_options)).output)
            except Exception as error:
                return raised(error, messages)

    return run


def _robust(setup):
    from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS, CompactionThreshold, RetryOnModelErrors
    from pydantic_ai.exceptions import ModelInvalidResponseError, OutputTokenLimitExceeded
    from pydantic_ai_harness import (
        DetectLoops,
        RepairToolArguments,
        ReportToolErrors,
        StepPersistence,
        ToolBudgets,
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

    store = SqliteStepStore(database=f"{setup.folder}/steps.db", max_snapshots_per_run=8)
    unusable = (ModelInvalidResponseError, OutputTokenLimitExceeded)
    capabilities = [
        RetryOnModelErrors(retry_on=(*TRANSIENT_MODEL_ERRORS, *unusable)),
        ReportToolErrors(format_error=report_unless_a_write),
        RepairToolArguments(),
        DetectLoops(),
        ToolBudgets(refuse_repeats=writes),
        ToolOutputLimits(store=LocalFileOverflowStore(base_dir=Path(setup.folder))),
        CompactionThreshold(tokens=setup.window // 2),
        ClearToolResults(),
        StepPersistence(store=store),
    ]
    return store, {
        "capabilities": capabilities,
        "retries": 3,
        # A tool's timeout asks the model to try again, so a write is left to the run's.
        "tools": [*(Tool(f, timeout=setup.tool_seconds) for f in setup.reads), *setup.writes],
        "model_settings": {"timeout": setup.model_seconds},
    }
