"""Questions about many runs at once, for a person who looks after them. No run waits on any of these."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from earnest.core.budget import Amount
from earnest.core.store import RunSummary
from earnest.core.tool import REPEATABLE
from earnest.stores import processes
from earnest.stores.schema import NOT_OK
from earnest.stores.search import like_pattern
from earnest.stores.sql import SqlStore
from earnest.support.expect import EVERY

IN_A_WRITE = "in_a_write"
ELSEWHERE = "elsewhere"
"""These two stand for a crashed run's reason, which it had no chance to give."""
WAITING = ("paused", "crashed")
"""The statuses of runs that go no further without a person."""
# A write runs alone, so a run died in one if the last of these events is its intent.
_LAST_CALL_EVENT = (
    "SELECT CASE WHEN type = 'invoked' THEN body END FROM earnest_events WHERE run = earnest_runs.id "
    "AND type IN ('started', 'invoked', 'retrying', 'awaiting', 'decided', 'reconciled', 'observed') "
    "ORDER BY seq DESC LIMIT 1"
)


class Cause(NamedTuple):
    """Why some runs are not ok. `reason` is empty for those that gave up."""

    status: str
    reason: str


class Spending(NamedTuple):
    """What a scope has spent in one period of a budget, with the caps that it was last held to."""

    scope: str
    period: str
    spent: Amount
    usd_cap: float | None
    tokens_cap: int | None

    @property
    def share(self) -> float | None:
        """How much is used of whichever cap is nearer. None if there is no cap."""
        caps = zip(self.spent, (self.usd_cap, self.tokens_cap), strict=True)
        return max((used / cap if cap else 1.0 for used, cap in caps if cap is not None), default=None)


def count_by_cause(store: SqlStore, scope: str, since: float | None) -> dict[Cause, int]:
    """How many runs are not ok. A paused or crashed one counts however long ago it started."""
    found = store.database.execute(
        f"SELECT status, reason, count(*) FROM earnest_runs WHERE scope = ? AND {NOT_OK} "
        "AND (status = 'paused' OR started >= ?) GROUP BY status, reason",
        *(scope, since or 0),
    )
    counts = {Cause(status, reason): count for status, reason, count in found.rows}
    for reason in crashes(store, scope).values():
        cause = Cause("crashed", reason)
        counts[cause] = counts.get(cause, 0) + 1
    return counts


def count_in_named_scopes(store: SqlStore, since: float | None) -> dict[str, Counter[str]]:
    """As `count_by_cause`, but by status alone, for each scope other than the default."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    found = store.database.execute(
        f"SELECT scope, status, count(*) FROM earnest_runs WHERE scope > '' AND {NOT_OK} "
        "AND (status = 'paused' OR started >= ?) GROUP BY scope, status",
        since or 0,
    )
    for scope, status, count in found.rows:
        counts[scope][status] = count
    for scope, _, _ in _crashes_where(store, "<>", ""):
        counts[scope]["crashed"] += 1
    return counts


def count_stopped_by_budget(store: SqlStore, scope: str, since: float) -> int:
    found = store.database.execute(
        f"SELECT count(*) FROM earnest_runs WHERE scope = ? AND {NOT_OK} "
        "AND status = 'stopped' AND reason = 'budget' AND started >= ?",
        *(scope, since),
    )
    return int(found.rows[0][0])


def count_for_inbox(store: SqlStore, scope: str) -> int:
    """How many runs are paused, or crashed in a write."""
    paused = f"SELECT count(*) FROM earnest_runs WHERE scope = ? AND {NOT_OK} AND status = 'paused'"
    in_a_write = list(crashes(store, scope).values()).count(IN_A_WRITE)
    return int(store.database.execute(paused, scope).rows[0][0]) + in_a_write


def crashes(store: SqlStore, scope: str) -> dict[str, str]:
    """By each crashed run's id, whether it died in a write that is not safe to repeat."""
    return {run_id: reason for _, run_id, reason in _crashes_where(store, "=", scope)}


def _crashes_where(
    store: SqlStore, comparison: Literal["=", "<>"], scope: str
) -> Iterator[tuple[str, str, str]]:
    """The scope, id and reason of each crashed run in this scope, or outside it."""
    database = store.database
    running = database.execute(
        f"SELECT scope, run_id, holder, expires <= {database.now}, ({_LAST_CALL_EVENT}) FROM earnest_runs "
        # Spelled so that SQLite goes by the status, which few runs have, and not by the scope.
        f"WHERE status = 'running' AND scope || '' {comparison} ?",
        scope,
    )
    for its_scope, run_id, holder, lapsed, intent in running.rows:
        if lapsed or processes.is_dead(holder):
            was_writing = intent and json.loads(intent).get("effect") not in REPEATABLE
            yield its_scope, run_id, IN_A_WRITE if was_writing else ELSEWHERE


def find(
    store: SqlStore,
    scope: str,
    *,
    status: str = "",
    reason: str = "",
    search: str = "",
    since: float | None = None,
    before: float | None = None,
    limit: int,
) -> list[RunSummary]:
    """Runs, newest first. `search` covers what `search.gather_details` has read, besides ids and tasks."""
    filters = {
        "scope = ?": scope,
        "status = ?": status or None,
        "started >= ?": None if status in WAITING else since,
        "started < ?": before,
        "searchable || details LIKE ? ESCAPE '!'": like_pattern(search),
    }
    if status not in ("running", "crashed"):
        return store.summaries(filters | {f"{NOT_OK} AND reason = ?": reason or None}, limit)

    # SQL cannot tell these two apart.
    runs = [
        run for run in store.summaries(filters | {"status = ?": "running"}, EVERY) if run.status == status
    ]
    if reason:
        reasons = crashes(store, scope)
        runs = [run for run in runs if reasons.get(run.run_id) == reason]
    return runs[:limit]


def spending(store: SqlStore, scope: str | None, periods: list[str]) -> list[Spending]:
    """Each scope's standing in these periods, or one scope's. It includes what calls under way may cost."""
    marks = ", ".join("?" * len(periods))
    found = store.database.execute(
        "SELECT scope, period, usd, tokens, usd_cap, tokens_cap FROM earnest_budgets "
        f"WHERE period IN ({marks}) AND (? OR scope = ?) ORDER BY scope, period",
        *(*periods, scope is None, scope or ""),
    )
    return [
        Spending(name, period, Amount(max(0.0, round(usd, 10)), tokens), usd_cap, tokens_cap)
        for name, period, usd, tokens, usd_cap, tokens_cap in found.rows
    ]
