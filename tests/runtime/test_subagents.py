import pytest

from earnest import Agent, Context, Limits, Plan, events
from earnest.testing import HANG, ScriptedModel, call, faulty, outage
from tests.support.agents import PRICES, outbox, price, run

ACME, ASK = call("price", symbol="ACME"), call("helper", task="Quote ACME.")
EVERY_PRICE = [call("price", symbol=symbol) for symbol in PRICES]


def helper(*replies, tools=(price,), name="helper", **settings):
    return Agent(ScriptedModel(*replies, repeat=True), tools, reflect="rules", **settings).as_tool(name)


def test_a_child_works_in_its_parents_journal_and_budget():
    ran = run(ASK, "It is 41.5.", tools=[helper(ACME, "41.5")])
    assert (ran.outcome, ran.result.evidence["41.5"].status) == ("answered", "traced")
    assert (ran.result.usage.steps, ran.result.usage.model_calls) == (4, 4)
    assert [event.path for event in ran.events(events.Started)] == ["", "/c1"]
    assert len(ran.agent.journal.runs()) == 1


def test_children_nest_and_inherit_deps():
    def whose(ctx: Context):
        return ctx.deps

    inner = helper(call("whose"), lambda request: request.messages[-1].text, tools=[whose])
    outer = helper(ASK, lambda request: request.messages[-1].text, tools=[inner])
    assert run(ASK, "Done.", tools=[outer], given={"deps": "north"}).told() == "north"


def test_a_child_stops_at_its_parents_step_limit_and_resumes_where_it_was():
    ran = run(ASK, "41.5", tools=[helper(*EVERY_PRICE, "41.5")], limits=Limits(steps=3))
    assert (ran.outcome, ran.result.usage.steps) == ("stopped/steps", 3)
    assert "17.25" in ran.result.answer
    ran = ran.resume(limits=Limits(steps=20))
    assert (ran.outcome, ran.result.usage.steps) == ("answered", 7)


@pytest.mark.parametrize("limits", [Limits(steps=4), Limits(tokens=1500)])
def test_children_that_run_together_share_one_budget(limits):
    children = [helper(*EVERY_PRICE, "41.5", name=name) for name in "abcd"]
    result = run([call(name, task="Quote.") for name in "abcd"], tools=children, limits=limits).result
    assert result.reason in ("steps", "tokens")
    assert result.usage.steps <= limits.steps
    assert result.usage.input_tokens + result.usage.output_tokens <= limits.tokens


def test_a_child_that_waits_on_a_sibling_is_not_short_of_tokens():
    children = [helper(ACME, "41.5", name=name) for name in "abcd"]
    ran = run(
        [call(name, task="Quote.") for name in "abcd"], "41.5", tools=children, limits=Limits(tokens=9000)
    )
    assert ran.outcome == "answered"


def test_the_deadline_cuts_off_a_child():
    ran = run(ASK, tools=[helper(ACME, tools=[faulty(price, HANG)])], limits=Limits(seconds=0.3))
    assert ran.outcome == "stopped/time"


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([call("give_up", reason="No access.")], "gave_up"),
        (["Nothing found."], "unverified"),
        ([ACME], "stopped"),
        ([outage("auth")], "stopped"),
    ],
)
def test_a_childs_failure_reaches_its_parent(replies, status):
    ran = run(ASK, "There is nothing to find.", tools=[helper(*replies)])
    assert status in ran.told()
    assert ran.outcome == "unverified/failed_call"


@pytest.mark.parametrize("settings", [{}, {"evidence": "off"}, {"tools": []}])
def test_a_child_vouches_only_for_its_traced_claims(settings):
    ran = run(ASK, "It is 973.", repeat=True, tools=[helper(ACME, "It is 973.", **settings)])
    assert ran.outcome == "unverified/untraced"


def test_a_figure_that_the_parent_put_in_the_task_does_not_come_back_traced():
    ran = run(call("helper", task="Is it 973?"), "973", repeat=True, tools=[helper(ACME, "It is 973.")])
    assert ran.outcome == "unverified/untraced"


@pytest.mark.parametrize("allow", [True, False])
def test_a_childs_pause_and_effects_reach_its_parent(allow):
    send, sent = outbox(effect="irreversible")
    ran = run(ASK, "Done.", tools=[helper(call("send", text="hi"), "Sent.", tools=[send])])
    assert (ran.outcome, [waiting.tool for waiting in ran.result.pending]) == ("paused/approval", ["send"])
    ran.agent.journal.decide(ran.result.run_id, ran.result.pending[0].id, allow=allow)
    result = ran.resume().result
    assert (result.ok, len(sent), len(result.effects)) == (allow, allow, allow)


def test_a_write_that_a_child_failed_to_make_is_not_made_good_by_a_read():
    send, _ = outbox(effect="irreversible")
    child = helper(call("send", text="hi"), "Sent.", tools=[send])
    ran = run(ASK, ACME, "I sent it.", tools=[child, price], approve=lambda waiting: False)
    assert ran.outcome == "unverified/failed_call"


def test_asking_a_child_twice_does_not_silently_repeat_its_write():
    send, sent = outbox()
    child = helper(call("send", text="hi"), "Sent.", call("send", text="hi"), "Sent before.", tools=[send])
    run(ASK, ASK, "Done.", tools=[child])
    assert sent == ["hi"]


def test_a_child_is_a_step_of_a_plan_and_its_output_has_fields():
    child = helper(ACME, {"usd": 41.5}, output=dict[str, float])
    ran = run(tools=[child], plan=Plan.parse("quote = helper('Quote ACME.')\nanswer = quote.usd * 2"))
    assert (ran.outcome, ran.result.answer) == ("answered", "83.0")
