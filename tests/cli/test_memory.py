"""`earnest memory`, `earnest chat`, and the flags --memory and --continue."""

import json
import sys

import pytest
from click.testing import CliRunner

from earnest import Memory
from earnest.cli import main
from tests.support.model_server import ModelServer, Turn
from tests.support.providers import Chat

ACME = [Turn(calls=[("price", {"symbol": "ACME"})]), Turn("It is 41.5.")]
SCRIPT = "answer = price(symbol='ACME')"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    # With no embedding model to be found, recall goes by words.
    monkeypatch.setitem(sys.modules, "fastembed", None)
    (tmp_path / "shop.py").write_text("def price(symbol: str):\n    return 41.5\n")


def earnest(*arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def flags(server):
    return ["--model", "chat:test", "--base-url", f"{server.url}/v1", "--tools", "shop.py"]


def add(*arguments, **options):
    return earnest("memory", "add", *arguments, **options).stdout.strip()


def listed(*arguments):
    return json.loads(earnest("memory", "list", "--json", *arguments).stdout)


def sent(server, request):
    return json.dumps(server.requests[request]["messages"])


def test_an_entry_can_be_added_listed_shown_and_forgotten():
    entry = add("Prices are in cents.", "--task", "Quote a share.")
    assert earnest("memory", "list").stdout.split()[:4] == [entry, "lesson", "0", "won,"]
    shown = earnest("memory", "show", entry).stdout
    assert all(part in shown for part in ("Quote a share.", "Prices are in cents.", "never expires"))
    assert json.loads(earnest("memory", "show", entry, "--json").stdout) == listed()[0]
    assert earnest("memory", "forget", entry).exit_code == 0
    assert "Nothing is remembered" in earnest("memory", "list").stderr


def test_a_list_keeps_to_its_scope_kind_and_limit():
    recipe = add("-", "--kind", "recipe", "--task", "Quote ACME.", input=SCRIPT)
    _, newest, theirs = add("One."), add("Two."), add("Theirs.", "--scope", "other")
    assert [entry["id"] for entry in listed("--limit", "1")] == [newest]
    assert [entry["id"] for entry in listed("--kind", "recipe", "--limit", "1")] == [recipe]
    assert [entry["id"] for entry in listed("--scope", "other")] == [theirs]


def test_an_exported_recipe_runs_as_a_plan_file(tmp_path):
    recipe = add(SCRIPT, "--kind", "recipe", "--task", "Quote\nACME.")
    (tmp_path / "quote.plan").write_text(earnest("memory", "export", recipe).stdout)
    with ModelServer(Chat()) as server:
        assert earnest("run", "Quote.", *flags(server), "--plan-file", "quote.plan").stdout == "41.5\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "nope"], "no entry 'nope'"),
        (["forget"], "--run"),
        (["export"], "Only a recipe"),
        (["add", " "], "needs a task"),
        (["add", "x" * 10_001], "10,000"),
        (["add", SCRIPT, "--kind", "recipe"], "--task"),
        (["add", "import os", "--kind", "recipe", "--task", "t"], "Plan line 1"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, cause):
    result = earnest("memory", *arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr


def test_forgetting_several_with_one_unknown_forgets_none():
    assert earnest("memory", "forget", add("One."), "nope").exit_code == 2
    assert len(listed()) == 1


def test_an_entry_cannot_command_the_terminal():
    entry = add("\x1b[2Jgone\x07")
    for arguments in (["list"], ["show", entry]):
        assert "\\x1b[2Jgone" in earnest("memory", *arguments, color=True).stdout


def test_a_run_learns_and_recalls_only_with_the_flag():
    add("Prices are in cents.", "--task", "Quote ACME.")
    with ModelServer(Chat(), *ACME, *ACME) as server:
        earnest("run", "Quote ACME.", *flags(server))
        assert len(Memory().entries()) == 1
        earnest("run", "Quote ACME.", *flags(server), "--memory")
    assert ["in cents" in sent(server, request) for request in (0, 2)] == [False, True]
    assert [entry["kind"] for entry in listed()] == ["summary", "lesson"]


def test_continue_follows_up_on_the_latest_run_with_its_flags():
    with ModelServer(Chat(), *ACME, Turn("It was 41.5.")) as server:
        earnest("run", "Quote ACME.", *flags(server))
        result = earnest("run", "What was it?", "--continue")
    assert (result.exit_code, result.stdout) == (0, "It was 41.5.\n")
    assert "Quote ACME." in sent(server, 2)


def test_continue_with_no_earlier_run_in_the_scope_is_a_mistake():
    with ModelServer(Chat(), *ACME) as server:
        earnest("run", "Quote ACME.", *flags(server), "--scope", "other")
    result = earnest("run", "What was it?", "--continue")
    assert (result.exit_code, "no earlier run" in result.stderr) == (2, True)


def test_chat_reads_a_task_a_line_until_exit_and_can_be_picked_up_again():
    with ModelServer(Chat(), Turn("Hello."), *ACME, Turn("It was 41.5.")) as server:
        first = earnest("chat", *flags(server), input="Hi\n\nQuote ACME.\nexit\nNever read.\n")
        again = first.stderr.rpartition("again: earnest ")[2].split()
        second = earnest(*again, "--json", input="What was it?")
    assert (first.exit_code, first.stdout) == (0, "Hello.\nIt is 41.5.\n")
    assert "unverified" not in first.stderr
    assert json.loads(second.stdout)["status"] == "answered"
    assert "Hello." in sent(server, 3)


def test_chat_goes_on_after_an_answer_that_does_not_trace():
    with ModelServer(Chat(), Turn("It is 973."), Turn("It is 973."), Turn("Sorry.")) as server:
        result = earnest("chat", *flags(server), input="Quote ACME.\nReally?\n")
    assert "unverified" in result.stderr
    assert result.stdout.endswith("Sorry.\n")


def test_the_entries_of_a_deleted_run_stay_until_they_are_forgotten():
    own = add("Prices are in cents.")
    with ModelServer(Chat(), *ACME) as server:
        earnest("run", "Quote ACME.", *flags(server), "--memory", "--run-id", "r")
    assert earnest("runs", "--delete", "r").exit_code == 0
    assert [entry["run_id"] for entry in listed()] == ["r", None]
    earnest("memory", "forget", "--run", "r")
    assert [entry["id"] for entry in listed()] == [own]


LEARNER = """
from earnest import Agent, Memory
from earnest.testing import ScriptedModel, call
from shop import price

def agent():
    model = ScriptedModel(call("price", symbol="ACME"), "It is 41.5.")
    return Agent(model, [price], memory=Memory(embeddings=False))
"""


def test_an_agents_memory_follows_its_runs_to_the_store_that_is_named(tmp_path):
    (tmp_path / "learner.py").write_text(LEARNER)
    assert earnest("run", "Quote ACME.", "--agent", "learner.py:agent", "--store", "shared.db").exit_code == 0
    assert ([entry["kind"] for entry in listed("--store", "shared.db")], listed()) == (["summary"], [])


def test_a_conversation_can_go_on_with_an_agent_in_place_of_its_flags(tmp_path):
    (tmp_path / "learner.py").write_text(LEARNER)
    with ModelServer(Chat(), *ACME) as server:
        earnest("run", "Quote ACME.", *flags(server))
    assert earnest("run", "And now?", "--continue", "--agent", "learner.py:agent").exit_code == 0
