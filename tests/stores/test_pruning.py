# ruff: noqa: F811
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import pytest

from earnest import Agent, Journal
from earnest.core.store import RunKey
from earnest.stores import open_store
from earnest.stores.pruning import prune
from earnest.testing import ScriptedModel, call
from tests.support.agents import outbox, price
from tests.support.postgres import store_url  # noqa: F401
from tests.support.stores import add_run, append, ids

DAY = 86_400


def prune_month(store):
    return prune(store, "", time.time() - 30 * DAY, status=None, search=None)


def fill(store, count, size=0):
    with store.transaction():
        for number in range(count):
            add_run(store, f"old{number}", blobs={"result": os.urandom(size)})


def long_ago(monkeypatch, work):
    then = time.time() - 40 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        return work()


@pytest.mark.parametrize("change", ["ended", "paused", "held", "deleted"])
def test_a_run_that_changes_while_the_prune_is_under_way_is_left_alone(store_url, monkeypatch, change):
    store = open_store(store_url)
    fill(store, 3)
    list_runs = store.runs

    def list_and_then_change(*arguments, **options):
        listed = list_runs(*arguments, **options)
        lease = store.claim(RunKey("", "old1"))
        if change == "ended":
            append(store, lease, "{}", first=2, status="answered", updated=time.time())
        if change == "paused":
            append(store, lease, "{}", first=2, status="paused")
        if change == "deleted":
            store.delete(lease)
        if change != "held":
            store.release(lease)
        return listed

    monkeypatch.setattr(store, "runs", list_and_then_change)
    assert prune_month(store) == 2
    assert ids(list_runs("")) == ([] if change == "deleted" else ["old1"])


def test_a_run_that_a_scheduler_still_asks_for_is_kept(store_url, monkeypatch):
    send, sent = outbox()
    model = ScriptedModel(call("send", text="hello"), "Done.", call("send", text="hello"), "Done.")
    agent = Agent(model, [send], store=store_url)
    long_ago(monkeypatch, lambda: [agent.run("Send hello.", run_id=name) for name in ("daily", "forgotten")])
    assert agent.run("Send hello.", run_id="daily").ok
    assert prune_month(open_store(store_url)) == 1
    assert agent.run("Send hello.", run_id="daily").ok
    assert (ids(agent.journal.runs()), len(sent)) == (["daily"], 2)


def test_a_conversation_in_use_keeps_its_old_turns_and_so_repeats_no_write(store_url, monkeypatch):
    send, sent = outbox()
    hello = call("send", text="hello")
    model = ScriptedModel(hello, "Done.", hello, "Done.", "Hello.", hello, "Done.")
    agent = Agent(model, [send], store=store_url)
    for name in ("live", "over"):
        long_ago(monkeypatch, partial(agent.run, "Send hello.", conversation=name))
    agent.run("Are you there?", conversation="live")
    assert prune_month(open_store(store_url)) == 1
    agent.run("Send hello.", conversation="live")
    assert ([run.conversation for run in agent.journal.runs()], len(sent)) == (["live"] * 3, 2)


def test_a_turn_that_waits_keeps_its_conversation_unless_its_status_is_named(store_url):
    store = open_store(store_url)
    add_run(store, "waits", conversation="desk", status="paused")
    add_run(store, "later", conversation="desk", started=2)
    assert prune_month(store) == 0
    assert prune(store, "", time.time(), status="paused", search=None) == 1
    assert ids(store.runs("")) == ["later"]


def test_a_message_that_comes_while_the_prune_is_under_way_keeps_its_conversation(store_url, monkeypatch):
    store = open_store(store_url)
    add_run(store, "old", conversation="desk")
    delete_if = store.delete_if

    def add_a_turn_first(key, test):
        add_run(store, "new", conversation="desk", started=time.time(), updated=time.time())
        return delete_if(key, test)

    monkeypatch.setattr(store, "delete_if", add_a_turn_first)
    assert prune_month(store) == 0


@pytest.mark.parametrize("is_from_format_1", [False, True])
def test_the_files_shrink_to_what_is_left(tmp_path, is_from_format_1):
    path = tmp_path / "journal.db"
    if is_from_format_1:  # Its files were made without auto_vacuum.
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    store = open_store(path)
    fill(store, 100, size=100_000)
    add_run(store, "new", updated=time.time(), blobs={"result": b"kept"})
    assert prune_month(store) == 100
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 500_000
    assert store.blob(RunKey("", "new"), "result") == b"kept"


@pytest.mark.slow
def test_a_task_runs_while_another_process_prunes(tmp_path):
    path = tmp_path / "journal.db"
    store = open_store(path)
    fill(store, 1)
    store.database.execute(
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 29999) "
        "INSERT INTO earnest_runs (scope, run_id, started, status, summary) "
        "SELECT scope, 'old' || n, started, status, replace(summary, 'old0', 'old' || n) "
        "FROM earnest_runs, numbers"
    )
    agent = Agent(ScriptedModel(call("price", symbol="ACME"), "It is 41.5."), [price], store=path)
    assert Agent(ScriptedModel("Hello."), store=path).run("Warm up.").ok
    command = [sys.executable, "-m", "earnest", "runs", "--prune", "30d", "--store", str(path)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as pruning:
        try:
            while store.summary(RunKey("", "old29999")):
                assert pruning.poll() is None
                time.sleep(0.01)
            assert agent.run("Find the price of ACME.").ok
            assert Journal(path).runs(search="old0")
        finally:
            pruning.kill()
