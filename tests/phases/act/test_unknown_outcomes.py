"""A write that ends with no result: what is listed, when the run pauses, and what `reconcile` settles."""

import errno
import smtplib
import ssl
import subprocess
import threading
import time
from urllib.error import HTTPError

import pytest

from earnest import Agent, Limits, Plan, ToolError, UsageError, events, tool
from earnest.testing import ScriptedModel, call, program, replay
from tests.support.agents import run, verdict
from tests.support.bank import ACTIONS, PAY, Bank, acting
from tests.support.postgres import store_url  # noqa: F401
from tests.support.till import ending, events_of

HANG_UPS = [
    subprocess.TimeoutExpired("pay", 1),
    smtplib.SMTPServerDisconnected("Connection unexpectedly closed"),
    ssl.SSLEOFError(),
    BrokenPipeError(),
    OSError(errno.EHOSTUNREACH, "No route to host"),
]
OTHERS = [KeyError("receipt"), EOFError(), HTTPError("http://bank.test", 429, "Slow down", {}, None)]
DROPPED = ConnectionResetError("reset by peer")


@pytest.mark.parametrize("error", HANG_UPS, ids=repr)
def test_any_timeout_or_hang_up_pauses_at_once(error):
    bank = Bank(("after", error))
    result = bank.agent(PAY, PAY, "Paid.").run("Pay.")
    assert (ending(result), bank.paid, result.pending[0].id) == ("paused unknown_outcome", ["A"], "c1")


@pytest.mark.parametrize("error", OTHERS, ids=repr)
@pytest.mark.parametrize("replies", [(PAY, PAY), ([PAY, PAY],)], ids=["next turn", "same turn"])
def test_after_any_other_exception_the_same_call_pauses(error, replies):
    bank = Bank(("after", error))
    result = bank.agent(*replies, "Paid.").run("Pay.")
    assert (ending(result), bank.paid, result.pending[0].id) == ("paused unknown_outcome", ["A"], "c2")
    (failure,) = result.failures
    assert failure.may_have_happened and "may have happened" in failure.error


def test_after_any_other_exception_the_run_goes_on_with_other_calls():
    bank = Bank(("before", KeyError("A")))
    result = bank.agent(PAY, call("pay", order="B"), "Done.").run("Pay.")
    assert (result.pending, bank.paid) == ([], ["B"])


def test_a_tool_error_leaves_no_doubt():
    bank = Bank(("before", ToolError("The card was declined.")))
    result = bank.agent(PAY, PAY, "Paid.").run("Pay.")
    assert (ending(result), bank.paid, result.failures[0].may_have_happened) == ("answered", ["A"], False)


@pytest.mark.parametrize(("decision", "paid"), [({"result": "R-A"}, ["A"]), ({"rerun": True}, ["A", "A"])])
def test_a_person_settles_the_second_call(decision, paid):
    bank = Bank(("after", KeyError("receipt")))
    agent = bank.agent(PAY, PAY, "Paid.")
    agent.run("Pay.", run_id="r")
    agent.journal.decide("r", "c2", **decision)
    assert (ending(agent.resume("r")), bank.paid) == ("answered", paid)
    assert replay(agent, agent.journal, "r").ok


def test_an_isolated_write_that_raises_is_not_made_again(tmp_path):
    @tool(effect="write", isolated=True)
    def pay() -> None:
        with (tmp_path / "paid").open("a") as file:
            file.write("A")
        raise ValueError("unreadable receipt")

    ran = run(call("pay"), call("pay"), "Paid.", tools=[pay])
    assert (ran.outcome, (tmp_path / "paid").read_text()) == ("paused/unknown_outcome", "A")


@pytest.mark.parametrize("again", ["program", "critic", "new attempt at a plan"])
def test_nobody_repeats_a_write_that_may_have_happened(again):
    bank = Bank(("after", KeyError("receipt")))
    plan = Plan.parse("pay(order='A')")
    if again == "program":
        code = "try:\n    pay('A')\nexcept Exception:\n    pay('A')"
        agent = bank.agent(program(code), settings={"action": "program", "evidence": "off"})
    elif again == "critic":
        critic = ScriptedModel(verdict("retry", arguments={"order": "A", "usd": 5.0}), repeat=True)
        agent = bank.agent(settings={"plan": plan, "critic": critic, "reflect": "trouble"})
    else:
        agent = bank.agent(settings={"plan": plan})
        agent.run("Pay.", run_id="r")
    assert (agent.run("Pay.", run_id="r").ok, bank.paid) == (False, ["A"])


@pytest.mark.parametrize(
    ("action", "effect"), [*((each, "write") for each in ACTIONS), ("call", "idempotent")]
)
def test_a_write_that_the_deadline_cuts_off_is_listed_as_one_that_may_have_happened(action, effect):
    began = threading.Event()

    @tool(effect=effect)
    def pay(order: str) -> None:
        began.set()
        time.sleep(5)

    agent = acting(action, [pay], "pay", order="A")
    seconds = 0.3
    while not began.is_set():  # A busy machine may need longer to get as far as the write.
        result = agent.run("Pay A.", run_id="r", limits=Limits(seconds=seconds))
        seconds *= 2
    for seen in (result, agent.journal.get("r")):
        doubtful = [failure.tool for failure in seen.failures if failure.may_have_happened]
        assert (ending(seen), doubtful) == ("stopped time", ["pay"])


def test_a_write_is_listed_between_a_decision_and_the_resume():
    agent = Bank(("after", DROPPED)).agent(PAY)
    agent.run("Pay.", run_id="r")
    agent.journal.decide("r", "c1", rerun=True)
    assert [failure.may_have_happened for failure in agent.journal.get("r").failures] == [True]


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(("when", "attempts"), [("before", 2), ("after", 1)])
@pytest.mark.parametrize("once", [False, True])
def test_reconcile_settles_a_hang_up_with_no_person(store_url, action, when, attempts, once):  # noqa: F811
    bank = Bank((when, DROPPED))
    pay = bank.tool(reconcile=bank.find, once=once, retries=0)
    agent = acting(action, [pay], "pay", store_url, order="A")
    result = agent.run("Pay A.")
    assert (result.pending, bank.paid, len(bank.keys)) == ([], ["A"], attempts)
    assert [effect.result for effect in result.effects] == [{"receipt": "R-A"}]
    assert bank.looked == [(bank.keys[-1], {"order": "A", "usd": 5})]
    assert [event.happened for event in events_of(events.Reconciled, agent, result)] == [when == "after"]


@pytest.mark.parametrize(("when", "effects"), [("before", 0), ("after", 1)])
def test_reconcile_settles_any_other_exception_too(when, effects):
    bank = Bank((when, KeyError("receipt")))
    result = bank.agent(PAY, "Done.", reconcile=bank.find).run("Pay.")
    assert (len(result.effects), len(bank.keys)) == (effects, 1)
    assert not any(failure.may_have_happened for failure in result.failures)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("found", [False, 0, "", [], {}])
def test_an_empty_answer_from_reconcile_settles_nothing(found, when):
    bank = Bank((when, DROPPED))

    async def find(ctx, args):
        return found

    result = bank.agent(PAY, "Done.", reconcile=find).run("Pay.")
    assert (ending(result), result.effects, len(bank.keys)) == ("paused unknown_outcome", [], 1)
    assert f"its reconcile gave {found!r}, where it must give None" in result.detail


def test_a_reconcile_that_raises_leaves_it_to_a_person():
    bank = Bank(("after", DROPPED))
    result = bank.agent(PAY, reconcile=lambda ctx, args: 1 / 0).run("Pay.")
    assert (ending(result), bank.paid) == ("paused unknown_outcome", ["A"])
    assert "ZeroDivisionError" in result.detail


def test_a_write_that_never_gets_through_ends_as_down():
    bank = Bank(*[("before", DROPPED)] * 9)
    result = bank.agent(PAY, "It failed.", reconcile=bank.find).run("Pay.")
    (failure,) = result.failures
    assert (len(bank.keys), failure.kind, failure.may_have_happened, result.ok) == (4, "down", False, False)


@pytest.mark.parametrize("cut_by", ["timeout", "deadline"])
def test_a_write_that_lands_after_it_was_given_up_on_is_not_made_again(cut_by):
    paid, looked = [], threading.Event()

    def find(ctx, args):
        receipt = "receipt" if paid else None
        looked.set()
        return receipt

    @tool(effect="write", reconcile=find, backoff=0.001, timeout=0.05 if cut_by == "timeout" else 60)
    def pay() -> str:
        looked.wait()
        paid.append(1)
        return "receipt"

    agent = Agent(ScriptedModel(call("pay"), "Paid."), [pay])
    if cut_by == "deadline":
        agent.run("Pay.", run_id="r", limits=Limits(seconds=0.5))
    result = agent.run("Pay.", run_id="r", limits=Limits(seconds=60))
    assert (ending(result), paid) == ("answered", [1])


def test_a_reconciled_run_replays_without_asking_again():
    bank = Bank(("before", DROPPED), ("after", DROPPED))
    agent = bank.agent(PAY, "Paid.", reconcile=bank.find)
    agent.run("Pay.", run_id="r")
    assert (replay(agent, agent.journal, "r").ok, len(bank.looked)) == (True, 2)


def test_the_approval_of_a_repeat_says_that_it_is_one():
    asked = []
    settings = {"approve": lambda pending: asked.append(pending.detail) or True}
    Bank().agent(PAY, PAY, PAY, "Paid.", effect="irreversible", settings=settings).run("Pay twice.")
    assert ["It is a repeat" in detail and "R-A" in detail for detail in asked] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"once": ["orders"]}, "not one of its parameters"),
        ({"once": ["ctx"]}, "not one of its parameters"),
        ({"guard": ["account"]}, "not one of its parameters"),
        ({"guard": True}, "list of its parameters' names"),
        ({"once": []}, "is empty"),
        ({"once": True, "effect": "read"}, 'effect="write"'),
        ({"reconcile": lambda ctx, args: None, "effect": None}, 'effect="write"'),
        ({"reconcile": lambda args: None}, r"function of \(ctx, args\)"),
        ({"undo": "refund"}, r"function of \(ctx, args, result\)"),
    ],
)
def test_an_option_that_would_protect_nothing_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        Bank().agent(**options)


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("once", [False, True])
def test_a_write_that_a_person_says_was_not_made_does_not_run_and_leaves_no_doubt(action, once):
    bank = Bank(("before", DROPPED))
    agent = acting(action, [bank.tool(once=once)], "pay", order="A")
    (waiting,) = agent.run("Pay.", run_id="r").pending
    agent.journal.decide("r", waiting.id, not_made=True)
    result = agent.resume("r")
    (failure,) = [failure for failure in result.failures if failure.id == waiting.id]
    assert (failure.kind, failure.may_have_happened) == ("denied", False)
    assert (result.ok, result.effects, bank.paid) == (False, [], [])


def test_the_model_cannot_make_it_anyway_without_approval():
    bank = Bank(("before", DROPPED))
    agent = bank.agent(PAY, PAY, "Paid.")
    agent.run("Pay.", run_id="r")
    agent.journal.decide("r", "c1", not_made=True, note="The order is void.")
    result = agent.resume("r")
    assert (ending(result), bank.paid) == ("paused approval", [])
    assert "already said not to" in result.pending[0].detail
    assert "The order is void." in result.failures[0].error


@pytest.mark.parametrize(("once", "conversation"), [(True, None), (False, "talk")])
def test_a_later_run_may_make_a_write_that_was_not_made(once, conversation):
    bank = Bank(("before", DROPPED))
    first = bank.agent(PAY, "I could not pay.", once=once)
    first.run("Pay.", run_id="r", conversation=conversation)
    first.journal.decide("r", "c1", not_made=True)
    first.resume("r")
    assert bank.agent(PAY, "Paid.", once=once).run("Pay now.", conversation=conversation).ok
    assert bank.paid == ["A"]


def test_a_write_that_was_not_made_is_in_no_doubt_if_the_run_is_then_cancelled():
    agent = Bank(("before", DROPPED)).agent(PAY)
    agent.run("Pay.", run_id="r")
    agent.journal.decide("r", "c1", not_made=True)
    agent.journal.cancel("r")
    assert [failure.may_have_happened for failure in agent.journal.get("r").failures] == [False]


UNREADABLE = ("before", KeyError("receipt"))
RERUN, HAPPENED, NOT_MADE = {"rerun": True}, {"result": "R-A"}, {"not_made": True}


@pytest.mark.parametrize(
    ("decisions", "in_doubt"),
    [([NOT_MADE], []), ([RERUN, NOT_MADE], []), ([HAPPENED], ["c1"]), ([RERUN, HAPPENED], ["c1", "c2"])],
)
def test_that_a_write_is_not_there_clears_each_earlier_call_for_it(decisions, in_doubt):
    agent = Bank(UNREADABLE, UNREADABLE).agent(PAY, *[PAY] * len(decisions), "I could not pay.")
    result = agent.run("Pay.", run_id="r")
    for decision in decisions:
        agent.journal.decide("r", result.pending[0].id, **decision)
        result = agent.resume("r")
    assert [failure.id for failure in result.failures if failure.may_have_happened] == in_doubt
    assert [failure.id for failure in result.failures if "may have happened" in failure.error] == in_doubt


def test_a_call_that_was_cleared_can_be_owned_up_to_and_leaves_nothing_to_undo():
    agent = Bank(UNREADABLE).agent(PAY, PAY, "I could not pay.")
    agent.run("Pay.", run_id="r")
    agent.journal.decide("r", "c2", not_made=True)
    assert agent.resume("r").status == "gave_up"
    assert agent.undo("r").kept == []


def test_reconcile_clears_an_earlier_call_too():
    bank = Bank(UNREADABLE)

    def find(ctx, args):
        bank.looked.append(args)
        if len(bank.looked) == 1:
            raise ConnectionError("the bank is away")

    result = bank.agent(PAY, PAY, "Paid.", reconcile=find).run("Pay.")
    assert (bank.paid, [failure.may_have_happened for failure in result.failures]) == (["A"], [False])
