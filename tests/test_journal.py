"""Looking at runs, the one writer, a store that fails, and what is never stored."""

import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from earnest import Context, Journal, Limits, Plan, UsageError, events, tool
from earnest.testing import HANG, call, faulty, outage
from tests.support.crashing import python
from tests.support.till import Till, ending, text_of, wait_until

TEA, NOTE, REFUND = call("price", item="tea"), call("note", text="a"), call("refund", usd=5)
KEY = "made-up-7Qx2Lm9Zt4Vb"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def sql(statement):
    with closing(sqlite3.connect(os.environ["EARNEST_STORE"], timeout=30, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def stored_bytes():
    """Read in another process: closing a file here would drop this one's SQLite locks."""
    store = Path(os.environ["EARNEST_STORE"])
    read = "import sys; sys.stdout.write(ascii([open(name, 'rb').read() for name in sys.argv[1:]]))"
    return python("-c", read, *store.parent.iterdir()).stdout


@pytest.fixture
def live():
    """A run `r` that is inside a write until `release` is set, and the future of its result."""
    till, inside, release = Till(), threading.Event(), threading.Event()

    @tool(effect="write")
    def hold():
        inside.set()
        return release.wait(60)

    with ThreadPoolExecutor() as pool:
        agent = till.agent(call("hold"), NOTE, "Done.", tools=[hold, till.note])
        result = pool.submit(agent.run, "Hold.", run_id="r")
        assert inside.wait(60)
        yield till, release, result
        release.set()


def test_a_journal_lists_filters_and_reads_runs_with_no_agent():
    done = Till().agent(TEA, "It is 42.").run("Price tea.", labels={"user": "ada"})
    paused = Till().agent(REFUND).run("Refund jam.")
    journal = Journal()
    assert [(run.run_id, run.status) for run in journal.runs()] == [
        (paused.run_id, "paused"),
        (done.run_id, "answered"),
    ]
    assert [run.labels for run in journal.runs(search="TEA")] == [{"user": "ada"}]
    assert [run.reason for run in journal.runs(status="paused")] == ["approval"]
    assert (journal.get(done.run_id), journal.get(paused.run_id)) == (done, paused)


def test_following_yields_each_later_event_once_until_the_run_ends(live):
    _, release, result = live
    followed = Journal().follow("r", after=2)
    seen = [next(followed)]
    assert Journal().get("r") is None
    release.set()
    assert [*seen, *followed] == Journal().events("r")[2:]
    assert result.result().ok


def test_cancelling_lets_a_write_end_and_leaves_the_run_resumable(live):
    till, release, result = live
    Journal().cancel("r")
    threading.Timer(1.5, release.set).start()
    stopped = result.result()
    assert (ending(stopped), [effect.tool for effect in stopped.effects]) == ("stopped cancelled", ["hold"])
    assert (till.agent(NOTE, "Done.").resume("r").ok, till.done) == (True, ["note a"])


def test_a_cancel_that_arrives_during_a_short_write_holds_back_the_next_one(live):
    till, release, result = live
    Journal().cancel("r")
    release.set()
    assert (ending(result.result()), till.done) == ("stopped cancelled", [])


def test_cancelling_a_paused_run_does_not_approve_its_call():
    till = Till()
    till.agent(REFUND).run("Refund.", run_id="r")
    Journal().cancel("r")
    assert ending(Journal().get("r")) == "stopped cancelled"
    assert (ending(till.agent().resume("r")), till.done) == ("paused approval", [])


def test_a_live_run_cannot_be_deleted(live):
    with pytest.raises(UsageError, match="still running"):
        Journal().delete("r")


def test_deleting_a_run_leaves_none_of_its_text():
    big = tool(lambda: "marmalade " * 5000, name="big", effect="read")
    agent = Till().agent(call("big"), "Done.", tools=[big])  # While it lives, the store's files stay put.
    agent.run("Find marmalade.", run_id="r")
    assert "marmalade" in stored_bytes()
    Journal().delete("r")
    assert (Journal().runs(), "marmalade" in stored_bytes()) == ([], False)


@pytest.mark.slow
def test_the_journal_grows_in_step_with_the_run():
    page = tool(lambda n: f"page {n} " + "x" * 1000, name="page", effect="read")
    agent = Till().agent(*(call("page", n=n) for n in range(200)), "Done.", tools=[page])
    assert agent.run("Read.", limits=Limits(steps=300, tokens=10**8)).ok
    assert sql("SELECT sum(length(body)) FROM earnest_events")[0][0] < 1_000_000


def test_a_writer_whose_run_was_taken_over_makes_no_further_effect():
    def overtaken(_):
        sql("UPDATE earnest_runs SET expires = 0")  # As if this process had been frozen past its lease.
        results.append(ThreadPoolExecutor().submit(successor.resume, "r").result())
        return NOTE

    till, results = Till(), []
    successor = till.agent(NOTE, "Noted.")
    stale = till.agent(overtaken).run("Note.", run_id="r")
    assert (ending(stale), till.done) == ("stopped journal", ["note a"])
    assert results[0].ok
    assert Journal().get("r") == results[0]


@pytest.mark.parametrize(
    ("refused", "done", "resumed"),
    [("asked", [], "answered"), ("invoked", [], "answered"), ("observed", ["note a"], "paused")],
)
def test_a_journal_that_cannot_be_written_stops_the_run_before_its_next_effect(refused, done, resumed):
    till = Till()
    agent = till.agent([NOTE, call("note", text="b")], "Noted.")
    sql(
        f"CREATE TRIGGER full BEFORE INSERT ON earnest_events WHEN new.type = '{refused}' "
        "BEGIN SELECT raise(ABORT, 'disk is full'); END"
    )
    result = agent.run("Note.", run_id="r")
    assert (ending(result), till.done, len(result.effects)) == ("stopped journal", done, len(done))
    assert "disk is full" in result.detail
    sql("DROP TRIGGER full")
    assert (agent.resume("r").status, till.done.count("note a")) == (resumed, 1)


FILL_THE_DISK = """
import resource, sys
from earnest.testing import call
from tests.support.till import Till, ending

def fill(_=None):
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
    return call("note", text="a")

till = Till()
agent = till.agent(fill)
if sys.argv[1] == "before":
    fill()
print(ending(agent.run("Note.")), till.done)
"""


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_full_disk_gives_a_result_and_no_effect(when):
    ran = python("-c", FILL_THE_DISK, when)
    assert ran.stdout == "stopped journal []\n", ran.stderr[-600:]


@pytest.mark.parametrize("secret", [KEY, TOKEN], ids=["known", "patterned"])
def test_a_secret_reaches_neither_the_store_nor_the_model_nor_the_result(secret, monkeypatch):
    monkeypatch.setenv("X_API_KEY", KEY)

    @tool(effect="irreversible")
    def leak(how: str):
        if how == "raise":
            raise RuntimeError(f"refused {secret}")
        return {"small": f"has {secret}", "large": f"{'x ' * 9000} {secret} {'y ' * 9000}"}[how]

    till = Till()
    leaks = [call("leak", how=how) for how in ("raise", "small", "large")]
    agent = till.agent(leaks, outage("parameter"), f"It is {secret}", f"It is {secret}", tools=[leak])
    given = {"inputs": {"in": secret}, "labels": {"tag": secret}, "deps": "only-in-deps", "run_id": "r"}
    for waiting in agent.run(f"Use {secret} now.", **given).pending:
        agent.journal.decide("r", waiting.id, allow=True, note=f"with {secret}")
    streamed = list(agent.stream(f"Use {secret} now.", **given))
    shown = [item.model_dump_json() for item in streamed if not isinstance(item, events.TextDelta)]
    everything = "".join([stored_bytes(), *map(text_of, till.model.requests), *shown])
    assert len(streamed[-1].effects) == 2
    assert (secret in everything, "only-in-deps" in everything) == (False, False)


@pytest.mark.parametrize("route", ["model", "plan"])
def test_a_tool_gets_the_real_secret_that_another_returned(route):
    used = []
    tools = [tool(lambda: TOKEN, name="login", effect="read"), tool(lambda key: used.append(key), name="use")]
    replies = (call("login"), lambda request: call("use", key=request.messages[-1].text), "Done.")
    plan = Plan.parse("use(login())") if route == "plan" else None
    assert (Till().agent(*replies, tools=tools, plan=plan).run("Go.").ok, used) == (True, [TOKEN])


@pytest.mark.parametrize("source", ["login()", "given", "context"])
def test_after_a_resume_no_tool_gets_a_placeholder_for_a_secret(source):
    used = []

    @tool(effect="irreversible")
    def use(ctx: Context, key: dict | None = None):
        used.append(key or ctx.inputs["given"])

    tools = [tool(lambda: {"with": TOKEN}, name="login", effect="read"), use]
    agent = Till().agent(tools=tools, plan=Plan.parse(f"use({source.removesuffix('context')})"))
    inputs = {} if source == "login()" else {"given": {"with": TOKEN}}
    agent.journal.decide("r", agent.run("Go.", inputs=inputs, run_id="r").pending[0].id, allow=True)
    try:
        agent.resume("r")
    except UsageError:
        agent.run("Go.", inputs=inputs, run_id="r")
    assert used == [{"with": TOKEN}]


def test_a_hung_read_does_not_hold_up_a_cancel():
    till = Till()
    agent = till.agent(TEA, tools=[faulty(till.price, HANG)])
    result = ThreadPoolExecutor().submit(agent.run, "Price.", run_id="r")
    wait_until(lambda: Journal().runs() and isinstance(Journal().events("r")[-1], events.Invoked))
    Journal().cancel("r")
    assert ending(result.result(60)) == "stopped cancelled"
