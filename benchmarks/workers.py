"""Throughput on one worker and on two, and how long a run waits to be woken or taken over.

    python benchmarks/workers.py POSTGRES_URL TEMPORAL_ADDRESS

`source .ci/services` starts both, and names them in $EARNEST_TEST_POSTGRES and $EARNEST_TEST_TEMPORAL.
The model is scripted and the tool does nothing, so the throughput is that of dispatch and journalling alone.
"""

import asyncio
import os
import secrets
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from earnest import Agent, Context, tool
from earnest.core.model import Request
from earnest.testing import ScriptedModel, call
from earnest.workers import Queue

RUNS = 200
STEPS = 3


@tool(effect="read", approval=lambda ctx, args: "gated" in ctx.labels and args["step"] == 0)
async def look(ctx: Context[None], step: int) -> str:
    """Look at something."""
    if ctx.labels.get("strike") and step == 0 and not os.path.exists(mark := ctx.labels["mark"]):
        Path(mark).touch()
        os.kill(os.getpid(), ctx.labels["strike"])
    return f"view {step}"


def agent() -> Agent:
    def reply(request: Request) -> Any:
        done = sum(message.role == "tool" for message in request.messages)
        return call("look", step=done) if done < STEPS else "Seen."

    return Agent(ScriptedModel(reply, repeat=True), [look])


def resumed_at(queue: Queue, run_id: str) -> float:
    return next(event.at for event in queue.journal.events(run_id) if event.type == "resumed")


async def throughput(queue: Queue, runs: int) -> float:
    began = time.perf_counter()
    async for _, result in queue.results(await queue.submit_batch(["Look."] * runs)):
        assert not isinstance(result, Exception) and result.ok, result
    return time.perf_counter() - began


async def wake(queue: Queue) -> float:
    job = await queue.submit("Look.", labels={"gated": True})
    (pending,) = (await queue.result(job)).pending
    await asyncio.sleep(secrets.randbelow(1000) / 1000)  # Keep out of step with the workers' polling.
    queue.journal.decide(job.run_id, pending.id, allow=True)
    decided = time.time()
    assert (await queue.result(job)).ok
    return resumed_at(queue, job.run_id) - decided


async def takeover(queue: Queue, blow: signal.Signals) -> float:
    with tempfile.TemporaryDirectory() as folder:
        job = await queue.submit("Look.", labels={"strike": int(blow), "mark": f"{folder}/mark"})
        assert (await queue.result(job)).ok
        return resumed_at(queue, job.run_id) - os.path.getmtime(f"{folder}/mark")


def cpu_of(workers: list[subprocess.Popen[bytes]]) -> float:
    stats = [Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split() for worker in workers]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


async def warm_up(queue: Queue) -> None:
    """Long enough for a worker that has just started to load, and to have done some runs."""
    until = time.monotonic() + 10
    while time.monotonic() < until:
        await throughput(queue, 30)


async def measure(queue: Queue, start: Callable[[], None], workers: list[subprocess.Popen[bytes]]) -> None:
    for count in (1, 2):
        start()
        await warm_up(queue)
        before = cpu_of(workers)
        seconds = await throughput(queue, RUNS)
        print(
            f"{RUNS} runs of {STEPS} calls on {count} of the workers: {RUNS / seconds:.1f} runs a second, "
            f"and {1000 * (cpu_of(workers) - before) / RUNS:.0f} ms of a worker's CPU each"
        )
    start()  # Two are about to be struck.
    await warm_up(queue)
    waits = await asyncio.gather(*(wake(queue) for _ in range(10)))
    print(f"from a decision to its resume: median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s")
    for blow in (signal.SIGKILL, signal.SIGSTOP):
        print(f"from {blow.name} to takeover: {await takeover(queue, blow):.1f} s")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    os.environ["EARNEST_STORE"], os.environ["TEMPORAL_ADDRESS"] = sys.argv[1:]
    name = f"benchmark-{secrets.token_hex(4)}"
    earnest = [sys.executable, "-c", "from earnest.cli import main; main()"]
    command = [*earnest, "worker", "--agent", f"{__file__}:agent", "--queue", name]
    workers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    try:
        asyncio.run(asyncio.wait_for(measure(Queue(name), start, workers), 600))
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
