import asyncio
import itertools
import os
import signal
import time

import pytest

from earnest import Agent, Limits, UsageError, events, tool
from earnest.testing import HANG, ScriptedModel, call, faulty
from tests.support.agents import PRICES, price, python, run, text_of, verdict

EVERY_PRICE = [call("price", symbol=symbol) for symbol in PRICES]
ACME = EVERY_PRICE[0]


async def never(*_):
    await asyncio.Event().wait()


def for_ever(name="price"):
    numbers = itertools.count()
    return lambda request: call(name, symbol=f"S{next(numbers)}")


def test_the_step_cap_returns_the_work_so_far_with_no_further_model_call():
    ran = run(*EVERY_PRICE, "88.5", limits=Limits(steps=3))
    assert (ran.outcome, len(ran.model.requests), len(ran.result.findings)) == ("stopped/steps", 3, 3)
    assert all(figure in ran.result.answer for figure in ("41.5", "17.25", "230.75"))
    ran = ran.resume(limits=Limits(steps=5))
    assert (ran.outcome, ran.result.usage.steps) == ("answered", 5)


@pytest.mark.parametrize("reply", [for_ever(), for_ever("nope"), "", "It is cheap."])
def test_invalid_calls_and_rejected_drafts_count_as_steps(reply):
    ran = run(reply, repeat=True, limits=Limits(steps=2), checks=[lambda answer: False])
    assert (ran.outcome, len(ran.model.requests)) == ("stopped/steps", 2)


def test_a_run_stops_at_twenty_steps_by_default():
    assert run(for_ever(), repeat=True).result.usage.steps == 20


def test_the_model_is_told_once_when_its_budget_runs_low():
    ran = run(for_ever(), repeat=True, limits=Limits(steps=10))
    warnings = [text_of(request).count("budget") for request in ran.model.requests]
    assert (warnings[5], warnings[-1]) == (0, 1)


def test_a_runs_limits_change_only_those_that_they_name():
    ran = run(for_ever(), repeat=True, limits=Limits(steps=2), given={"limits": Limits(seconds=99)})
    assert ran.result.usage.steps == 2


@pytest.mark.parametrize("cap", [0, 700, 2000])
@pytest.mark.parametrize("reflect", ["rules", "always"])
def test_the_token_cap_is_never_passed(cap, reflect):
    critic = ScriptedModel(verdict(hint="Try again. " * 20), repeat=True)
    ran = run(for_ever(), repeat=True, limits=Limits(tokens=cap, steps=99), critic=critic, reflect=reflect)
    assert ran.outcome == "stopped/tokens"
    assert ran.result.usage.input_tokens + ran.result.usage.output_tokens <= cap


def test_the_output_cap_is_lowered_to_fit_the_tokens_left():
    ran = run(ACME, "41.5", limits=Limits(tokens=1500))
    assert ran.outcome == "answered"
    assert all(request.max_output < 1500 for request in ran.model.requests)


@pytest.mark.parametrize(
    ("replies", "settings"),
    [
        ([never], {}),
        ([ACME], {"tools": [faulty(price, HANG)]}),
        ([ACME], {"tools": [faulty(tool(price, effect="write"), HANG)]}),
        ([ACME, "41.5"], {"checks": [lambda answer: time.sleep(3600)]}),
        ([ACME, never], {"reflect": "always"}),
        ([never], {"plan": True}),
    ],
    ids=["model", "read", "write", "check", "critic", "planner"],
)
def test_the_deadline_cuts_off_whatever_hangs(replies, settings):
    assert run(*replies, limits=Limits(seconds=0.2), **settings).outcome == "stopped/time"


@pytest.mark.parametrize(
    "caps", [{"steps": -1}, {"steps": 1.5}, {"tokens": "9"}, {"seconds": float("nan")}, {"turns": 3}], ids=str
)
def test_a_bad_limit_is_refused_by_name(caps):
    with pytest.raises(UsageError, match=next(iter(caps))):
        Limits(**caps)


def test_cancelling_the_callers_task_stops_the_run_in_good_order():
    async def main():
        waiting = asyncio.Event()
        agent = Agent(ScriptedModel(ACME, lambda _: waiting.set() or never()), [price])
        task = asyncio.ensure_future(agent.arun("Quote.", run_id="r"))
        await waiting.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return agent.journal

    journal = asyncio.run(main())
    assert (journal.get("r").reason, len(journal.get("r").findings)) == ("cancelled", 1)
    assert isinstance(journal.events("r")[-1], events.Ended)


def test_ctrl_c_returns_the_work_so_far():
    process = python("""
        import signal, time
        from earnest import Agent, tool
        from earnest.testing import ScriptedModel, call

        def look():
            return 41.5

        @tool(effect="read")
        def wait():
            print("waiting", flush=True)
            time.sleep(3600)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        result = Agent(ScriptedModel(call("look"), call("wait")), [look, wait]).run("Wait.")
        print(result.status, result.reason, "41.5" in result.answer)
    """)
    try:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("stopped cancelled True\n", "")
    finally:
        process.kill()


@pytest.mark.parametrize(("effect", "outcome"), [("read", "gave_up"), ("write", "paused/unknown_outcome")])
def test_a_hung_tool_times_out(effect, outcome):
    hung = faulty(tool(price, effect=effect, timeout=0.02), HANG, repeat=True)
    assert run(ACME, call("give_up", reason="It hangs."), tools=[hung]).outcome == outcome


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", ["def nap(): time.sleep(3600)", "async def nap(): await asyncio.sleep(3600)"]
)
def test_a_hung_tool_does_not_hold_up_the_exit(body):
    process = python(f"""
        import asyncio, time
        from earnest import Agent, tool
        from earnest.testing import ScriptedModel, call
        {body}
        agent = Agent(ScriptedModel(call("nap"), repeat=True), [tool(nap, effect="write", timeout=0.2)])
        print(agent.run("Nap.").reason, asyncio.run(agent.arun("Nap.")).reason)
    """)
    try:
        assert process.communicate(timeout=60) == ("unknown_outcome unknown_outcome\n", "")
    finally:
        process.kill()


def test_an_isolated_tool_runs_in_a_process_that_is_gone_afterwards():
    ran = run(call("pid"), "Done.", tools=[tool(lambda: os.getpid(), name="pid", isolated=True)])
    with pytest.raises(ProcessLookupError):
        os.kill(ran.result.findings[0].result, 0)


def test_an_isolated_tools_result_is_kept_when_its_group_cannot_be_signalled(monkeypatch):
    def as_on_macos(group, signal):
        raise PermissionError

    monkeypatch.setattr(os, "killpg", as_on_macos)
    ran = run(call("pid"), "Done.", tools=[tool(lambda: os.getpid(), name="pid", isolated=True)])
    with pytest.raises(ProcessLookupError):
        os.kill(ran.result.findings[0].result, 0)
