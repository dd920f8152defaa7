"""The store, in SQL that SQLite and Postgres both speak."""

import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import Any, Concatenate, ParamSpec, TypeVar

from pydantic import ValidationError

from earnest.core.budget import Amount, Balance, Reservation
from earnest.core.once import OnceRecord
from earnest.core.store import LEASE_SECONDS, Fenced, Lease, Row, RunKey, RunSummary, StoreError
from earnest.stores import budgets, once, processes
from earnest.stores.database import ConnectionLost, Database
from earnest.stores.search import like_pattern, searchable
from earnest.stores.thread import StoreThread

# An epoch is a run's row id and then its count of claims. Row ids are never reused, so nor are epochs.
_MAX_CLAIMS = 2**24
# Conditions on a run's row: that a lease still holds it, and that it has a key.
_HELD = "id = ? AND claims = ? AND holder <> ''"
_NAMED = "scope = ? AND run_id = ?"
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

    @_safe_to_repeat
    def renew(self, lease: Lease) -> bool:
        found = self.database.execute(
            f"SELECT cancel, expires - {self.database.now} FROM earnest_runs WHERE {_HELD}",
            *_run_and_claims(lease),
        )
        cancel, seconds_left = False, 0
        if found.rows:
            cancel, seconds_left = found.rows[0]
        # A busy run's appends keep its lease fresh, and looking is much cheaper than a commit.
        if seconds_left < LEASE_SECONDS * 0.8:
            with self.transaction():
                self._hold(lease)
        return bool(cancel)

    @_safe_to_repeat
    def release(self, lease: Lease) -> None:
        held = _run_and_claims(lease)
        with self.transaction() as db:
            db.execute(f"DELETE FROM earnest_runs WHERE {_HELD} AND summary IS NULL", *held)
            db.execute(f"UPDATE earnest_runs SET holder = '', expires = 0, cancel = 0 WHERE {_HELD}", *held)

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
                db.execute(
                    "UPDATE earnest_runs SET summary = ?, status = ?, reason = ?, started = ?, "
                    "conversation = ?, searchable = ? WHERE id = ?",
                    *(line, summary.status, summary.reason or "", summary.started, summary.conversation),
                    *(searchable(f"{summary.run_id}\n{summary.task}"), run),
                )
            for row in rows:
                self._insert_once(run, row)
            for name, data in blobs.items():
                db.execute(
                    "INSERT INTO earnest_blobs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", run, name, data
                )

    @_safe_to_repeat
    def events(self, key: RunKey, after: int = 0) -> list[str]:
        found = self.database.execute(
            f"SELECT body FROM earnest_events JOIN earnest_runs ON id = run WHERE {_NAMED} AND seq > ? "
            "ORDER BY seq",
            *(*key, after),
        )
        return [body for (body,) in found.rows]

    @_safe_to_repeat
    def blob(self, key: RunKey, name: str) -> bytes:
        found = self.database.execute(
            f"SELECT data FROM earnest_blobs JOIN earnest_runs ON id = run WHERE {_NAMED} AND name = ?",
            *(*key, name),
        )
        if not found.rows:
            raise StoreError(f"The store {self.database.name} has no blob {name} for run {key.run_id!r}.")
        return bytes(found.rows[0][0])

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
            run = self._hold(lease)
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

    def _delete_contents(self, run: int) -> None:
        self.database.execute("DELETE FROM earnest_events WHERE run = ?", run)
        self.database.execute("DELETE FROM earnest_blobs WHERE run = ?", run)

    def _hold(self, lease: Lease) -> int:
        """Renew a lease and give its run's row id. No claim can succeed until the transaction ends."""
        run, claims = _run_and_claims(lease)
        renew = f"UPDATE earnest_runs SET {self._renewal} WHERE {_HELD}"
        if not self.database.execute(renew, run, claims).changed:
            raise Fenced(f"Run {lease.key.run_id!r} was taken over by another process, or deleted.")
        return run


def _run_and_claims(lease: Lease) -> tuple[int, int]:
    return divmod(lease.epoch, _MAX_CLAIMS)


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
