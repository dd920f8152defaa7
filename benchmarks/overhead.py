"""What Earnest and its peers cost beside the model: CPU, start-up, memory, disk and traffic.

python benchmarks/overhead.py [--only RUNTIME] [--cache FILE]

It needs Linux, and about 10 minutes of CPU. A step is one model call and one tool call with a result of 1 KB.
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
from collections import Counter
from pathlib import Path
from statistics import median

import peers
from peers.wire import NO_OPINION, Answer, Call, completion, serving

import earnest

LENGTHS = (10, 200, 2000)
CROWD, CROWD_STEPS = 500, 2
STARTS = 7
SDKS = ("openai", "anthropic")
_TASK = re.compile(rb"report <((\d+)-[\w-]+):(\d+)>")


class Script:
    """A model that reads as many pages as the task says. It never parses a request."""

    def __init__(self):
        self.turns, self.sent, self.first = Counter(), Counter(), {}

    def respond(self, path, request):
        run, pid, steps = (part.decode() for part in _TASK.search(request).groups())
        if run.endswith("-first") and run not in self.first:
            self.first[run] = _cpu_of(pid), time.monotonic()
        self.sent[run] += len(request)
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
    return {cell: row | {"sent": script.sent[row.get("run")]} for cell, row in rows.items()}


def _jobs(runtime, configuration, options, *jobs):
    """{cell: figures}. Each job has a new process."""
    script, cells = Script(), {}
    with serving(script.respond) as address:
        common = {"url": f"{address}/v1", "configured": configuration == "configured", "cap": options.cap}
        for job in jobs:
            cells |= _work(runtime, script, common | job)
    return cells


def measure(case, options):
    return _jobs(*case, options, {"lengths": options.lengths}, {"crowd": (options.crowd, CROWD_STEPS)})


def start_ups(cases, options):
    """The runtimes take turns, since the machine's speed drifts by more than some of them differ."""
    compileall.compile_dir(Path(earnest.__file__).parent, quiet=1)  # As installing has done for the peers.
    rounds = [{case: _jobs(*case, options, {})["start"] for case in cases} for _ in range(STARTS)]
    keys = ("cpu", "first_cpu", "first_wall")
    return {case: {key: median(each[case][key] for each in rounds) for key in keys} for case in cases}


def per_step(cell):
    return 1000 * cell["cpu"] / cell["done"]


def _step_text(cell):
    if not cell:
        return "not reached"
    return f"{per_step(cell):.1f}" + (f", stopped at {cell['done']:,}" if cell.get("stopped") else "")


def _crowd_text(cell, runs):
    figures = f"{cell['cpu']:.1f} s, {cell['peak'] / 1e6:.0f} MB"
    if cell.get("stopped"):
        return f"{figures}, stopped at {cell['done']:,} of {runs * CROWD_STEPS:,} steps"
    return figures + (f", {cell['failed']} failed" if cell["failed"] else "")


def report(results, options):
    middle = str(options.lengths[1])
    steps, rest = [], []
    for (runtime, configuration), cells in results.items():
        name, start, run = f"{peers.TITLES[runtime]}, {configuration}", cells["start"], cells.get(middle)
        steps.append(
            [
                name,
                *(_step_text(cells.get(str(length))) for length in options.lengths),
                f"{start['cpu']:.2f}",
                f"{start['first_cpu']:.2f} ({start['first_wall']:.1f})",
            ]
        )
        sizes = ["stopped"] * 3
        if run and not run.get("stopped"):
            sizes = [f"{run['peak'] / 1e6:.0f}", f"{run['stored'] / 1e6:.2f}", f"{run['sent'] / 1e6:.1f}"]
        rest.append([name, *sizes, _crowd_text(cells["crowd"], options.crowd)])
    lengths = [f"CPU ms a step, of {length:,}" for length in options.lengths]
    print(peers.markdown(["", *lengths, "Import and build, CPU s", "To first request, CPU s (wall)"], steps))
    sizes = [f"{title} MB, {middle} steps" for title in ("Peak", "Stored", "Sent")]
    print(f"\n{peers.markdown(['', *sizes, f'{options.crowd} runs at once: CPU, peak'], rest)}\n")


def _verdict(name, ratio, most):
    return f"{'met' if ratio <= most else 'MISSED'}: {name} is {ratio:.2f}; the target is at most {most:.2f}"


def verdicts(results, lengths):
    """Each target, for both of Earnest's configurations. A step is compared with the peers' defaults."""
    _, middle, long = map(str, lengths)
    theirs = [cells for (name, kind), cells in results.items() if name != "earnest" and kind == "defaults"]
    for kind, ours in ((kind, cells) for (name, kind), cells in results.items() if name == "earnest"):
        if long not in ours or ours[long].get("stopped"):
            yield f"MISSED: {kind}, Earnest did not reach {long} steps within the cap"
            continue
        step = per_step(ours[middle])
        yield _verdict(
            f"{kind}, CPU a step at {long} steps over that at {middle}", per_step(ours[long]) / step, 2
        )
        if theirs:
            best = min(per_step(cells[middle]) for cells in theirs if middle in cells)
            yield _verdict(
                f"{kind}, CPU a step at {middle} steps over the fastest peer's", step / best, 1 / 3
            )
            best = min(cells["start"]["cpu"] for (name, _), cells in results.items() if name != "earnest")
            yield _verdict(
                f"{kind}, import and build over the fastest peer's", ours["start"]["cpu"] / best, 1 / 3
            )
    command = [sys.executable, "-X", "importtime", "-m", "earnest", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = [sdk for sdk in SDKS if re.search(rf"\| +{sdk}$", log, re.MULTILINE)]
    names = " and ".join(loaded) or "no provider SDK"
    yield f"{'MISSED' if loaded else 'met'}: `earnest --help` loads {names}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=peers.TITLES, help="a runtime; may be repeated")
    parser.add_argument("--lengths", type=int, nargs=3, default=LENGTHS, help="steps in a run, rising")
    parser.add_argument("--crowd", type=int, default=CROWD, help="how many runs to do at once")
    parser.add_argument("--cap", type=float, default=30, help="CPU seconds after which a run is stopped")
    parser.add_argument("--cache", type=Path, help="a JSON Lines file of results, to resume from")
    options = parser.parse_args()
    sizes = [list(options.lengths), options.crowd, options.cap]
    lines = options.cache.read_text().splitlines() if options.cache and options.cache.exists() else []
    cached = {tuple(row["case"]): row["cells"] for row in map(json.loads, lines) if row["sizes"] == sizes}
    results = {}
    for case in ((name, kind) for name in options.only or peers.TITLES for kind in peers.CONFIGURATIONS):
        print(*case, file=sys.stderr)
        results[case] = cached.get(case) or measure(case, options)
        if options.cache and case not in cached:
            with options.cache.open("a") as file:
                print(json.dumps({"case": case, "sizes": sizes, "cells": results[case]}), file=file)
    for case, start in start_ups(results, options).items():
        results[case]["start"] = start
    report(results, options)
    print(*verdicts(results, options.lengths), sep="\n")


if __name__ == "__main__":
    main()
