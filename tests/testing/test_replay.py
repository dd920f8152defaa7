import asyncio
import re

import hypothesis
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st
from pydantic import BaseModel

from earnest import Agent, Context, File, Journal, Limits, Memory, Plan, Refine, UsageError, tool
from earnest.cli import main
from earnest.core.model import Model, Reply
from earnest.testing import HANG, ScriptedModel, call, faulty, outage, replay
from tests.support.agents import archive, outbox, price, verdict

ACME, BOLT = call("price", symbol="ACME"), call("price", symbol="BOLT")
ANSWER = "It is 41.5."
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


class Untouchable(Model):
    name = "untouchable"

    async def prepare(self):
        pytest.fail("A model was loaded.")

    async def complete(self, request, on_text=None):
        pytest.fail("A model was called.")


class Quote(BaseModel):
    usd: float


class Frame:
    """A value that JSON does not rebuild."""

    rows = 3


@tool(effect="read")
def frame() -> Frame:
    return Frame()


@tool(effect="pure")
def count(table) -> int:
    return table.rows


@tool(effect="read")
def ledger() -> str:
    return "entry " * 5000 + "total 77"


def record(*replies, given=None, model=None, **settings):
    settings = {"tools": [price], "reflect": "rules"} | settings
    agent = Agent(model or ScriptedModel(*replies), **settings)
    return agent, agent.run("Find the price.", run_id="r", **given or {})


def today(**settings):
    return Agent(Untouchable(), **{"tools": [price], "reflect": "rules"} | settings)


def exported(folder, *arguments):
    (path := folder / "run.jsonl").write_text(CliRunner().invoke(main, ["export", *arguments]).stdout)
    return path


def difference(agent, **options):
    with pytest.raises(AssertionError) as caught:
        replay(agent, Journal(), "r", **options)
    return str(caught.value)


def critique(confidence):
    return {"reasoning": ["Short."], "notes": ["Name it."], "confidence": confidence}


RUNS = {
    "one call": ([ACME, ANSWER], {}, "answered"),
    "calls together": ([[ACME, BOLT, call("nope"), call("price")], ANSWER], {}, "answered"),
    "an invented figure": ([ACME, "It is 97.", "It is 97."], {}, "unverified"),
    "unusable replies": (["", "", ""], {}, "stopped"),
    "giving up": ([call("give_up", reason="No.")], {}, "gave_up"),
    "a loop": ([ACME] * 8, {}, "stopped"),
    "a step limit": ([ACME, BOLT, ACME], {"limits": Limits(steps=2)}, "stopped"),
    "a token limit": ([ACME, BOLT] * 4, {"limits": Limits(tokens=450)}, "stopped"),
    "a time limit": ([ACME], {"tools": [faulty(price, HANG)], "limits": Limits(seconds=0.2)}, "stopped"),
    "a model that adapts": ([outage("parameter"), ACME, ANSWER], {}, "answered"),
    "a model that is out": ([ACME, outage("quota")], {}, "stopped"),
    "a retry": ([ACME, ANSWER], {"tools": [faulty(price, TimeoutError)]}, "answered"),
    "a tool that is down": (
        [ACME, ACME, call("archive", symbol="ACME"), "It is 40.5."],
        {"tools": [faulty(price, TimeoutError, repeat=True), archive]},
        "answered",
    ),
    "typed output": ([ACME, "soon", {"usd": 41.5}], {"output": Quote}, "answered"),
    "a check": ([ACME, "No idea.", ANSWER], {"checks": [lambda answer: "41.5" in answer]}, "verified"),
    "a supplied plan": (
        [],
        {"plan": Plan.parse("a = price('ACME')\nanswer = a + price('BOLT')")},
        "answered",
    ),
    "a planner": ([{"steps": ["x ="]}, {"steps": ["answer = price('ACME')"]}], {"plan": True}, "answered"),
    "a prompt step": ([ANSWER], {"plan": Plan.parse("prompt('Say it.', usd=price('ACME'))")}, "answered"),
    "a goal step": ([ACME, ANSWER], {"plan": Plan.parse("goal('Find it.')")}, "answered"),
    "a lost value": ([], {"tools": [frame, count], "plan": Plan.parse("count(frame())")}, "answered"),
    "a large result": ([], {"tools": [ledger], "plan": Plan.parse("ledger()")}, "answered"),
    "the critic": (
        ["?", verdict("retry", arguments={"symbol": "ACME"})],
        {"plan": Plan.parse("price('ACNE')"), "reflect": "trouble"},
        "answered",
    ),
    "a broken critic": ([ACME, outage("auth"), ANSWER], {"reflect": "always"}, "answered"),
    "refinement": ([ACME, ANSWER, critique(3), "ACME is 41.5.", critique(9)], {"refine": True}, "answered"),
    "a validator": ([ACME, ANSWER], {"refine": Refine(validator=lambda answer: True)}, "verified"),
    "memory": (
        [call("price", symbol="?"), ACME, ANSWER],
        {"memory": Memory(":memory:", embeddings=False)},
        "answered",
    ),
}


@pytest.mark.sweep
@pytest.mark.parametrize("name", RUNS)
def test_an_unchanged_agent_replays_its_run_from_the_journal_and_from_a_file(name, tmp_path):
    replies, settings, status = RUNS[name]
    _, result = record(*replies, **settings)
    assert result.status == status
    assert replay(today(**settings), Journal(), "r") == Journal().get("r")
    assert replay(today(**settings), exported(tmp_path, "r", "--whole")) == Journal().get("r")


def test_the_tool_mode_comes_from_the_recording():
    record(model=ScriptedModel(ACME, ANSWER, tool_mode="json"))
    assert replay(today(), Journal(), "r").answer == ANSWER


def test_a_fallback_is_replayed():
    record(model=[ScriptedModel(outage("quota"), name="first"), ScriptedModel(ACME, ANSWER)])
    assert replay(today(), Journal(), "r").ok


def test_a_compacted_run_is_replayed():
    @tool(effect="read")
    def page(n: int) -> str:
        return f"page {n} " + "word " * 150

    model = ScriptedModel(*(call("page", n=n) for n in range(15)), "Read.", context=2000)
    agent, _ = record(model=model, tools=[page])
    assert "compacted" in {event.type for event in agent.journal.events("r")}
    assert replay(today(tools=[page]), Journal(), "r").ok


@pytest.mark.parametrize("thins", [True, False], ids=["today", "as release 0.1.0"])
def test_a_long_run_is_replayed_with_the_compactions_that_it_had(thins, monkeypatch):
    page = tool(lambda n: f"page {n} " + "word " * 150, name="page", effect="read")
    turns = iter([Reply(text="Let me think. " * 30, calls=(call("page", n=n),)) for n in range(45)])

    def reply(request):
        return {"summary": "Pages."} if request.purpose == "summarise" else next(turns, "Read.")

    with monkeypatch.context() as patch:
        patch.setattr("earnest.run.run.Run.thins_history", thins)
        agent = Agent(ScriptedModel(reply, repeat=True), [page], limits=Limits(steps=50, tokens=10**7))
        assert ("summarise" in agent.run("Read.", run_id="r").usage.by_purpose) == thins
    assert replay(agent, Journal(), "r").ok


def test_replaying_offline_with_a_changed_prompt_reports_it_and_has_no_effects(tmp_path):
    send, sent = outbox()
    record(call("send", text="hi"), "Sent.", tools=[send], instructions="Be brief.\nBe kind.")
    path, before = exported(tmp_path, "r"), Journal().events("r")
    memory = Memory(embeddings=False)
    changed = today(tools=[send], instructions="Be brief.\nBe blunt.", memory=memory)

    with pytest.raises(AssertionError) as caught:
        replay(changed, path)
    assert str(caught.value).startswith("Run r first differs at event 1 (started):")
    assert str(caught.value).endswith("today\n-instructions: Be kind.\n+instructions: Be blunt.")
    assert replay(changed, path, ignore=["instructions"]).effects[0].tool == "send"
    assert sent == ["hi"]
    assert (len(Journal().runs()), Journal().events("r"), memory.entries()) == (1, before, [])


def test_a_changed_schema_is_named_and_then_so_is_the_call_that_it_breaks():
    record(ACME, ANSWER)

    @tool(effect="read", name="price")
    def renamed(ticker: str) -> float:
        """The latest price of a share."""

    assert "+tools.price.parameters.required.0: ticker" in difference(today(tools=[renamed]))
    said = difference(today(tools=[renamed]), ignore=["tools"])
    assert 'of price(symbol="ACME")' in said
    assert "-the call: runs\n+the call: is refused: invalid\nInvalid arguments" in said


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ({"checks": [lambda answer: "Give the currency."]}, "+checks.0: lambda: fail"),
        ({"output": Quote}, "+status: unverified/check_failed"),
        ({"tools": [tool(price, approval=True)]}, "+the call: waits for a person: approval"),
        ({"reflect": "always"}, "+asks a model to: critic"),
        ({"refine": True}, "+asks a model to: refine"),
        ({"plan": Plan.parse("answer = price('BOLT')")}, "+plan: answer = price('BOLT')"),
    ],
)
def test_a_changed_setting_is_reported_where_it_first_matters(change, line):
    record(ACME, ANSWER)
    assert line in difference(today(**change))


def test_a_changed_plan_shows_the_line():
    record(plan=Plan.parse("a = price('ACME')\nanswer = a * 2"))
    said = difference(today(plan=Plan.parse("a = price('ACME')\nanswer = a * 3")))
    assert "-plan: answer = a * 2\n+plan: answer = a * 3" in said


def test_approvals_are_replayed_and_a_lifted_guard_is_caught():
    send, sent = outbox(approval=True)
    agent, _ = record([call("send", text="a"), call("send", text="b")], "Sent.", tools=[send])
    assert replay(today(tools=[send]), Journal(), "r").status == "paused"
    agent.journal.decide("r", "c1", allow=True)
    agent.journal.decide("r", "c2", allow=False)
    result = agent.resume("r")

    asked = []
    assert replay(today(tools=[send], approve=asked.append), Journal(), "r") == result
    assert (sent, asked) == (["a"], [])
    assert "+the call: runs" in difference(today(tools=[tool(send, approval=False)]))


def test_an_unknown_outcome_and_its_decision_are_replayed():
    send = faulty(outbox()[0], TimeoutError)
    agent, _ = record(call("send", text="a"), "Sent.", tools=[send])
    agent.journal.decide("r", "c1", result="sent")
    assert agent.resume("r") == replay(today(tools=[send]), Journal(), "r")


def test_the_critics_question_is_replayed():
    settings = {"plan": Plan.parse("price('ACNE')"), "reflect": "trouble"}
    agent, _ = record(
        verdict("ask", question="Which?"), verdict("retry", arguments={"symbol": "ACME"}), **settings
    )
    agent.journal.decide("r", "c2", result="ACME")
    assert agent.resume("r").ok
    assert replay(today(**settings), Journal(), "r").answer == "41.5"


def test_a_resume_with_a_higher_limit_and_a_second_attempt_are_replayed():
    agent, _ = record(BOLT, call("give_up", reason="No."), ACME, ANSWER, limits=Limits(steps=1))
    assert agent.resume("r", limits=Limits(steps=9)).status == "gave_up"
    assert agent.run("Find the price.", run_id="r").ok
    assert replay(today(), Journal(), "r").answer == ANSWER


def test_sub_agents_that_ran_together_are_checked_inside():
    async def slowly(request):
        await asyncio.sleep(0.01)
        return ANSWER if request.messages[-1].role == "tool" else ACME

    def helper(model, **settings):
        return Agent(model, [price], **settings).as_tool("helper")

    asks = [call("helper", task="One."), call("helper", task="Two.")]
    record(asks, ANSWER, tools=[helper(ScriptedModel(slowly, repeat=True))])
    assert replay(today(tools=[helper(Untouchable())]), Journal(), "r").answer == ANSWER
    said = difference(today(tools=[helper(Untouchable(), checks=[lambda answer: False])]))
    assert "(reviewed), in the sub-agent /c" in said


def test_a_sub_agent_that_paused_is_replayed():
    send, sent = outbox(approval=True)
    child = Agent(ScriptedModel(call("send", text="a"), "Sent."), [send]).as_tool()
    agent, paused = record(call("agent", task="Send."), "Done.", tools=[child])
    agent.journal.decide("r", paused.pending[0].id, allow=True)
    assert agent.resume("r") == replay(today(tools=[child]), Journal(), "r")
    assert sent == ["a"]


def test_an_agent_as_validator_is_replayed_and_missed_when_it_is_gone():
    record(ACME, ANSWER, refine=Refine(validator=Agent(ScriptedModel({"passed": True}))))
    assert replay(today(refine=Refine(validator=Agent(Untouchable()))), Journal(), "r").ok
    assert "+is an agent: false" in difference(today(refine=True))


def test_recorded_waits_are_not_waited_for(tmp_path):
    record(outage("parameter"), ACME, ANSWER, tools=[faulty(price, TimeoutError)])
    path = exported(tmp_path, "r")
    text, waits = re.subn(r'"wait": [\d.e-]+', '"wait": 86400', path.read_text())
    path.write_text(text)
    assert (waits, replay(today(), path).answer) == (2, ANSWER)


REPLIES = [ACME, [ACME, BOLT], call("price", symbol="?"), call("send", text="a"), call("agent", task="Go.")]
REPLIES += [ANSWER, "It is 97.", "", outage("parameter"), outage("quota"), call("give_up", reason="No.")]
REPLIES += [verdict(), verdict("ask", question="Which?"), verdict("retry", arguments={"symbol": "BOLT"})]
REPLIES += [
    {"steps": ["a = goal('Go.')", "b = price('?')", "send(prompt('Say.', a=a))"]},
    critique(3),
    critique(9),
]


@pytest.mark.slow
@hypothesis.settings(max_examples=15)
@hypothesis.given(
    st.lists(st.sampled_from(REPLIES), min_size=8, max_size=25),
    st.fixed_dictionaries(
        {
            "reflect": st.sampled_from(["rules", "trouble", "always"]),
            "plan": st.sampled_from([False, True, Plan.parse("a = price('?')\nb = goal('Go.')\nsend(b)")]),
            "refine": st.booleans(),
            "limits": st.sampled_from([Limits(), Limits(steps=3), Limits(tokens=2500)]),
        }
    ),
    st.booleans(),
)
def test_any_run_replays_against_the_agent_that_made_it(replies, settings, allow):
    model, (send, sent) = ScriptedModel(*replies), outbox(approval=True)
    child = Agent(model, [price, send], store=":memory:").as_tool()
    agent = Agent(model, [price, send, child], store=":memory:", **settings)
    for _ in range(4):
        result = agent.run("Find the price.", run_id="r")
        for waiting in result.pending:
            decision = {"allow": allow} if waiting.reason == "approval" else {"result": "ACME"}
            agent.journal.decide("r", waiting.id, **decision)
    before = len(model.requests), len(sent)
    assert replay(agent, agent.journal, "r").status == result.status
    assert (len(model.requests), len(sent)) == before


def test_checks_get_deps_inputs_and_files_or_can_be_left_out(tmp_path):
    seen = []

    def check(answer, ctx: Context):
        seen.append((ctx.deps, ctx.inputs["scan"].data, ctx.scope))
        return True

    record(ACME, ANSWER, checks=[check], given={"inputs": {"scan": File(PNG)}, "scope": "acme"})
    path = exported(tmp_path, "r", "--whole", "--scope", "acme")
    agent = today(checks=[check], deps=lambda scope, labels: "made")
    replay(agent, path), replay(agent, path, deps="given"), replay(agent, path, ignore=["checks"])
    assert seen[1:] == [("made", PNG, "acme"), ("given", PNG, "acme")]


def test_a_run_that_used_a_secret_replays_without_it():
    @tool(effect="read")
    def key() -> str:
        return "sk-ant-api03-" + "aB3dE5fG7h" * 5

    @tool(effect="read")
    def use(key: str) -> str:
        return "fine"

    replies = call("key"), lambda request: call("use", key=request.messages[-1].text), "Fine."
    _, result = record(*replies, tools=[key, use])
    assert "aB3d" not in result.findings[1].arguments["key"]
    assert replay(today(tools=[key, use]), Journal(), "r").ok


def test_a_file_without_a_needed_result_asks_for_it(tmp_path):
    settings = {"tools": [ledger], "plan": Plan.parse("ledger()")}
    record(**settings)
    with pytest.raises(UsageError, match="--whole"):
        replay(today(**settings), exported(tmp_path, "r"))


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (lambda lines: lines[:-1], "has not ended"),
        (lambda lines: lines[1:], "missing or repeated"),
        (lambda lines: lines * 2, "missing or repeated"),
        (lambda lines: ["[1]"], "not a run's events"),
        (lambda lines: [*lines, "{"], "not a run's events"),
        (lambda lines: [], "holds none"),
        (lambda lines: [*lines, lines[0].replace('"run": "r"', '"run": "s"')], "holds r, s"),
    ],
)
def test_a_spoiled_file_is_refused(tmp_path, spoil, advice):
    record(ACME, ANSWER)
    path = exported(tmp_path, "r")
    path.write_text("\n".join(spoil(path.read_text().splitlines())))
    with pytest.raises(UsageError, match=advice):
        replay(today(), path)


def test_mistaken_arguments_are_refused(tmp_path):
    for arguments, named, advice in [
        ([tmp_path / "none"], {}, "Cannot read"),
        ([Journal()], {}, "run_id="),
        ([Journal(), "none"], {}, "no run none"),
        ([None], {}, "a Journal or the path"),
        ([Journal(), "r"], {"ignore": ["answer"]}, "cannot ignore 'answer'"),
    ]:
        with pytest.raises(UsageError, match=advice):
            replay(today(), *arguments, **named)
