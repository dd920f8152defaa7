"""SIGKILL a real process and resume: at a seeded sample of points, or all with EARNEST_TEST_ALL_CRASHES=1."""

import asyncio
import multiprocessing
import os
import random
import signal

import pytest

from earnest import Journal, Memory, events, tool
from tests.support.crashing import RUN, SCENARIOS, World, main, python, see_through
from tests.support.till import Till, ending

SAMPLE = 3


def launch(name, folder, *point):
    folder.mkdir()
    forks = multiprocessing.get_context("forkserver")  # It saves an import of Earnest at each point.
    forks.set_forkserver_preload(["tests.support.crashing"])
    process = forks.Process(target=main, args=(name, folder, *point), daemon=True)
    process.start()
    process.join(120)
    return process.exitcode, World(folder)


def stored(world):
    journal = Journal(world.store)
    return journal.events(RUN) if RUN in [run.run_id for run in journal.runs()] else []


def count(kind, listed):
    return sum(isinstance(event, kind) for event in listed)


def remembered(world):
    return {entry.id: entry.wins for entry in Memory(world.store).entries()}


def check_recovery(name, world, unbroken, expected):
    before = stored(world)
    assert set(world.lines("saw ")) <= {event.model_dump_json() for event in before}, "an event was lost"
    result = asyncio.run(see_through(SCENARIOS[name](world), world))
    after = stored(world)
    assert (result.status, result.answer) == (expected.status, expected.answer), result.detail
    assert after[: len(before)] == before, "the journal was rewritten"
    assert [event.seq for event in after] == list(range(1, len(after) + 1))
    assert world.lines("wrote ") == unbroken.lines("wrote "), "a write was repeated or skipped"
    assert [effect.tool for effect in result.effects] == [effect.tool for effect in expected.effects]
    assert len(set(world.lines("key "))) == len(set(unbroken.lines("key "))), "a key changed"
    # Only a call whose reply never reached the journal may be made again, and it is still counted.
    unsettled = count(events.Asked, before) - count(events.Replied | events.AskFailed, before)
    paid = len(world.lines("paid "))
    assert paid - len(unbroken.lines("paid ")) <= unsettled <= 1, "a model call was paid for twice"
    assert result.usage.model_calls >= paid
    assert after[0].earlier == stored(unbroken)[0].earlier, "the conversation changed"
    # Memory learns once the result is committed, so a crash after that may lose a lesson, but never adds one.
    if before and isinstance(before[-1], events.Ended) and before[-1].status == expected.status:
        most = remembered(unbroken)
        assert all(wins <= most.get(name, -1) for name, wins in remembered(world).items()), "it learned twice"
    else:
        assert remembered(world) == remembered(unbroken), "memory differs"


@pytest.mark.sweep
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_killed_run_resumes_with_no_write_repeated_no_event_lost_and_no_reply_bought_twice(name, tmp_path):
    code, unbroken = launch(name, tmp_path / "unbroken")
    assert code == 0
    expected = Journal(unbroken.store).get(RUN)
    assert expected.ok, expected.detail
    points = sorted(unbroken.lines("point "))
    assert len(unbroken.lines("point before event")) == len(stored(unbroken))
    if not os.environ.get("EARNEST_TEST_ALL_CRASHES"):
        after_a_write = [point for point in points if point.startswith(("leaving note", "remembering #1"))]
        points = [*random.Random(name).sample(points, SAMPLE - 1), *after_a_write]
    faults = []
    for point in points:
        code, world = launch(name, tmp_path / point.replace("#", ""), point)
        assert code == -signal.SIGKILL, f"{point} was not reached"
        try:
            check_recovery(name, world, unbroken, expected)
        except AssertionError as fault:
            faults.append(f"{point}: {str(fault)[:300]}")
    print(f"{name}: killed at {len(points)} points")
    assert not faults, "\n".join(faults)


FATAL_READ = """
import os
from earnest import tool
from earnest.testing import call
from tests.support.till import Till, ending

price = tool(lambda item: os.kill(os.getpid(), 9), name="price", effect="read")
print(ending(Till().agent(call("price", item="tea"), tools=[price]).run("Price.", run_id="r")))
"""


@pytest.mark.slow
def test_a_run_that_keeps_killing_its_process_stops_as_stuck():
    assert python("-c", FATAL_READ).returncode == -signal.SIGKILL
    assert (Journal().runs()[0].status, Journal().get("r")) == ("crashed", None)
    outputs = (python("-c", FATAL_READ).stdout for _ in range(4))
    assert next(filter(None, outputs)) == "stopped stuck\n"
    mended = Till().agent("It is 42.", tools=[tool(lambda item: 42, name="price", effect="read")])
    assert ending(mended.resume("r")) == "answered"
