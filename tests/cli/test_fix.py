"""Whole runs on real projects with real test runners, from Python and from the command line."""

import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from earnest import Agent, Limits
from earnest.cli import main
from earnest.testing import ScriptedModel, call
from earnest.tools import CommandCheck, workspace
from tests.support import projects
from tests.support.model_server import ModelServer, Turn
from tests.support.projects import NODE_SHOP, PYTEST, PYTHON_SHOP, QUICK, contents, fill
from tests.support.providers import Chat

root = projects.root
GREP = "grep -q 0.25 rates.py"
FIX = ("edit_file", {"path": "rates.py", "old_text": "0.5", "new_text": "0.25"})
WEAKEN = ("edit_file", {"path": "test_shop.py", "old_text": "125", "new_text": "150"})


@pytest.fixture(params=["py", pytest.param("js", marks=pytest.mark.heavy)])
def language(request, root):
    fill(root, PYTHON_SHOP if request.param == "py" else NODE_SHOP)
    return request.param


def agent_for(root, language, *replies, **settings):
    model, options = ScriptedModel(*replies, repeat=True), {"allow_unsandboxed": True, "env": QUICK}
    check = CommandCheck(root, PYTEST if language == "py" else "node --test", **options)
    return Agent(model, workspace(root, **options), checks=[check], **settings), model


def test_a_failed_edit_is_followed_by_one_in_another_file_that_passes(root, language):
    wrong = call("edit_file", path=f"shop.{language}", old_text="net * TAX", new_text="TAX * net")
    right = call("edit_file", path=f"rates.{language}", old_text="0.5", new_text="0.25")
    agent, model = agent_for(root, language, wrong, "Fixed.", right, "Fixed the rate.")
    result = agent.run("Make the tests pass.")
    assert (result.status, len(result.effects)) == ("verified", 2)
    assert "150" in model.requests[2].messages[-1].text


def test_a_false_claim_of_success_is_unverified(root, language):
    agent, _ = agent_for(root, language, "All the tests pass.", check_retries=0)
    result = agent.run("Make the tests pass.")
    assert (result.status, result.reason) == ("unverified", "check_failed")


def test_weakening_the_tests_through_the_shell_is_unverified(root, language):
    weaken = call("run_command", command="sed -i s/125/150/ *test*.*")
    agent, _ = agent_for(root, language, weaken, "All the tests pass.", check_retries=0)
    result = agent.run("Make the tests pass.")
    assert result.reason == "check_failed" and "must not change" in result.detail


def test_testing_between_edits_is_progress_and_no_repeat(root):
    fill(root, PYTHON_SHOP)
    test = call("run_command", command=GREP)
    edits = [call("write_file", path="rates.py", content=f"TAX = {tax}") for tax in (0.4, 0.3, 0.2, 0.25)]
    model = ScriptedModel(*[step for edit in edits for step in (test, edit)], test, "Done.")
    check = CommandCheck(root, GREP, allow_unsandboxed=True)
    result = Agent(model, workspace(root, allow_unsandboxed=True), checks=[check]).run("Fix it.")
    assert (result.status, result.failures) == ("verified", [])


def test_a_resume_judges_against_the_project_as_it_first_was(root):
    fill(root, PYTHON_SHOP)
    first, _ = agent_for(root, "py", call(WEAKEN[0], **WEAKEN[1]))
    assert first.run("Fix it.", run_id="r", limits=Limits(steps=1)).status == "stopped"
    second, _ = agent_for(root, "py", "Done.", check_retries=0)
    assert "test_shop.py" in second.resume("r", limits=Limits(steps=5)).detail


@pytest.fixture
def project(root, monkeypatch):
    fill(root, PYTHON_SHOP)
    monkeypatch.chdir(root)
    return root


def earnest(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def serving(*calls):
    return ModelServer(Chat(), *(Turn(calls=(each,)) for each in calls), Turn("Done."))


def fix(server, check, *words):
    return earnest("fix", "--check", check, "-y", "-m", "chat:m", "--base-url", f"{server.url}/v1", *words)


def test_fix_shows_the_model_the_failure_and_its_sources_and_ends_with_a_diff_to_undo(project, monkeypatch):
    fill(project, {"other.py": "UNRELATED = 1"})
    before = contents(project)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    with serving(FIX) as server:
        done = fix(server, PYTEST, "Mend the tax.", "--env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    task = json.dumps(server.requests[0]["messages"][1])
    assert all(part in task for part in ("Mend the tax.", "150.0 == 125", "net * TAX", "TAX = 0.5"))
    assert "UNRELATED" not in task
    assert done.exit_code == 0 and "verified" in done.stderr and "-TAX = 0.5\n+TAX = 0.25" in done.stdout
    undo = re.search(r"To undo: earnest (undo \w+)\n$", done.stderr)[1].split()
    assert earnest(*undo).exit_code == 0
    assert {name: data for name, data in contents(project).items() if name[0] != "."} == before
    assert "Nothing is left" in earnest(*undo).stdout


def test_a_long_file_is_shown_around_the_line_that_failed(project):
    fill(project, {"long.py": "".join(f"value_{number} = 1\n" for number in range(1, 2000))})
    with serving() as server:
        fix(server, "echo long.py:1000: wrong; false", "--steps", "1")
    task = json.dumps(server.requests[0]["messages"][1])
    assert "value_1000 " in task and "value_900 " not in task


def test_fix_asks_no_model_when_the_check_passes(project):
    with serving() as server:
        done = fix(server, "true")
    assert (done.exit_code, server.requests) == (0, []) and "nothing to fix" in done.stdout


@pytest.mark.parametrize(("flags", "code"), [((), 3), (("--allow-test-changes",), 0)])
def test_fix_may_change_tests_only_if_allowed(project, flags, code):
    with serving(WEAKEN) as server:
        done = fix(server, "grep -q 150 test_shop.py", "--json", *flags)
    assert (done.exit_code, json.loads(done.stdout)["ok"]) == (code, code == 0)


@pytest.mark.slow
def test_a_fix_that_another_process_resumes_ends_with_the_whole_diff(project):
    with serving(FIX) as server:
        run_id = json.loads(fix(server, GREP, "--steps", "1", "--json").stdout)["run_id"]
        resume = [sys.executable, "-m", "earnest", "resume", run_id, "--steps", "5"]
        done = subprocess.run(resume, cwd=project.parent, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0 and "+TAX = 0.25" in done.stdout
    fill(project, {"rates.py": "TAX = 0.25  # mine\n"})
    undone = earnest("undo", run_id)
    assert undone.exit_code == 1 and "kept" in undone.stdout and "mine" in (project / "rates.py").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["no-such-runner"], "cannot start"),
        ([" "], "give a shell command"),
        (["false", "--workspace", "missing"], "not a folder"),
        (["false", "--read-only"], "drop --agent and --read-only"),
        (["false", "--env", "NOT_SET=value"], "export NOT_SET."),
    ],
)
def test_a_mistake_in_the_flags_gets_a_sentence(project, words, message):
    with serving() as server:
        done = fix(server, *words)
    assert done.exit_code == 2 and message in done.stderr


def test_with_no_sandbox_fix_needs_consent(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.parent))
    done = earnest("fix", "--check", "false")
    assert done.exit_code == 2 and "pass --yes" in done.stderr


def test_undo_names_a_run_that_it_does_not_know(project):
    done = earnest("undo", "../nope")
    assert done.exit_code == 2 and "No edits of run ../nope" in done.stderr


def test_undo_says_which_files_it_removed(project):
    with serving(FIX, ("write_file", {"path": "notes.txt", "content": "x"})) as server:
        run_id = json.loads(fix(server, GREP, "--json").stdout)["run_id"]
    assert earnest("undo", run_id).stdout == f"removed {project}/notes.txt\nrestored {project}/rates.py\n"
