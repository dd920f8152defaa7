"""What Earnest and its peers cost beside the model: CPU, start-up, memory, disk and tokens.

python benchmarks/overhead.py [--only RUNTIME] [--crowd 500]

It needs Linux, and about 4 minutes of CPU. A step is one model call and one tool call with a result of 1 KB.
Tokens are bytes over four. Those that a request starts with, as the one before it did, count for a tenth.
"""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import peers
from peers.wire import NO_OPINION, Answer, Call, completion, serving, tokens_paid_for

import earnest

SHORT, MIDDLE, LONG = 10, 200, 2000
CROWD_STEPS = 2
SDKS = ("openai", "anthropic")
_TASK = re.compile(rb"report <((\d+)-[\w-]+):(\d+)>")


class Script:
    """A model that reads as many pages as the task says. It never parses a request."""

    def __init__(self):
        self.turns, self.requests, self.first = Counter(), defaultdict(list), {}

    def respond(self, path, request):
        run, pid, steps = (part.decode() for part in _TASK.search(request).groups())
        if run.endswith("-first") and run not in self.first:
            self.first[run] = _cpu_of(pid), time.monotonic()
        if int(steps) == MIDDLE:
            self.requests[run].append(request)
        if b'"tools":' not in request:
            return completion(NO_OPINION, request)
        self.turns[run] += 1
        page = self.turns[run]
        move = Call("read_page", {"page": page}) if page <= int(steps) else Answer("I have read it all.")
        return completion(move, request)


def _cpu_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _work(runtime, script, job):
    with tempfile.TemporaryDirectory() as folder:
        peers.python_of(runtime)  # so that installing it is not timed
        began = time.monotonic()
        job = json.dumps(job | {"folder": folder})
        with peers.start(runtime, "overhead_worker", job, stdout=subprocess.PIPE) as worker:
            rows = {row["cell"]: row for row in map(json.loads, worker.stdout)}
    if worker.returncode:
        sys.exit(f"The {runtime} driver failed; its traceback is above.")
    cpu, arrived = script.first[rows["start"]["run"]]
    rows["start"] |= {"first_cpu": cpu, "first_wall": arrived - began}
    for row in rows.values():
        requests = script.requests[row.get("run")]
        row |= {"sent": sum(map(len, requests)), "paid": tokens_paid_for(requests)}
    return rows


def _jobs(runtime, configuration, options, *jobs):
    """{cell: figures}. Each job has a new process."""
    script, cells = Script(), {}
    with serving(script.respond) as address:
        common = {"url": f"{address}/v1", "configured": configuration == "configured", "cap": options.cap}
        for job in jobs:
            cells |= _work(runtime, script, common | job)
    return cells


def short_runs(cases, options):
    """The runtimes take turns, since the machine's speed drifts by more than some of them differ."""
    compileall.compile_dir(Path(earnest.__file__).parent, quiet=1)  # As installing has done for the peers.
    job = {"lengths": [SHORT]}
    rounds = [{case: _jobs(*case, options, job) for case in cases} for _ in range(options.rounds)]
    return {
        case: {cell: _middle([each[case][cell] for each in rounds]) for cell in ("start", str(SHORT))}
        for case in cases
    }


def _middle(rows):
    return sorted(rows, key=lambda row: row["cpu"])[len(rows) // 2]


def long_runs(case, options):
    """A peer's steps only get dearer, so the longest run is Earnest's alone."""
    jobs = [{"lengths": [MIDDLE, LONG] if case[0] == "earnest" else [MIDDLE]}]
    if options.crowd:
        jobs.append({"crowd": (options.crowd, CROWD_STEPS)})
    return _jobs(*case, options, *jobs)


def per_step(cell):
    return 1000 * cell["cpu"] / cell["done"]


def _step_text(cell):
    if not cell:
        return ""
    return f"{per_step(cell):.1f}" + (f", stopped at {cell['done']:,}" if cell.get("stopped") else "")


def _crowd_text(cell, runs):
    figures = f"{cell['cpu']:.1f} s, {cell['peak'] / 1e6:.0f} MB"
    if cell.get("stopped"):
        return f"{figures}, stopped at {cell['done']:,} of {runs * CROWD_STEPS:,} steps"
    return figures + (f", {cell['failed']} failed" if cell["failed"] else "")


def report(results, crowd):
    steps, rest = [], []
    for (runtime, configuration), cells in results.items():
        name, start, run = f"{peers.TITLES[runtime]}, {configuration}", cells["start"], cells[str(MIDDLE)]
        steps.append(
            [
                name,
                *(_step_text(cells.get(str(length))) for length in (SHORT, MIDDLE, LONG)),
                f"{start['cpu']:.2f}",
                f"{start['first_cpu']:.2f} ({start['first_wall']:.1f})",
            ]
        )
        sizes = ["stopped"] * 4
        if not run.get("stopped"):
            sizes = [f"{run['peak'] / 1e6:.0f}", f"{run['stored'] / 1e6:.2f}", f"{run['sent'] / 1e6:.1f}"]
            sizes.append(f"{run['paid']:,.0f}")
        rest.append([name, *sizes, *([_crowd_text(cells["crowd"], crowd)] if crowd else [])])
    lengths = [f"CPU ms a step, of {length:,}" for length in (SHORT, MIDDLE, LONG)]
    print(peers.markdown(["", *lengths, "Import and build, CPU s", "To first request, CPU s (wall)"], steps))
    titles = [f"In {MIDDLE} steps: peak MB", "Stored MB", "Sent MB", "Tokens paid for"]
    if crowd:
        titles.append(f"{crowd} runs at once: CPU, peak")
    print(f"\n{peers.markdown(['', *titles], rest)}\n")


COMPARISONS = (
    (f"CPU a step at {SHORT} steps", lambda cells: per_step(cells[str(SHORT)]), 0.4),
    (f"CPU a step at {MIDDLE} steps", lambda cells: per_step(cells[str(MIDDLE)]), 1 / 8),
    ("import and build", lambda cells: cells["start"]["cpu"], 1 / 4),
    (f"tokens paid for in {MIDDLE} steps", lambda cells: cells[str(MIDDLE)]["paid"], 1),
)
"""Each measure, and the most that Earnest's may be of the best peer's, in either configuration."""


def verdicts(results):
    """Each target, for both of Earnest's configurations."""
    theirs = [cells for (name, _), cells in results.items() if name != "earnest"]
    for kind, ours in ((kind, cells) for (name, kind), cells in results.items() if name == "earnest"):
        for name, figure, most in COMPARISONS if theirs else ():
            ratio = figure(ours) / min(map(figure, theirs))
            yield peers.verdict(f"{kind}, {name} over the best peer's", ratio, most)
        growth = per_step(ours[str(LONG)]) / per_step(ours[str(MIDDLE)])
        yield peers.verdict(f"{kind}, CPU a step at {LONG} steps over that at {MIDDLE}", growth, 1.3)
    command = [sys.executable, "-X", "importtime", "-m", "earnest", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = [sdk for sdk in SDKS if re.search(rf"\| +{sdk}$", log, re.MULTILINE)]
    names = " and ".join(loaded) or "no provider SDK"
    yield f"{'MISSED' if loaded else 'met'}: `earnest --help` loads {names}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=peers.TITLES, help="a runtime; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="processes for start-up and short runs")
    parser.add_argument("--crowd", type=int, default=0, help="also do this many runs at once")
    parser.add_argument("--cap", type=float, default=60, help="CPU seconds after which a run is stopped")
    options = parser.parse_args()
    cases = [(name, kind) for name in options.only or peers.TITLES for kind in peers.CONFIGURATIONS]
    results = short_runs(cases, options)
    for case in cases:
        print(*case, file=sys.stderr)
        results[case] = long_runs(case, options) | results[case]
    report(results, options.crowd)
    print(*verdicts(results), sep="\n")


if __name__ == "__main__":
    main()
