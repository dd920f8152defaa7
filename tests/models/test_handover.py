"""A run that falls back in mid-course sends the next provider a history that it accepts."""

import json
from itertools import pairwise, product

import pytest

from earnest import Agent, File, Limits, ToolError, tool
from tests.support.cloud_providers import ConverseLlama
from tests.support.model_server import Turn, error
from tests.support.served import PROVIDERS

GONE = error(401, "The key was revoked.")
PRICES = {"tea": 41, "jam": 73, "rye": 59}


@tool(effect="read")
def price(item: str) -> int:
    """What an item costs."""
    if item not in PRICES:
        raise ToolError("It is not sold here.")
    return PRICES[item]


@tool(effect="read")
def label() -> File:
    """A picture of the label."""
    return File(b"\x89PNG picture")


def turn(target, *calls):
    """A turn with reasoning, text and calls. A Foundry agent writes its one call as JSON."""
    if target != "foundry":
        return Turn("Let me look.", calls, thinks=True)
    name, arguments = calls[0]
    return Turn(json.dumps({"thought": "Next.", "action": name, "action_input": arguments}), thinks=True)


def answer(target):
    if target == "foundry":
        return turn(target, ("final_answer", {"answer": "Tea is 41 and rye is 59."}))
    return Turn("Tea is 41 and rye is 59.", thinks=True)


def hand_over(serve, first, second, **options):
    """The first makes two turns, and fails after a note on the budget. The second makes one, and answers."""
    failing, _ = serve(
        first,
        turn(first, ("price", {"item": "tea"}), ("price", {"item": "gold"})),
        turn(first, ("label", {}), ("price", {"item": "jam"})),
        GONE,
    )
    standby, server = serve(second, turn(second, ("price", {"item": "rye"})), answer(second), **options)
    agent = Agent([failing, standby], [price, label], reflect="rules", store=":memory:")
    result = agent.run("What do tea and rye cost?", limits=Limits(steps=3))
    result = agent.resume(result.run_id, limits=Limits(steps=9))
    last = json.dumps(server.requests[-1])
    assert result.ok, result.detail
    assert "41" in last and "59" in last and "nearly used up" in last
    return server.refusals


def pairs():
    """The quick ones make a ring, so that each provider hands over once and takes over once."""
    names = list(PROVIDERS)
    ring = set(pairwise([*names, names[0]]))
    return [
        pytest.param(*pair, marks=() if pair in ring else pytest.mark.slow) for pair in product(names, names)
    ]


@pytest.mark.parametrize(("first", "second"), pairs())
def test_any_provider_takes_over_from_any_other(serve, first, second):
    refusals = hand_over(serve, first, second)
    # Nothing but a refusal tells which model a vLLM server has.
    assert refusals == [] or (second == "vllm" and len(refusals) == 1)


@pytest.mark.parametrize(
    ("second", "options", "lessons"),
    [
        ("anthropic", {"thinking": {"type": "enabled", "budget_tokens": 2000}}, 1),
        ("bedrock", {"rules": ConverseLlama}, 2),
        ("chat", {"rules": PROVIDERS["mistral"][0]}, 2),
    ],
)
def test_a_rule_that_only_a_refusal_reveals_is_learnt_once(serve, second, options, lessons):
    assert len(hand_over(serve, "openai", second, **options)) == lessons


def test_a_namesake_on_another_account_is_not_sent_signed_reasoning(serve):
    first, _ = serve("anthropic", turn("anthropic", ("price", {"item": "tea"})), GONE)
    second, server = serve("anthropic", Turn("Tea is 41."))
    assert Agent([first, second], [price]).run("What does tea cost?").ok
    assert "signature" not in str(server.requests)
