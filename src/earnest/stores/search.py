"""The text by which a run is found.

Its id and task are stored as it starts. Its details, which are its reason, its tools and its errors, are
gathered from its events when somebody first searches. So a run pays nothing for them, and older runs have
them too.
"""

import re
import time
from collections.abc import Iterable, Iterator

from earnest.core import events as e
from earnest.core.display import REASONS
from earnest.stores.database import Database

_RUNS_AT_A_TIME = 200
_LONGEST_MESSAGE = 500
_LONGEST_DETAILS = 20_000
# A result may be large, so only those with a fault are read.
_TELLING_EVENTS = (
    "(type IN ('thought', 'proposed', 'program_ended', 'ask_failed', 'awaiting', 'retrying', 'reconciled', "
    "'undone', 'ended') OR (type = 'observed' AND (body LIKE ? OR body LIKE ?)))"
)
_HAS_FAULT = ('%"fault":"%', '%"fault": "%')  # Format 1 has the space.


def searchable(text: str) -> str:
    """Text as it is stored for searching. SQLite's LIKE stops at a NUL, and folds the case of ASCII only."""
    return text.casefold().replace("\0", " ")


def like_pattern(search: str | None) -> str | None:
    """What matches searchable text that holds this, with `!` as the escape."""
    if not search:
        return None
    escaped = re.sub("[!%_]", r"!\g<0>", searchable(search))
    return f"%{escaped}%"


def gather_details(database: Database, scope: str, seconds: float) -> int:
    """Spend about this long on the runs whose details are out of date. Returns how many still have none."""
    deadline = time.monotonic() + seconds
    # Only a claim lets a run change. One that is still claimed is read again each time.
    stale = database.execute(
        "SELECT id, CASE WHEN holder = '' THEN claims ELSE 0 END, details = '' FROM earnest_runs "
        "WHERE scope = ? AND started IS NOT NULL AND details_as_of <> claims "
        "ORDER BY details = '' DESC, started DESC",
        scope,
    ).rows
    for first in range(0, len(stale), _RUNS_AT_A_TIME):
        if first and time.monotonic() > deadline:
            return sum(has_none for _, _, has_none in stale[first:])
        batch = stale[first : first + _RUNS_AT_A_TIME]
        details = [(_details_of(database, run), claims, run) for run, claims, _ in batch]
        with database.transaction():
            for values in details:
                database.execute(
                    "UPDATE earnest_runs SET details = ?, details_as_of = ? WHERE id = ?", *values
                )
    return 0


def _details_of(database: Database, run: int) -> str:
    found = database.execute(
        f"SELECT body FROM earnest_events WHERE run = ? AND {_TELLING_EVENTS} ORDER BY seq DESC",
        *(run, *_HAS_FAULT),
    )
    lines = dict.fromkeys(
        line[:_LONGEST_MESSAGE] for (body,) in found.rows for line in _lines_of(body) if line
    )
    # Names are short, so they are kept when a long run's errors are not.
    text = "\n".join(sorted(lines, key=len))
    return searchable(f"\n{text}"[:_LONGEST_DETAILS])


def _lines_of(body: str) -> Iterable[str]:
    try:
        return list(_lines_in(e.stored_events().validate_json(body)))
    except ValueError:
        return ()  # It is from a newer Earnest.


def _lines_in(event: e.Event) -> Iterator[str]:
    match event:
        case e.Thought() | e.Proposed():
            yield from (call.tool for call in event.calls)
        case e.Observed():
            yield event.text
        case e.AskFailed():
            yield event.message
        case e.Awaiting():
            yield event.detail
        case e.Retrying() | e.Reconciled() | e.Undone() | e.ProgramEnded():
            yield event.error
        case e.Ended() if not event.status.ok:
            reason = event.reason or event.status
            yield from (reason, reason.replace("_", " "), REASONS.get(reason, ""), event.detail)
