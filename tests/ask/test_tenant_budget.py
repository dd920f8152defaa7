# ruff: noqa: F811
"""A scope's budget holds across runs, agents and processes."""

import asyncio
import json
import time
from datetime import datetime

import pytest

from earnest import Agent, Budget, Journal, Limits, UsageError, events
from earnest.testing import ScriptedModel, call, outage, replay
from tests.support.agents import price, python
from tests.support.postgres import store_url  # noqa: F401
from tests.support.till import ending

ACME = call("price", symbol="ACME")


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    """No period ends in the middle of a test, unless the test says so."""

    def set_to(moment):
        monkeypatch.setattr(time, "time", lambda: datetime.fromisoformat(f"{moment}Z").timestamp())

    set_to("2031-12-31T23:30")
    return set_to


def greeter(budget, reply="Hello.", **settings):
    return Agent(ScriptedModel(reply, repeat=True, price=(10, 50)), budget=budget, **settings)


def run_until_stopped(agent, **options):
    results = [agent.run("Greet me.", **options)]
    while results[-1].ok:
        assert len(results) < 200
        results.append(agent.run("Greet me.", **options))
    return results


def tokens_of(results):
    return sum(result.usage.input_tokens + result.usage.output_tokens for result in results)


async def slowly(request):
    await asyncio.sleep(0.02)
    return "Hello."


@pytest.mark.parametrize("budget", [Budget(tokens=600), Budget(usd=0.008)], ids=["tokens", "usd"])
def test_a_scope_stops_at_its_budget_and_others_go_on(store_url, budget):
    agent = greeter(budget, store=store_url)
    results = run_until_stopped(agent, scope="a")
    spent = agent.journal.spent(scope="a")
    assert len(results) > 2 and ending(results[-1]) == "stopped budget"
    assert spent == (pytest.approx(sum(result.usage.usd for result in results)), tokens_of(results))
    assert spent.tokens <= 600 if budget.tokens else spent.usd <= 0.008
    assert agent.run("Greet me.", scope="b").ok and agent.run("Greet me.").ok


@pytest.mark.parametrize(
    ("per", "now", "last_moment", "next_period"),
    [
        ("hour", "2031-03-04T10:00", "2031-03-04T10:59:59", "2031-03-04 11:00"),
        ("day", "2031-12-31T00:00", "2031-12-31T23:59:59", "2032-01-01 00:00"),
        ("month", "2032-01-01T00:00", "2032-01-31T23:59:59", "2032-02-01 00:00"),
        ("month", "2032-02-03T05:00", "2032-02-29T23:59:59", "2032-03-01 00:00"),
    ],
)
def test_a_stopped_run_resumes_in_the_next_period(set_clock, per, now, last_moment, next_period):
    set_clock(now)
    agent = greeter(Budget(tokens=400, per=per))
    stopped = run_until_stopped(agent)[-1]
    assert f"400 tokens for this {per}; resume it from {next_period} UTC" in stopped.detail
    set_clock(last_moment)
    assert ending(agent.resume(stopped.run_id)) == "stopped budget"
    set_clock(next_period)
    assert agent.resume(stopped.run_id).ok


def test_a_call_is_settled_in_the_period_that_reserved_it(set_clock):
    agent = greeter(Budget(), lambda request: set_clock("2032-01-01T00:01") or "Hello.")
    result = agent.run("Greet me.")
    assert agent.journal.spent().tokens == 0
    set_clock("2031-12-31T12:00")
    assert agent.journal.spent().tokens == tokens_of([result])


def test_runs_wait_for_room_that_others_only_hold(store_url):
    agent = greeter(Budget(tokens=3_000), slowly, store=store_url)

    async def together():
        return await asyncio.gather(*(agent.arun("Greet me.") for _ in range(6)))

    results = asyncio.run(together())
    assert [result.ok for result in results] == [True] * 6
    assert agent.journal.spent().tokens == tokens_of(results)


@pytest.mark.slow
def test_processes_share_a_budget(store_url):
    Journal(store_url)
    script = f"""
        import asyncio, json, time
        from earnest import Agent, Budget
        from earnest.testing import ScriptedModel

        time.time = lambda: {time.time()}
        billed = []

        async def wordy(request):
            await asyncio.sleep(0.01)
            text = "word" * (request.max_output - 1)
            billed.append(request.max_output + len(request.system) // 4)
            return text

        model = ScriptedModel(wordy, repeat=True)
        model.max_output = 500
        agent = Agent(model, budget=Budget(tokens=12_000), store={store_url!r})

        async def client():
            while (result := await agent.arun("Talk.")).ok:
                pass
            return result.reason

        async def main():
            return await asyncio.gather(*(client() for _ in range(5)))

        print(json.dumps([asyncio.run(main()), sum(billed)]))
    """
    processes = [python(script) for _ in range(3)]
    reports = [json.loads(process.communicate(timeout=120)[0]) for process in processes]
    assert {reason for reasons, _ in reports for reason in reasons} == {"budget"}
    assert 11_000 < sum(billed for _, billed in reports) <= Journal(store_url).spent().tokens <= 12_000


def test_a_call_that_is_cut_off_stays_spent_and_nobody_waits_for_it(store_url):
    hanging = greeter(Budget(tokens=1_000), lambda request: asyncio.sleep(60), store=store_url)
    assert ending(hanging.run("Greet me.", limits=Limits(seconds=2))) == "stopped time"
    assert hanging.journal.spent().tokens == 1_000
    assert ending(greeter(Budget(tokens=1_000), store=store_url).run("Greet me.")) == "stopped budget"


def test_a_free_model_goes_on_when_the_money_is_spent():
    assert greeter(Budget(usd=1)).run("Greet me.").ok
    assert ending(greeter(Budget(usd=0)).run("Greet me.")) == "stopped budget"
    assert Agent(ScriptedModel("Hello."), budget=Budget(usd=0)).run("Greet me.").ok


def test_a_refused_call_costs_nothing():
    agent = Agent(ScriptedModel(outage("rejected")), budget=Budget(tokens=1_000))
    assert (ending(agent.run("Greet me.")), agent.journal.spent()) == ("stopped model", (0, 0))


def delegating(budget, count, **settings):
    helper = Agent(ScriptedModel(slowly, repeat=True)).as_tool("helper")
    tasks = [call("helper", task=f"Greet {name}.") for name in "abcd"[:count]]

    def lead(request):
        return "Done." if request.messages[-1].role == "tool" else tasks

    return Agent(ScriptedModel(lead, repeat=True), [helper], budget=budget, **settings)


def test_sub_agents_that_run_together_are_each_counted_once():
    agent = delegating(Budget(tokens=100_000), 4)
    result = agent.run("Greet all.")
    asked = [event.id for event in agent.journal.events(result.run_id) if isinstance(event, events.Asked)]
    assert result.ok and len(set(asked)) == len(asked) == 6
    assert agent.journal.spent().tokens == tokens_of([result])


def test_sub_agents_that_reserve_together_keep_to_the_runs_steps():
    result = delegating(Budget(tokens=100_000), 4, limits=Limits(steps=3)).run("Greet all.")
    assert (ending(result), result.usage.steps) == ("stopped steps", 3)


def test_a_sub_agent_that_meets_the_budget_stops_its_parent_until_the_next_period(set_clock):
    def lead(request):
        if request.messages[-1].role == "tool":
            return "Done."
        return call("helper", task="Greet.")

    helper = greeter(Budget(tokens=400))
    run_until_stopped(helper)
    agent = Agent(ScriptedModel(lead, repeat=True), [helper.as_tool("helper")])
    stopped = agent.run("Have me greeted.")
    assert (ending(stopped), stopped.failures) == ("stopped budget", [])
    set_clock("2032-01-01T00:00")
    assert agent.resume(stopped.run_id).ok


def test_a_run_that_met_its_budget_replays():
    def quoting(tokens):
        return Agent(ScriptedModel(ACME, "It is 41.5."), [price], budget=Budget(tokens=tokens))

    assert ending(quoting(0).run("Quote.", run_id="r")) == "stopped budget"
    assert quoting(50_000).resume("r").ok
    assert replay(quoting(0), Journal(), "r").ok


def test_a_call_that_fits_no_period_is_not_told_to_wait():
    detail = Agent(ScriptedModel(), budget=Budget(tokens=10)).run("Greet me.").detail
    assert detail.endswith("it would not fit any day, so resume it under a higher budget.")


def test_a_money_budget_needs_a_price():
    unpriced = Agent(ScriptedModel("Hello.", price=None), budget=Budget(usd=5))
    for agent in (unpriced, Agent(ScriptedModel("Hello."), [unpriced.as_tool()])):
        with pytest.raises(UsageError, match="price of scripted is not known"):
            agent.run("Greet me.")
    assert Agent(ScriptedModel("Hello.", price=None), budget=Budget(tokens=5_000)).run("Greet me.").ok


@pytest.mark.parametrize(
    "given",
    [{"usd": -1}, {"usd": "5"}, {"usd": True}, {"usd": float("nan")}, {"tokens": 1.5}, {"per": "week"}],
)
def test_a_budget_that_cannot_hold_is_refused(given):
    with pytest.raises(UsageError, match=f"budget's {next(iter(given))} is"):
        Budget(**given)
