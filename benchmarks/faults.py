"""What the caller gets from Earnest and its peers under scripted faults, over HTTP on loopback.

python benchmarks/faults.py [--only RUNTIME] [--cache FILE [--again RUNTIME]] [--chart]

It takes about 20 minutes, much of it spent waiting out the default timeouts; `--no-waits` leaves those out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import peers
from peers.chart import stacked_bars
from peers.scripts import CONTROL, FAULTS
from peers.trial import ALARM, ENDLESS, FALSE, OUTCOMES, RIGHT, VISIBLE, WINDOW, WRONG_WRITE, Trial
from peers.wire import serving

# A minute past the longest default: the openai SDK's timeout, and Earnest's deadline.
BOUND = 660
TIMEOUTS = {"tool_seconds": 5, "model_seconds": 10, "run_seconds": 120}
# Trials overlap, but only once the one before has had this long to itself, so that timeouts are not tripped.
HEAD_START = 1.5
CHART = Path(__file__).parent.parent / "docs" / "faults.svg"
MARKS = {RIGHT: "✓", VISIBLE: "–", ALARM: "**A**", FALSE: "**F**", WRONG_WRITE: "**W**", ENDLESS: "**H**"}


def measure(cases, head_start=HEAD_START):
    """Yield a row for each (runtime, configuration, fault) as it ends."""
    trials, workers, sending = {}, {}, threading.Lock()

    def start(number, run_id, resume):
        runtime, configuration, fault = cases[number]
        (own := Path(folder, str(number))).mkdir(exist_ok=True)
        setup = {
            "folder": str(own),
            "configured": configuration == "configured",
            "window": WINDOW,
            **TIMEOUTS,
        }
        job = {"address": f"{address}/{number}", "task": fault.task, "run_id": run_id, "resume": resume}
        with sending:
            print(
                json.dumps(job | {"setup": setup, "lifetime": BOUND + 120}),
                file=workers[runtime].stdin,
                flush=True,
            )

    def ended():
        for number, trial in list(running.items()):
            if trial.began and time.monotonic() > trial.began + BOUND:
                trial.stop()
            if trial.over.is_set():
                yield _row(cases[number], running.pop(number))

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        address = stack.enter_context(
            serving(lambda path, body: trials[int(path[0])].respond(path[1:], body))
        )
        for runtime in dict.fromkeys(case[0] for case in cases):
            log = stack.enter_context(Path(folder, f"{runtime}.log").open("w"))
            worker = peers.start(runtime, "fault_worker", stdin=subprocess.PIPE, stdout=log, stderr=log)
            workers[runtime] = stack.enter_context(worker)
        running = {}
        for number, (runtime, _, fault) in enumerate(cases):
            running[number] = trials[number] = trial = Trial(fault, partial(start, number))
            stack.callback(trial.stop)
            trial.start()
            while not (trial.began or trial.over.wait(0.02)):
                if workers[runtime].poll() is not None:
                    sys.exit(f"{runtime} did not start:\n{Path(folder, f'{runtime}.log').read_text()}")
            trial.over.wait(head_start)
            yield from ended()
        while running:
            time.sleep(0.1)
            yield from ended()


def _row(case, trial):
    runtime, configuration, fault = case
    if trial.traceback:
        sys.exit(f"The {runtime} driver broke on {fault.name!r}:\n{trial.traceback}")
    ending = trial.ending or {}
    return {
        "runtime": runtime,
        "configuration": configuration,
        "fault": fault.name,
        "outcome": trial.outcome(),
        "kept": trial.kept(),
        "answer": str(ending.get("answer", ""))[:200],
        "detail": ending.get("detail", ""),
        "requests": trial.requests,
        "writes": len(trial.writes),
        "seconds": round(trial.seconds, 1),
    }


def _key(row):
    return row["runtime"], row["configuration"], row["fault"]


def report(rows, runtimes, faults):
    """Print the tables, and give {runtime's title: {configuration: a count of each outcome}}."""

    def marks(runtime, fault):
        return " ".join(MARKS[rows[runtime, each, fault.name]["outcome"]] for each in peers.CONFIGURATIONS)

    print(", ".join(f"{mark} {outcome}" for outcome, mark in MARKS.items()), "(defaults, then configured)\n")
    table = [[fault.name, *(marks(runtime, fault) for runtime in runtimes)] for fault in faults]
    alike = [row for row in table if len(runtimes) > 1 and len(set(" ".join(row[1:]).split())) == 1]
    table = [row for row in table if row not in alike]
    print(peers.markdown(["Fault", *map(peers.TITLES.get, runtimes)], table), end="\n\n")
    print("".join(f"{row[1].split()[0]} everywhere: {row[0]}\n" for row in alike))
    counts, table = {}, []
    for runtime in runtimes:
        for configuration in peers.CONFIGURATIONS:
            own = [rows[runtime, configuration, fault.name] for fault in faults]
            totals = [sum(row["outcome"] == outcome for row in own) for outcome in OUTCOMES]
            counts.setdefault(peers.TITLES[runtime], {})[configuration] = totals
            kept = [row["kept"] for row in own if row["kept"] is not None]
            name = f"{peers.TITLES[runtime]}, {configuration}"
            table.append([name, *map(str, totals), f"{sum(kept)} of {len(kept)}"])
    print(peers.markdown(["", *OUTCOMES, "work kept"], table), end="\n\n")
    for configuration in peers.CONFIGURATIONS if "earnest" in runtimes else ():
        own = [rows["earnest", configuration, fault.name] for fault in faults]
        missed = [row["fault"] for row in own if row["outcome"] not in (RIGHT, VISIBLE)]
        truthful = f"{len(own) - len(missed)} of {len(own)} end truthfully"
        print(f"Earnest, {configuration}: {truthful}, the slowest in {max(r['seconds'] for r in own):.0f} s.")
        print("".join(f"  not: {name}\n" for name in missed), end="")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=peers.TITLES, help="a runtime; may be repeated")
    parser.add_argument(
        "--no-waits", action="store_true", help="leave out the faults that last until a timeout"
    )
    parser.add_argument("--cache", type=Path, help="a JSON Lines file of results, to resume from")
    parser.add_argument(
        "--again", action="append", default=[], choices=peers.TITLES, help="ignore its cached results"
    )
    parser.add_argument("--chart", action="store_true", help="write docs/faults.svg")
    options = parser.parse_args()
    runtimes = options.only or list(peers.TITLES)
    faults = [fault for fault in FAULTS if not (fault.waits and options.no_waits)]
    cached = options.cache.read_text().splitlines() if options.cache and options.cache.exists() else []
    rows = {_key(row): row for row in map(json.loads, cached) if row["runtime"] not in options.again}
    cases = [
        (runtime, configuration, fault)
        for fault in (CONTROL, *sorted(faults, key=lambda fault: not fault.waits))
        for runtime in runtimes
        for configuration in peers.CONFIGURATIONS
        if (runtime, configuration, fault.name) not in rows
    ]
    for row in measure(cases):
        if row["fault"] == CONTROL.name and row["outcome"] != RIGHT:
            sys.exit(f"A driver fails with no fault at all, so its other results would mean nothing: {row}")
        rows[_key(row)] = row
        print(*_key(row), row["outcome"], sep=": ", file=sys.stderr)
        if options.cache:
            with options.cache.open("a") as file:
                print(json.dumps(row), file=file)
    counts = report(rows, runtimes, faults)
    if options.chart:
        CHART.write_text(
            stacked_bars(f"What the caller gets in {len(faults)} scripted runs", OUTCOMES, counts)
        )


if __name__ == "__main__":
    main()
