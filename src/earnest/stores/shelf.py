"""Memory entries, in the journal's database, under a full-text index."""

import hashlib
import time
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from earnest.core.entry import Entry
from earnest.core.similarity import stems
from earnest.stores.sql import SqlStore

_PER_TERM, _TERMS, _BY_WORDS, _NEWEST, _PROOFS = 100, 16, 40, 200, 50
_LIVE = "scope = ? AND (expires IS NULL OR expires > ?)"
_MATCHING = {
    "sqlite": "SELECT rowid FROM earnest_memory_words WHERE earnest_memory_words MATCH ? ORDER BY rowid DESC",
    "postgres": "SELECT rowid FROM earnest_memory_words "
    "WHERE string_to_array(words, ' ') @> string_to_array(?, ' ')",
}


class SqlShelf:
    """See `core.entry.Shelf` for what each method promises."""

    def __init__(self, store: SqlStore) -> None:
        self._store, self._db, self.executor = store, store.database, store.executor

    def put(self, scope: str, entry: Entry, vector: Sequence[float] | None, *, cap: int) -> None:
        packed = array("f", vector).tobytes() if vector else None
        with self._store.transaction() as db:
            added = db.execute(
                "INSERT INTO earnest_memory (scope, name, cue, expires, vector, body) "
                "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id",
                *(scope, entry.id, entry.trigger, entry.expires, packed, entry.model_dump_json()),
            ).rows
            if added:
                words = " ".join(_words(scope, entry.task))
                db.execute(
                    "INSERT INTO earnest_memory_words (rowid, words) VALUES (?, ?)", added[0][0], words
                )
                self._trim(scope, cap)
            elif known := self._locked(scope, entry.id):
                proofs = tuple(dict.fromkeys(known.proofs + entry.proofs))[-_PROOFS:]
                expires = known.expires and entry.expires
                self._save(scope, known, wins=known.wins + entry.wins, proofs=proofs, expires=expires)

    def candidates(self, scope: str, task: str) -> list[tuple[Entry, Sequence[float] | None]]:
        # Ranking every match of a common word is slow, so each word gives a few, and rare ones count more.
        words = _words(scope, task)[:_TERMS]
        votes: Counter[int] = Counter()
        for query in filter(None, (" ".join(words), *words)):
            rows = self._db.execute(f"{_MATCHING[self._db.dialect]} LIMIT {_PER_TERM}", query).rows
            votes.update({row: (query.count(" ") + 1) * (1 + 2 * _PER_TERM // len(rows)) for (row,) in rows})
        best = ", ".join(str(int(row)) for row, _ in votes.most_common(_BY_WORDS)) or "0"
        found = self._rows(f"id IN ({best}) AND {_LIVE}", scope, time.time())
        found += self._rows(f"{_LIVE} ORDER BY id DESC LIMIT {_NEWEST}", scope, time.time())
        return [
            (Entry.model_validate_json(body), vector and array("f", vector))
            for body, vector in dict(found).items()
        ]

    def triggered(self, scope: str, trigger: str) -> list[Entry]:
        return self._entries(f"cue = ? AND {_LIVE} LIMIT {_NEWEST}", trigger, scope, time.time())

    def score(self, scope: str, ids: Iterable[str], *, won: bool) -> None:
        with self._store.transaction():
            for entry in filter(None, (self._locked(scope, name) for name in sorted(ids))):
                self._save(
                    scope,
                    entry,
                    **({"wins": entry.wins + 1} if won else {"losses": entry.losses + 1, "proofs": ()}),
                )

    def entries(self, scope: str, limit: int) -> list[Entry]:
        return self._entries(f"{_LIVE} ORDER BY id DESC LIMIT ?", scope, time.time(), limit)

    def get(self, scope: str, entry_id: str) -> Entry | None:
        return next(iter(self._entries(f"name = ? AND {_LIVE}", entry_id, scope, time.time())), None)

    def forget(self, scope: str, entry_id: str) -> None:
        self._delete("scope = ? AND name = ?", scope, entry_id)
        self._db.scrub()

    def _trim(self, scope: str, cap: int) -> None:
        """Past the cap, those nearest to expiry go first. A person's, which never expire, go last."""
        self._delete("expires <= ?", time.time())
        [(count,)] = self._db.execute("SELECT count(*) FROM earnest_memory WHERE scope = ?", scope).rows
        if count > cap:
            oldest = (
                "SELECT id FROM earnest_memory WHERE scope = ? ORDER BY expires IS NULL, expires, id LIMIT ?"
            )
            self._delete(f"id IN ({oldest})", scope, count - cap)

    def _delete(self, where: str, *values: Any) -> None:
        with self._store.transaction() as db:
            for (row,) in db.execute(f"DELETE FROM earnest_memory WHERE {where} RETURNING id", *values).rows:
                db.execute("DELETE FROM earnest_memory_words WHERE rowid = ?", row)

    def _locked(self, scope: str, name: str) -> Entry | None:
        """An update that changes nothing takes the row's lock on both databases."""
        lock = "UPDATE earnest_memory SET name = name WHERE scope = ? AND name = ? RETURNING body"
        return next(
            (Entry.model_validate_json(body) for (body,) in self._db.execute(lock, scope, name).rows), None
        )

    def _save(self, scope: str, entry: Entry, **changes: Any) -> None:
        entry = entry.model_copy(update=changes)
        update = "UPDATE earnest_memory SET body = ?, expires = ? WHERE scope = ? AND name = ?"
        self._db.execute(update, entry.model_dump_json(), entry.expires, scope, entry.id)

    def _rows(self, where: str, *values: Any) -> list[tuple[Any, Any]]:
        rows = self._db.execute(f"SELECT body, vector FROM earnest_memory WHERE {where}", *values).rows
        return [(body, vector and bytes(vector)) for body, vector in rows]

    def _entries(self, where: str, *values: Any) -> list[Entry]:
        return [Entry.model_validate_json(body) for body, _ in self._rows(where, *values)]


def _words(scope: str, text: str) -> list[str]:
    """Each word is hashed with its scope, so one tenant's entries never crowd out another's."""
    return [f"w{hashlib.sha256(f'{scope} {stem}'.encode()).hexdigest()[:12]}" for stem in stems(text)]
