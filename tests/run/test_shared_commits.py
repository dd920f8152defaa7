# ruff: noqa: F811
"""Runs that wait for the store together share its commits, and nothing else."""

import asyncio
import threading

import pytest

from earnest import Agent, Context, Journal, tool
from earnest.core.store import RunKey
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call
from tests.support.postgres import postgres_url, store_url  # noqa: F401
from tests.support.proxy import Proxy

NAMES = [f"r{n}" for n in range(20)]


def crowd(where, send, names=NAMES, before_reply=lambda task: None):
    """Runs that each make one write. The store's thread is held up before each step, so they keep in step."""
    store = open_store(where)

    def reply(request):
        before_reply(request.messages[0].text)
        return "Done." if request.messages[-1].role == "tool" else call("send")

    async def run_all():
        agent = Agent(ScriptedModel(reply, repeat=True), [send], store=where)
        runs = asyncio.gather(*(agent.arun(f"Send {name}", run_id=name) for name in names))
        while not runs.done():
            go_on = threading.Event()
            store.executor.submit(go_on.wait)
            await asyncio.sleep(0.02)
            go_on.set()
        return runs.result()

    return asyncio.run(run_all())


def sender(where):
    """A write that notes the last event that was stored when it ran."""
    stored = {}

    @tool(effect="write")
    async def send(ctx: Context) -> str:
        stored.setdefault(ctx.run_id, []).append(Journal(where).events(ctx.run_id)[-1].type)
        return "sent " * 5000  # It is stored as a blob.

    return send, stored


def assert_whole(where, name):
    store, key = open_store(where), RunKey("", name)
    events = Journal(where).events(name)
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert (events[-1].type, store.summary(key).status) == ("ended", "answered")
    (blob,) = [event.blob for event in events if event.type == "observed"]
    assert store.blob(key, blob) == b"sent " * 5000
    assert [run.run_id for run in store.runs("", search=f"send {name}", status="answered")].count(name) == 1
    assert store.claim(key)


def test_runs_share_commits_and_each_intent_is_synced_before_its_write(store_url, monkeypatch):
    store, shared = open_store(store_url), []
    append_all = store.append_all

    def noted(appends, *, sync):
        append_all(appends, sync=sync)
        shared.append(([row.type for append in appends for row in append.rows], sync))

    monkeypatch.setattr(store, "append_all", noted)
    send, stored = sender(store_url)
    assert all(result.ok for result in crowd(store_url, send))
    assert stored == {name: ["invoked"] for name in NAMES}
    assert {sync for types, sync in shared if "invoked" in types} == {True}
    for name in NAMES:
        assert_whole(store_url, name)


def test_a_run_that_is_taken_over_fails_alone(store_url):
    def take_over(task):
        if task == "Send r7":
            open_store(store_url).database.execute("UPDATE earnest_runs SET claims = 9 WHERE run_id = 'r7'")

    send, stored = sender(store_url)
    results = crowd(store_url, send, before_reply=take_over)
    assert {result.run_id: result.reason for result in results if not result.ok} == {"r7": "journal"}
    assert set(stored) == set(NAMES) - {"r7"}
    assert Journal(store_url).events("r7")[-1].type == "asked"


def test_a_run_that_is_started_twice_at_once_is_done_once(store_url):
    send, stored = sender(store_url)
    assert all(result.ok for result in crowd(store_url, send, ["a", "b", "a"]))
    assert stored == {"a": ["invoked"], "b": ["invoked"]}


def test_a_shared_renewal_tells_only_the_run_that_is_cancelled(store_url):
    store = open_store(store_url)
    leases = store.claim_new([RunKey("", name) for name in "abc"])
    store.request_cancel(RunKey("", "b"))
    assert store.renew_all(leases) == [False, True, False]


@pytest.mark.heavy
@pytest.mark.parametrize("when", ["before", "after"])
def test_runs_carry_on_when_any_shared_commit_is_cut(postgres_url, when):
    with Proxy(postgres_url) as proxy:
        open_store(proxy.url)
        for nth in range(1, 100):
            proxy.commits = proxy.cuts = 0
            proxy.cut_when = {nth: when}.get
            names = [f"{name}{nth}" for name in "abc"]
            send, stored = sender(postgres_url)
            assert all(result.ok for result in crowd(proxy.url, send, names))
            assert stored == {name: ["invoked"] for name in names}
            for name in names:
                assert_whole(postgres_url, name)
            if not proxy.cuts:
                break
        assert 6 < nth < 99
