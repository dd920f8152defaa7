"""The tables, and the steps that bring an older store up to date."""

from earnest.stores.database import Database
from earnest.support.errors import UsageError

NOT_OK = "status IN ('paused', 'unverified', 'gave_up', 'stopped')"
"""The runs in the index by cause. SQLite uses that index only for a query that has these very words."""

# Entry n takes a store from format n to n + 1. Add entries; never change one that has been released.
# A step that the databases spell differently is given for each.
MIGRATIONS: list[tuple[str | dict[str, tuple[str, ...]], ...]] = [
    (
        "CREATE TABLE earnest_format (version INTEGER NOT NULL)",
        "INSERT INTO earnest_format VALUES (0)",
        # The columns from `started` on are NULL until a claimed run has its first event.
        """CREATE TABLE earnest_runs (
            id {serial},
            scope TEXT NOT NULL,
            run_id TEXT NOT NULL,
            claims BIGINT NOT NULL DEFAULT 0,
            holder TEXT NOT NULL DEFAULT '',
            expires DOUBLE PRECISION NOT NULL DEFAULT 0,
            cancel INTEGER NOT NULL DEFAULT 0,
            started DOUBLE PRECISION,
            status TEXT,
            conversation TEXT,
            searchable TEXT,
            summary TEXT,
            UNIQUE (scope, run_id)
        )""",
        "CREATE INDEX earnest_runs_by_time ON earnest_runs (started)",
        "CREATE INDEX earnest_runs_by_scope ON earnest_runs (scope, started)",
        "CREATE INDEX earnest_runs_by_status ON earnest_runs (status, started)",
        """CREATE INDEX earnest_runs_by_conversation ON earnest_runs (conversation, scope, started)
            WHERE conversation IS NOT NULL""",
        """CREATE TABLE earnest_events (
            run BIGINT NOT NULL,
            seq INTEGER NOT NULL,
            type TEXT NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (run, seq)
        )""",
        """CREATE TABLE earnest_blobs (
            run BIGINT NOT NULL,
            name TEXT NOT NULL,
            data {bytes} NOT NULL,
            PRIMARY KEY (run, name)
        )""",
        """CREATE TABLE earnest_batches (
            batch TEXT PRIMARY KEY,
            cap DOUBLE PRECISION NOT NULL,
            spent DOUBLE PRECISION NOT NULL DEFAULT 0
        )""",
        # Paused runs whose workflows sleep, each with the `seq` at which it paused.
        """CREATE TABLE earnest_parked (
            queue TEXT NOT NULL,
            scope TEXT NOT NULL,
            run_id TEXT NOT NULL,
            seq INTEGER NOT NULL,
            PRIMARY KEY (scope, run_id)
        )""",
        "CREATE TABLE earnest_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE earnest_memory (
            id {serial},
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            cue TEXT NOT NULL,
            expires DOUBLE PRECISION,
            vector {bytes},
            body TEXT NOT NULL,
            UNIQUE (scope, name)
        )""",
        "CREATE INDEX earnest_memory_by_age ON earnest_memory (scope, id)",
        "CREATE INDEX earnest_memory_by_cue ON earnest_memory (cue, scope)",
        "CREATE INDEX earnest_memory_by_expiry ON earnest_memory (expires)",
        "CREATE INDEX earnest_memory_by_scope_and_expiry ON earnest_memory (scope, expires)",
        {
            "sqlite": ("CREATE VIRTUAL TABLE earnest_memory_words USING fts5(words, detail=none)",),
            "postgres": (
                "CREATE TABLE earnest_memory_words (rowid BIGINT PRIMARY KEY, words TEXT NOT NULL)",
                "CREATE INDEX earnest_memory_by_words ON earnest_memory_words "
                "USING gin (string_to_array(words, ' ')) WITH (fastupdate = off)",
            ),
        },
    ),
    # Format 2 has new events and fields, which an older Earnest would misread.
    (
        """CREATE TABLE earnest_once (
            scope TEXT NOT NULL,
            name TEXT NOT NULL,
            attempt TEXT NOT NULL,
            state TEXT NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (scope, name)
        )""",
        """CREATE TABLE earnest_budgets (
            scope TEXT NOT NULL,
            period TEXT NOT NULL,
            usd DOUBLE PRECISION NOT NULL,
            tokens BIGINT NOT NULL,
            usd_cap DOUBLE PRECISION,
            tokens_cap BIGINT,
            PRIMARY KEY (scope, period)
        )""",
        """CREATE TABLE earnest_reservations (
            id TEXT PRIMARY KEY,
            scope TEXT NOT NULL,
            period TEXT NOT NULL,
            run BIGINT NOT NULL,
            claims BIGINT NOT NULL,
            usd DOUBLE PRECISION NOT NULL,
            tokens BIGINT NOT NULL
        )""",
        "CREATE INDEX earnest_reservations_by_period ON earnest_reservations (scope, period)",
        "ALTER TABLE earnest_runs ADD COLUMN reason TEXT NOT NULL DEFAULT ''",
        {
            "sqlite": (
                "UPDATE earnest_runs SET reason = coalesce(json_extract(summary, '$.reason'), '') "
                f"WHERE {NOT_OK} AND json_valid(summary)",
            ),
            # Postgres cannot read JSON that spells a NUL, as a task may.
            "postgres": (
                "UPDATE earnest_runs SET reason = "
                f"""coalesce(nullif(substring(summary from '"reason":[ "]*([a-z_]+)'), 'null'), '') """
                f"WHERE {NOT_OK}",
            ),
        },
        f"CREATE INDEX earnest_runs_by_cause ON earnest_runs (scope, status, reason, started) WHERE {NOT_OK}",
        # What `search.py` has gathered, and the run's count of claims at that time.
        "ALTER TABLE earnest_runs ADD COLUMN details TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE earnest_runs ADD COLUMN details_as_of BIGINT NOT NULL DEFAULT 0",
    ),
]
FORMAT = len(MIGRATIONS)


def prepare(database: Database) -> None:
    """Make a database ready for use. One that is not ours to use is refused before anything is written."""
    found = _format(database)
    database.adopt()
    if found == FORMAT:
        return
    with database.transaction(sync=True):
        database.lock_schema()
        for migration in MIGRATIONS[_format(database) :]:
            for step in migration:
                for statement in _statements(step, database.dialect):
                    database.execute(statement.format_map(database.column_types))
        database.execute("UPDATE earnest_format SET version = ?", FORMAT)


def _statements(step: str | dict[str, tuple[str, ...]], dialect: str) -> tuple[str, ...]:
    if isinstance(step, str):
        return (step,)
    return step[dialect]


def _format(database: Database) -> int:
    """The stored format's version, which is 0 for an empty database."""
    tables = database.tables()
    if not tables:
        return 0
    rows = []
    if "earnest_format" in tables:
        rows = database.execute("SELECT version FROM earnest_format").rows
    if not rows or not isinstance(rows[0][0], int):
        raise database.failure("it is another program's database")
    version = rows[0][0]
    if version > FORMAT:
        raise UsageError(
            f"The store {database.name} has format {version}, and this Earnest reads up to format {FORMAT}: "
            "upgrade Earnest, or choose another store."
        )
    return version
