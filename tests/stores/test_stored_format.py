"""A store that any released version wrote still opens and resumes."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import pytest

from earnest import Journal, Limits, Memory, UsageError
from earnest.core.events import StoredEvent
from earnest.core.store import RunKey
from earnest.stores import open_store, overview, schema
from earnest.testing import call
from earnest.web import page
from earnest.workers import tables
from tests.fixtures.since_format_2 import SCOPE, shop
from tests.fixtures.stored_format import CATALOGUE, LEARNED, PLAN, agent, remembering
from tests.support.till import ending

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUNS_BY_FORMAT = {1: 9, 2: 23}
since_format_2 = pytest.mark.parametrize("version", [each for each in RUNS_BY_FORMAT if each >= 2])
this_format = pytest.mark.parametrize("version", [schema.FORMAT])


def execute(store, script):
    with closing(sqlite3.connect(store)) as database:
        database.executescript(script)


def rows(store, query):
    with closing(sqlite3.connect(store)) as database:
        return database.execute(query).fetchall()


@pytest.fixture(params=RUNS_BY_FORMAT)
def version(request):
    return request.param


@pytest.fixture
def store(version, tmp_path):
    dump = (FIXTURES / f"format-{version}.sql").read_text(encoding="utf-8")
    execute(tmp_path / "old.db", f"PRAGMA synchronous = OFF; {dump}")
    return tmp_path / "old.db"


def test_every_format_has_a_fixture():
    assert list(RUNS_BY_FORMAT) == list(range(1, schema.FORMAT + 1)), (
        "run python -m tests.fixtures.stored_format"
    )


@this_format
def test_a_new_store_has_the_tables_of_its_formats_fixture(store, tmp_path):
    Journal(tmp_path / "new.db")
    for query in ("SELECT name, sql FROM sqlite_master ORDER BY name", "SELECT version FROM earnest_format"):
        assert rows(tmp_path / "new.db", query) == rows(store, query), "a change to them needs a new format"


@this_format
def test_the_fixture_fills_every_table_and_has_every_kind_of_event(store):
    names = [name for (name,) in rows(store, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert [name for name in names if not rows(store, f"SELECT 1 FROM {name}")] == []
    kinds = {kind.model_fields["type"].default for kind in get_args(get_args(StoredEvent)[0])}
    assert {kind for (kind,) in rows(store, "SELECT type FROM earnest_events")} == kinds


def stored_runs(store):
    """Each run's events as they are in the file, before Earnest has opened it."""
    query = "SELECT scope, run_id, body FROM earnest_events JOIN earnest_runs ON id = run ORDER BY run, seq"
    runs = {}
    for scope, run_id, body in rows(store, query):
        runs.setdefault((scope or None, run_id), []).append(json.loads(body))
    return runs


def every_run(journal):
    return [*journal.runs(), *journal.runs(scope=SCOPE)]


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, item in items for leaf in leaves(item, (*path, key))}


def test_every_field_of_every_event_is_read_back(store, version):
    stored = stored_runs(store)
    journal, read = Journal(store), {}
    for run in every_run(journal):
        events = journal.events(run.run_id, scope=run.scope)
        read[run.scope, run.run_id] = [event.model_dump(mode="json") for event in events]
    assert len(stored) == RUNS_BY_FORMAT[version]
    assert leaves(stored) - leaves(read) == set()


def test_every_run_has_a_page(store, version):
    journal = Journal(store)
    shown = [run.task in page(journal, run.run_id, scope=run.scope) for run in every_run(journal)]
    assert shown == [True] * RUNS_BY_FORMAT[version]


def test_a_finished_run_gives_its_result_and_its_blobs(store):
    result = agent(store, done=(done := [])).resume("finished")
    assert (ending(result), result.answer, done) == ("verified", "It was 42.", [])
    assert [(effect.tool, effect.arguments) for effect in result.effects] == [("refund", {"usd": 42})]
    assert Journal(store).value("finished", result.findings[0].id) == CATALOGUE


@since_format_2
def test_a_blob_that_was_stored_in_pieces_is_read_whole(store):
    """A result of over a megabyte is stored so. The fixture would be too large with one."""
    execute(
        store,
        """
        INSERT INTO earnest_blobs SELECT run, name || '/000000000100', substr(data, 101) FROM earnest_blobs
            WHERE run = 1;
        UPDATE earnest_blobs SET name = name || '/000000000000', data = substr(data, 1, 100)
            WHERE run = 1 AND name NOT LIKE '%/%';
        """,
    )
    assert rows(store, "SELECT count(*) FROM earnest_blobs WHERE name LIKE '%/%'") == [(2,)]
    assert Journal(store).value("finished", "c1") == CATALOGUE


def test_a_paused_plan_runs_only_its_approved_step(store):
    journal, done = Journal(store), []
    journal.decide("paused", journal.get("paused").pending[0].id, allow=True)
    assert (agent(store, plan=PLAN, done=done).resume("paused").answer, done) == ("refunded", ["refund"])


@pytest.mark.parametrize(
    ("run_id", "listed", "expected", "calls"),
    [
        ("stopped", "stopped", "answered", []),
        ("killed-in-price", "crashed", "answered", ["price"]),
        ("killed-in-note", "crashed", "paused unknown_outcome", []),
    ],
)
def test_an_unfinished_run_resumes(store, run_id, listed, expected, calls):
    assert Journal(store).runs(search=run_id)[0].status == listed
    result = agent(store, "It is 42.", done=(done := [])).resume(run_id, limits=Limits(steps=9))
    assert (ending(result), done) == (expected, calls)


@pytest.mark.parametrize(("run_id", "calls"), [("stopped", []), ("killed-in-price", ["price"])])
def test_a_run_keeps_to_calls_under_an_agent_that_now_writes_programs(store, run_id, calls):
    replies = (call("catalogue"), "It is 42.")
    resumer = agent(store, *replies, done=(done := []), action="program")
    result = resumer.resume(run_id, limits=Limits(steps=9))
    assert (ending(result), done) == ("answered", [*calls, "catalogue"])


def test_memory_is_recalled_in_its_own_scope(store):
    memory = Memory(store, embeddings=False)
    assert {entry.kind for entry in memory.recall(LEARNED)} == {"recipe", "lesson", "summary"}
    assert [entry.task for entry in memory.recall("Wrap the parcel.", scope="other")] == ["Wrap a parcel."]
    assert not memory.recall("Wrap the parcel.")


def test_memory_that_was_indexed_under_other_stems_is_recalled(store):
    # The release that wrote this row had "wrapp" and "delivery" for stems.
    keys = (f"other lesson {stem}".encode() for stem in ("", "wrapp", "delivery"))
    words = " ".join(f"w{hashlib.sha256(key).hexdigest()[:12]}" for key in keys)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(
            "UPDATE earnest_memory SET body = replace(body, 'Wrap a parcel', 'Wrapping a delivery')"
        )
        database.execute("UPDATE earnest_memory_words SET words = ? WHERE rowid = 7", [words])
        database.execute("DELETE FROM earnest_settings WHERE name = 'stemmer'")
    recalled = Memory(store, embeddings=False).recall("Wrapping deliveries.", scope="other")
    assert [entry.task for entry in recalled] == ["Wrapping a delivery."]


def test_a_recipe_is_still_graduated(store):
    learner, memory = remembering(store, done=(done := []))
    result = learner.run(LEARNED, inputs={"product": "bun"})
    assert (ending(result), result.usage.model_calls, done) == ("verified", 0, ["price"])
    assert [entry.wins for entry in memory.entries() if entry.kind == "recipe"] == [3]


def test_a_conversation_goes_on_with_its_evidence(store):
    result = agent(store, "It was 42.", done=[]).run("What was its price?", conversation="talk")
    assert (ending(result), result.evidence["42"].source) == ("answered", "turn-1/c1")


@since_format_2
def test_a_paused_program_goes_on_from_its_approved_call(store):
    journal, done = Journal(store), []
    waiting = journal.get("paused-program", scope=SCOPE).pending[0]
    journal.decide("paused-program", waiting.id, allow=True, scope=SCOPE)
    result = shop(store, done=done, action="program").resume("paused-program", scope=SCOPE)
    assert (ending(result), result.answer, done) == ("answered", "refunded", ["refund"])
    assert [effect.tool for effect in result.effects] == ["book", "refund"]


@since_format_2
@pytest.mark.parametrize(
    ("run_id", "settings", "expected", "calls"),
    [
        ("killed-in-book", {"booked": ["A-4"]}, "answered", []),
        ("killed-in-book", {}, "answered", ["book"]),
        ("killed-in-refund", {"action": "program"}, "paused unknown_outcome", []),
        ("long", {}, "answered", []),
    ],
)
def test_a_tenants_unfinished_run_resumes(store, run_id, settings, expected, calls):
    resumer = shop(store, "It is in hand.", done=(done := []), **settings)
    result = resumer.resume(run_id, scope=SCOPE, limits=Limits(steps=20))
    assert (ending(result), done) == (expected, calls)


@since_format_2
@pytest.mark.parametrize(("order", "calls"), [("A-1", []), ("A-2", ["book"])], ids=["made", "undone"])
def test_a_once_write_is_made_again_only_if_it_was_undone(store, order, calls):
    booker = shop(store, call("book", order=order), "It is booked.", done=(done := []))
    assert (ending(booker.run("Book it.", scope=SCOPE)), done) == ("answered", calls)


@since_format_2
def test_a_write_can_still_be_undone_but_only_once(store):
    undoer = shop(store, done=(done := []))
    assert undoer.undo("booked", scope=SCOPE).ok and undoer.undo("undone", scope=SCOPE).ok
    assert done == ["cancel A-1"]


@since_format_2
def test_a_budget_keeps_its_count_with_the_call_that_a_crash_cut_off(store):
    ((period, tokens),) = rows(store, "SELECT period, tokens FROM earnest_budgets")
    balance = open_store(store).balance(SCOPE, period)
    assert (balance.spent.tokens, balance.reserved.tokens) == (tokens, 0)
    resumer = shop(store, call("price", item="tea"), "It is 42.", done=[])
    assert ending(resumer.resume("killed-in-model", scope=SCOPE)) == "answered"


@since_format_2
def test_a_parked_run_wakes_and_spends_from_its_batch(store):
    opened, journal = open_store(store), Journal(store)
    assert tables.stirred(opened, "default") == []
    journal.decide("parked", journal.get("parked", scope=SCOPE).pending[0].id, allow=True, scope=SCOPE)
    assert [key for key, _ in tables.stirred(opened, "default")] == [RunKey(SCOPE, "parked")]
    assert not opened.spend("nightly", 3.0)
    assert opened.spend("nightly", 2.9)


@since_format_2
def test_a_run_is_found_by_its_stored_details(store):
    assert [run.run_id for run in overview.find(open_store(store), SCOPE, search="leaflet", limit=9)] == [
        "long"
    ]


def test_a_store_from_a_newer_version_is_refused_untouched(store):
    execute(store, "UPDATE earnest_format SET version = 999")
    before = store.read_bytes()
    with pytest.raises(UsageError, match="upgrade Earnest"):
        Journal(store)
    assert store.read_bytes() == before
