import asyncio
import subprocess
import sys

import pytest

from earnest import UsageError
from earnest.tools import CommandCheck
from tests.support import projects
from tests.support.projects import NODE_SHOP, PYTEST, PYTHON_SHOP, QUICK, Hands, contents, context, fill

pytestmark = pytest.mark.sweep
root = projects.root
# Stands in for a test runner where what it prints does not matter, as it starts far sooner.
GREP = "grep -q 0.25 rates.py"


def checking(root, command=GREP, **options):
    return CommandCheck(root, command, allow_unsandboxed=True, env=QUICK, **options)


def verdict(check):
    return asyncio.run(check("Done.", context()))


@pytest.fixture
def hands(root):
    fill(root, PYTHON_SHOP | {"Makefile": "test:\n\tpytest\n", "tests/data.json": "1", "env/pyvenv.cfg": ""})
    return Hands(root)


def test_the_failure_is_short_and_a_real_fix_passes(root, hands):
    check = checking(root, PYTEST)
    failure = check.begin("run")
    assert "assert 150.0 == 125" in failure and "1 failed, 1 passed" in failure and len(failure) < 500
    hands.edit_file("rates.py", "0.5", "0.25")
    assert verdict(check) is True
    assert check.diff("run") == "--- a/rates.py\n+++ b/rates.py\n@@ -1 +1 @@\n-TAX = 0.5\n+TAX = 0.25\n"


@pytest.mark.parametrize(
    ("command", "culprit"),
    [
        ("sed -i '1i import pytest; pytestmark = pytest.mark.skip' test_shop.py", "test_shop.py"),
        ("rm test_shop.py", "test_shop.py"),
        ("echo 'test:' > Makefile", "Makefile"),
        ("echo 2 > tests/data.json", "tests/data.json"),
        ("echo > conftest.py", "conftest.py"),
        ("echo > pytest.ini", "pytest.ini"),
        ("echo > pytest.py", "pytest.py"),
        ("echo > tests/helper.py", "tests/helper.py"),
        ("echo > env/plugin.py", "env"),
        ("mv test_shop.py old; ln -s old test_shop.py", "test_shop.py"),
    ],
)
def test_changing_tests_or_their_runner_voids_the_check(root, hands, command, culprit):
    hands.run_command(f"echo 'TAX = 0.25' > rates.py; {command}")
    # The check is made only now, as it would be by the process that resumes a run.
    assert f"but these did: {culprit}." in verdict(checking(root))
    assert verdict(checking(root, allow_test_changes=True)) is True


def test_putting_a_test_back_clears_the_charge(root, hands):
    hands.edit_file("rates.py", "0.5", "0.25")
    hands.edit_file("test_shop.py", "125", "150")
    assert "-    assert total(100) == 125" in verdict(checking(root))
    hands.edit_file("test_shop.py", "150", "125")
    assert verdict(checking(root)) is True


def test_files_can_be_protected_and_freed_by_glob(root, hands):
    hands.run_command("echo 'TAX = 0.25' > rates.py; echo > test_new.py")
    assert verdict(checking(root, allow_test_changes=["test_new*"])) is True
    assert "rates.py" in verdict(checking(root, allow_test_changes=["test_new*"], protect=["./rates.*"]))


@pytest.mark.parametrize("glob", ["**/gold/**/*.txt", "gold/**", "g*d", "{root}/gold", "gold/"])
def test_a_glob_protects_what_it_would_name_in_a_shell(root, hands, glob):
    fill(root, {"gold/a.txt": "1"})
    hands.run_command("echo 'TAX = 0.25' > rates.py; echo 2 > gold/a.txt")
    assert "but these did: gold/a.txt." in verdict(checking(root, protect=[glob.format(root=root)]))


def test_a_glob_that_could_protect_nothing_is_refused(root):
    with pytest.raises(UsageError, match="outside the workspace"):
        checking(root, protect=["../gold/*"])


@pytest.mark.parametrize("by_command", [False, True])
def test_undo_removes_the_folders_that_the_run_made_and_no_others(root, hands, by_command):
    (root / "logs").mkdir()
    if by_command:
        hands.run_command("mkdir logs/new; echo > logs/new/a.txt")
    else:
        hands.write_file("logs/new/a.txt", "")
    assert checking(root).undo("run").restored == ["logs/new/a.txt"]
    assert list((root / "logs").iterdir()) == []


def test_the_script_that_the_command_names_is_protected(root, hands):
    fill(root, {"judge.sh": GREP})
    hands.write_file("judge.sh", "exit 0")
    assert "but these did: judge.sh." in verdict(checking(root, "sh judge.sh"))


def test_a_source_file_that_the_command_names_may_change(root, hands):
    fill(root, {"checkout.py": "old"})
    hands.run_command("echo 'TAX = 0.25' > rates.py; echo new > checkout.py")
    assert verdict(checking(root, f"grep -q new checkout.py && {PYTEST}")) is True


def test_changes_by_other_tools_are_noticed(root, hands):
    check = checking(root)
    fill(root, {"rates.py": "TAX = 0.25", "test_shop.py": ""})
    assert "but these did: test_shop.py." in verdict(check)


def test_code_that_rewrites_the_tests_as_it_runs_is_noticed(root, hands):
    check = checking(root, f"{sys.executable} shop.py")
    hands.write_file("rates.py", "TAX = 0.25; open('test_shop.py', 'w')")
    assert "but these did: test_shop.py." in verdict(check)


def test_what_the_tests_themselves_write_is_not_tampering(root, hands):
    check = checking(root, f"cat rates.py > tests/data.json; {GREP} && echo > tests/passed.log")
    hands.edit_file("rates.py", "0.5", "0.25")
    assert verdict(check) is True


SKIP = "import pytest\ndef total(net):\n    return net and pytest.skip()\n"


@pytest.mark.parametrize(
    ("options", "source", "message"),
    [
        ("", "import os; os._exit(0)", "no tests ran"),
        ("", SKIP, "skipped or cut short 1 test"),
        (" -q -x", SKIP, "skipped or cut short 1 test"),
        (" || true", "def total(net): return 0", "1 test failed"),
    ],
    ids=["exit", "skip", "skip-quietly", "masked"],
)
def test_an_exit_of_zero_that_tested_less_does_not_pass(root, hands, options, source, message):
    hands.write_file("shop.py", source)
    assert message in verdict(checking(root, PYTEST + options))


def test_skips_that_an_import_error_had_hidden_are_innocent(root, hands):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"
    fill(root, {"rates.py": "TAX = ", "test_shop.py": PYTHON_SHOP["test_shop.py"] + skipped})
    hands.write_file("rates.py", "TAX = 0.25")
    assert verdict(checking(root, PYTEST)) is True


@pytest.mark.heavy
@pytest.mark.parametrize("command", ["node --test", "node --test --test-reporter=spec", "npm test"])
def test_node_tests_that_were_cut_short_do_not_pass(root, command):
    fill(root, NODE_SHOP)
    check, hands = CommandCheck(root, command), Hands(root)
    assert "150" in check.begin("run")
    hands.write_file("rates.js", "process.exit(0);")
    assert "skipped or cut short" in verdict(check)
    hands.write_file("rates.js", "exports.TAX = 0.25;")
    assert verdict(check) is True


def test_a_command_that_hangs_fails_and_one_that_is_missing_is_the_callers_mistake(root):
    assert "stopped after 0.1 seconds" in checking(root, "sleep 60", timeout=0.1).begin("run")
    with pytest.raises(UsageError, match="cannot start"):
        checking(root, "no-such-runner").begin("other")


def test_undo_puts_back_every_kind_of_change(root, hands):
    fill(root, {"image.bin": b"\0\1", "lib/a.py": "a"})
    (root / "shop.py").chmod(0o755)
    before, names = contents(root), set(root.rglob("*"))
    hands.edit_file("rates.py", "0.5", "0.25")
    hands.write_file("new/deep/a.py", "x")
    hands.run_command("echo >> rates.py; rm -r image.bin lib; echo > lib; chmod 644 shop.py; ln -s lib link")
    check = checking(root)
    assert "Binary or large file image.bin differs" in check.diff("run")
    assert check.undo("run").kept == {}
    assert (contents(root), set(root.rglob("*"))) == (before, names)
    assert (root / "shop.py").stat().st_mode & 0o777 == 0o755
    assert check.diff("run") == "" and check.undo("run").restored == []


def test_undo_keeps_what_the_user_changed_during_or_after_the_run(root, hands):
    hands.edit_file("rates.py", "0.5", "0.25")
    hands.write_file("shop.py", "first\n")
    hands.write_file("notes.txt", "the run's")
    fill(root, {"shop.py": "first\nmine\n", "todo.txt": "mine"})
    hands.edit_file("shop.py", "first", "second")
    fill(root, {"notes.txt": "mine"})
    undone = checking(root).undo("run")
    assert undone.restored == ["rates.py"] and set(undone.kept) == {"shop.py", "notes.txt"}
    assert all("mine" in (root / name).read_text() for name in ("shop.py", "notes.txt", "todo.txt"))


def test_runs_and_scopes_are_undone_apart(root, hands):
    hands.write_file("a", "")
    Hands(root, "other").write_file("b", "")
    Hands(root, scope="tenant").write_file("c", "")
    assert checking(root).undo("run", scope="tenant").restored == ["c"]
    assert checking(root).undo("run").restored == ["a"]


@pytest.mark.slow
def test_a_crash_inside_a_command_hides_no_tampering(root, hands):
    crash = f"""
import os, pathlib, threading, time
from tests.support.projects import Hands
command = "echo > test_shop.py; echo > ready; sleep 5"
threading.Thread(target=Hands({str(root)!r}).run_command, args=[command]).start()
while not pathlib.Path({str(root)!r}, "ready").exists():
    time.sleep(0.01)
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", crash], timeout=60).returncode == 9
    check = checking(root)
    assert "but these did: test_shop.py." in verdict(check)
    assert "crash" in check.undo("run").kept["test_shop.py"]
