"""The store, in SQL that SQLite and Postgres both speak."""

import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, TypeVar

from pydantic import ValidationError

from earnest.core.budget import Amount, Balance, Reservation
from earnest.core.once import OnceRecord
from earnest.core.store import (
    LEASE_SECONDS,
    Append,
    Fenced,
    Lease,
    Row,
    RunKey,
    RunSummary,
    StoreError,
    piece_name,
)
from earnest.stores import budgets, once, processes
from earnest.stores.database import ConnectionLost, Database
from earnest.stores.search import like_pattern, searchable
from earnest.stores.thread import StoreThread

# An epoch is a run's row id and then its count of claims. Row ids are never reused, so nor are epochs.
_MAX_CLAIMS = 2**24
_EPOCH = f"id * {_MAX_CLAIMS} + claims"
# Conditions on a run's row: that a lease still holds it, and that it has a key.
_HELD = "id = ? AND claims = ? AND holder <> ''"
_NAMED = "scope = ? AND run_id = ?"
_LAST_OFFSET = 999_999_999_999
_ROUNDING_USD = 1e-9
_NO_LIMIT = 2**62


P = ParamSpec("P")
T = TypeVar("T")


def _safe_to_repeat(
    method: Callable[Concatenate["SqlStore", P], T],
) -> Callable[Concatenate["SqlStore", P], T]:
    """Mark a method that does no harm if it runs twice, and so is run again if the connection breaks."""

    def retried(store: "SqlStore", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return store.database.retry(lambda: method(store, *args, **kwargs))

    return retried


class SqlStore:
    """A `core.store.Store`, which says what each method promises."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.executor: Executor = StoreThread()
        self._renewal = f"expires = {database.now} + {LEASE_SECONDS}"
        self._lapsed = f"expires <= {database.now}"
        weakref.finalize(self, database.close)

    def transaction(self, *, sync: bool = False) -> AbstractContextManager[Database]:
        """A transaction for features that keep tables of their own, named `earnest_...`."""
        return self.database.transaction(sync=sync)

    def claim(self, key: RunKey) -> Lease | None:
        return self._claim(key, processes.new_holder())

    @_safe_to_repeat
    def _claim(self, key: RunKey, claimant: str) -> Lease | None:
        run, claims, holder, lapsed = self._find_or_create(key)
        if holder == claimant:  # An earlier try was committed, and only its reply was lost.
            return Lease(key, run * _MAX_CLAIMS + claims)
        if not lapsed and not processes.is_dead(holder):
            return None
        with self.transaction() as db:
            won = db.execute(
                f"UPDATE earnest_runs SET claims = claims + 1, holder = ?, {self._renewal} "
                f"WHERE id = ? AND claims = ? AND ({self._lapsed} OR ?)",
                *(claimant, run, claims, not lapsed),
            ).changed
            if not won:
                # On Postgres, that waited for an earlier try that was still being committed.
                mine = "SELECT 1 FROM earnest_runs WHERE id = ? AND holder = ?"
                won = len(db.execute(mine, run, claimant).rows)
        if not won:
            return None
        return Lease(key, run * _MAX_CLAIMS + claims + 1)

    def claim_new(self, keys: Sequence[RunKey]) -> list[Lease | None]:
        return self._claim_new({processes.new_holder(): key for key in keys})

    @_safe_to_repeat
    def _claim_new(self, keys: Mapping[str, RunKey]) -> list[Lease | None]:
        """`keys` has each by its claimant. They are sorted, so that two processes lock them in one order."""
        given, values = _table(sorted((*key, claimant) for claimant, key in keys.items()))
        with self.transaction() as db:
            db.execute(
                "INSERT INTO earnest_runs (scope, run_id, holder, claims, expires) "
                f"SELECT *, 1, {self.database.now} + {LEASE_SECONDS} FROM {given} "
                "WHERE 1 = 1 ON CONFLICT DO NOTHING",  # With no WHERE, SQLite takes this ON for a join's.
                *values,
            )
            won = db.execute(
                f"SELECT holder, {_EPOCH} FROM {given} CROSS JOIN earnest_runs "
                "WHERE scope = column1 AND run_id = column2 AND holder = column3",
                *values,
            )
        leases = {claimant: Lease(keys[claimant], epoch) for claimant, epoch in won.rows}
        return [leases.get(claimant) for claimant in keys]

    def renew(self, lease: Lease) -> bool:
        return self.renew_all([lease])[0]

    @_safe_to_repeat
    def renew_all(self, leases: Sequence[Lease]) -> list[bool]:
        found = self.database.execute(
            f"SELECT {_EPOCH}, cancel, expires - {self.database.now} FROM earnest_runs "
            f"WHERE {_held_by(leases)}"
        ).rows
        cancelled = {epoch for epoch, cancel, _ in found if cancel}
        # A busy run's appends keep its lease fresh, and looking is much cheaper than a commit.
        fresh = {epoch for epoch, _, seconds_left in found if seconds_left >= LEASE_SECONDS * 0.8}
        stale = {lease for lease in leases if lease.epoch not in fresh}
        if stale:
            with self.transaction():
                self._hold(*stale)
        return [lease.epoch in cancelled for lease in leases]

    def release(self, lease: Lease) -> None:
        self.release_all([lease])

    @_safe_to_repeat
    def release_all(self, leases: Sequence[Lease]) -> None:
        held = _held_by(leases)
        with self.transaction() as db:
            db.execute(f"DELETE FROM earnest_runs WHERE {held} AND summary IS NULL")
            db.execute(f"UPDATE earnest_runs SET holder = '', expires = 0, cancel = 0 WHERE {held}")

    @_safe_to_repeat
    def append(
        self,
        lease: Lease,
        rows: Sequence[Row],
        blobs: Mapping[str, bytes],
        summary: RunSummary,
        *,
        sync: bool,
    ) -> None:
        run, claims = _run_and_claims(lease)
        line = summary.model_dump_json()
        with self.transaction(sync=sync) as db:
            # Most appends change no indexed column, and are much cheaper for not naming one.
            updated = db.execute(
                f"UPDATE earnest_runs SET summary = ?, {self._renewal} "
                f"WHERE {_HELD} AND status = ? AND reason = ? AND started = ?",
                *(line, run, claims, summary.status, summary.reason or "", summary.started),
            ).changed
            if not updated:
                self._hold(lease)
                columns = _columns(summary)
                assignments = ", ".join(f"{name} = ?" for name in columns)
                db.execute(f"UPDATE earnest_runs SET {assignments} WHERE id = ?", *columns.values(), run)
            for row in rows:
                self._insert_once(run, row)
            self._insert_blobs(run, blobs)

    def append_all(self, appends: Sequence[Append], *, sync: bool) -> None:
        latest = {append.lease: _columns(append.summary) for append in appends}
        runs, run_values = _table([(*_run_and_claims(lease), *it.values()) for lease, it in latest.items()])
        names = enumerate(latest[appends[0].lease], start=3)
        assignments = ", ".join(f"{name} = column{place}" for place, name in names)
        events, event_values = _table(
            [(_run_and_claims(append.lease)[0], *row) for append in appends for row in append.rows]
        )
        with self.transaction(sync=sync) as db:
            updated = db.execute(
                f"UPDATE earnest_runs SET {assignments}, {self._renewal} "
                f"FROM {runs} WHERE id = column1 AND claims = column2 AND holder <> ''",
                *run_values,
            ).changed
            if updated < len(latest):
                raise _fenced(latest)
            db.execute(f"INSERT INTO earnest_events SELECT * FROM {events}", *event_values)
            for append in appends:
                self._insert_blobs(_run_and_claims(append.lease)[0], append.blobs)

    @_safe_to_repeat
    def events(self, key: RunKey, after: int = 0) -> list[str]:
        found = self.database.execute(
            f"SELECT body FROM earnest_events JOIN earnest_runs ON id = run WHERE {_NAMED} AND seq > ? "
            "ORDER BY seq",
            *(*key, after),
        )
        return [body for (body,) in found.rows]

    @_safe_to_repeat
    def add_blob(self, lease: Lease, name: str, data: bytes) -> None:
        with self.transaction():
            self._hold(lease)
            self._insert_blobs(_run_and_claims(lease)[0], {name: data})

    @_safe_to_repeat
    def blob(self, key: RunKey, name: str) -> bytes:
        found = self.database.execute(
            f"SELECT name, data FROM earnest_blobs JOIN earnest_runs ON id = run WHERE {_NAMED} "
            "AND (name = ? OR name BETWEEN ? AND ?)",
            *(*key, name, piece_name(name, 0), piece_name(name, _LAST_OFFSET)),
        )
        stored = dict(found.rows)
        if not stored:
            raise StoreError(f"The store {self.database.name} has no blob {name} for run {key.run_id!r}.")
        return b"".join(stored[piece] for piece in ([name] if name in stored else sorted(stored)))

    def summary(self, key: RunKey) -> RunSummary | None:
        found = self.summaries({"scope = ?": key.scope, "run_id = ?": key.run_id}, limit=1)
        return next(iter(found), None)

    def runs(
        self,
        scope: str | None,
        *,
        status: str | None = None,
        search: str | None = None,
        conversation: str | None = None,
        before: float | None = None,
        limit: int = 50,
    ) -> list[RunSummary]:
        filters = {
            "scope = ?": scope,
            "status = ?": _stored_status(status),
            "conversation = ?": conversation,
            "started < ?": before,
            "searchable LIKE ? ESCAPE '!'": like_pattern(search),
        }
        limit = min(max(limit, 0), _NO_LIMIT)
        if status in ("running", "crashed"):
            # SQL cannot tell these two apart.
            return [run for run in self.summaries(filters, _NO_LIMIT) if run.status == status][:limit]
        return self.summaries(filters, limit)

    @_safe_to_repeat
    def summaries(self, filters: Mapping[str, Any], limit: int) -> list[RunSummary]:
        """The newest runs that meet each condition in `filters` whose value is not None."""
        given = {test: value for test, value in filters.items() if value is not None}
        found = self.database.execute(
            f"SELECT summary, holder, {self._lapsed} FROM earnest_runs "
            f"WHERE {' AND '.join(['started IS NOT NULL', *given])} ORDER BY started DESC, id DESC LIMIT ?",
            *(*given.values(), limit),
        )
        try:
            return [_summary(*row) for row in found.rows]
        except ValidationError:
            raise self.database.failure("a run's summary is damaged") from None

    @_safe_to_repeat
    def request_cancel(self, key: RunKey) -> None:
        self.database.execute(f"UPDATE earnest_runs SET cancel = 1 WHERE {_NAMED} AND holder <> ''", *key)

    @_safe_to_repeat
    def touch(self, key: RunKey) -> None:
        found = self.database.execute(f"SELECT id, summary FROM earnest_runs WHERE {_NAMED}", *key)
        for run, line in found.rows:
            if line:
                touched = RunSummary.model_validate_json(line).model_copy(update={"updated": time.time()})
                self.database.execute(
                    "UPDATE earnest_runs SET summary = ? WHERE id = ? AND summary = ?",
                    *(touched.model_dump_json(), run, line),
                )

    def delete(self, lease: Lease) -> None:
        with self.transaction(sync=True) as db:
            self._hold(lease)
            run, _ = _run_and_claims(lease)
            self._delete_contents(run)
            db.execute("DELETE FROM earnest_runs WHERE id = ?", run)
        self.database.scrub()

    @_safe_to_repeat
    def once(self, scope: str, name: str) -> OnceRecord | None:
        return once.read(self.database, scope, name)

    def swap_once(self, scope: str, before: OnceRecord | None, after: OnceRecord | None) -> bool:
        try:
            return once.swap(self.database, scope, before, after)
        except ConnectionLost:
            return self._swap_once_again(scope, before, after)

    @_safe_to_repeat
    def _swap_once_again(self, scope: str, before: OnceRecord | None, after: OnceRecord | None) -> bool:
        """The first try may have been committed."""
        record = after or before
        assert record
        return once.swap(self.database, scope, before, after) or self.once(scope, record.ref.name) == after

    def delete_if(self, key: RunKey, test: Callable[[RunSummary], bool]) -> bool:
        """Remove a run that nobody holds, if its summary passes the test at this very moment."""
        with self.transaction() as db:
            select = f"SELECT id, claims, summary, holder, {self._lapsed} FROM earnest_runs WHERE {_NAMED}"
            for run, claims, line, holder, lapsed in db.execute(select, *key).rows:
                is_free = lapsed or processes.is_dead(holder)
                if not (line and is_free and test(_summary(line, holder, lapsed))):
                    return False
                unchanged = "DELETE FROM earnest_runs WHERE id = ? AND claims = ? AND summary = ?"
                if db.execute(unchanged, run, claims, line).changed:
                    self._delete_contents(run)
                    return True
        return False

    @_safe_to_repeat
    def reserve(self, lease: Lease, reservation: Reservation, cap: Amount) -> bool:
        return budgets.reserve(self.database, lease.key.scope, _run_and_claims(lease), reservation, cap)

    @_safe_to_repeat
    def settle(self, scope: str, reservation: Reservation, cost: Amount) -> None:
        budgets.settle(self.database, scope, reservation, cost)

    @_safe_to_repeat
    def balance(self, scope: str, period: str) -> Balance:
        return budgets.balance(self.database, scope, period)

    @_safe_to_repeat
    def set_cap(self, batch: str, usd: float) -> None:
        self.database.execute(
            "INSERT INTO earnest_batches (batch, cap) VALUES (?, ?) "
            "ON CONFLICT (batch) DO UPDATE SET cap = excluded.cap",
            *(batch, usd),
        )

    def spend(self, batch: str, usd: float, *, force: bool = False) -> bool:
        # If the connection breaks, nothing says whether it was counted, so err towards having spent more.
        if usd > 0:
            return self.database.retry(lambda: self._count(batch, usd, force))
        try:
            return self._count(batch, usd, force)
        except ConnectionLost:
            return True

    def _count(self, batch: str, usd: float, force: bool) -> bool:
        # One statement and no transaction: a frozen worker must not hold the row that all the others need.
        counted = self.database.execute(
            "UPDATE earnest_batches SET spent = spent + ? WHERE batch = ? AND (? OR spent + ? <= cap)",
            *(usd, batch, force, usd - _ROUNDING_USD),
        ).changed
        has_cap = "SELECT 1 FROM earnest_batches WHERE batch = ?"
        return bool(counted) or not self.database.execute(has_cap, batch).rows

    def _find_or_create(self, key: RunKey) -> tuple[Any, ...]:
        """A run's row id, its count of claims, its holder, and whether the lease has lapsed."""
        # Looking takes no lock, so that waiting for a live run costs its writer nothing.
        select = f"SELECT id, claims, holder, {self._lapsed} FROM earnest_runs WHERE {_NAMED}"
        insert = "INSERT INTO earnest_runs (scope, run_id) VALUES (?, ?) ON CONFLICT DO NOTHING"
        while True:
            found = self.database.execute(select, *key).rows
            if found:
                return found[0]
            with self.transaction() as db:
                db.execute(insert, *key)

    def _insert_once(self, run: int, row: Row) -> None:
        """Add an event. It is there already if an earlier try was committed, and only its reply was lost."""
        insert = "INSERT INTO earnest_events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        if self.database.execute(insert, run, *row).changed:
            return
        stored = self.database.execute(
            "SELECT body FROM earnest_events WHERE run = ? AND seq = ?", run, row.seq
        )
        if stored.rows != [(row.body,)]:
            raise self.database.failure(f"the run has another event {row.seq} already")

    def _insert_blobs(self, run: int, blobs: Mapping[str, bytes]) -> None:
        insert = "INSERT INTO earnest_blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        for name, data in blobs.items():
            self.database.execute(insert, run, name, data)

    def _delete_contents(self, run: int) -> None:
        self.database.execute("DELETE FROM earnest_events WHERE run = ?", run)
        self.database.execute("DELETE FROM earnest_blobs WHERE run = ?", run)

    def _hold(self, *leases: Lease) -> None:
        """Renew leases. No claim of their runs can succeed until the transaction ends."""
        renew = f"UPDATE earnest_runs SET {self._renewal} WHERE {_held_by(leases)}"
        if self.database.execute(renew).changed < len(leases):
            raise _fenced(leases)


def _run_and_claims(lease: Lease) -> tuple[int, int]:
    return divmod(lease.epoch, _MAX_CLAIMS)


def _held_by(leases: Sequence[Lease]) -> str:
    """The condition that one of these leases still holds a run's row."""
    runs = ", ".join(f"{_run_and_claims(lease)[0]:d}" for lease in leases)
    epochs = ", ".join(f"{lease.epoch:d}" for lease in leases)
    return f"id IN ({runs}) AND {_EPOCH} IN ({epochs}) AND holder <> ''"


def _fenced(leases: Iterable[Lease]) -> Fenced:
    names = " or ".join(repr(lease.key.run_id) for lease in leases)
    return Fenced(f"Run {names} was taken over by another process, or deleted.")


def _table(rows: Sequence[tuple[Any, ...]]) -> tuple[str, list[Any]]:
    """SQL for these rows, whose columns both databases call `column1` and so on, and the values for it."""
    marks = f"({', '.join('?' * len(rows[0]))})"
    return f"(VALUES {', '.join([marks] * len(rows))}) AS given", [value for row in rows for value in row]


def _columns(summary: RunSummary) -> dict[str, Any]:
    """What a run's row has of its summary, by column."""
    return {
        "summary": summary.model_dump_json(),
        "status": summary.status,
        "reason": summary.reason or "",
        "started": summary.started,
        "conversation": summary.conversation,
        "searchable": searchable(f"{summary.run_id}\n{summary.task}"),
    }


def _stored_status(status: str | None) -> str | None:
    """The status under which such runs are stored.

    A crashed run is stored as running, as its writer had no chance to say otherwise.
    """
    if status == "crashed":
        return "running"
    return status and str(status)


def _summary(line: str, holder: str, lapsed: bool) -> RunSummary:
    summary = RunSummary.model_validate_json(line)
    if summary.status == "running" and (lapsed or processes.is_dead(holder)):
        return summary.model_copy(update={"status": "crashed"})
    return summary
