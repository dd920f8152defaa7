# ruff: noqa: F811
"""Counting and finding runs by cause, and reading each scope's spending."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from earnest import Agent, Budget, Journal, Limits, ToolError
from earnest.core.budget import Period
from earnest.stores import open_store, overview, schema, search
from earnest.testing import ScriptedModel
from tests.support.bank import PAY, Bank
from tests.support.postgres import postgres_url, store_url  # noqa: F401
from tests.support.stores import add_run, ids

FORMAT_1 = Path(__file__).parents[1] / "fixtures/format-1.sql"


def found(store, words, scope=""):
    assert search.gather_details(store.database, scope, seconds=60) == 0
    return ids(overview.find(store, scope, search=words, limit=50))


def test_a_run_of_format_1_is_counted_by_cause_and_found_by_its_details(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript(FORMAT_1.read_text(encoding="utf-8"))
    store = open_store(tmp_path / "old.db")
    assert overview.count_by_cause(store, "", None) == {
        ("paused", "approval"): 1,
        ("stopped", "steps"): 1,
        ("crashed", "in_a_write"): 1,
        ("crashed", "elsewhere"): 1,
    }
    assert overview.count_for_inbox(store, "") == 2
    assert found(store, "steps") == ["stopped"]
    assert found(store, "catalogue") == ["finished"]
    assert {"learned-tea", "learned-jam"} <= set(found(store, "item"))


@pytest.mark.heavy
def test_a_postgres_store_of_format_1_gains_its_reasons(postgres_url):
    import psycopg

    summaries = {
        "stopped": r'{"task":"\u0000 \"reason\":\"time\"","status":"stopped","reason":"steps"}',
        "gave_up": '{"task":"t","status":"gave_up","reason":null,"labels":{"reason":"mine"}}',
    }
    types = {"serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytes": "BYTEA"}
    with psycopg.connect(postgres_url) as connection:
        for step in schema.MIGRATIONS[0]:
            for statement in step["postgres"] if isinstance(step, dict) else [step]:
                connection.execute(statement.format_map(types))
        connection.execute("UPDATE earnest_format SET version = 1")
        insert = (
            "INSERT INTO earnest_runs (scope, run_id, started, status, summary) VALUES ('', %s, 1, %s, %s)"
        )
        for status, summary in summaries.items():
            connection.execute(insert, (status, status, summary))
    counts = overview.count_by_cause(open_store(postgres_url), "", None)
    assert counts == {("stopped", "steps"): 1, ("gave_up", ""): 1}


def test_a_run_is_found_by_what_it_has_done_since_the_last_search(store_url):
    bank = Bank(("before", ToolError("Die Straße ist 100% gesperrt.\0")), ("before", ToolError("No funds.")))
    agent = bank.agent(PAY, PAY, "I could not pay.", store=store_url)
    agent.run("Do it.", run_id="r", scope="acme", limits=Limits(steps=1))
    store = open_store(store_url)
    assert found(store, "STRASSE ist 100%", "acme") == found(store, "steps", "acme") == ["r"]
    assert found(store, "no funds", "acme") == found(store, "1_0", "acme") == found(store, "pay") == []
    agent.resume("r", scope="acme", limits=Limits(steps=9))
    assert found(store, "no funds", "acme") == ["r"]


def test_the_search_that_picks_runs_to_prune_is_no_wider_than_it_was(tmp_path):
    Bank().agent(PAY, "Done.", store=tmp_path / "s.db").run("Do it.", run_id="r")
    assert found(open_store(tmp_path / "s.db"), "pay") == ["r"]
    assert Journal(tmp_path / "s.db").runs(search="pay") == []


def test_a_search_that_runs_out_of_time_says_how_many_runs_are_unread():
    store = open_store(":memory:")
    for number in range(450):
        add_run(store, f"r{number}")
    assert [search.gather_details(store.database, "", seconds=0) for _ in range(3)] == [250, 50, 0]


def test_a_cause_follows_its_run(store_url):
    bank = Bank()
    agent = bank.agent(PAY, "Paid.", store=store_url, undo=bank.take_back)
    agent.run("Pay.", run_id="r", limits=Limits(steps=1))
    store = open_store(store_url)
    assert overview.count_by_cause(store, "", None) == {("stopped", "steps"): 1}
    agent.undo("r")
    assert overview.count_by_cause(store, "", None) == {("stopped", "cancelled"): 1}
    assert ids(overview.find(store, "", status="stopped", reason="cancelled", limit=9)) == ["r"]
    assert overview.count_by_cause(store, "other", None) == {}


def test_spending_has_the_latest_caps_and_keeps_to_a_scope(store_url):
    def greet(scope, budget):
        model = ScriptedModel("Hello.", price=(10, 50))
        Agent(model, store=store_url, budget=budget).run("Greet me.", scope=scope)

    greet("acme", Budget(usd=1, per="month"))
    greet("acme", Budget(usd=2, tokens=10**12, per="month"))
    greet("zenith", Budget(usd=0, per="month"))
    store, periods = open_store(store_url), [Period.current("month").name]
    acme, zenith = overview.spending(store, None, periods)
    assert (acme.spent, acme.usd_cap, acme.tokens_cap) == (
        Journal(store_url).spent("month", scope="acme"),
        2,
        10**12,
    )
    assert (zenith.usd_cap, zenith.tokens_cap, zenith.share) == (0, None, 1)
    assert overview.spending(store, "zenith", periods) == [zenith]
