"""No reply, result or input takes more than linear time. A quadratic reading would pass these deadlines."""

import asyncio
from collections import UserDict, deque
from dataclasses import dataclass, field
from itertools import product
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from earnest import Agent, Limits, Plan, UsageError, tool
from earnest.testing import ScriptedModel, call, program
from tests.support.agents import price, run

MINUTE = Limits(seconds=60, tokens=10**9)
N = 100_000
REPLIES = {
    "blank lines in a fence": "```" + "\n" * N + "x",
    "spaces in a fence": "```\n" + " " * N + "x",
    "backticks": "`" * N + "x",
    "tildes": "~" * N + "x",
    "backticks in a program": "```python\n" + "`" * N + "x",
    "fences in a text that never ends": '```python\n"""\n' + "```\n" * (N // 4),
    "blank lines after a statement": "a = 1" + "\n" * N + "x",
    "open function tags": "<function=a>{}" * (N // 7),
    "spaces after an action": "Action: a" + " " * N + "x",
    "many objects": "{}" * N,
}


@pytest.mark.sweep
@pytest.mark.parametrize("action", ["calls", "program"])
@pytest.mark.parametrize("shape", REPLIES)
def test_a_reply_is_read_in_linear_time(shape, action):
    model = ScriptedModel(REPLIES[shape], call("give_up", reason="No."), repeat=True)
    model.max_output = 10**6
    assert run(model=model, tools=[price], action=action, limits=MINUTE).result.reason != "time"


@dataclass
class Node:
    others: list = field(default_factory=list)


class Model(BaseModel):
    others: list = []


class Plain:
    pass


class Exported:
    def to_dict(self):
        return {"others": self.others}


def clique(kind):
    """One of twelve objects that each list the other eleven."""
    nodes = [kind() for _ in range(12)]
    for node in nodes:
        others = [other for other in nodes if other is not node]
        if isinstance(node, dict | UserDict):
            node["others"] = others
        else:
            node.others = others
    return nodes[0]


def doubled(kind=list):
    value = kind([1])
    for _ in range(40):
        value = kind([value, value])
    return value


def holding(value):
    holder = Plain()
    holder.value = value
    return holder


TANGLES = {
    **{
        kind.__name__: lambda kind=kind: clique(kind)
        for kind in (dict, UserDict, Node, Model, SimpleNamespace, Plain, Exported)
    },
    "doubled list": doubled,
    "doubled deque": lambda: doubled(deque),
    "model of a doubled list": lambda: Model(others=doubled()),
    "object of dicts": lambda: holding(clique(dict)),
    "one long text many times": lambda: ["x" * 10**5] * 10**5,
}


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("shape", "way"),
    [
        *product(TANGLES, ["plan"]),
        *product(["dict", "doubled list", "one long text many times"], ["calls", "program", "input"]),
    ],
)
def test_encoding_a_value_is_bounded_by_its_objects_and_not_its_paths(shape, way):
    value = TANGLES[shape]()
    tools = [tool(lambda: value, name="load", effect="read"), tool(lambda value: "kept", name="keep")]
    replies = {"calls": [call("load"), "Done."], "program": [program('load()\nanswer = "Done."')]}
    settings = {
        "program": {"action": "program"},
        "plan": {"plan": Plan.parse("a = load()\nanswer = keep(a)")},
        "input": {"given": {"inputs": {"value": value}}},
    }
    script = replies.get(way, ["Done."])
    ran = run(*script, tools=tools, limits=MINUTE, evidence="off", **settings.get(way, {}))
    assert ran.outcome == "answered"


def test_a_part_that_is_shared_in_the_ordinary_way_is_written_each_time():
    rows = [[0] * 20] * 1000
    ran = run(call("load"), "Done.", tools=[tool(lambda: rows, name="load")])
    assert ran.agent.journal.value(ran.result.run_id, "c1") == rows


@pytest.mark.parametrize(
    "make",
    [
        lambda: "x" * 20_000_000,
        lambda: "語" * 7_000_000,
        lambda: [0] * 10_000_000,
        lambda: [{"row": [number] * 100} for number in range(2000)],
        lambda: type("Wordy", (), {"__str__": lambda self: "x" * 20_000_000})(),
    ],
)
def test_an_input_that_would_hold_up_a_shared_event_loop_is_refused(make):
    agent = Agent(ScriptedModel("Done."))
    with pytest.raises(UsageError, match="through deps"):
        asyncio.run(agent.arun("Read it.", inputs={"data": make()}))
    assert agent.journal.runs() == []


def test_run_has_a_loop_of_its_own_and_takes_a_larger_input(monkeypatch):
    monkeypatch.setattr("earnest.runtime.opening.SHARED_LOOP_BYTES", 1000)
    assert run("Done.", given={"inputs": {"data": "x " * 1000}}).result.ok
