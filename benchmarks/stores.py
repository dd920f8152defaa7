"""What the journal costs: CPU, bytes, stalls of the event loop, and the time to list and to redact.

    python benchmarks/stores.py [POSTGRES_URL]

It uses a temporary SQLite file, or the empty Postgres database that is named. The model is scripted.
A stall is how late a 1 ms timer fires on the loop that does the runs. It is measured while another connection
holds a run's row for 2 s. crowd.py has many runs at once.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from earnest import Agent, Limits, tool
from earnest.core.model import Request
from earnest.core.redaction import Redactor
from earnest.core.store import Row, RunKey, RunSummary
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call

LOCK_FOR_TWO_SECONDS = """
import sys, time
from earnest.stores import open_store
with open_store(sys.argv[1]).transaction() as db:
    db.execute("UPDATE earnest_runs SET cancel = 0")
    time.sleep(2)
"""


@tool(effect="read")
async def page(number: int, seconds: float = 0) -> str:
    """Read a page."""
    await asyncio.sleep(seconds)
    return f"page {number} ".ljust(1000, "x")


def reader(where: str, steps: int, seconds: float = 0) -> Agent:
    def reply(request: Request) -> Any:
        done = sum(message.role == "tool" for message in request.messages)
        return call("page", number=done, seconds=seconds) if done < steps else "Read."

    return Agent(ScriptedModel(reply, repeat=True), [page], limits=Limits(steps=999), store=where)


def milliseconds(work: Callable[[], object], clock: Callable[[], float], times: int = 1) -> float:
    began = clock()
    for _ in range(times):
        work()
    return (clock() - began) / times * 1000


def appends(where: str) -> None:
    store, seqs = open_store(where), iter(range(1, 10_000))
    lease = store.claim(RunKey("", "appends"))
    assert lease
    line = RunSummary(run_id="appends", task="Append.", status="running", started=1, updated=1)

    def append() -> None:
        store.append(lease, [Row(next(seqs), "noted", "x" * 300)], {}, line, sync=False)

    print(f"append of 300 bytes: {milliseconds(append, time.process_time, 2000):.3f} ms of CPU")
    store.delete(lease)


def size(folder: Path) -> None:
    for steps in (200, 500):
        path = folder / f"{steps}.db"
        model = ScriptedModel(*(call("page", number=n) for n in range(steps)), "Read.")
        assert Agent(model, [page], limits=Limits(steps=999, tokens=10**9), store=path).run("Read.").ok
        open_store(path).database.close()
        print(f"SQLite file after {steps} steps of 1 KB: {path.stat().st_size:,} bytes")


async def stalls(name: str, runs: list[Awaitable[Any]]) -> None:
    began, late = time.perf_counter(), []
    work = asyncio.gather(*runs)
    while not work.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        late.append((time.perf_counter() - before - 0.001) * 1000)
    statuses = dict(Counter(str(result.status) for result in work.result()))
    print(
        f"{name}: {statuses} in {time.perf_counter() - began:.1f} s; "
        f"stall median {statistics.median(late):.1f} ms, "
        f"99th percentile {statistics.quantiles(late, n=100)[-1]:.1f} ms, worst {max(late):.0f} ms"
    )


async def loop_stalls(where: str) -> None:
    agent = reader(where, 3)
    await agent.arun("Warm up.")
    with subprocess.Popen([sys.executable, "-c", LOCK_FOR_TWO_SECONDS, where]):
        await stalls("one run, with the store locked for 2 s", [reader(where, 30, 0.1).arun("Read.")])


def listing(where: str) -> None:
    store = open_store(where)
    with store.transaction():
        for n in range(100_000):
            lease = store.claim(RunKey("", f"r{n}"))
            assert lease
            line = RunSummary(
                run_id=f"r{n}", task=f"Refund order {n}.", status="answered", started=n, updated=n
            )
            store.append(lease, [], {}, line, sync=False)
    queries: list[dict[str, Any]] = [{}, {"status": "paused"}, {"before": 500}, {"search": "no such task"}]
    for filters in queries:
        took = milliseconds(lambda: store.runs("", **filters), time.perf_counter, 5)  # noqa: B023
        print(f"list of 100,000 runs, {filters or 'newest'}: {took:.1f} ms")


def redaction() -> None:
    redactor = Redactor("salt")
    row = json.dumps(
        {"order_id": "A-1042", "email": "buyer@example.com", "note": "Leave it in the box. " * 4}
    )
    for length, times in ((1000, 2000), (50_000_000, 1)):
        text = (row * (length // len(row) + 1))[:length]
        took = milliseconds(lambda: redactor.hide(text), time.process_time, times)  # noqa: B023
        print(f"redacting {length:,} characters of JSON: {took:.3f} ms of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        where = sys.argv[1] if len(sys.argv) > 1 else f"{folder}/journal.db"
        if open_store(where).runs(None):
            sys.exit("That store has runs in it; name an empty database.")
        appends(where)
        asyncio.run(loop_stalls(where))
        if len(sys.argv) == 1:
            listing(where)
            size(Path(folder))
            redaction()
