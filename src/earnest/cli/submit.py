"""`earnest submit`."""

import asyncio
import json
import secrets
import sys
from collections import Counter
from typing import IO, TYPE_CHECKING, Any

import click

from earnest.cli.conduct import finish
from earnest.cli.display import EXIT_CODES, INTERRUPTED, dollars
from earnest.cli.launch import json_flag, limit_flags, named_values, store_flags, take_limits
from earnest.cli.lines import read_lines
from earnest.cli.terminal import progress_bar, say
from earnest.cli.worker import queue_flag, temporal_flag
from earnest.support.errors import UsageError

if TYPE_CHECKING:
    from earnest.workers import Job, Queue


@click.command()
@click.argument("task", required=False)
@click.option("--batch", type=click.File("rb"), help="A JSON Lines file of jobs, in place of TASK.")
@click.option("--batch-usd", type=float, help="The most dollars that the whole batch may spend.")
@click.option("--name", help="Name the batch. Submitting it again with that name carries it on.")
@click.option("--run-id", help="Name the run. Submitting it again with that name does not repeat its work.")
@click.option("--input", "inputs", multiple=True, metavar="NAME=VALUE", help="An input, for every run.")
@click.option("--label", "labels", multiple=True, metavar="NAME=VALUE", help="A label, for every run.")
@click.option("--no-wait", is_flag=True, help="Print the run ids, and do not wait for results.")
@click.option("--cancel", metavar="RUN", help="Cancel a run, even one that is still queued.")
@limit_flags
@queue_flag
@temporal_flag
@store_flags
@json_flag
def command(task: str | None, batch: IO[bytes] | None, cancel: str | None, **flags: Any) -> None:
    """Hand TASK, or a batch, to the workers, and wait for the results. Limits are for each run."""
    from earnest.workers import Queue

    if [task, batch, cancel].count(None) != 2:
        raise UsageError("Give one of a TASK, --batch FILE and --cancel RUN.")
    has_batch_flags = flags["name"] or flags["batch_usd"] is not None
    if (batch and flags["run_id"]) or (has_batch_flags and not batch):
        raise UsageError("Use --run-id with a TASK, and --name and --batch-usd with --batch.")
    shared = {
        "inputs": named_values(flags["inputs"], "--input"),
        "labels": named_values(flags["labels"], "--label"),
        "limits": take_limits(flags).model_dump(exclude_unset=True),
    }
    queue = Queue(flags["queue"], store=flags["store"], temporal=flags["temporal"])
    try:
        if cancel is not None:
            asyncio.run(queue.cancel(cancel, scope=flags["scope"]))
        elif batch:
            sys.exit(asyncio.run(_batch(queue, _read(batch, flags["scope"], shared), flags)))
        else:
            asyncio.run(_single(queue, sys.stdin.read() if task == "-" else task or "", shared, flags))
    except KeyboardInterrupt:
        say("\nWhat was queued goes on. To stop a run: earnest submit --cancel RUN")
        sys.exit(INTERRUPTED)


async def _single(queue: "Queue", task: str, shared: dict[str, Any], flags: dict[str, Any]) -> None:
    named = {name: flags[name] for name in ("scope", "run_id") if flags[name] is not None}
    job = await queue.submit(task, **shared, **named)
    if flags["no_wait"]:
        say(job.run_id, err=False)
        return
    say(f"Run {job.run_id} is waiting for a worker on queue {queue.name}.", dim=True)
    finish(await queue.result(job), flags, as_json=flags["as_json"])


async def _batch(queue: "Queue", jobs: list["Job"], flags: dict[str, Any]) -> int:
    name = flags["name"] or secrets.token_hex(4)
    say(f"Batch {name}: queueing {len(jobs):,} runs on queue {queue.name}.", dim=True)
    jobs = await queue.submit_batch(jobs, usd=flags["batch_usd"], name=name)
    if flags["no_wait"]:
        say("\n".join(job.run_id for job in jobs), err=False)
        return 0
    counts: Counter[str] = Counter()
    codes: set[int] = set()
    spent: float | None = 0.0
    with progress_bar(len(jobs)) as advance:
        async for job, outcome in queue.results(jobs):
            if isinstance(outcome, UsageError):
                line: dict[str, Any] = {"run_id": job.run_id, "error": str(outcome)}
                codes.add(2)
            else:
                line = outcome.model_dump(mode="json")
                codes.add(EXIT_CODES.get(outcome.status, 0))
                spent = None if spent is None or outcome.usage.usd is None else spent + outcome.usage.usd
            print(json.dumps(line | {"scope": job.scope}), flush=True)
            counts[line.get("status", "failed")] += 1
            tally = [f"{count:,} {status}" for status, count in counts.items()]
            advance(" · ".join([*tally, dollars(spent)]))
    if 2 in codes:  # A job that could not run outranks every status.
        return 2
    return max(codes)


def _read(file: IO[bytes], scope: str | None, shared: dict[str, Any]) -> list["Job"]:
    """The jobs in a file.

    A line's own inputs, labels and limits take the place of those of the same name in `shared`.
    """
    from earnest.workers import Job

    def make(_: str, given: Any) -> Job:
        if isinstance(given, str):
            given = {"task": given}
        fields = {"scope": scope, **given}
        return Job(**fields | {name: shared[name] | (fields.get(name) or {}) for name in shared})

    return read_lines(file, make, "job", 'a JSON string, or as in {"task": "...", "inputs": {...}}')
