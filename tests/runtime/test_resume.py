"""Taking a run up again: by `resume`, or by `run` with its id."""

import asyncio
import itertools
import threading
import time
from datetime import date

import pytest
from pydantic import BaseModel

from earnest import Context, Limits, Plan, ToolError, UsageError, events, tool
from earnest.testing import call, faulty, outage
from tests.support.till import Till, ending, text_of

TEA, NOTE, REFUND = call("price", item="tea"), call("note", text="a"), call("refund", usd=5)


class Order(BaseModel):
    due: date


class Frame:
    """Like a DataFrame, its JSON does not rebuild it."""

    def __init__(self, total):
        self.total, self._lock = total, threading.Lock()


def approve_all(agent, result, **where):
    for waiting in result.pending:
        agent.journal.decide(result.run_id, waiting.id, allow=True, **where)


def test_an_ok_run_gives_its_stored_result_typed_and_calls_nothing():
    till = Till()
    first = till.agent(NOTE, {"due": "2027-01-02"}, output=Order).run("Due 2027-01-02.", run_id="r")
    agent = till.agent(output=Order)
    assert first == agent.run("Due 2027-01-02.", run_id="r") == agent.resume("r")
    assert (first.output, till.model.requests, till.done) == (Order(due="2027-01-02"), [], ["note a"])


@pytest.mark.parametrize(
    ("then", "first_ending"),
    [
        ([outage("quota")], "stopped model"),
        ([TEA] * 4, "stopped stuck"),
        ([call("give_up", reason="Closed.")], "gave_up"),
        (["It is 977."] * 2, "unverified untraced"),
    ],
)
def test_running_an_unfinished_id_again_goes_on_without_repeating_its_writes(then, first_ending):
    till = Till()
    first = till.agent(NOTE, *then).run("Note, then price.", run_id="r")
    assert ending(first) == first_ending
    second = till.agent(NOTE, call("price", item="jam"), "It is 42.").run("Note, then price.", run_id="r")
    assert (ending(second), till.done.count("note a"), len(second.effects)) == ("answered", 1, 1)
    assert second.usage.model_calls == first.usage.model_calls + 3


def test_a_second_try_is_told_what_is_already_done_but_resume_makes_none():
    till = Till()
    first = till.agent(NOTE, call("give_up", reason="Closed.")).run("Note.", run_id="r")
    agent = till.agent("Noted.")
    assert agent.resume("r") == first
    assert agent.run("Note.", run_id="r").ok
    assert 'note(text="a")' in till.model.requests[0].messages[-1].text


def test_callers_of_one_live_id_wait_for_it_and_share_its_result():
    async def slow_note(_):
        await asyncio.sleep(0.3)
        return NOTE

    async def together():
        return await asyncio.gather(*(agent.arun("Note.", run_id="r") for _ in range(4)))

    till = Till()
    agent = till.agent(slow_note, call("give_up", reason="Closed."))
    first, *others = asyncio.run(together())
    assert (ending(first), others, till.done) == ("gave_up", [first] * 3, ["note a"])


@pytest.mark.parametrize(("task", "inputs"), [("Other.", {"n": 1}), ("Note.", {"n": 2}), ("Note.", {})])
def test_another_task_or_other_inputs_under_an_id_is_an_error(task, inputs):
    agent = Till().agent(NOTE, "Noted.")
    first = agent.run("Note.", inputs={"n": 1}, run_id="r")
    with pytest.raises(UsageError, match="new run_id"):
        agent.run(task, inputs=inputs, run_id="r")
    assert agent.journal.get("r") == first


def test_scopes_keep_one_id_apart():
    till = Till()
    agent = till.agent(REFUND, REFUND, "Refunded.")
    mine, theirs = (agent.run(f"For {scope}.", run_id="r", scope=scope) for scope in ("a", "b"))
    approve_all(agent, mine, scope="a")
    assert agent.resume("r", scope="b") == theirs
    assert (agent.resume("r", scope="a").ok, till.done) == (True, ["refund 5"])
    for look in (agent.resume, agent.journal.get, agent.journal.cancel, agent.journal.delete):
        with pytest.raises(UsageError, match="no run r"):
            look("r")
    assert (agent.journal.runs(), len(agent.journal.runs(scope="a"))) == ([], 1)


def test_a_resume_rebuilds_deps_from_the_stored_scope_and_labels():
    @tool(effect="irreversible")
    def whoami(ctx: Context):
        return [ctx.deps, ctx.inputs["n"]]

    def agent(*replies):
        return Till().agent(*replies, tools=[whoami], deps=lambda scope, labels: f"{labels['user']}@{scope}")

    paused = agent(call("whoami")).run("Who?", inputs={"n": 3}, scope="shop", labels={"user": "ada"})
    approve_all(agent(), paused, scope="shop")
    assert agent("Ada.").resume(paused.run_id, scope="shop").effects[0].result == ["ada@shop", 3]


def test_the_budget_carries_over_and_new_limits_are_totals():
    till = Till()
    agent = till.agent(*(call("price", item=item) for item in "abcd"), "All 42.")
    first = agent.run("Price.", limits=Limits(steps=2, tokens=90_000))
    assert (ending(first), len(first.findings)) == ("stopped steps", 2)
    assert (ending(agent.resume(first.run_id)), len(till.done)) == ("stopped steps", 2)
    assert agent.resume(first.run_id, limits=Limits(steps=3)).usage.steps == 3
    last = agent.resume(first.run_id, limits=Limits(steps=5))
    assert (ending(last), last.usage.model_calls, len(till.done)) == ("answered", 5, 4)
    resumed = [event for event in agent.journal.events(first.run_id) if isinstance(event, events.Resumed)]
    assert resumed[-1].limits.tokens == 90_000


def test_time_worked_carries_over_and_time_paused_does_not():
    agent = Till().agent(lambda _: time.sleep(0.2) or REFUND, "Refunded.")
    began = time.monotonic()
    paused = agent.run("Refund.")
    time.sleep(0.5)
    approve_all(agent, paused)
    result = agent.resume(paused.run_id)
    assert 0.2 <= paused.usage.seconds <= result.usage.seconds <= time.monotonic() - began - 0.5


def test_a_resumed_run_sends_what_an_unbroken_one_would():
    till = Till()
    script = ([TEA, NOTE], call("nothing"), REFUND, "Done.")
    till.agent(*script, approve=lambda _: True).run("Go.")
    unbroken = till.model.requests[-1]
    approve_all(agent := till.agent(*script), agent.run("Go.", run_id="r"))
    till.agent("Done.").resume("r")
    assert till.model.requests == [unbroken]


@pytest.mark.parametrize(
    ("tools", "fault"),
    [([], "refund.*missing"), ([tool(lambda cents: 0, name="refund")], "refund.*other parameters")],
)
def test_a_waiting_call_whose_tool_has_changed_is_refused_and_nothing_is_lost(tools, fault):
    till = Till()
    approve_all(agent := till.agent(REFUND), agent.run("Refund.", run_id="r"))
    with pytest.raises(UsageError, match=fault):
        till.agent("Done.", tools=tools).resume("r")
    assert (till.agent("Done.").resume("r").ok, till.done) == (True, ["refund 5"])


def test_other_changes_of_tools_are_mentioned_and_the_run_goes_on(caplog):
    till = Till()
    approve_all(agent := till.agent(REFUND), paused := agent.run("Refund."))
    assert till.agent("Done.", tools=[till.refund, till.note]).resume(paused.run_id).ok
    assert "changed: price" in caplog.text


def test_a_plan_whose_later_step_lost_its_tool_is_refused_before_anything_runs():
    till, plan = Till(), Plan.parse("refund(usd=5)\nanswer = price(item='tea')")
    approve_all(agent := till.agent(plan=plan), agent.run("Go.", run_id="r"))
    with pytest.raises(UsageError, match="price"):
        till.agent(tools=[till.refund]).resume("r")
    assert till.done == []


def paying_agent(load, paid, *faults):
    @tool(effect="irreversible", backoff=0.001)
    def pay(what):
        paid.append(what)
        return "paid"

    plan = Plan.parse("found = load()\nanswer = pay(found)")
    return Till().agent(tools=[load, faulty(pay, *faults)], plan=plan)


def test_a_plans_results_are_rebuilt_by_their_return_type():
    loads, paid = [], []

    @tool(effect="read")
    def load() -> list[Order]:
        loads.append(1)
        return [Order(due="2027-01-02")] * 1000

    approve_all(agent := paying_agent(load, paid), agent.run("Pay.", run_id="r"))
    assert (agent.resume("r").ok, loads, paid) == (True, [1], [[Order(due="2027-01-02")] * 1000])


def loader(totals, effect="read"):
    totals = itertools.chain(totals, itertools.repeat(totals[-1]))
    return tool(lambda: Frame(next(totals)), name="load", effect=effect)


def test_a_read_that_was_not_stored_whole_is_computed_again_and_keeps_its_approval():
    paid = []
    approve_all(agent := paying_agent(loader([5]), paid), agent.run("Pay.", run_id="r"))
    assert (agent.resume("r").ok, [frame.total for frame in paid]) == (True, [5])


def test_a_value_that_has_changed_voids_its_approval():
    paid = []
    approve_all(agent := paying_agent(loader([5, 900]), paid), agent.run("Pay.", run_id="r"))
    again = agent.resume("r")
    assert (ending(again), paid) == ("paused approval", [])
    assert "900" in str(again.pending[0].arguments)
    approve_all(agent, again)
    assert (agent.resume("r").ok, [frame.total for frame in paid]) == (True, [900])


@pytest.mark.parametrize("fault", [ConnectionResetError(), ToolError("busy", retry_after=0.2)])
def test_a_changed_value_voids_the_approval_of_a_call_that_was_already_tried(fault):
    paid = []
    agent = paying_agent(loader([5, 5, 900]), paid, fault)
    approve_all(agent, agent.run("Pay.", run_id="r"))
    stream = agent.stream("Pay.", run_id="r", limits=Limits(seconds=20))
    next(event for event in stream if isinstance(event, events.Retrying | events.Ended))
    began = time.monotonic()
    stream.close()
    assert time.monotonic() - began < 15, "closing the stream waited for the deadline"
    for waiting in agent.journal.get("r").pending:
        agent.journal.decide("r", waiting.id, rerun=True)
    assert (ending(agent.resume("r")), paid) == ("paused approval", [])


def test_a_change_that_the_values_text_does_not_show_voids_its_approval_too():
    class Opaque:
        def __init__(self, total):
            self._total = total

    totals, paid = iter([5, 900, 900]), []
    load = tool(lambda: Opaque(next(totals)), name="load", effect="read")
    approve_all(agent := paying_agent(load, paid), agent.run("Pay.", run_id="r"))
    assert (ending(agent.resume("r")), paid) == ("paused approval", [])


def test_a_write_that_was_not_stored_whole_pauses_and_says_why():
    paid = []
    approve_all(agent := paying_agent(loader([5, 900], "write"), paid), agent.run("Pay.", run_id="r"))
    result = agent.resume("r")
    assert (result.status, paid, len(result.effects)) == ("paused", [], 1)
    assert "stored whole" in result.detail
    agent.journal.decide("r", result.pending[0].id, result=5)
    approve_all(agent, agent.resume("r"))
    assert (agent.resume("r").ok, paid) == (True, [5])


def test_a_handle_to_a_result_that_was_not_stored_whole_never_passes_its_text_instead():
    paid = []
    tools = [loader(["x" * 20_000]), tool(lambda what: paid.append(what), name="pay", effect="irreversible")]
    agent = Till().agent(call("load"), call("pay", what="@c1"), "Done.", "Done.", tools=tools)
    approve_all(agent, agent.run("Pay.", run_id="r"))
    agent.resume("r")
    assert [type(what) for what in paid] in ([], [Frame])


def test_an_input_that_was_not_stored_whole_must_be_passed_again():
    paid = []
    pay = tool(lambda what: paid.append(what), name="pay", effect="irreversible")
    agent, inputs = Till().agent(tools=[pay], plan=Plan.parse("pay(frame)")), {"frame": Frame(5)}
    approve_all(agent, agent.run("Pay.", inputs=inputs, run_id="r"))
    with pytest.raises(UsageError, match=r"frame.*same task, inputs and run_id"):
        agent.resume("r")
    assert (agent.run("Pay.", inputs=inputs, run_id="r").ok, paid) == (True, [inputs["frame"]])


def test_a_sub_agent_that_ran_out_of_steps_carries_on_where_it_was():
    till = Till()
    clerk = till.agent(NOTE, TEA, "It is 42.").as_tool("clerk")
    agent = till.agent(call("clerk", task="Note and price."), "It is 42.", tools=[clerk])
    assert ending(agent.run("Go.", run_id="r", limits=Limits(steps=2))) == "stopped steps"
    assert (agent.resume("r", limits=Limits(steps=9)).ok, till.done) == (True, ["note a", "price tea"])
    assert "It is 42." in text_of(till.model.requests[-1])


def test_a_sub_agents_waiting_call_whose_tool_is_gone_is_refused_too():
    def agent(tools, *replies):
        clerk = till.agent(*replies, tools=tools).as_tool("clerk")
        return till.agent(call("clerk", task="Refund."), tools=[clerk])

    till = Till()
    approve_all(first := agent([till.refund], REFUND), first.run("Go.", run_id="r"))
    with pytest.raises(UsageError, match="refund"):
        agent([till.note]).resume("r")
