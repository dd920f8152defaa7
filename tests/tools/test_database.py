"""The query tool over SQLite and Postgres."""

import json
import sqlite3
from contextlib import closing

import pytest

from earnest import Agent, ToolError, UsageError
from earnest.testing import ScriptedModel
from earnest.tools import database, tables
from tests.support.postgres import postgres_url  # noqa: F401

SHOP = """
    CREATE TABLE shops (id TEXT, owner TEXT);
    CREATE TABLE sales (day DATE, region TEXT, "Unit Price" NUMERIC(6, 2), units INTEGER, shop TEXT);
    CREATE VIEW big_sales AS SELECT * FROM sales WHERE units > 3;
    CREATE TABLE "order" ("100% ""sure"" `?`" TEXT);
    INSERT INTO shops VALUES ('a', 'Ines'), ('b', 'O''Neill');
    INSERT INTO sales VALUES
        ('2024-01-15', 'North', 2.5, 4, 'a'), ('2024-02-10', 'North', NULL, 3, 'b'),
        ('2024-04-01', 'South', 4, 11, 'a');
    INSERT INTO "order" VALUES ('00123');
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{}) SELECT {} FROM n, shops"


def execute(url, script):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)
    else:
        import psycopg

        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(script)
    return url


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'my shop #1.db'}"


@pytest.fixture(params=["sqlite_url", pytest.param("postgres_url", marks=pytest.mark.heavy)])
def url(request):
    return execute(request.getfixturevalue(request.param), SHOP)


@pytest.fixture
def query(url):
    return database(url)[0]


def sql(text):
    return f"```sql\n{text}\n```"


def test_it_joins_and_says_what_it_rests_on(query):
    result = query(
        """SELECT owner, sum("Unit Price" * units) AS takings FROM sales, shops
           WHERE id = shop AND (month(day) = 1 OR units > 10) GROUP BY 1; -- by owner"""
    )
    assert result == {"rows": [{"owner": "Ines", "takings": 54}], "rests_on": "2 rows"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SELECT sum(units) / 4 FROM sales", 4.5),
        ("SELECT round(100 * min(units) / max(units), 1) FROM sales", 27.3),
        ("SELECT median(units) FROM SALES", 4),
        ("SELECT sum(units) FILTER (region = 'North') FROM sales WHERE year(day) = 2024", 7),
        ("SELECT max(quarter(day)) + max(extract(month FROM day)) FROM sales", 6),
        ("SELECT max(day) FROM big_sales", "2024-04-01"),
        ("SELECT id FROM shops WHERE owner = 'O''Neill' AND owner LIKE '%N%'", "b"),
        ('SELECT "100% ""sure"" `?`" FROM "order"', "00123"),
        ("SELECT units FROM sales UNION SELECT 0 FROM shops ORDER BY 1 DESC LIMIT 1", 11),
        ("SELECT count(*) FROM shops WHERE EXISTS (SELECT 1 FROM sales WHERE shop = id AND units > 9)", 1),
    ],
)
def test_a_query_means_what_it_would_over_files(query, text, value):
    assert query(text)["value"] == value


def test_a_column_with_no_name_is_called_as_it_was_written(query):
    rows = query("SELECT year(day), sum(units) / 4 FROM sales GROUP BY year(day) ORDER BY year(day)")["rows"]
    assert rows == [{"year(day)": 2024, "sum(units) / 4": 4.5}]


def test_each_part_of_a_query_is_counted(query):
    result = query(
        """WITH big AS (SELECT * FROM sales WHERE units > 3)
           SELECT (SELECT count(*) FROM big) - (SELECT count(*) FROM shops WHERE owner = 'Ines')"""
    )
    assert result["value"] == 1
    assert result["rests_on"] in ("2 and 1 rows", "1 and 2 rows")


def test_the_model_is_shown_columns_kinds_and_values(query):
    shown = query.spec.description
    assert (
        """Table sales has "day" DATE (2024-01-15 to 2024-04-01), "region" TEXT ('North', 'South')""" in shown
    )
    assert '"units" INTEGER (3 to 11)' in shown
    assert "Table big_sales has" in shown and 'Table "order" has' in shown


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('SELECT sum("unit") FROM sales', 'Did you mean "units"'),
        ("SELECT s.unit FROM sales s", 'Did you mean "units"'),
        ("SELECT count(*) FROM shop", "no table 'shop'.*did you mean shops"),
        ("SELECT count(*) FROM sales WHERE region = 'north'", "did you mean 'North'"),
        ("SELECT sum(units) FROM sales WHERE region = 'West'", "No row has region = 'West'.*'South'"),
        ("SELECT sum(units) FROM sales WHERE year(day) = 1999", "2024-01-15 to 2024-04-01"),
        ("SELECT sum(units) / 0 FROM sales", "found no value|division by zero"),
        ("SELECT FROM WHERE", "has a fault"),
        ("SELECT 'open FROM sales", "has a fault"),
        ("SELECT ? FROM sales", "."),
        ("SELECT 'a\0b' || '\ud800' FROM sales", "."),
        ("SELECT 4217", "reads no table"),
        ("", "one SELECT"),
        ("SELECT " + "1+" * 6000 + "1 FROM shops", "longer than 10,000"),
        ("SELECT " + "(" * 3000 + "1" + ")" * 3000 + " FROM shops", "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_an_error_names_the_cause(query, text, said):
    with pytest.raises(ToolError, match=said):
        query(text)


@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM shops",
        "SELECT 1 FROM shops; DELETE FROM shops",
        "WITH gone AS (DELETE FROM shops RETURNING id) SELECT * FROM gone, shops",
        "WITH one AS (SELECT 1) DELETE FROM shops",
        "SELECT * INTO copy FROM shops",
        "ATTACH '{path}' AS other",
        "VACUUM INTO '{path}'",
        "COPY shops TO '{path}'",
        "SELECT load_extension('{path}') FROM shops",
        "SELECT lo_export(1, '{path}') FROM shops",
        "SELECT * FROM sqlite_master, shops",
        "WITH pg_authid AS (SELECT * FROM pg_authid) SELECT * FROM pg_authid, shops",
    ],
)
def test_nothing_is_written_and_only_the_tables_are_read(query, tmp_path, text):
    with pytest.raises(ToolError):
        query(text.format(path=tmp_path / "other"))
    assert not (tmp_path / "other").exists()
    assert query("SELECT count(*) FROM shops")["value"] == 2


def test_rows_and_time_are_limited(query, monkeypatch):
    result = query(ENDLESS.format(" WHERE i < 600", "i"))
    assert (len(result["rows"]), result["total_rows"]) == (1000, 1200)
    monkeypatch.setattr("earnest.tools.sql.limits.MAX_SECONDS", 0.3)
    with pytest.raises(ToolError, match="took over"):
        query(ENDLESS.format("", "max(i)"))


def test_a_count_that_takes_too_long_does_not_undo_the_result(url, query, monkeypatch):
    monkeypatch.setattr("earnest.tools._database.query.SECONDS_TO_COUNT", 0.2)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    execute(url, f"CREATE VIEW numbers AS {numbers}")
    result = query("SELECT i FROM numbers WHERE i > 6 LIMIT 1")
    assert result["value"] == 7
    assert result["notes"] == ["The rows that the result rests on could not all be looked over in time."]


def test_only_the_chosen_tables_are_offered(url):
    [query] = database(url, tables=["shops"])
    assert "sales" not in query.spec.description
    assert query("SELECT owner WHERE id = 'a'")["value"] == "Ines"
    with pytest.raises(ToolError, match="no table 'sales'"):
        query("SELECT * FROM sales")
    with pytest.raises(UsageError, match="did you mean shops"):
        database(url, tables=["shop"])


def test_many_tables_make_a_description_of_bounded_size(url):
    execute(url, "BEGIN;" + "".join(f"CREATE TABLE t{n} (a TEXT, b TEXT);" for n in range(1200)) + "COMMIT")
    [query] = database(url)
    assert len(query.spec.description) < 13_000
    assert "Other tables" in query.spec.description
    assert query("SELECT count(*) FROM t999")["value"] == 0


def test_a_slow_view_is_shown_without_values(url, monkeypatch):
    monkeypatch.setattr("earnest.tools._database.overview.SECONDS_FOR_A_TABLE", 0.5)
    execute(url, f"CREATE VIEW endless AS {ENDLESS.format('', 'max(i) AS most')}")
    shown = database(url)[0].spec.description
    assert 'Table endless has "most"' in shown and "'Ines'" in shown


@pytest.mark.parametrize(("rate", "status"), [("1.19", "answered"), ("1.07", "unverified")])
def test_a_block_of_sql_is_a_program_that_does_not_vouch_for_its_literals(query, rate, status):
    model = ScriptedModel(sql(f"SELECT sum(units) * {rate} FROM sales"), repeat=True)
    assert Agent(model, [query], action="program").run("Units, with any 19% tax?").status == status


@pytest.mark.parametrize(
    ("text", "answer"), [("SELECT sum(units) FROM sales", "18"), ("SELECT sum(units) FROM stock", "11")]
)
def test_beside_files_a_block_goes_to_the_tool_that_has_its_table(sqlite_url, tmp_path, text, answer):
    (tmp_path / "stock.csv").write_text("item,units\nbolt,4\nnut,7\n")
    tools = [tables(tmp_path / "stock.csv"), database(execute(sqlite_url, SHOP), name="query_database")]
    result = Agent(ScriptedModel(sql(text)), tools, action="program").run("How many units?")
    assert (result.status, result.answer) == ("answered", answer)


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(UsageError, match="no database file"):
        database(f"sqlite:///{tmp_path}/typo.db")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("sqlite://notes.txt", "three slashes"),
        ("sqlite:///notes.txt", "not a database"),
        ("sqlite:///empty.db", "no table"),
        ("notes.txt", "sqlite:///FILE"),
        ("mysql://me:hunter2@localhost/shop", "no kind that is known"),
        ("postgresql://me:hunter2/x@localhost/shop", "percent-encoded"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(tmp_path, monkeypatch, given, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("These are notes, and no tables.")
    (tmp_path / "empty.db").touch()
    with pytest.raises(UsageError, match=said) as raised:
        database(given)
    assert "hunter2" not in str(raised.value)


def test_sqlite_s_loose_types_do_not_mislead(sqlite_url):
    execute(
        sqlite_url,
        """CREATE TABLE t (price REAL, size TEXT, photo BLOB, remark);
           INSERT INTO t VALUES (2, '9', x'00ff', CAST(x'ff41' AS TEXT)), (4, '10', NULL, NULL),
                                ('n/a', '11', NULL, NULL);
           CREATE TABLE gone (a); CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone;
           CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('red bolt');""",
    )
    [query] = database(sqlite_url)
    assert "price has text such as 'n/a' in 1 row of t" in query("SELECT avg(price) FROM t")["notes"][0]
    with pytest.raises(ToolError, match="numbers as text"):
        query("SELECT max(size) FROM t")
    assert query("SELECT max(CAST(size AS NUMERIC)) FROM t")["value"] == 11
    assert query("SELECT photo, remark FROM t LIMIT 1")["rows"] == [
        {"photo": "(binary data)", "remark": "\ufffdA"}
    ]
    assert query("SELECT count(*) FROM words WHERE words MATCH 'bolt'")["value"] == 1
    with pytest.raises(ToolError, match="no such table"):
        query("SELECT * FROM broken")
    with pytest.raises(ToolError, match="too big"):
        query("SELECT zeroblob(900000000) FROM t")


def test_what_another_process_wrote_to_its_log_is_seen(sqlite_url):
    with closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as application:
        application.executescript(f"PRAGMA journal_mode = WAL; {SHOP}")
        [query] = database(sqlite_url)
        application.executescript("INSERT INTO shops VALUES ('c', 'Lena')")
        assert query("SELECT count(*) FROM shops")["value"] == 3


@pytest.mark.heavy
def test_postgres_has_schemas_and_types_of_its_own(postgres_url):  # noqa: F811
    execute(
        postgres_url,
        """CREATE SCHEMA "Old"; CREATE TYPE mood AS ENUM ('glad', 'sad');
           CREATE TABLE "Old"."Items" (n NUMERIC, m mood, j JSONB, a INT[], d DATE, i INTERVAL, ok BOOL);
           INSERT INTO "Old"."Items" VALUES
               (12345678901234567890, 'sad', '{"k": 1}', '{1,2}', 'infinity', '2 months', true);
           CREATE TABLE items (n INT);""",
    )
    [query] = database(postgres_url.replace("postgresql:", "postgresql+psycopg:"))
    assert """Table "Old"."Items" has "n" NUMERIC""" in query.spec.description
    [row] = query("""SELECT * FROM "Old"."Items" WHERE m = 'sad' AND j->>'k' = '1'""")["rows"]
    assert json.loads(row.pop("j")) == {"k": 1} and json.loads(row.pop("a")) == [1, 2]
    assert row == {"n": 12345678901234567890, "m": "sad", "d": "infinity", "i": "2 mons", "ok": True}
    assert query("SELECT count(*) FROM public.Items")["value"] == 0


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SELECT pg_read_file('PG_VERSION') FROM shops", "not available"),
        ("SELECT ('PG_VERSION'::text).pg_read_file FROM shops", "not available"),
        ("SELECT set_config('role', 'none', true) FROM shops", "not available"),
        ("SELECT * FROM wiping", "read-only transaction"),
        ("SELECT * FROM peeking", "permission denied"),
    ],
)
def test_postgres_itself_refuses_writes_and_files_even_to_a_superuser(postgres_url, text, said):  # noqa: F811
    execute(
        postgres_url,
        f"""{SHOP}
        CREATE FUNCTION wipe() RETURNS INT LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM shops; SELECT 1';
        CREATE VIEW wiping AS SELECT wipe();
        CREATE VIEW peeking AS SELECT pg_read_file('PG_VERSION');""",
    )
    [query] = database(postgres_url)
    with pytest.raises(ToolError, match=said):
        query(text)
    assert query("SELECT count(*) FROM shops")["value"] == 2


@pytest.fixture
def imported(sqlite_url):
    """A table with its dates and figures as other programs leave them."""
    script = """
        CREATE TABLE t (placed DATETIME, ts INTEGER, us TEXT, price TEXT, weight TEXT, seat TEXT);
        INSERT INTO t VALUES
            ('2024-01-31 10:00:00', 1706695200, '01/31/2024', '9.5', '5 kg', '9A'),
            ('2024-03-31T23:30:00-05:00', 1711945800, '12/31/2023', '1,200.00', '12 kg', '10B');
    """
    return database(execute(sqlite_url, script))[0]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("SELECT count(*) WHERE year(ts) = 2024", "unixepoch"),
        ("SELECT count(*) WHERE strftime('%Y', ts) = '2024'", "unixepoch"),
        ("SELECT count(*) WHERE ts >= '2024-02-01'", "unixepoch"),
        ("SELECT count(*) WHERE date(us) = '2024-01-31'", "YYYY-MM-DD"),
        ("SELECT CAST(us AS DATE)", "YYYY-MM-DD"),
        ("SELECT max(us)", "YYYY-MM-DD"),
        ("SELECT max(placed) - min(placed)", "julianday"),
        ("SELECT date(placed) + 30", "julianday"),
        ("SELECT sum(price)", "'1,200.00'"),
        ("SELECT sum(CAST(price AS REAL))", "'1,200.00'"),
        ("SELECT max(price)", "'9.5' is more than '1,200.00'"),
        ("SELECT seat ORDER BY weight DESC LIMIT 1", "'5 kg' is more than '12 kg'"),
    ],
)
def test_what_sqlite_would_get_wrong_in_silence_is_an_error_with_the_fix(imported, text, advice):
    with pytest.raises(ToolError, match=advice):
        imported(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("SELECT count(*) WHERE year(datetime(ts, 'unixepoch')) = 2024", 2),
        ("SELECT count(*) WHERE strftime('%Y', ts, 'unixepoch') = '2024'", 2),
        ("SELECT count(*) WHERE date(ts, 'unixepoch') = '2024-01-31'", 1),
        ("SELECT count(*) WHERE strftime('%Y', placed) = 2024", 2),
        ("SELECT count(*) WHERE strftime('%m', placed) IN (1, 2)", 1),
        ("SELECT count(*) WHERE month(placed) = 3", 1),
        ("SELECT count(*) WHERE us = '01/31/2024'", 1),
        ("SELECT count(*) WHERE date(placed) <= '2024-01-31'", 1),
        ("SELECT round(julianday(max(placed)) - julianday(min(placed)))", 61),
        ("SELECT sum(CAST(replace(price, ',', '') AS NUMERIC))", 1209.5),
        ("SELECT sum(weight)", 17),
        ("SELECT max(ts) - min(ts)", 5250600),
        ("SELECT min(seat)", "10B"),
    ],
)
def test_the_fixes_and_their_neighbours_are_answered(imported, text, value):
    result = imported(text)
    assert (result["value"], result.get("notes")) == (value, None)


def test_a_range_that_ends_at_the_start_of_a_day_gets_a_note(imported):
    [note] = imported("SELECT count(*) WHERE placed BETWEEN '2024-01-01' AND '2024-01-31'")["notes"]
    assert "'2024-01-31' is only that day's start" in note
    assert "notes" not in imported("SELECT count(*) WHERE placed >= '2024-01-01' AND placed < '2024-02-01'")
