"""Deciding on runs and resuming them from the command line."""

import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from earnest import Journal, events
from earnest.cli import main
from earnest.testing import call, faulty
from earnest.tools import ask_user
from tests.support.model_server import Turn
from tests.support.providers import KEY
from tests.support.served import served
from tests.support.till import Till, ending

REFUND, QUESTION, NOTE = call("refund", usd=5), call("ask_user", question="Which?"), call("note", text="a")
SHOP = """
from pathlib import Path
from earnest import Agent, Plan, tool

@tool(effect="irreversible")
def refund(usd: int):
    with Path("refunds").open("a") as file:
        print(usd, file=file)
    return "refunded"

def agent():
    from earnest.testing import ScriptedModel
    return Agent(ScriptedModel(), [refund], plan=Plan.parse("refund(usd=5)"))

__all__ = ["refund"]
"""


def earnest(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def in_a_process(*arguments, **options):
    command = [sys.executable, "-m", "earnest", *arguments]
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120, **options)


def waiting_on(*calls, run_id="r"):
    till = Till()
    tools = [till.refund, ask_user, faulty(till.note, ConnectionResetError)]
    agent = till.agent(list(calls), "Done.", "Done.", tools=tools)
    agent.run("Go.", run_id=run_id)
    return agent


def decisions():
    return [event for event in Journal().events("r") if isinstance(event, events.Decided)]


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    return tmp_path


@pytest.mark.slow
def test_a_run_resumes_from_any_folder_with_only_its_id_and_its_call_runs_once(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with served("openai", Turn(calls=(("refund", {"usd": 5}),)), Turn("Refunded.")) as (_, server):
        flags = ["-m", "openai:demo", "--base-url", f"{server.url}/v1", "--tools", "shop.py", "--steps", "1"]
        paused = in_a_process("run", "Refund.", *flags, "--run-id", "r", cwd=shop)
        assert (paused.returncode, "earnest resume r" in paused.stderr) == (6, True), paused.stderr
        assert in_a_process("approve", "r").returncode == 0
        assert in_a_process("resume", "r").returncode == 5
        resumed = in_a_process("resume", "r", "--steps", "5", "--json")
    assert (resumed.returncode, json.loads(resumed.stdout)["answer"]) == (0, "Refunded.")
    assert ((shop / "refunds").read_text(), len(server.requests)) == ("5\n", 2)


@pytest.mark.sweep
@pytest.mark.parametrize(("typed", "code", "decided"), [("y", 0, ["allow"]), ("n", 5, ["deny"]), ("", 6, [])])
def test_a_terminal_is_asked_and_enter_alone_approves_nothing(shop, typed, code, decided):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{typed}\n".encode())
    flags = ["--agent", "shop.py:agent", "--run-id", "r"]
    ran = in_a_process("run", "Refund.", *flags, cwd=shop, stdin=terminal, stderr=terminal)
    os.close(terminal)
    with open(keyboard, "rb", buffering=0) as screen:
        assert b"refund(usd=5)" in screen.read(65536)
    assert (ran.returncode, [event.decision for event in decisions()]) == (code, decided)
    assert (shop / "refunds").exists() == (typed == "y")


@pytest.mark.parametrize(
    ("waiting", "command", "decision", "result", "expected"),
    [
        (REFUND, ["deny", "r", "c1"], "deny", None, "unverified failed_call"),
        (QUESTION, ["answer", "r", "The red one."], "result", "The red one.", "answered"),
        (NOTE, ["answer", "r", "c1", '{"id": 7}', "--parse-json"], "result", {"id": 7}, "answered"),
        (NOTE, ["approve", "r", "--rerun"], "rerun", None, "answered"),
        (NOTE, ["deny", "r", "--not-made"], "not_made", None, "unverified failed_call"),
    ],
)
def test_a_decision_is_recorded_with_who_made_it(waiting, command, decision, result, expected):
    agent = waiting_on(waiting)
    assert earnest(*command, "--by", "ada", "--note", "Seen.").exit_code == 0
    assert [(e.decision, e.result, e.by, e.note) for e in decisions()] == [(decision, result, "ada", "Seen.")]
    assert ending(agent.resume("r")) == expected


@pytest.mark.parametrize(
    ("waiting", "command", "fix"),
    [
        ([REFUND, call("refund", usd=6)], ["approve", "r"], "c2 refund(usd=6)"),
        ([REFUND], ["answer", "r", "yes"], "earnest approve"),
        ([NOTE], ["approve", "r"], "--rerun"),
        ([NOTE], ["deny", "r"], "--not-made"),
        ([REFUND], ["deny", "r", "--not-made"], "drop --not-made"),
        ([REFUND], ["resume", "r"], "--agent"),
        ([REFUND], ["cancel", "other"], "no run other"),
        ([REFUND], ["runs", "--prune", "soon"], "30d"),
        ([REFUND], ["runs", "--delete", "r", "--delete", "other"], "no run other"),
    ],
)
def test_a_mistake_names_its_fix_and_changes_nothing(waiting, command, fix):
    waiting_on(*waiting)
    before = Journal().events("r")
    ran = earnest(*command)
    assert (ran.exit_code, fix in ran.stderr, "Traceback" in ran.stderr) == (2, True, False), ran.stderr
    assert Journal().events("r") == before


def test_cancel_stops_a_paused_run():
    waiting_on(REFUND)
    assert (earnest("cancel", "r").exit_code, ending(Journal().get("r"))) == (0, "stopped cancelled")


def test_pruning_spares_recent_and_paused_runs_and_delete_does_not():
    waiting_on(REFUND)
    waiting_on(call("give_up", reason="Closed."), run_id="over")
    for flags, left in [("--prune 1d", ["over", "r"]), ("--prune 0s", ["r"]), ("--delete r", [])]:
        assert earnest("runs", *flags.split()).exit_code == 0
        assert [run.run_id for run in Journal().runs()] == left
