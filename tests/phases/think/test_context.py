"""Requests stay inside the window, keep the task, and extend one another."""

import itertools
import json
import re

import pytest

from earnest import Agent, Limits, events, tool
from earnest.core.model import ModelError, Reply, Tokens
from earnest.support.text import head_and_tail
from earnest.testing import ScriptedModel, call
from tests.support.till import Till, ending, events_of, text_of

TASK = "Read every page.\n  Never  mention the café's owner (§4)."
ROOMY = Limits(steps=2000, tokens=10**9)


@tool(effect="read")
def page(n: int):
    return f"Page {n}. " + "Some words, 17 of 40. " * 92


def size(request):
    """In tokens, at a harsh three bytes to each."""
    calls = "".join(made.name + made.arguments for message in request.messages for made in message.calls)
    tools = "".join(spec.model_dump_json() for spec in request.tools)
    return len((text_of(request) + calls + tools).encode()) // 3 + request.max_output


def reader(steps, window, *, first=(), thought="", summary="Nothing to say.", states_window=True, **options):
    """A model that reads pages, and refuses any request that is over its window."""
    script = iter([*first, *(call("page", n=n) for n in range(steps))])

    def reply(request):
        if size(request) > window:
            return ModelError("overflow", "Too long.", window=window if states_window else None)
        if request.purpose == "summarise":
            return summary if isinstance(summary, Exception) else {"summary": summary}
        made = next(script, None)
        return Reply(text=thought, calls=(made,)) if made and thought else made or "All read."

    return ScriptedModel(reply, repeat=True, **{"context": window} | options)


def assert_well_formed(requests):
    for request in (request for request in requests if request.purpose == "think"):
        assert request.messages[0].text.startswith(TASK)
        owed = []
        for message in request.messages:
            assert message.call_id == (owed.pop(0) if owed else "")
            owed += [made.id for made in message.calls]
        assert not owed


def extends(before, after):
    same_start = list(after.messages[: len(before.messages)]) == list(before.messages)
    return same_start and (before.system, before.tools) == (after.system, after.tools)


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "tool_mode"), [(1000, "native"), (100, "json")])
def test_a_long_run_finishes_in_a_small_window(steps, tool_mode):
    model = reader(steps, 8000, tool_mode=tool_mode)
    result = Agent(model, [page], limits=ROOMY, store=":memory:").run(TASK)
    assert (ending(result), len(result.findings), len(model.requests)) == ("answered", steps, steps + 1)
    assert_well_formed(model.requests)
    assert all(
        f"Page {n}. " in request.messages[-1].text or f"Page {n}. " in request.messages[-2].text
        for n, request in enumerate(model.requests[1:])
    )


@pytest.mark.slow
def test_in_a_large_window_requests_extend_one_another_except_at_rare_compactions():
    model = reader(200, 128_000)
    agent = Agent(model, [page], limits=ROOMY)
    result = agent.run(TASK)
    breaks = sum(not extends(*pair) for pair in itertools.pairwise(model.requests))
    assert (ending(result), len(result.findings)) == ("answered", 200)
    assert breaks == len(events_of(events.Compacted, agent, result)) <= 10
    assert sum(len(text_of(request)) for request in model.requests) < 20_000_000


def test_a_long_run_that_fits_keeps_its_last_results_and_can_read_the_others_again():
    model = ScriptedModel(*(call("page", n=n) for n in range(45)), call("read_result", handle="@c2"), "Read.")
    assert Agent(model, [page], limits=ROOMY).run(TASK).ok
    pages = [re.findall(r"Page (\d+)\. ", text_of(request)) for request in model.requests]
    assert pages[38] == [str(n) for n in range(38)]
    assert pages[39] == [str(n) for n in range(29, 39)]
    assert pages[-1][-1] == "1"
    assert_well_formed(model.requests)


def test_a_long_run_of_short_results_keeps_them_all():
    square = tool(lambda n: n * n, name="square", effect="read")
    agent = Agent(ScriptedModel(*(call("square", n=n) for n in range(100)), "Done."), [square], limits=ROOMY)
    assert not events_of(events.Compacted, agent, agent.run(TASK))


@pytest.mark.parametrize("states_window", [True, False])
@pytest.mark.parametrize("context", [None, 128_000])
def test_the_window_is_learned_from_an_overflow(context, states_window):
    model = reader(40, 6000, context=context, states_window=states_window)
    agent = Agent(model, [page], limits=ROOMY)
    result = agent.run(TASK)
    assert (ending(result), len(result.findings)) == ("answered", 40)
    assert 1 <= len(events_of(events.AskFailed, agent, result)) <= 3
    assert_well_formed(model.requests)


def test_falling_back_to_a_smaller_window_shrinks_the_history():
    large = ScriptedModel(
        *(call("page", n=-n) for n in range(1, 30)), ModelError("quota", "Spent."), name="large"
    )
    small = reader(3, 4000)
    assert Agent([large, small], [page], limits=ROOMY).run(TASK).ok
    assert len(small.requests) == 4


def test_one_turn_that_is_larger_than_the_window_is_cut_to_fit():
    model = reader(1, 4000, first=[[call("page", n=-n) for n in range(1, 21)]])
    result = Agent(model, [page]).run(TASK)
    assert (ending(result), len(model.requests)) == ("answered", 3)
    assert_well_formed(model.requests)


def test_a_task_that_cannot_fit_stops_and_is_never_cut():
    model = reader(1, 2000)
    task = TASK + " Go on." * 3000
    assert ending(Agent(model, [page]).run(task)) == "stopped model"
    assert all(request.messages[0].text == task for request in model.requests)


@pytest.mark.parametrize("summary", ["Nothing to say.", ModelError("quota", "Spent."), None], ids=repr)
def test_the_task_and_the_writes_made_survive_useless_summaries(summary):
    till = Till()
    thought = "I shall think this over once more. " * 60
    model = reader(40, 8000, first=[call("note", text="paid")], thought=thought, summary=summary)
    agent = Agent(model, [page, till.note], limits=ROOMY)
    result = agent.run(TASK)
    assert (ending(result), result.usage.by_purpose["summarise"].model_calls >= 2) == ("answered", True)
    assert 'note(text="paid")' in model.requests[-1].messages[0].text
    assert (summary == "Nothing to say.") == ("Nothing to say." in text_of(model.requests[-1]))
    assert_well_formed(model.requests)


def test_a_figure_that_only_a_summary_holds_is_no_evidence():
    model = reader(20, 8000, thought="I shall think this over once more. " * 60, summary="It was 9,731.")
    first = Agent(model, [page]).run(TASK)
    result = Agent(ScriptedModel("It was 9,731.", repeat=True), [page]).resume(first.run_id, limits=ROOMY)
    assert "9,731" in text_of(model.requests[-1])
    assert ending(result) == "unverified untraced"


def test_a_cycle_longer_than_the_window_is_still_noticed():
    model = reader(0, 4000, first=[call("page", n=n % 12) for n in range(100)])
    result = Agent(model, [page], limits=ROOMY, reflect="rules").run(TASK)
    assert (ending(result), result.usage.steps < 30) == ("stopped stuck", True)


def test_a_masked_result_can_be_read_again():
    model = reader(
        0, 8000, first=[*(call("page", n=n) for n in range(20)), call("read_result", handle="@c1")]
    )
    Agent(model, [page], limits=ROOMY).run(TASK)
    assert "Page 0." not in text_of(model.requests[-2])
    assert model.requests[-1].messages[-1].text.startswith("Page 0.")


def test_each_call_records_what_filled_its_window():
    agent = Agent(reader(2, 8000), [page])
    first, second, _ = events_of(events.Asked, agent, agent.run(TASK))
    assert first.window.keys() == {"system", "tools", "memory", "history", "results"}
    assert (first.window["results"], first.context) == (0, 8000)
    assert first.input_tokens == pytest.approx(1.3 * sum(first.window.values()), abs=1)
    assert second.window["results"] > 500 > second.window["history"] > first.window["history"]


def test_a_server_that_seems_to_cut_prompts_is_reported_with_its_setting():
    agent = Agent(ScriptedModel(Reply(text="Done.", tokens=Tokens(input=4096, output=2))))
    result = agent.run("Read these plain words. " * 1900)
    assert ["num_ctx" in note.message for note in events_of(events.Noted, agent, result)] == [True]


ROWS = [{"row": n, "note": "nothing of interest here"} for n in range(100_000)]
ROWS[50_000] = {"row": 50_000, "note": "the code is 86753"}
LOG = tool(lambda: ROWS, name="log", effect="read")


@pytest.mark.slow
@pytest.mark.parametrize("tool_mode", ["native", "json"])
def test_the_middle_of_five_megabytes_can_be_searched_and_paged_to(tool_mode):
    def search(request):
        seen = request.messages[-1].text
        assert "100,000 items" in seen and "86753" not in seen
        return call("read_result", handle=re.search(r"@\w+", seen)[0], find="the code")

    def turn_to_it(request):
        return call("read_result", handle="@c1", offset=int(re.search(r"offset (\d+)", text_of(request))[1]))

    model = ScriptedModel(call("log"), search, turn_to_it, "The code is 86753.", tool_mode=tool_mode)
    agent = Agent(model, [LOG])
    result = agent.run("Find the code.")
    assert (ending(result), ["86753" in found.result for found in result.findings]) == (
        "answered",
        [False, True, True],
    )
    assert max(len(text_of(request)) for request in model.requests) < 30_000
    assert len(json.dumps(ROWS)) > 5_000_000
    assert agent.journal.value(result.run_id, "c1") == ROWS


def test_a_handle_passes_the_whole_result_to_a_tool_even_after_a_resume():
    rows = tool(lambda: ROWS[:2000], name="rows", effect="read")
    count = tool(lambda rows: len(rows), name="count", effect="pure")
    agent = Till().agent(call("rows"), call("count", rows="@c1"), "There are 2000.", tools=[rows, count])
    agent.run("Count.", run_id="r", limits=Limits(steps=1))
    assert agent.resume("r", limits=Limits(steps=5)).findings[-1].result == 2000


@pytest.mark.parametrize("limit", [0, 1, 2, 3])
def test_a_text_cut_to_almost_nothing_is_not_kept_whole(limit):
    assert len(head_and_tail("word " * 100, limit)) < 10
