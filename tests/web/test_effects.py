"""What the viewer says that a run has done, may have done and has not, however the doubt arose."""

import pytest

from earnest import ToolError
from earnest.testing import call
from earnest.web import page
from tests.support.bank import ACTIONS, PAY, Bank, acting
from tests.web.viewing import parse

DROPPED = ConnectionResetError("reset by peer")
BUSY = ToolError("Busy.", retry=True)


def standings(agent):
    effects = parse(page(agent.journal, "r")).all(".effect")
    return [effect["class"].removeprefix("effect is-") for effect in effects]


def decided(agent, decisions):
    result = agent.run("Pay.", run_id="r")
    for decision in decisions:
        agent.journal.decide("r", result.pending[0].id, **decision)
        result = agent.resume("r")
    return agent


RERUN, HAPPENED, NOT_MADE = {"rerun": True}, {"result": "R-A"}, {"not_made": True}


@pytest.mark.parametrize(
    ("faults", "decisions", "shown"),
    [
        ([BUSY], [], ["made"]),
        ([DROPPED], [], ["in-doubt"]),
        ([DROPPED], [HAPPENED], ["made"]),
        ([DROPPED, DROPPED], [RERUN, RERUN], ["in-doubt", "in-doubt", "made"]),
        ([DROPPED, DROPPED], [RERUN, HAPPENED], ["in-doubt", "made"]),
        ([DROPPED, DROPPED], [RERUN, NOT_MADE], ["ruled-out", "ruled-out"]),
        ([DROPPED, ToolError("Declined.")], [RERUN], ["in-doubt"]),
    ],
)
def test_each_attempt_in_doubt_is_shown_until_it_is_accounted_for(faults, decisions, shown):
    bank = Bank(*(("before", fault) for fault in faults))
    assert standings(decided(bank.agent(PAY, "Done."), decisions)) == shown


@pytest.mark.parametrize(
    ("decision", "shown"), [(RERUN, ["in-doubt", "made"]), (HAPPENED, ["made"]), (NOT_MADE, ["ruled-out"])]
)
def test_a_decision_on_a_repeat_is_about_the_call_before_it(decision, shown):
    agent = Bank(("before", KeyError("receipt"))).agent(PAY, PAY, "Done.")
    assert standings(decided(agent, [decision])) == shown


@pytest.mark.parametrize("action", ACTIONS)
def test_it_does_not_matter_who_made_the_call(action):
    agent = acting(action, [Bank(("after", DROPPED)).tool()], "pay", order="A")
    assert standings(decided(agent, [RERUN])) == ["in-doubt", "made"]


@pytest.mark.parametrize(("when", "shown"), [("after", ["made"]), ("before", ["made", "ruled-out"])])
def test_reconcile_leaves_no_doubt(when, shown):
    bank = Bank((when, DROPPED))
    assert standings(decided(bank.agent(PAY, "Done.", reconcile=bank.find), [])) == shown


def test_an_idempotent_write_that_was_retried_is_one_write():
    assert standings(decided(Bank(("after", DROPPED)).agent(PAY, "Done.", effect="idempotent"), [])) == [
        "made"
    ]


def test_the_verdict_says_that_a_write_has_been_undone_since():
    bank = Bank()
    agent = decided(bank.agent(PAY, "I have paid A.", undo=bank.take_back), [])
    assert parse(page(agent.journal, "r")).all(".undone-since") == []
    agent.undo("r")
    shown = parse(page(agent.journal, "r"))
    assert shown.one("#verdict", "header", ".undone-since").text.startswith("1 write undone since it ended.")
    assert 'Undo of pay(order="A", usd=5) undone' in shown.one("#timeline").text


@pytest.mark.parametrize(
    ("effect", "decisions", "words"),
    [
        ("irreversible", [], "Not run Held for approval"),
        ("write", [], "It gave no result Held, as it may have happened"),
        ("write", [HAPPENED], "Found to have happened by"),
    ],
)
def test_the_timeline_tells_a_call_that_never_ran_from_one_in_doubt(effect, decisions, words):
    agent = decided(Bank(("after", DROPPED)).agent(PAY, "Done.", effect=effect), decisions)
    timeline = parse(page(agent.journal, "r")).one("#timeline")
    assert words in " ".join([*timeline.texts(".gist")[:1], *timeline.texts(".aside")])


def test_a_conversation_shows_what_was_undone_and_what_may_have_happened(viewer):
    bank = Bank((None, None), ("after", DROPPED))
    agent = bank.agent(PAY, "Done.", call("pay", order="B"), store=viewer.store, undo=bank.take_back)
    agent.run("Pay A.", run_id="paid", conversation="payments")
    agent.run("Pay B.", conversation="payments")
    agent.undo("paid")
    first, second = viewer.page("conversation", id="paid").all(".thread", "section")
    assert (len(first.all(".undone-since")), first.all(".did")) == (1, [])
    assert second.texts(".did") == ['may have done pay(order="B")']
