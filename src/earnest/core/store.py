"""What the runtime asks of a database."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple, Protocol

from earnest.core.budget import Amount, Balance, Reservation
from earnest.core.once import OnceRecord
from earnest.support.record import Record

LEASE_SECONDS = 10.0


class StoreError(Exception):
    """The store could not be read or written. The message is one sentence."""


class Fenced(StoreError):
    """Another writer has taken the run over, or the run was deleted."""


class RunKey(NamedTuple):
    """What identifies a run in a store."""

    scope: str
    """Empty for the default scope."""
    run_id: str


class Lease(NamedTuple):
    """The right to append to a run. Each claim has a higher epoch than the one before."""

    key: RunKey
    epoch: int


class Row(NamedTuple):
    """An event as it is stored, with its JSON as `body`."""

    seq: int
    type: str
    body: str


class RunSummary(Record):
    """A run in one line, kept beside its events so that lists need not read them."""

    run_id: str
    scope: str | None = None
    task: str
    status: str
    """A result's status; or `running`, which a store reports as `crashed` once the writer is gone."""
    reason: str | None = None
    started: float
    updated: float
    """When it last had an event, or was asked for again by `run` or `resume`."""
    steps: int = 0
    tokens: int = 0
    usd: float | None = 0.0
    seconds: float = 0.0
    conversation: str | None = None
    labels: dict[str, Any] = {}


def piece_name(blob: str, offset: int) -> str:
    """What a piece of a large blob is stored as. The pieces of one sort in their order."""
    return f"{blob}/{offset:012}"


class Append(NamedTuple):
    """The arguments of one `Store.append`."""

    lease: Lease
    rows: Sequence[Row]
    blobs: Mapping[str, bytes]
    summary: RunSummary


class Store(Protocol):
    """Where journals are kept.

    Every method blocks, is safe from any thread, and raises `StoreError` when the database fails.
    Renewing, appending and deleting raise `Fenced` if a lease's epoch is not the newest.
    """

    executor: Executor
    """Runs jobs one at a time, in order. Async callers use it, so that their loop never blocks."""

    def claim(self, key: RunKey) -> Lease | None:
        """Become a run's one writer, whether or not it exists yet. None while another writer is alive."""

    def claim_new(self, keys: Sequence[RunKey]) -> list[Lease | None]:
        """Make and claim many runs in one commit. None for each that exists already."""

    def renew(self, lease: Lease) -> bool:
        """Hold the run for `LEASE_SECONDS` more, and say whether a cancel was requested."""

    def renew_all(self, leases: Sequence[Lease]) -> list[bool]:
        """As `renew`, for many runs in one trip."""

    def release(self, lease: Lease) -> None:
        """Let go, and forget any cancel request. A run with no events leaves no trace."""

    def release_all(self, leases: Sequence[Lease]) -> None:
        """As `release`, for many runs in one commit."""

    def append(
        self,
        lease: Lease,
        rows: Sequence[Row],
        blobs: Mapping[str, bytes],
        summary: RunSummary,
        *,
        sync: bool,
    ) -> None:
        """Add all of this or none, and renew the lease. With `sync` it survives a power cut."""

    def append_all(self, appends: Sequence[Append], *, sync: bool) -> None:
        """Many appends in one commit. If it fails, making each again with `append` stores it once."""

    def add_blob(self, lease: Lease, name: str, data: bytes) -> None:
        """Add a blob, or a piece of one, ahead of the event that names it."""

    def events(self, key: RunKey, after: int = 0) -> list[str]:
        """The bodies of the events whose `seq`, which counts from 1, is above `after`."""

    def blob(self, key: RunKey, name: str) -> bytes:
        """A file or a large result that was stored with the run's events, whole or in pieces."""

    def summary(self, key: RunKey) -> RunSummary | None:
        """A run's summary, or None if there is no such run."""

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
        """Newest first, by `started`. A scope of None means all. `search` matches part of a task or id."""

    def request_cancel(self, key: RunKey) -> None:
        """Ask a run's writer to stop. It learns of this when it next renews its lease."""

    def touch(self, key: RunKey) -> None:
        """Note that a finished run's result has just been asked for again, so that it does not age."""

    def delete(self, lease: Lease) -> None:
        """Remove a run with its events and blobs."""

    def once(self, scope: str, name: str) -> OnceRecord | None:
        """The record of a `once` write, or None if it has not been tried."""

    def swap_once(self, scope: str, before: OnceRecord | None, after: OnceRecord | None) -> bool:
        """Replace, add or remove a record, and say so; or do nothing, if it is no longer `before`."""

    def reserve(self, lease: Lease, reservation: Reservation, cap: Amount) -> bool:
        """Count a model call against its scope's period, unless that would pass the cap."""

    def settle(self, scope: str, reservation: Reservation, cost: Amount) -> None:
        """Count what a reserved call cost in place of its worst case. A second time does nothing."""

    def balance(self, scope: str, period: str) -> Balance:
        """What a scope has spent and reserved in a period."""

    def set_cap(self, batch: str, usd: float) -> None:
        """Set the most that a batch of runs may spend in all, keeping what it has spent."""

    def spend(self, batch: str, usd: float, *, force: bool = False) -> bool:
        """Count dollars against a batch, unless that would pass its cap. `force` settles, up or down."""
