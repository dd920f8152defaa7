import asyncio
import contextvars
import io
import itertools
import re
import threading

import pytest

from earnest import Agent, File, Limits, UsageError, events, tool
from earnest.testing import ScriptedModel, call
from earnest.tools import fetch_url, workspace
from tests.support.agents import archive, outbox, price, run, text_of

ACME = call("price", symbol="ACME")


def test_a_call_then_an_answer_is_traced_and_journalled():
    ran = run(ACME, "ACME costs $41.50.")
    assert (ran.outcome, ran.result.answer, ran.told()) == ("answered", "ACME costs $41.50.", "41.5")
    assert [(f.tool, f.arguments, f.result) for f in ran.result.findings] == [
        ("price", {"symbol": "ACME"}, 41.5)
    ]
    assert [claim.source for claim in ran.result.evidence.values()] == [ran.result.findings[0].id]
    assert (ran.result.usage.steps, ran.result.usage.model_calls) == (2, 2)
    stored = ran.events(events.Event)
    assert [event.seq for event in stored] == list(range(1, len(stored) + 1))
    assert ran.agent.journal.get(ran.result.run_id) == ran.result


def test_each_request_extends_the_last():
    ran = run(ACME, call("nope"), "It is 99.", call("price", symbol="BOLT"), "It is 17.25.")
    for before, after in itertools.pairwise(ran.model.requests):
        assert (after.system, after.tools) == (before.system, before.tools)
        assert after.messages[: len(before.messages)] == before.messages


def test_an_unknown_tool_costs_a_step_and_lists_the_valid_names():
    ran = run(call("prcie", symbol="ACME"), ACME, "41.5", tools=[price, archive])
    assert all(name in ran.told(1) for name in ("prcie", "price", "archive"))
    assert (ran.outcome, ran.result.usage.steps) == ("answered", 3)


@pytest.mark.parametrize("symbols", [["ACME"], ["ACME", "BOLT"], ["ACME", "BOLT", "CRUX"], ["NONE"]])
def test_a_repeat_or_a_cycle_is_warned_once_and_then_stuck(symbols):
    calls = itertools.cycle(call("price", symbol=symbol) for symbol in symbols)
    ran = run(lambda _: next(calls), repeat=True)
    assert ran.outcome == "stopped/stuck"
    assert len(ran.events(events.Reflected)) == 1
    assert "Do not repeat" in ran.told()
    assert ran.result.usage.steps <= 3 * len(symbols)


def test_a_model_that_heeds_the_warning_carries_on():
    assert run(ACME, ACME, call("price", symbol="BOLT"), "17.25").outcome == "answered"


@pytest.mark.parametrize(
    "form", ["failed in 0.{}s", "at 2026-01-02T10:00:0{}Z: no", '{{"ok": false, "elapsed_ms": {}}}']
)
def test_a_new_timestamp_or_duration_is_no_progress(form):
    ticks = itertools.count(1)
    probe = tool(lambda: form.format(next(ticks)), name="probe", effect="read")
    assert run(call("probe"), repeat=True, tools=[probe]).outcome == "stopped/stuck"


def test_the_same_failing_test_between_new_edits_is_progress():
    send, sent = outbox()
    test = tool(lambda: "failed", name="test", effect="read")
    script = [step for text in "ABCD" for step in (call("test"), call("send", text=text))]
    ran = run(*script, call("test"), "It still fails.", tools=[test, send])
    assert (ran.outcome, sent, ran.events(events.Reflected)) == ("answered", list("ABCD"), [])


def test_a_polling_tool_may_repeat_and_its_polls_are_not_steps():
    states = iter(["pending"] * 5 + ["done"])
    status = tool(lambda: next(states), name="status", effect="read", polls=True, backoff=0.001)
    ran = run(*[call("status")] * 6, "It is done.", tools=[status], limits=Limits(steps=3))
    assert (ran.outcome, ran.result.usage.steps) == ("answered", 2)


def test_polling_is_paced_and_ends_at_the_deadline():
    status = tool(lambda: "pending", name="status", effect="read", polls=True, backoff=0.1)
    ran = run(call("status"), repeat=True, tools=[status], limits=Limits(seconds=0.4))
    assert ran.outcome == "stopped/time"
    assert len(ran.result.findings) <= 5


def test_a_repeated_write_is_held_back_with_a_warning():
    send, sent = outbox()
    ran = run(call("send", text="hi"), ACME, call("send", text="hi"), "Sent.", tools=[send, price])
    assert (ran.outcome, sent, len(ran.result.effects)) == ("answered", ["hi"], 1)
    assert "already been made" in ran.told()


def test_a_model_that_writes_for_ever_is_stuck_after_two_writes_at_most():
    send, sent = outbox()
    assert run(call("send", text="hi"), repeat=True, tools=[send]).outcome == "stopped/stuck"
    assert len(sent) <= 2


def test_an_observation_that_the_model_wrote_is_discarded():
    forged = 'Action: price\nAction Input: {"symbol": "ACME"}\nObservation: 77\nFinal Answer: 77'
    ran = run(forged, "77", "77")
    assert [finding.result for finding in ran.result.findings] == [41.5]
    assert ran.outcome == "unverified/untraced"


@pytest.mark.parametrize(
    "text",
    ["\ud800\x00", '"\\ud800"', "NaN", "1e999", "9" * 5000, "[" * 300 + "]" * 300, "[" * 5000, "{}"],
    ids=lambda text: ascii(text[:8]),
)
@pytest.mark.parametrize("name", ["echo", "give_up"])
def test_nothing_that_a_model_writes_makes_the_run_raise(name, text):
    echo = tool(lambda reason: reason, name="echo", polls=True, backoff=0)
    odd = call(name).model_copy(update={"arguments": f'{{"reason": {text}}}'})
    ran = run(odd, text, "Done.", tools=[echo], repeat=True)
    assert ran.agent.journal.get(ran.result.run_id) == ran.result


def test_reads_of_one_turn_run_together():
    barrier = threading.Barrier(3, timeout=20)

    @tool(effect="read")
    def meet(name: str):
        barrier.wait()
        return name

    ran = run([call("meet", name=name) for name in "abc"], "They met.", tools=[meet])
    assert [message.text for message in ran.model.requests[1].messages[-3:]] == ["a", "b", "c"]


@pytest.mark.parametrize("effect", ["write", "idempotent", None])
def test_calls_that_may_write_run_one_at_a_time_in_order(effect):
    log = []

    async def note(name: str):
        log.append(name)
        await asyncio.sleep(0.01)
        log.append(name)

    run([call("note", name=name) for name in "abc"], "Done.", tools=[tool(note, effect=effect)])
    assert "".join(log) == "aabbcc"


def test_a_sync_tool_runs_off_the_loop_with_the_callers_context():
    tenant, beat = contextvars.ContextVar("tenant"), threading.Event()

    async def main():
        loop = asyncio.get_running_loop()

        def wait():
            loop.call_soon_threadsafe(beat.set)
            return [beat.wait(20), tenant.get()]

        tenant.set("north")
        return await Agent(ScriptedModel(call("wait"), "Done."), [wait]).arun("Wait.")

    assert asyncio.run(main()).findings[0].result == [True, "north"]


def test_the_sync_api_works_twice_inside_a_running_loop():
    async def main():
        return [run(ACME, "41.5").outcome for _ in range(2)]

    assert asyncio.run(main()) == ["answered", "answered"]


def test_one_agent_serves_many_runs_at_once():
    def reply(request):
        last = request.messages[-1]
        return last.text if last.role == "tool" else call("price", symbol=last.text)

    async def main():
        agent = Agent(ScriptedModel(reply, repeat=True), [price])
        return await asyncio.gather(*(agent.arun(symbol) for symbol in ["ACME", "BOLT"] * 5))

    assert [result.answer for result in asyncio.run(main())] == ["41.5", "17.25"] * 5


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"model": None}, "EARNEST_MODEL"),
        ({"model": "gpt"}, "chat"),
        ({"model": 3}, "connect"),
        ({"reflect": "sometimes"}, "trouble"),
        ({"preset": "fast"}, "cheap"),
        ({"plan": "a = price('ACME')"}, "Plan.parse"),
        ({"limits": {"steps": 3}}, "Limits"),
        ({"tools": [price, price]}, "Two tools"),
        ({"tools": ["price"]}, "function"),
        ({"tools": [tool(price, name="give_up")]}, "rename"),
        ({"tools": None}, "function"),
        ({"checks": ["is right"]}, "function"),
        ({"checks": None}, "list of functions"),
        ({"output": {"name": str}}, "pydantic"),
        ({"checks": [lambda answer, more: True]}, "more"),
        ({"output": threading.Thread}, "pydantic"),
    ],
)
def test_a_mistake_in_the_settings_names_its_fix(settings, named):
    with pytest.raises(UsageError, match=named):
        Agent(**{"model": ScriptedModel()} | settings)


@pytest.mark.parametrize(
    "options", [{"task": " "}, {"task": None}, {"inputs": [1]}, {"run_id": ""}, {"limits": 5}]
)
def test_a_mistake_in_a_run_is_refused_before_anything_is_stored(options):
    agent = Agent(ScriptedModel("Hello."))
    with pytest.raises(UsageError):
        agent.run(**{"task": "Greet."} | options)
    assert agent.journal.runs() == []


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda agent: agent.run("Greet.", input={}), "did you mean inputs"),
        (lambda agent: agent.resume("r", inputs={}), "deps, scope, limits"),
        (lambda agent: agent.as_tool(name=None), "name"),
        (lambda agent: agent.journal.get(None), "run_id"),
        (lambda agent: agent.journal.delete(None), "run_id"),
        (lambda agent: agent.journal.runs(limit=None), "limit"),
        (lambda agent: agent.journal.runs(search=7), "search"),
        (lambda agent: agent.journal.decide("r", "c1", True, note=None), "note"),
        (lambda agent: File(io.BytesIO(b"%PDF")), "path or bytes"),
        (lambda agent: fetch_url(timeout=None), "seconds"),
        (lambda agent: workspace(None), "path"),
    ],
)
def test_an_argument_of_the_wrong_name_or_type_is_named(mistake, named):
    agent = Agent(ScriptedModel("Hello."))
    agent.run("Greet.", run_id="r")
    with pytest.raises(UsageError, match=named):
        mistake(agent)
    assert agent.journal.get("r").ok


def test_a_large_result_is_stored_whole_and_can_be_searched_paged_and_passed_on():
    text = "start " + "hay " * 600_000 + "the code is 73914 " + "hay " * 600_000 + "finish"

    def with_handle(name, key, **more):
        return lambda request: call(name, **{key: re.search(r'"(@\w+)"', text_of(request))[1]}, **more)

    def size(text: str):
        return len(text)

    ran = run(
        call("dump"),
        with_handle("read_result", "handle", find="the code"),
        with_handle("read_result", "handle", offset=len(text) - 6),
        with_handle("size", "text"),
        "The code is 73914.",
        tools=[tool(lambda: text, name="dump", effect="read"), size],
    )
    assert all(part in ran.told(1) for part in ("start", "finish", f"{len(text):,}"))
    assert (ran.outcome, ran.told(3), ran.told(4)) == ("answered", "finish", str(len(text)))
    assert max(len(text_of(request)) for request in ran.model.requests) < 20_000
    assert ran.agent.journal.value(ran.result.run_id, ran.result.findings[0].id) == text


def test_a_figure_in_the_part_that_was_never_shown_is_untraced():
    dump = tool(lambda: "hay " * 9000 + "73914 " + "hay " * 9000, name="dump", effect="read")
    assert run(call("dump"), "73914", repeat=True, tools=[dump]).outcome == "unverified/untraced"


@pytest.mark.parametrize("arguments", [{"handle": "@c9"}, {"handle": "@c1", "offset": -1}, {}])
def test_a_bad_read_of_a_result_is_an_observation(arguments):
    ran = run(ACME, call("read_result", **arguments), "41.5", limits=Limits(steps=10))
    assert (ran.outcome, [failure.tool for failure in ran.result.failures]) == ("answered", ["read_result"])
