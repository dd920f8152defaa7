"""Programs with approvals, questions, checks, the critic, sub-agents, conversations, memory and replay."""

import ast
import asyncio
import gc
import json
import sys

import pytest
from pydantic import BaseModel

from earnest import Agent, Journal, Memory, Refine, Result, events
from earnest.testing import ScriptedModel, program, replay
from earnest.tools import ask_user
from tests.support.agents import run, text_of, verdict
from tests.support.crashing import python
from tests.support.programs import READS, TASK, TOTAL, refunds, run_programs

REFUND_ALL = """
total = 0
for row in list_orders():
    usd = row["count"] * get_price(row["item"])
    try:
        refund(row["id"], usd)
    except BaseException:
        continue
    total += usd
answer = total
"""
RESUME = """
from earnest import Agent
from earnest.testing import ScriptedModel
from tests.support.programs import READS, refunds
refund, made = refunds(effect="irreversible")
result = Agent(ScriptedModel(), [*READS, refund], action="program").resume("r")
print(result.status, result.usage.model_calls, made)
"""


@pytest.mark.slow
def test_approvals_inside_a_loop_resume_in_other_processes_with_no_new_model_call():
    refund, made = refunds(effect="irreversible")
    agent = Agent(ScriptedModel(program(REFUND_ALL)), [*READS, refund], action="program")
    assert (agent.run("Refund every order.", run_id="r").status, made) == ("paused", [])
    printed = []
    for _ in range(2):
        [waiting] = Journal().get("r").pending
        Journal().decide("r", waiting.id, allow=True)
        printed.append(python("-c", RESUME).stdout.strip())
    assert printed == ["paused 1 [('A-101', 448.5)]", "answered 1 [('B-202', 387.75)]"]
    assert Journal().get("r").answer == "836.25"


def test_a_denial_that_was_caught_is_not_ok():
    refund, made = refunds(effect="irreversible")
    ran = run_programs(REFUND_ALL, tools=[refund], approve=lambda call: call.arguments["order_id"] == "B-202")
    assert (ran.result.ok, made) == (False, [("B-202", 387.75)])


def test_a_resumed_program_sees_the_same_clock_and_the_same_random_numbers():
    refund, made = refunds(effect="irreversible")
    code = """
    import random
    from datetime import datetime
    answer = refund(datetime.now().isoformat(), random.random())
    """
    ran = run_programs(code, tools=[refund])
    [waiting] = ran.result.pending
    ran.agent.journal.decide(ran.result.run_id, waiting.id, allow=True)
    assert (ran.resume().outcome, made) == ("answered", [tuple(waiting.arguments.values())])


def test_a_program_that_takes_another_course_on_resume_ends_and_repeats_nothing(tmp_path):
    refund, made = refunds(effect="irreversible")
    first = Agent(
        ScriptedModel(program(REFUND_ALL)), [*READS, refund], action="program", store=tmp_path / "j"
    )
    paused = first.run("Refund every order.")
    first.journal.decide(paused.run_id, paused.pending[0].id, allow=True)

    def get_price(product: str) -> float:
        return 1.0

    model = ScriptedModel(program("give_up('It changed.')"))
    second = Agent(model, [*READS[:2], get_price, refund], action="program", store=tmp_path / "j")
    assert (second.resume(paused.run_id).status, len(made)) == ("gave_up", 1)
    assert "took another course" in model.requests[0].messages[-1].text


def test_a_program_can_ask_the_user():
    ran = run_programs('answer = get_price("lamp") * int(ask_user("How many?"))', tools=[ask_user])
    ran.agent.journal.decide(ran.result.run_id, ran.result.pending[0].id, result="7")
    resumed = ran.resume()
    assert (resumed.outcome, resumed.result.answer, len(ran.model.requests)) == ("answered", "241.5", 1)


def test_a_failed_check_goes_back_and_the_next_program_may_build_on_the_answer():
    ran = run_programs(TOTAL, "answer = round(answer)", checks=[lambda text: "." not in text or "No cents."])
    assert (ran.outcome, ran.result.answer) == ("verified", "448")


class Bill(BaseModel):
    item: str
    total: float


def test_an_answer_may_be_typed_and_one_that_does_not_fit_goes_back():
    ran = run_programs(TOTAL, 'answer = {"item": order["item"], "total": answer}', output=Bill)
    assert (ran.outcome, ran.result.output) == ("answered", Bill(item="lamp", total=448.5))


def test_the_critic_can_heal_a_programs_call():
    critic = ScriptedModel(verdict("retry", arguments={"order_id": "A-101"}))
    ran = run_programs('get_order("Z-1")', 'get_order("Z-2")', "answer = 13", critic=critic)
    assert 'Result of get_order(order_id="A-101")' in ran.told()
    assert ran.outcome == "answered"


def test_a_programs_answer_can_be_refined_into_prose():
    critic = ScriptedModel({"confidence": 3, "notes": ["Say it in words."]}, {"confidence": 9})
    replies = (program(TOTAL + ' / get_price("stool")'), "That is about 3.47 stools.")
    ran = run(*replies, tools=READS, task=TASK, action="program", critic=critic, refine=Refine())
    assert (ran.outcome, ran.result.answer) == ("answered", "That is about 3.47 stools.")


def test_a_follow_up_sees_the_earlier_program_and_its_results():
    model = ScriptedModel(program(TOTAL), program("answer = 448.5 / 2"))
    agent = Agent(model, READS, action="program")
    agent.run(TASK, conversation="talk")
    result = agent.run("And half of that?", conversation="talk")
    assert TOTAL in text_of(model.requests[1])
    assert (result.ok, result.answer) == (True, "224.25")


def test_a_program_is_streamed_as_an_event_and_only_prose_as_text():
    model = ScriptedModel(program('get_price("lamp")'), "A `lamp` is $34.50.")
    items = list(Agent(model, READS, action="program").stream("What is a lamp?"))
    assert "".join(item.text for item in items if isinstance(item, events.TextDelta)) == "A `lamp` is $34.50."
    assert [item.code for item in items if isinstance(item, events.Programmed)] == ['get_price("lamp")']


def nested():
    inner = Agent(ScriptedModel(program(TOTAL), repeat=True), READS, action="program", store=":memory:")
    outer = program(f'answer = float(clerk("{TASK}")) + get_price("stool")')
    return Agent(ScriptedModel(outer, repeat=True), [inner.as_tool("clerk"), *READS], action="program")


@pytest.mark.slow
def test_500_programs_at_once_finish_with_as_many_nested_in_them():
    async def all_at_once(agent):
        return await asyncio.gather(*(agent.arun(TASK) for _ in range(500)))

    results = asyncio.run(all_at_once(nested()))
    assert {(result.status, result.answer) for result in results} == {("answered", "577.75")}


def test_a_program_is_read_though_other_code_parses_python_meanwhile():
    disturbed = []

    def parse_too(phase, info):
        if sys._getframe(1).f_code is ast.parse.__code__ and len(disturbed) < 3:
            disturbed.append(ast.parse("1"))

    long = "x = 0\n" * 600 + TOTAL  # Enough nodes that a collection falls within its parsing.
    gc.callbacks.append(parse_too)
    try:
        result = run_programs(long).result
    finally:
        gc.callbacks.remove(parse_too)
    assert (result.status, result.answer) == ("answered", "448.5")


def test_a_run_replays_with_its_sub_agent():
    agent = nested()
    result = agent.run(TASK)
    assert replay(agent, agent.journal, result.run_id).answer == "577.75"


def test_a_replay_finds_a_call_that_now_needs_approval():
    ran = run_programs("answer = 1 / 0", REFUND_ALL, tools=[refunds()[0]])
    assert isinstance(replay(ran.agent, ran.agent.journal, ran.result.run_id), Result)
    careful = Agent(ScriptedModel(), [*READS, refunds(approval=True)[0]], action="program", reflect="rules")
    with pytest.raises(AssertionError, match="waits for a person"):
        replay(careful, ran.agent.journal, ran.result.run_id)


class Learner:
    CODE = 'order = get_order(order_id)\nanswer = order["count"] * get_price(order["item"])'

    def __init__(self, store):
        self.store, self.memory = store, Memory(store, graduate=2, embeddings=False)

    def run(self, order_id, *programs, check=lambda answer: True):
        model = ScriptedModel(*map(program, programs))
        agent = Agent(model, READS, action="program", memory=self.memory, checks=[check], store=self.store)
        return agent.run("Total the order.", inputs={"order_id": order_id}), model

    def recipes(self):
        return [entry for entry in self.memory.entries() if entry.kind == "recipe"]


@pytest.fixture
def learner(tmp_path):
    return Learner(tmp_path / "journal.db")


def test_a_verified_program_is_shown_as_a_recipe_and_then_graduates(learner):
    learner.run("A-101", "answer = 1 / 0", learner.CODE)
    _, model = learner.run("B-202", learner.CODE)
    assert learner.CODE in text_of(model.requests[0])
    result, _ = learner.run("A-101")
    assert (result.status, result.answer, result.usage.model_calls) == ("verified", "448.5", 0)
    assert [(recipe.text, recipe.wins) for recipe in learner.recipes()] == [(learner.CODE, 3)]


def test_the_model_takes_over_from_a_graduated_program_that_fails(learner):
    learner.run("A-101", learner.CODE)
    learner.run("B-202", learner.CODE)
    result, model = learner.run("Z-9", "give_up('No such order.')")
    assert result.status == "gave_up"
    assert "There is no order Z-9." in text_of(model.requests[0])


@pytest.mark.parametrize(
    "second", ['answer = 13 * get_price("lamp")', 'answer = order["count"] * get_price(order["item"])']
)
def test_a_program_that_leans_on_an_earlier_one_is_no_recipe(learner, second):
    result, _ = learner.run("A-101", "order = get_order(order_id)", second)
    assert (result.status, learner.recipes()) == ("verified", [])


def test_a_verified_run_is_exported_for_training_as_its_programs():
    agent = Agent(ScriptedModel(program(TOTAL)), READS, action="program", checks=[lambda answer: True])
    run_id = agent.run(TASK).run_id
    exported = python("-m", "earnest", "export", run_id, "--format", "chat")
    assert json.loads(exported.stdout)["messages"][-1]["content"] == program(TOTAL), exported.stderr
