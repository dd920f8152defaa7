"""Asking about files and databases from the command line: evidence, notes and passwords."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from earnest import Agent, Journal, tool
from earnest.cli import main
from earnest.support.database_urls import without_password
from earnest.testing import ScriptedModel, call
from earnest.tools import knowledge, tables
from tests.support.model_server import ModelServer, Turn
from tests.support.postgres import postgres_url  # noqa: F401
from tests.support.providers import Chat

NOTE = "1 row (line 3) with no value: Unit Price is not a number ('n/a')."
TOTAL = 'SELECT sum("Unit Price") FROM sales'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text("shop,Unit Price\nNorth,2.5\nEast,n/a\nSouth,4\nWest,7\n")
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript("CREATE TABLE stock (units INT); INSERT INTO stock VALUES (4), (7)")
    return tmp_path


def earnest(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def flags(server):
    return ["--model", "chat:test", "--base-url", f"{server.url}/v1", "--action", "program", "--run-id", "r"]


def ask(sql, *arguments):
    with ModelServer(Chat(), Turn(f"```sql\n{sql}\n```")) as server:
        return earnest("run", "What is there?", *flags(server), *arguments)


def test_a_figure_is_shown_with_its_query_its_rows_and_the_readers_notes():
    done = ask(TOTAL, "--data", "sales.csv")
    assert done.stdout == "13.5\n"
    assert f"  13.5 ← {TOTAL}, over 4 rows\n  note: {NOTE}\nrun r" in done.stderr
    assert json.loads(earnest("show", "r", "--json").stdout)["notes"] == [NOTE]


def test_the_query_behind_a_table_is_shown_once():
    done = ask('SELECT shop, "Unit Price" FROM sales', "--data", "sales.csv")
    assert '← SELECT shop, "Unit Price" FROM sales, over 4 rows\n  4 ← the same\n' in done.stderr


def test_a_table_is_in_columns_at_a_terminal_and_json_in_a_pipe(folder):
    (folder / "towns.csv").write_text('town,shops\n東京,12\n"Leeds\nWest",3\nHull,\n')
    piped = ask("SELECT town, shops FROM towns", "--data", "towns.csv")
    assert json.loads(piped.stdout)[0] == {"town": "東京", "shops": 12}

    keyboard, terminal = pty.openpty()
    subprocess.run([sys.executable, "-m", "earnest", "show", "r"], stdout=terminal, check=True)
    os.close(terminal)
    with open(keyboard, "rb", buffering=0) as screen:
        shown = screen.read(65536).decode().replace("\r\n", "\n")
    assert "town        shops\n東京           12\nLeeds West      3\nHull\n" in shown


def test_notes_outlast_a_result_that_is_too_long_to_show(folder):
    (folder / "long.csv").write_text("n,name\n" + "".join(f"{n},{'x' * 90}\n" for n in range(900)) + "?,y\n")
    model = ScriptedModel(call("query", sql="SELECT n, name FROM long"), "They are all there.")
    result = Agent(model, tables("long.csv")).run("List them.")
    assert isinstance(result.findings[0].result, str)
    assert len(result.notes) == 1 and "line 902" in result.notes[0]


def test_a_sub_agents_notes_reach_the_person_and_a_users_own_field_is_no_note():
    reader = Agent(
        ScriptedModel(call("aggregate", column="Unit Price", operation="sum"), "13.5"), tables("sales.csv")
    )
    customer = tool(lambda: {"notes": ["Prefers email."]}, name="customer", effect="read")
    model = ScriptedModel(call("customer"), call("reader", task="Sum the prices."), "It is 13.5.")
    result = Agent(model, [customer, reader.as_tool(name="reader", description="Reads sales.")]).run("Total?")
    assert result.notes == [NOTE.replace("with no value", "left out")]


def test_a_document_that_was_not_read_is_named_beside_the_answer(folder):
    (folder / "papers").mkdir()
    (folder / "papers/refunds.md").write_text("Refunds take 14 days.")
    (folder / "papers/terms.pdf").write_bytes(b"%PDF-1.4 cut short")
    model = ScriptedModel(call("knowledge_lookup", query="refunds"), "They take 14 days.")
    result = Agent(model, knowledge("papers", embeddings=False)).run("How long do refunds take?")
    assert result.ok and "terms.pdf" in result.notes[0]


@pytest.mark.parametrize("more", [[], ["--data", "sales.csv"]])
def test_database_gives_a_query(more):
    assert ask("SELECT sum(units) FROM stock", "--database", "sqlite:///shop.db", *more).stdout == "11\n"


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("postgresql://me:p%40ss@db:5432/shop", "postgresql://me@db:5432/shop"),
        ("postgres://me:a?b=c#d@db/shop?sslmode=require", "postgres://me@db/shop?sslmode=require"),
        ("postgresql+psycopg://me:x@db/shop?pass%77ord=y", "postgresql+psycopg://me@db/shop"),
        ("postgresql://db/shop?password=a?b&user=me", "postgresql://db/shop?user=me"),
        ("postgresql://db:5432/shop?user=me@corp", "postgresql://db:5432/shop?user=me@corp"),
        ("sqlite:///a:b@c?.db", "sqlite:///a:b@c?.db"),
    ],
)
def test_a_url_loses_its_password_and_nothing_else(url, kept):
    assert without_password(url) == kept


@pytest.mark.heavy
def test_the_password_is_not_kept_and_resume_takes_the_url_again(postgres_url):  # noqa: F811
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE TABLE stock AS SELECT 11 AS units")
    parts = urlsplit(postgres_url)
    password = parts.password or "sesame"  # So plain a word is not hidden as a secret.
    url = parts._replace(netloc=f"{parts.username}:{password}@{parts.hostname}:{parts.port}").geturl()
    script = [Turn(f"```sql\nSELECT {column} FROM stock\n```") for column in ("unit", "units")]
    with ModelServer(Chat(), *script) as server:
        stopped = earnest("run", "How many?", *flags(server), "--database", url, "--steps", "1")
        resumed = earnest("resume", "r", "--steps", "5", "--database", url)
    assert (stopped.exit_code, resumed.stdout) == (5, "11\n")
    kept = [event.model_dump_json() for event in Journal().events("r")]
    assert password not in f"{kept} {server.requests} {stopped.output} {resumed.output}"
