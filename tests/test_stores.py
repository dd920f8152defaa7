# ruff: noqa: F811
import gc
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from earnest.core.errors import UsageError
from earnest.core.store import Fenced, Row, RunKey, RunSummary, StoreError
from earnest.stores import open_store
from tests.support.postgres import administer, database_name, postgres_url, store_url  # noqa: F401

KEY = RunKey("", "r1")
PRELUDE = """
import os, signal, sys, time
from earnest.core.store import *
from earnest.stores import open_store
store, key = open_store(sys.argv[1]), RunKey("", "r1")
line = RunSummary(run_id="r1", task="t", status="running", started=1, updated=1)
"""


@pytest.fixture
def store(store_url):
    return open_store(store_url)


def append(store, lease, *bodies, first=1, blobs=None, **fields):
    fields = {"task": "t", "status": "running", "started": 1, "updated": 1} | fields
    summary = RunSummary(run_id=lease.key.run_id, scope=lease.key.scope or None, **fields)
    rows = [Row(seq, "noted", body) for seq, body in enumerate(bodies, first)]
    store.append(lease, rows, blobs or {}, summary, sync=False)


def add_run(store, run_id, scope="", status="answered", **fields):
    lease = store.claim(RunKey(scope, run_id))
    append(store, lease, "{}", status=status, **fields)
    store.release(lease)


def ids(runs):
    return [run.run_id for run in runs]


def let_leases_lapse(store):
    with store.transaction() as db:
        db.execute("UPDATE earnest_runs SET expires = expires - 11")


@contextmanager
def process(script, *arguments):
    command = [sys.executable, "-c", PRELUDE + script, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def refusal(where):
    with pytest.raises(UsageError) as caught:
        open_store(where)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_events_and_blobs_come_back_as_written(store):
    lease = store.claim(KEY)
    append(store, lease, "a", "b", blobs={"h": b"\0\xff"})
    append(store, lease, "c", first=3, blobs={"h": b"\0\xff"}, steps=2)
    assert store.events(KEY) == ["a", "b", "c"]
    assert store.events(KEY, after=2) == ["c"]
    assert store.blob(KEY, "h") == b"\0\xff"
    assert store.summary(KEY).steps == 2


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


def test_each_memory_store_is_its_own():
    first = open_store(":memory:")
    add_run(first, "a")
    assert (ids(first.runs(None)), open_store(":memory:").runs(None)) == (["a"], [])


def test_the_default_is_the_variable_and_then_the_data_folder(tmp_path, monkeypatch):
    assert open_store(None) is open_store(os.environ["EARNEST_STORE"])
    monkeypatch.delenv("EARNEST_STORE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    open_store(None)
    assert list(tmp_path.rglob("earnest/journal.db"))


@pytest.mark.parametrize("existing", [True, False])
def test_the_files_are_private(tmp_path, existing):
    path = tmp_path / "what? 100% #1.db"
    if existing:
        path.touch(0o644)
    store = open_store(path)
    add_run(store, "a")
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3


def test_a_deleted_run_is_gone_from_the_disk(tmp_path):
    store = open_store(tmp_path / "j.db")
    add_run(store, "kept")
    lease = store.claim(RunKey("", "needle"))
    for seq in range(1, 30):
        append(
            store, lease, "needle " * 40 * seq, first=seq, task="needle", blobs={str(seq): b"needle" * 999}
        )
    store.delete(lease)
    assert ids(store.runs(None)) == ["kept"]
    assert not [file for file in tmp_path.iterdir() if b"needle" in file.read_bytes()]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE customers (name)", "another program's"),
        (
            "CREATE TABLE earnest_format (version); INSERT INTO earnest_format VALUES (2000)",
            "upgrade Earnest",
        ),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, script, message):
    path = tmp_path / "theirs.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = (path.read_bytes(), path.stat().st_mode)
    assert message in refusal(path)
    assert (path.read_bytes(), path.stat().st_mode) == before
    assert list(tmp_path.iterdir()) == [path]


def test_an_unusable_place_is_refused_in_a_sentence(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("Not a database at all. " * 20)
    assert "not a database" in refusal(notes)
    assert "Not a directory" in refusal(notes / "j.db")
    assert "folder" in refusal(tmp_path)
    assert "path" in refusal("")
    assert "path" in refusal(7)
    assert "hunter2" not in refusal("mysql://me:hunter2@localhost/db")
    assert notes.read_text() == "Not a database at all. " * 20


def test_a_truncated_file_is_refused(tmp_path):
    add_run(open_store(tmp_path / "j.db"), "a")
    gc.collect()
    (tmp_path / "cut.db").write_bytes((tmp_path / "j.db").read_bytes()[:9000])
    assert "malformed" in refusal(tmp_path / "cut.db")


def test_a_full_disk_fails_the_append_and_loses_nothing(tmp_path):
    store = open_store(tmp_path / "j.db")
    lease = store.claim(KEY)
    append(store, lease, "a")
    store.database.execute("PRAGMA max_page_count = 20")
    with pytest.raises(StoreError, match="full"):
        append(store, lease, "x" * 500_000, first=2)
    append(store, lease, "b", first=2)
    assert store.events(KEY) == ["a", "b"]


@pytest.mark.parametrize(
    "form", ["me:hunter2@{}/db", "{}/db?password=hunter2", "me:a@hunter2@{}", "me:hunter2%@{}"]
)
def test_a_postgres_refusal_never_shows_the_password(form):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "hunter2" not in refusal("postgresql://" + form.format(f"127.0.0.1:{unused.getsockname()[1]}"))


def disconnect_everyone(url):
    sql = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    administer(sql, database_name(url))


@pytest.mark.heavy
def test_postgres_reconnects_after_a_lost_connection(postgres_url):
    store = open_store(postgres_url)
    lease = store.claim(KEY)
    disconnect_everyone(postgres_url)
    append(store, lease, "a")
    disconnect_everyone(postgres_url)
    assert store.events(KEY) == ["a"]


@pytest.mark.heavy
def test_postgres_that_is_gone_fails_appends_until_it_is_back(postgres_url):
    store = open_store(postgres_url)
    lease = store.claim(KEY)
    administer(f"ALTER DATABASE {database_name(postgres_url)} ALLOW_CONNECTIONS false")
    disconnect_everyone(postgres_url)
    for _ in range(50):
        with pytest.raises(StoreError, match="cannot be used"):
            append(store, lease, "lost")
    administer(f"ALTER DATABASE {database_name(postgres_url)} ALLOW_CONNECTIONS true")
    append(store, lease, "a")
    assert store.events(KEY) == ["a"]


@pytest.mark.heavy
def test_a_writer_frozen_inside_a_transaction_does_not_block_takeover(postgres_url):
    script = """
lease = store.claim(key)
try:
    with store.transaction():
        store.append(lease, [Row(1, "noted", "stale")], {}, line, sync=False)
        print(flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
except StoreError:
    try:
        store.renew(lease)
    except Fenced:
        print("fenced")
"""
    store = open_store(postgres_url)
    with process(script, postgres_url) as child:
        child.stdout.readline()
        deadline = time.monotonic() + 30
        while not (lease := store.claim(KEY)) and time.monotonic() < deadline:
            time.sleep(0.2)
        append(store, lease, "new")
        child.send_signal(signal.SIGCONT)
        assert child.stdout.readline() == "fenced\n"
    assert store.events(KEY) == ["new"]
