"""How quickly the viewer opens: the list with 100,000 runs stored, and a run of 1,000 steps.

    python benchmarks/viewer.py

It needs Linux, the `ui` extra, Playwright, and chromium on PATH. The store is a temporary SQLite file. The
listed runs all started in the last day, and four in seven need a person, so the first page counts that many.
One in 1,000 crashed in a write. Each has the events of one real run, with a failed call. The long run is real
too, with a scripted model and results of 1 KB. Each figure is the median of 7 loads from a real `earnest ui`
process. In the browser a load ends when the whole page has been parsed and a frame of it drawn. Searches are
timed after the first has read every run, and that wait is given apart.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import takewhile
from pathlib import Path

import httpx2
from playwright.sync_api import sync_playwright

from earnest import Agent, Limits, ToolError, tool
from earnest.core.store import Row, RunKey, RunSummary
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call

RUNS, STEPS, LOADS = 100_000, 1000, 7
BEGAN = time.time() - 80_000
ENDINGS = (
    ("verified", [None]),
    ("answered", [None]),
    ("answered", [None]),
    ("unverified", ["untraced", "failed_call", "check_failed"]),
    ("gave_up", [None]),
    ("stopped", ["steps", "cost", "time", "model", "budget"]),
    ("paused", ["approval", "question", "unknown_outcome"]),
)
PAGES = {
    "first page": "",
    "first page, last 24 hours": "?period=day",
    "list, by status": "?status=unverified",
    "list, by cause": "?status=stopped&reason=cost",
    "list, a late page": f"?before={BEGAN + 1000}",
    "inbox": "inbox",
    "list, search with one match": "?search=order+41999+",
    "list, search with none": "?search=no+such+task",
    "list, status and search with none": "?status=answered&search=no+such+task",
    f"run of {STEPS:,} steps": "run?id=long",
}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


@tool(effect="read")
async def ledger(number: int) -> str:
    """Read a page of the ledger."""
    return (f"Page {number} totals ${number * 7 + 0.25}. " + "Paid in full & filed. " * 50)[:1000]


@tool(effect="write")
def refund(order: int) -> str:
    """Pay an order back."""
    raise ToolError("The card has expired.")


def rows_of_a_short_run():
    agent = Agent(
        ScriptedModel(call("refund", order=7), "I could not refund it."), [refund], store=":memory:"
    )
    events = agent.journal.events(agent.run("Refund it.").run_id)
    return [Row(event.seq, event.type, event.model_dump_json()) for event in events]


def fill(path):
    store, whole = open_store(path), rows_of_a_short_run()
    cut_off = list(takewhile(lambda row: row.type != "observed", whole))
    with store.transaction():
        for n in range(RUNS):
            task = f"Refund order {n} if the policy allows it, and tell the customer what was decided."
            (status, reasons), rows = ENDINGS[n % 7], whole
            if n % 1000 == 0:
                status, reasons, rows = "running", [None], cut_off
            reason, at = reasons[n % len(reasons)], BEGAN + n * 0.75
            line = RunSummary(run_id=f"r{n}", task=task, status=status, reason=reason, started=at, updated=at)
            lease = store.claim(RunKey("", line.run_id))
            store.append(lease, rows, {}, line, sync=False)
            store.release(lease)
    model = ScriptedModel(
        *(call("ledger", number=n) for n in range(STEPS - 1)), "The last total is $6,986.25."
    )
    agent = Agent(model, [ledger], limits=Limits(steps=STEPS, tokens=10**9), store=path)
    result = agent.run("Read the ledger.", run_id="long")
    assert result.ok and result.usage.steps == STEPS, result.detail


def cpu_seconds(pids):
    ticks = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids)
    return sum(int(count) for pair in ticks for count in pair) / os.sysconf("SC_CLK_TCK")


def measure(load, pids):
    """The wall time of a load, and the CPU time that these processes spent on it."""
    walls, cpus = [], []
    for _ in range(LOADS):
        watched = pids()
        cpu, began = cpu_seconds(watched), time.perf_counter()
        load()
        walls.append((time.perf_counter() - began) * 1000)
        cpus.append((cpu_seconds(watched) - cpu) * 1000)
    return f"{statistics.median(walls):.0f} ms (first {walls[0]:.0f}, CPU {statistics.median(cpus):.0f})"


def report(address, server_pid):
    with sync_playwright() as playwright, httpx2.Client(trust_env=False, timeout=60) as http:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        tab, devtools = browser.new_page(), browser.new_browser_cdp_session()

        def everyone():
            processes = devtools.send("SystemInfo.getProcessInfo")["processInfo"]
            return [server_pid, *(process["id"] for process in processes)]

        def fetch(url):
            http.get(url).raise_for_status()

        def draw(url):
            assert tab.goto(url).ok
            tab.evaluate(DRAWN)

        def read_every_run():
            cpu, began = cpu_seconds([server_pid]), time.perf_counter()
            while 'id="unread"' in http.get(f"{address}?search=expired").text:
                pass
            cpu = cpu_seconds([server_pid]) - cpu
            print(f"the first search read every run in {time.perf_counter() - began:.1f} s (CPU {cpu:.1f})")

        tab.wait_for_timeout(5000)  # Chromium is busy for some seconds after it starts, whatever the page.
        for name, page in PAGES.items():
            tab.goto("about:blank")  # An open page polls the server.
            if name == "list, search with one match":
                read_every_run()
            over_http = measure(partial(fetch, address + page), lambda: [server_pid])
            print(f"{name}: HTTP {over_http}; Chromium {measure(partial(draw, address + page), everyone)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(path := f"{folder}/journal.db")
        command = [sys.executable, "-m", "earnest", "ui", "--store", path]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                report(server.stdout.readline().strip(), server.pid)
            finally:
                server.terminate()
    print(f"load average over the last minute: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")
