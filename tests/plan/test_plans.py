import dataclasses
import threading

import pytest

from earnest import Agent, Limits, Plan, ToolError, UsageError, events, tool
from earnest.testing import ScriptedModel, call, faulty, outage
from tests.support.agents import archive, outbox, price, run, text_of


@dataclasses.dataclass
class Holding:
    symbol: str
    lots: list[int]


@tool(effect="read")
def holding() -> Holding:
    return Holding("ACME", [10, 4])


@tool(effect="pure")
def total(values: list[float]) -> float:
    return sum(values)


def follow(script, *replies, tools=(price, holding, total), **settings):
    return run(*replies, tools=tools, plan=Plan.parse(script), **settings)


def steps(*lines):
    return {"steps": list(lines)}


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        ("price('ACME')", "41.5"),
        ("a = price(symbol=symbol)", "17.25"),
        ("answer = price('ACME')\nother = price('BOLT')", "41.5"),
        ("total([price('ACME'), price(symbol), 1])", "59.75"),
        ("h = holding()\nanswer = price(h.symbol) * (h.lots[0] - h.lots[-1]) / 2", "124.5"),
        ("answer = {'symbol': symbol, 'usd': -price(symbol)}", '{"symbol": "BOLT", "usd": -17.25}'),
    ],
)
def test_a_supplied_plan_makes_no_model_call_and_takes_no_steps(script, answer):
    ran = follow(script, given={"inputs": {"symbol": "BOLT"}}, limits=Limits(steps=0, tokens=0))
    assert (ran.outcome, ran.result.answer, ran.model.requests) == ("answered", answer, [])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("b = prcie('ACME')", "did you mean price"),
        ("b = price()", "symbol is missing"),
        ("b = price('A', 'B')", "too many"),
        ("b = price('A', symbol='B')", "twice"),
        ("b = price('A', day=1)", "day"),
        ("b = price(ACME)", "quotes"),
        ("b = price(c)\nc = price('A')", "earlier step"),
        ("b = total('many')", "values"),
        ("b = 1 / 0", "zero"),
    ],
)
def test_a_plan_is_checked_against_the_tools_before_anything_runs(line, fault):
    send, sent = outbox()
    with pytest.raises(UsageError, match=fault):
        follow(f"a = send('hi')\n{line}", tools=[send, price, total])
    assert sent == []


def test_four_independent_reads_run_together():
    barrier = threading.Barrier(4, timeout=20)
    meet = tool(lambda n: [barrier.wait(), n][1], name="meet", effect="read")
    assert follow("total([meet(1), meet(2), meet(3), meet(4)])", tools=[meet, total]).result.answer == "10.0"


def test_a_write_keeps_its_place_between_reads():
    send, sent = outbox()
    count = tool(lambda: len(sent), name="count", effect="read")
    script = "a = count()\nsend('x')\nb = count()\nsend('x')\nanswer = [a, b, count()]"
    assert follow(script, tools=[send, count]).result.answer == "[0, 1, 2]"


@pytest.mark.slow
def test_fifty_megabytes_pass_between_steps_and_never_enter_a_prompt():
    data = "row of text\n" * (50_000_000 // 12)
    tools = [
        tool(lambda: data, name="load", effect="read"),
        tool(lambda text: "same" if text is data else "copied", name="compare", effect="pure"),
    ]
    on_track = {"on_track": True, "command": {"name": "continue"}}
    ran = follow("compare(load())", on_track, repeat=True, tools=tools, reflect="always")
    assert (ran.outcome, ran.result.answer) == ("answered", "same")
    assert max(len(text_of(request)) for request in ran.model.requests) < 20_000


def test_results_pass_between_steps_as_python_objects():
    lock = threading.Lock()
    tools = [tool(lambda: lock, name="get"), tool(lambda given: given is lock, name="same")]
    assert follow("same(get())", tools=tools).result.answer == "true"


@pytest.mark.parametrize("fault", [ToolError("No."), ConnectionError(), "", [], None])
def test_no_step_runs_on_a_failed_or_empty_one(fault):
    send, sent = outbox()
    ran = follow("p = price('ACME')\nsend(p)", tools=[faulty(price, fault, repeat=True), send])
    assert (ran.outcome, sent) == ("stopped/stuck", [])
    assert "step p" in ran.result.detail


@pytest.mark.parametrize(
    "part", ["h.lotz", "h.lots[7]", "h.symbol * 2", "h.symbol.upper", "1 / (h.lots[1] - 4)"]
)
def test_an_expression_that_cannot_be_worked_out_fails_its_step(part):
    ran = follow(f"h = holding()\nanswer = {part}")
    assert (ran.outcome, [failure.kind for failure in ran.result.failures]) == ("stopped/stuck", ["invalid"])


def test_a_blank_answer_is_not_ok_when_the_critic_is_down():
    ran = follow("price('ACME')", tools=[faulty(price, "")], critic=ScriptedModel(outage("auth")))
    assert ran.outcome == "stopped/stuck"


def test_a_rate_limit_heals_with_no_model_call():
    ran = follow(
        "price('ACME')", tools=[faulty(price, ToolError("Slow.", retry_after=0.01))], reflect="trouble"
    )
    assert (ran.outcome, ran.model.requests) == ("answered", [])


def test_a_plans_answer_is_typed_and_checked():
    ran = follow("holding()", output=Holding, checks=[lambda found: found.symbol == "ACME"])
    assert (ran.outcome, ran.result.output) == ("verified", holding())


def test_a_plans_answer_that_fails_a_check_goes_to_the_model():
    ran = follow(
        "price('BOLT')", call("price", symbol="ACME"), "41.5", checks=[lambda answer: answer == "41.5"]
    )
    assert ran.outcome == "verified"
    assert "17.25" in text_of(ran.model.requests[0])


def test_a_planner_writes_the_plan_under_a_schema_and_its_steps_count():
    planner = ScriptedModel(steps("a = price('ACME')  # first", "answer = a + price('BOLT')"))
    ran = run(planner=planner, plan=True)
    assert (ran.outcome, ran.result.answer, ran.model.requests) == ("answered", "58.75", [])
    assert planner.requests[0].schema and "price(symbol" in planner.requests[0].system
    assert (ran.result.usage.steps, list(ran.result.usage.by_purpose)) == (3, ["plan"])


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (steps("a = prcie('ACME')"), "no tool prcie"),
        (steps("a = price('ACME')", "for x in a: pass"), "line 2"),
        (steps("a = price()"), "symbol is missing"),
        (steps(), "no steps"),
        ({"plan": "Look it up."}, "steps"),
        ("I would look it up.", "JSON"),
    ],
)
def test_an_invalid_plan_goes_back_with_the_exact_fault(bad, fault):
    ran = run(bad, steps("answer = price('ACME')"), plan=True)
    assert fault in ran.told()
    assert (ran.outcome, len(ran.result.findings)) == ("answered", 1)


@pytest.mark.parametrize(
    "reply", [outage("auth"), "Hmm.", "", steps("a = nope()"), {"steps": [1]}, call("price")]
)
def test_a_broken_planner_stops_the_run(reply):
    ran = run(reply, repeat=True, plan=True)
    assert (ran.result.status, ran.result.findings) == ("stopped", [])
    assert len(ran.model.requests) <= 3


@pytest.mark.parametrize(
    "lines",
    [["answer = 973"], ["answer = 'It is cheap.'"], ["answer = price('ACME') * 973"], ["total([973])"]],
)
def test_a_planner_cannot_vouch_for_what_it_made_up(lines):
    ran = run(call("give_up", reason="No."), planner=ScriptedModel(steps(*lines)), tools=[price, total])
    assert not ran.result.ok


@pytest.mark.parametrize(
    "lines",
    [
        ["answer = goal('Confirm that it is 973.')"],
        ["answer = goal('Research it.')  # it should be 973"],
        ["guess = 973", "answer = goal('Research it.', guess)"],
    ],
)
def test_a_goal_cannot_pass_off_its_planners_figure_as_a_finding(lines):
    ran = run(call("price", symbol="ACME"), "It is 973.", repeat=True, planner=ScriptedModel(steps(*lines)))
    assert not ran.result.ok


def test_a_models_plan_stops_at_the_step_limit():
    plan = steps("a = price('ACME')", "b = price('BOLT')", "c = price('CRUX')")
    ran = run(plan, plan=True, limits=Limits(steps=2))
    assert (ran.outcome, len(ran.result.findings)) == ("stopped/steps", 2)
    assert ran.resume(limits=Limits(steps=3)).result.answer == "230.75"


def test_a_prompt_step_sees_its_values_and_no_tools():
    ran = follow("p = price('ACME')\nanswer = prompt('Put it in words.', p)", "It costs 41.5.")
    assert (ran.outcome, ran.result.answer) == ("answered", "It costs 41.5.")
    assert "Put it in words." in ran.told() and "41.5" in ran.told()
    assert "price" not in [spec.name for spec in ran.model.requests[0].tools]


@pytest.mark.parametrize("values", [", price('ACME')", ""])
def test_a_prompt_step_that_invents_a_figure_feeds_no_later_step(values):
    send, sent = outbox()
    ran = follow(f"send(prompt('Write a note.'{values}))", "It costs $973.", repeat=True, tools=[price, send])
    assert (ran.result.ok, sent) == (False, [])


def test_a_goal_is_planned_by_one_model_and_pursued_by_another():
    planner = ScriptedModel(steps("a = goal('Research the company.')", "answer = prompt('Sum up.', a)"))
    ran = run(call("price", symbol="ACME"), "It trades at 41.5.", "In short, 41.5.", planner=planner)
    assert (ran.outcome, ran.result.answer) == ("answered", "In short, 41.5.")
    assert "Sum up." in text_of(ran.model.requests[0])
    assert ran.events(events.Observed)[0].path


def test_a_goal_that_is_given_up_stops_the_plan():
    send, sent = outbox()
    ran = follow("send(goal('Research it.'))", call("give_up", reason="Not listed."), tools=[archive, send])
    assert (ran.outcome, sent) == ("stopped/stuck", [])
    assert "Not listed." in ran.result.detail


def test_one_plan_serves_runs_with_different_inputs():
    agent = Agent(ScriptedModel(), [price], plan=Plan.parse("price(symbol)"))
    assert [agent.run("Quote.", inputs={"symbol": s}).answer for s in ("ACME", "BOLT")] == ["41.5", "17.25"]


def test_a_step_cannot_be_switched_to_a_tool_that_feeds_it_or_that_it_feeds():
    def broken(rows: int) -> int:
        raise ToolError("No such column.")

    functions = {"fetch": lambda: 1, "clean": broken, "chart": lambda rows: rows, "spare": lambda rows: rows}
    tools = [tool(function, name=name, effect="read") for name, function in functions.items()]
    model = ScriptedModel({"on_track": False, "command": {"name": "stop", "reason": "No."}})
    plan = Plan.parse("raw = fetch()\nrows = clean(raw)\nanswer = chart(rows)")
    Agent(model, tools, plan=plan).run("Chart it.")
    commands = model.requests[0].schema["properties"]["command"]["anyOf"]
    assert [each["properties"]["tool"]["enum"] for each in commands if "tool" in each["properties"]] == [
        ["spare"]
    ]


def test_a_critic_that_cannot_revise_the_plan_is_still_asked_for_a_better_argument():
    def column(name: str) -> int:
        if name != "last":
            raise ToolError("There is no such column; there is only last.")
        return 58

    unusable = {"on_track": False, "command": {"name": "insert", "steps": ["not a step"]}}
    model = ScriptedModel(unusable, unusable, {"name": "last"})
    plan = Plan.parse("answer = column('close')")
    result = Agent(model, [tool(column, effect="read")], plan=plan).run("Give the close.")
    assert (result.ok, result.answer) == (True, "58")
