"""One budget covers everything, and the bill, as the provider keeps it, never passes it."""

import asyncio
import json
import logging
import random
import secrets

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest import Agent, Limits, Refine, ToolError, UsageError, events, tool
from earnest.core.model import Reply, Tokens
from earnest.testing import ScriptedModel, call, outage
from tests.support.till import Till, ending, events_of, text_of

TEA = call("price", item="tea")
SAMPLES = ["the price of tea ", "Цена чая ", "茶の値段", "🫖", "4071 ", "aGVsbG8+/9Zk"]


class Provider(ScriptedModel):
    """Replies at random, and bills: a token for four ASCII letters or spaces, and one for each other byte."""

    def __init__(self, name, chance, bill, price, actions):
        super().__init__(self.answer, repeat=True, name=name, price=price)
        self.chance, self.bill, self.actions = chance, bill, actions

    async def answer(self, request):
        chance = self.chance
        if chance.random() < 0.15:
            return outage(chance.choice(["quota", "parameter", "overflow"]))
        calls = "".join(made.name + made.arguments for sent in request.messages for made in sent.calls)
        text = (text_of(request) + calls + "".join(spec.description for spec in request.tools)).encode()
        words = sum(byte == 32 or bytes([byte]).isalpha() for byte in text)
        read = words // 4 + len(text) - words + 4 * len(request.messages)
        tokens = Tokens(input=read, output=chance.choice([request.max_output, 20, 20]))
        self.bill.append((tokens.input + tokens.output, self.cost(tokens)))
        await asyncio.sleep(0)  # Sub-agents overlap here.
        if chance.random() < 0.1:
            return outage("broken", retry_after=10**6)  # Billed, and too long a wait to be retried.
        if request.purpose != "think" or chance.random() < 0.2:
            verdict = {"on_track": False, "reasoning": ["Thin."], "confidence": 0.1, "notes": ["More."]}
            return Reply(text=chance.choice([json.dumps(verdict), "Unclear."]), tokens=tokens)
        made = [chance.choice(self.actions)(chance) for _ in range(chance.randint(1, 3))]
        return Reply(calls=tuple(made), tokens=tokens)


@tool(effect="read", backoff=0.001)
def fetch(sample: int, times: int):
    if times % 4 == 0:
        raise ToolError("It failed.", retry=times % 8 == 0)
    return SAMPLES[sample] * times


def fetching(chance):
    return call("fetch", sample=chance.randrange(len(SAMPLES)), times=chance.randrange(400))


def delegating(chance):
    return call("helper", task=chance.choice(SAMPLES) * 5)


@pytest.mark.slow
@settings(max_examples=30)
@given(
    seed=st.integers(),
    caps=st.lists(st.tuples(st.integers(300, 30_000), st.floats(0.002, 0.2)), min_size=1, max_size=3),
    reflect=st.sampled_from(["trouble", "always"]),
    refine=st.sampled_from([None, Refine(rounds=2)]),
)
def test_the_bill_never_passes_a_cap(seed, caps, reflect, refine):
    chance, bill = random.Random(seed), []

    def agent(tools, actions):
        models = [
            Provider(name, chance, bill, price, actions) for name, price in [("a", (1, 4)), ("b", (5, 25))]
        ]
        return Agent(models, tools, critic=models[::-1], reflect=reflect, refine=refine, store=":memory:")

    boss = agent([fetch, agent([fetch], [fetching]).as_tool("helper")], [fetching, delegating])
    tokens = usd = 0
    for more_tokens, more_usd in caps:
        tokens, usd = tokens + more_tokens, usd + more_usd
        usage = boss.run("Look around.", run_id="r", limits=Limits(tokens=tokens, usd=usd, steps=30)).usage
        assert sum(line[0] for line in bill) <= usage.input_tokens + usage.output_tokens <= tokens
        assert sum(line[1] for line in bill) - 1e-9 <= usage.usd <= usd + 1e-9
        assert usage.steps <= 30


def costing(tokens, *calls):
    """A reply that writes this many tokens, if it may."""

    def reply(request):
        used = Tokens(input=10, output=min(tokens, request.max_output))
        return Reply(text='{"on_track": true}', calls=calls, tokens=used)

    return reply


def test_children_and_the_critic_spend_the_same_budget():
    till = Till()
    helper = till.agent(costing(600, TEA), costing(600)).as_tool("helper")
    replies = (costing(600, call("helper", task="Price.")), costing(600), costing(600), costing(600))
    agent = till.agent(*replies, tools=[helper], reflect="always")
    result = agent.run("Price.", limits=Limits(tokens=2000))
    assert (ending(result), result.findings[-1].tool) == ("stopped tokens", "price")
    assert result.usage.input_tokens + result.usage.output_tokens <= 2000


def test_sub_agents_that_start_together_share_a_budget_that_is_enough_for_all():
    async def slowly(_):
        await asyncio.sleep(0.05)
        return "Hello."

    helper = Agent(ScriptedModel(slowly, repeat=True)).as_tool("helper")
    agent = Till().agent([call("helper", task=f"Greet {name}.") for name in "abc"], "Done.", tools=[helper])
    result = agent.run("Greet them.", limits=Limits(tokens=4000))
    assert ending(result) == "answered", result.usage


def test_a_cap_below_the_next_calls_cost_stops_first_and_a_higher_one_goes_on():
    long = tool(lambda: "9 " * 4000, name="long", effect="read")
    model = ScriptedModel(call("long"), "Nines.", price=(10, 10))
    agent = Agent(model, [long])
    stopped = agent.run("Read.", limits=Limits(usd=0.02))
    assert (ending(stopped), len(model.requests), len(stopped.findings)) == ("stopped cost", 1, 1)
    assert agent.resume(stopped.run_id, limits=Limits(usd=1)).ok


def test_a_reply_that_the_budget_cut_short_stops_for_the_budget_and_not_for_the_model():
    model = ScriptedModel("word " * 3000, repeat=True, price=(0, 100))
    agent = Agent(model)
    stopped = agent.run("Write.", limits=Limits(usd=0.05))
    assert (ending(stopped), model.requests[0].max_output <= 500) == ("stopped cost", True)
    assert agent.resume(stopped.run_id, limits=Limits(usd=1)).ok


@pytest.mark.parametrize("cap", ["tokens", "usd", "steps", "seconds"])
def test_a_cap_of_zero_makes_no_call(cap):
    model = ScriptedModel(price=(1, 1))
    assert (Agent(model).run("Greet me.", limits=Limits(**{cap: 0})).status, model.requests) == (
        "stopped",
        [],
    )


def test_the_default_cap_is_a_dollar():
    model = ScriptedModel(*(costing(3000, call("price", item=str(n))) for n in range(9)), price=(0, 100))
    result = Agent(model, Till().tools).run("Price.")
    assert (ending(result), 0.9 <= result.usage.usd <= 1) == ("stopped cost", True)


@pytest.mark.parametrize("role", ["model", "fallback", "critic", "planner", "sub-agent"])
def test_a_money_cap_is_refused_at_the_start_if_any_model_has_no_price(role):
    priced, unpriced = ScriptedModel(), ScriptedModel(name="mystery", price=None)
    given = {"fallback": {"model": [priced, unpriced]}, "sub-agent": {"tools": [Agent(unpriced).as_tool()]}}
    agent = Agent(**{"model": priced} | given.get(role, {role: unpriced}))
    with pytest.raises(UsageError, match=r"mystery.*price="):
        agent.run("Greet me.", limits=Limits(usd=5))
    assert agent.journal.runs() == []


def test_under_the_default_cap_an_unknown_price_is_mentioned_once_and_is_not_zero(caplog):
    model = ScriptedModel(TEA, "It is 42.", name=secrets.token_hex(), price=None)
    result = Agent(model, Till().tools).run("Price.")
    assert (result.ok, result.usage.usd) == (True, None)
    assert ["price" in record.message for record in caplog.records if record.levelno >= logging.WARNING] == [
        True
    ]


def test_unreported_usage_is_estimated_and_still_limited():
    model = ScriptedModel(*(Reply(calls=(call("price", item=str(n)),)) for n in range(20)))
    result = Agent(model, Till().tools).run("Price.", limits=Limits(tokens=3000))
    assert (ending(result), result.usage.estimated) == ("stopped tokens", True)


def test_a_call_that_the_deadline_cut_off_stays_spent_after_a_resume():
    agent = Agent(ScriptedModel(lambda _: asyncio.sleep(60), "Hello.", price=(1, 1)))
    assert ending(agent.run("Greet me.", run_id="r", limits=Limits(seconds=1))) == "stopped time"
    result = agent.resume("r", limits=Limits(seconds=60))
    assert result.usage.usd > events_of(events.Asked, agent, result)[0].usd > 0


def test_cached_tokens_are_reported():
    reply = Reply(text="Hello.", tokens=Tokens(input=50, cached=40, output=9, reasoning=6))
    usage = Agent(ScriptedModel(reply)).run("Greet me.").usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (50, 40, 9)


def test_a_model_that_counts_more_than_the_estimate_is_believed_from_then_on():
    def dear(request):
        return Reply(
            calls=(call("price", item=str(len(request.messages))),), tokens=Tokens(input=4000, output=9)
        )

    result = Agent(ScriptedModel(dear, repeat=True), Till().tools).run("Price.", limits=Limits(tokens=10_000))
    assert (ending(result), result.usage.model_calls) == ("stopped tokens", 2)
