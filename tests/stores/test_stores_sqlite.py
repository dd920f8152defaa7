import gc
import os
import sqlite3
from contextlib import closing

import pytest

from earnest import Agent, Limits, tool
from earnest.core.store import RunKey, StoreError
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call
from tests.support.stores import KEY, add_run, append, ids, refusal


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


@pytest.mark.slow
def test_the_journal_grows_linearly(tmp_path):
    @tool(effect="read")
    def page(number: int) -> str:
        return f"page {number} ".ljust(1000, "x")

    def size_after(steps):
        path = tmp_path / f"{steps}.db"
        model = ScriptedModel(*(call("page", number=n) for n in range(steps)), "Read.")
        agent = Agent(model, [page], limits=Limits(steps=999, tokens=10**9), store=path)
        assert len(agent.run("Read every page.").findings) == steps
        open_store(path).database.close()
        return path.stat().st_size

    half, whole = size_after(100), size_after(200)
    assert whole < min(1_000_000, 2 * half)
