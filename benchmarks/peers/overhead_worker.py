"""Measures one job inside a runtime's environment, and prints a line of JSON for each result."""

import asyncio
import json
import os
import resource
import sys
import threading
import time
from pathlib import Path

from peers.driver import Setup, load

RESULT = "The quarterly report has nothing of note in this part. " * 20
RESULT_BYTES = 1024
# A short run is repeated, so that a median can be taken.
REPEAT_SECONDS, MOST_REPEATS = 3, 7

_job = {}
_meter = None


class Meter:
    """CPU, time and disk since it was made. It ends the process at the cap, with the figures so far."""

    def __init__(self, cell):
        self.cell, self.steps, self._lock = cell, 0, threading.Lock()
        self._stored, self._wall, self._cpu = _stored(), time.monotonic(), time.process_time()

    def step(self):
        with self._lock:
            self.steps += 1
            if time.process_time() - self._cpu > _job["cap"]:
                _print(self.read() | {"stopped": True})
                os._exit(0)

    def read(self):
        cpu, wall = time.process_time() - self._cpu, time.monotonic() - self._wall
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        stored = _stored() - self._stored
        return self.cell | {"done": self.steps, "cpu": cpu, "wall": wall, "peak": peak, "stored": stored}


def _stored():
    """Bytes in the store. A database counts its pages, since its write-ahead log holds old copies of them."""
    total = 0
    for path in Path(_job["folder"]).rglob("*"):
        if path.suffix == ".db":
            import sqlite3
            from contextlib import closing

            with closing(sqlite3.connect(path, timeout=30)) as db:
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                total += db.execute(query).fetchone()[0]
        elif path.is_file() and not path.name.endswith(("-wal", "-shm")):
            total += path.stat().st_size
    return total


def _print(row):
    print(json.dumps(row), flush=True)


def read_page(page: int) -> str:
    """Read a page of the report.

    Args:
        page: Its number.
    """
    if _meter:
        _meter.step()
    return f"Page {page}. {RESULT}"[:RESULT_BYTES]


async def _read_report(run, name, steps):
    """The server finds the run and its length in the task."""
    return await run(f"Read the report <{os.getpid()}-{name}:{steps}>.", name)


async def _one_at_a_time(run, steps):
    global _meter
    rows = []
    while len(rows) < MOST_REPEATS and sum(row["cpu"] for row in rows) < REPEAT_SECONDS:
        name = f"of{steps}-{len(rows)}"
        _meter = Meter({"cell": str(steps), "run": f"{os.getpid()}-{name}"})
        ending = await _read_report(run, name, steps)
        rows.append(_meter.read())
        assert ending.ok and _meter.steps == steps, (ending.detail, _meter.steps)
    # The peak only grows, so it is the first run's that belongs to this length.
    _print(sorted(rows, key=lambda row: row["cpu"])[len(rows) // 2] | {"peak": rows[0]["peak"]})


async def _all_at_once(run, runs, steps):
    global _meter
    _meter = Meter({"cell": "crowd"})
    endings = await asyncio.gather(*(_read_report(run, f"crowd{i}", steps) for i in range(runs)))
    failures = [ending.detail for ending in endings if not ending.ok]
    _print(_meter.read() | {"failed": len(failures), "why": failures[:1]})


async def main(runtime):
    setup = Setup(_job["url"], _job["folder"], [read_page], steps=10**6, configured=_job["configured"])
    run = load(runtime).build(setup)
    built = time.process_time()
    # This pays for whatever is loaded late, so that no step is charged for it.
    ending = await _read_report(run, "first", 2)
    assert ending.ok, ending.detail
    _print({"cell": "start", "run": f"{os.getpid()}-first", "cpu": built})
    for steps in _job.get("lengths", ()):
        await _one_at_a_time(run, steps)
    if "crowd" in _job:
        await _all_at_once(run, *_job["crowd"])


async def _main_then_exit(runtime):
    """Some runtimes leave threads that would keep the process alive."""
    try:
        await main(runtime)
    except Exception:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _job = json.loads(sys.argv[2])
    asyncio.run(_main_then_exit(sys.argv[1]))
