"""What keeps start-up and steps cheap, held by counting and never by timing."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from earnest import Agent, Journal, tool
from earnest.provenance.sources.reading import Reading
from earnest.testing import ScriptedModel, call
from tests.support.crashing import python
from tests.support.till import wait_until

HEAVY = (
    "openai",
    "anthropic",
    "botocore",
    "google.genai",
    "genai_prices",
    "xllamacpp",
    "duckdb",
    "numpy",
    "temporalio",
    "psycopg",
    "mcp",
    "chardet",
    "html_to_markdown",
    "mammoth",
    "pypdfium2",
    "snowballstemmer",
)


def loaded_by(script):
    done = python("-c", f"import atexit, sys; atexit.register(lambda: print(*sys.modules))\n{script}")
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def last_stored():
    return Journal().events("r")[-1].type


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_loads_no_provider_sdk(arguments):
    loaded = loaded_by(f"from earnest.cli import main; main({arguments})")
    assert "click" in loaded and not loaded & {*HEAVY, "httpx2"}


def test_building_an_agent_loads_only_what_it_needs():
    loaded = loaded_by(
        "from earnest import Agent, connect\n"
        "Agent(connect('chat:x', base_url='http://localhost/v1'), [lambda text: text])"
    )
    claim_check = {"earnest.provenance.check", "earnest.provenance.mentions"}
    assert "earnest.agent" in loaded and not loaded & {*HEAVY, "rich", "click", *claim_check}


def test_a_step_that_reads_takes_two_commits_and_each_comes_before_what_it_guards(monkeypatch):
    seen, commits = [], []

    def reply(request):
        seen.append(last_stored())
        return call("page", n=len(seen)) if len(seen) < 10 else "Done."

    page = tool(lambda n: seen.append(last_stored()) or n, name="page", effect="read")
    agent = Agent(ScriptedModel(reply, repeat=True, price=(1, 1)), [page])
    append = agent.journal._store.append

    def counted(lease, rows, *rest, **named):
        commits.append([row.type for row in rows])
        append(lease, rows, *rest, **named)

    monkeypatch.setattr(agent.journal._store, "append", counted)
    assert agent.run("Read.", run_id="r").ok
    assert seen == ["asked", "invoked"] * 5 + ["asked"]
    assert commits[2:12] == [["replied", "thought", "invoked"], ["observed", "asked"]] * 5


def test_a_result_is_committed_while_another_call_of_its_turn_still_runs():
    quick = tool(lambda: 1, name="quick", effect="read")
    slow = tool(lambda: wait_until(lambda: last_stored() == "observed", 20), name="slow", effect="read")
    result = Agent(ScriptedModel([call("quick"), call("slow")], "Done."), [quick, slow]).run(
        "Go.", run_id="r"
    )
    assert [finding.tool for finding in result.findings] == ["quick", "slow"]


def test_sync_tools_share_a_thread_which_ends_once_it_is_idle():
    threads = []
    page = tool(lambda n: threads.append(threading.current_thread()) or n, name="page", effect="read")
    Agent(ScriptedModel(*(call("page", n=n) for n in range(10)), "Done."), [page]).run("Read.")
    assert len(set(threads)) < len(threads) == 10
    wait_until(lambda: not any(thread.is_alive() for thread in threads))


def test_one_claim_check_does_not_wait_for_another(monkeypatch):
    is_reading, may_finish = threading.Event(), threading.Event()
    read = Reading.__init__

    def slow_to_read(reading, source, text, *rest):
        if text == "Large: 17.":
            is_reading.set()
            may_finish.wait(20)
        read(reading, source, text, *rest)

    def run(result):
        look = tool(lambda: result, name="look", effect="read")
        return Agent(ScriptedModel(call("look"), "It is 17."), [look]).run("Look.")

    monkeypatch.setattr(Reading, "__init__", slow_to_read)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(run, "Large: 17.")
        assert is_reading.wait(20)
        try:
            assert pool.submit(run, "Small: 17.").result(10).ok
            assert not large.done()
        finally:
            may_finish.set()
    assert large.result().ok


def test_threads_take_short_turns_only_while_earnests_own_work_runs():
    """In a new process, so that no other test's work is under way."""
    script = """
import sys
from earnest import Agent, tool
from earnest.provenance.sources.reading import Reading
from earnest.testing import ScriptedModel, call

seen, read = {}, Reading.__init__

def noting(*arguments):
    seen["check"] = sys.getswitchinterval()
    read(*arguments)

def look():
    seen["tool"] = sys.getswitchinterval()
    return 17

Reading.__init__ = noting
sys.setswitchinterval(0.01)
assert Agent(ScriptedModel(call("look"), "It is 17."), [tool(look, effect="read")]).run("Look.").ok
print(seen["tool"], round(seen["check"], 6), sys.getswitchinterval())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["0.01", "0.0002", "0.01"]
