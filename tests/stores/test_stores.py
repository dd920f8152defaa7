# ruff: noqa: F811
import asyncio
import gc
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from earnest import Agent, Journal, tool
from earnest.core.store import Fenced, RunKey, StoreError
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call
from tests.support.postgres import store_url  # noqa: F401
from tests.support.stores import KEY, add_run, append, ids, let_leases_lapse, process, refusal


@pytest.fixture
def store(store_url):
    return open_store(store_url)


def test_events_and_blobs_come_back_as_written(store):
    lease = store.claim(KEY)
    append(store, lease, "a", "b", blobs={"h": b"\0\xff"})
    append(store, lease, "c", first=3, blobs={"h": b"\0\xff"}, steps=2)
    assert store.events(KEY) == ["a", "b", "c"]
    assert store.events(KEY, after=2) == ["c"]
    assert store.blob(KEY, "h") == b"\0\xff"
    assert store.summary(KEY).steps == 2


def test_a_result_of_megabytes_comes_back_whole(store_url):
    text = "".join(f"línea {n}\n" for n in range(200_000))
    agent = Agent(
        ScriptedModel(call("log"), "Done."), [tool(lambda: text, name="log", effect="read")], store=store_url
    )
    result = agent.run("Read the log.")
    assert Journal(store_url).value(result.run_id, result.findings[0].id) == text


@pytest.mark.parametrize("text", ["a\0b", "\x01\x02\x01\x03\0", "'; DROP TABLE x; -- %s ? \\", "日本語 🙂"])
def test_any_text_stays_text(store, text):
    key = RunKey(text, text)
    append(store, store.claim(key), text, task=text, conversation=text)
    assert store.events(key) == [text]
    assert [run.task for run in store.runs(text, search=text, conversation=text)] == [text]


def test_an_append_is_all_or_nothing(store):
    lease = store.claim(KEY)
    append(store, lease, "b", first=2)
    with pytest.raises(StoreError):
        append(store, lease, "a", "b again", steps=9)
    assert (store.events(KEY), store.summary(KEY).steps) == (["b"], 0)


def test_scopes_keep_runs_apart(store):
    append(store, store.claim(RunKey("a", "r")), "mine", blobs={"h": b"mine"})
    assert store.claim(RunKey("b", "r"))
    assert store.events(RunKey("b", "r")) == store.runs("b") == store.runs("") == []
    with pytest.raises(StoreError, match="no blob"):
        store.blob(RunKey("b", "r"), "h")
    assert ids(store.runs(None)) == ["r"]


def test_a_run_has_one_writer_at_a_time(store):
    with ThreadPoolExecutor(8) as pool:
        (first,) = filter(None, pool.map(store.claim, [KEY] * 8))
    store.release(first)
    assert store.claim(KEY).epoch > first.epoch


def test_a_writer_that_was_taken_over_can_change_nothing(store):
    old = store.claim(KEY)
    append(store, old, "a")
    let_leases_lapse(store)
    new = store.claim(KEY)
    for attempt in (store.renew, store.delete, lambda lease: append(store, lease, "stale", first=2)):
        with pytest.raises(Fenced):
            attempt(old)
    store.release(old)
    append(store, new, "b", first=2)
    assert store.events(KEY) == ["a", "b"]


def test_an_append_renews_a_lapsed_lease_that_nobody_took(store):
    lease = store.claim(KEY)
    append(store, lease, "a")
    let_leases_lapse(store)
    assert store.summary(KEY).status == "crashed"
    append(store, lease, "b", first=2)
    assert store.summary(KEY).status == "running"
    assert store.claim(KEY) is None


def test_renewing_keeps_a_quiet_run_held(store):
    lease = store.claim(KEY)
    let_leases_lapse(store)
    store.renew(lease)
    assert store.claim(KEY) is None


def test_an_epoch_is_not_reused_after_a_delete(store):
    old = store.claim(KEY)
    append(store, old, "a")
    store.delete(old)
    assert store.claim(KEY).epoch > old.epoch
    with pytest.raises(Fenced):
        append(store, old, "stale")
    assert store.events(KEY) == []


def test_a_claim_with_no_events_leaves_no_trace(store):
    lease = store.claim(KEY)
    assert store.summary(KEY) is None
    store.release(lease)
    with store.transaction() as db:
        assert db.execute("SELECT * FROM earnest_runs").rows == []


def test_a_cancel_request_outlasts_a_takeover_but_not_a_release(store):
    lease = store.claim(KEY)
    append(store, lease, "a")
    assert not store.renew(lease)
    store.request_cancel(KEY)
    let_leases_lapse(store)
    lease = store.claim(KEY)
    assert store.renew(lease)
    store.release(lease)
    assert not store.renew(store.claim(KEY))


@pytest.mark.parametrize("reaped", [True, False])
def test_a_dead_writers_run_is_free_at_once(store, store_url, reaped):
    script = "store.append(store.claim(key), [], {}, line, sync=False); print(flush=True); time.sleep(60)"
    with process(script, store_url) as child:
        child.stdout.readline()
        assert store.claim(KEY) is None
        assert ids(store.runs(None, status="running")) == ["r1"]
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | (0 if reaped else os.WNOWAIT))
        if sys.platform != "linux":
            let_leases_lapse(store)
        assert store.runs(None, status="running") == []
        assert ids(store.runs(None, status="crashed")) == ["r1"]
        assert store.claim(KEY)


def test_lists_are_filtered_and_newest_first(store):
    add_run(store, "a", started=1, task="Größe: 100% sure", conversation="c")
    add_run(store, "b", started=3, task="100 sure", status="paused")
    add_run(store, "Z_z", started=2, task="other", conversation="c")
    assert ids(store.runs("")) == ["b", "Z_z", "a"]
    assert ids(store.runs("", limit=1)) == ids(store.runs("", status="paused")) == ["b"]
    assert ids(store.runs("", before=3)) == ids(store.runs("", conversation="c")) == ["Z_z", "a"]
    assert ids(store.runs("", search="GRÖSSE")) == ids(store.runs("", search="100%")) == ["a"]
    assert ids(store.runs("", search="_")) == ["Z_z"]


def test_a_batch_cannot_spend_past_its_cap(store):
    store.set_cap("b", 1.0)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: store.spend("b", 0.1), range(30))) == 10
    assert store.spend("b", -0.25, force=True)
    assert [store.spend("b", usd) for usd in (0.3, 0.25)] == [False, True]
    store.set_cap("b", 1.5)
    assert [store.spend("b", usd) for usd in (0.6, 0.5)] == [False, True]
    assert store.spend("a batch with no cap", 1000)


def test_a_transaction_can_hold_other_tables_and_rolls_back(store):
    with store.transaction() as db:
        db.execute("CREATE TABLE earnest_notes (note TEXT)")
    with pytest.raises(KeyError), store.transaction() as db:
        db.execute("INSERT INTO earnest_notes VALUES (?)", "lost")
        raise KeyError
    with store.transaction() as db:
        assert db.execute("SELECT * FROM earnest_notes").rows == []


@pytest.mark.slow
def test_eight_processes_share_one_new_store(store_url):
    script = f"""
import sys
from earnest.core.store import *
from earnest.stores import open_store
print(flush=True), sys.stdin.readline()
store = open_store({store_url!r})
for run in range(10):
    lease = store.claim(RunKey(sys.argv[1], str(run)))
    line = RunSummary(run_id=str(run), task="t", status="running", started=1, updated=1)
    for seq in range(1, 11):
        store.append(lease, [Row(seq, "noted", "{{}}")], {{}}, line, sync=seq == 5)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [subprocess.Popen([sys.executable, "-c", script, str(n)], **pipes) for n in range(8)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    assert [child.wait() for child in children] == [0] * 8
    store = open_store(store_url)
    assert {len(store.events(RunKey(str(n), str(run)))) for n in range(8) for run in range(10)} == {10}


def test_a_store_works_on_both_sides_of_a_fork(store, store_url):
    script = """
lease = store.executor.submit(store.claim, key).result()
if os.fork() == 0:
    store.executor.submit(store.append, lease, [Row(1, "noted", "child")], {}, line, sync=False).result()
    sys.exit()
os.wait()
store.executor.submit(store.append, lease, [Row(2, "noted", "parent")], {}, line, sync=False).result()
"""
    with process(script, store_url) as child:
        assert child.wait(30) == 0
    assert store.events(KEY) == ["child", "parent"]


def test_a_busy_store_does_not_hold_up_exit(store_url):
    script = """
def hang():
    with store.transaction():
        time.sleep(3600)
store.executor.submit(hang)
time.sleep(0.1)
"""
    with process(script, store_url) as child:
        assert child.wait(30) == 0


def test_one_place_has_one_store_and_its_thread_ends_with_it(store_url):
    store = open_store(store_url)
    assert open_store(store_url) is store
    thread = store.executor.submit(threading.current_thread).result()
    store.executor.submit(store.runs, None).result()
    del store
    gc.collect()
    thread.join(10)
    assert not thread.is_alive()


def test_a_newer_store_is_refused(store, store_url):
    with store.transaction() as db:
        db.execute("UPDATE earnest_format SET version = 99")
    assert "format 99" in refusal(store_url)


@tool(effect="read")
async def page(number: int) -> str:
    """Read a page."""
    return f"page {number} ".ljust(1000, "x")


@pytest.mark.slow
def test_500_runs_at_once_meet_no_lock_error(store_url):
    def reply(request):
        return "Read." if request.messages[-1].role == "tool" else call("page", number=1)

    agent = Agent(ScriptedModel(reply, repeat=True), [page], store=store_url)

    async def run_all():
        return await asyncio.gather(*(agent.arun("Read a page.") for _ in range(500)))

    assert [result.status for result in asyncio.run(run_all())] == ["answered"] * 500
    assert len(agent.journal.runs(status="answered", limit=1000)) == 500
