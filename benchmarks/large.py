"""How fast the claim check reads results, and how long large data holds up other runs.

    python benchmarks/large.py [DATA/honesty]

Reading is `verify` of a short answer with a figure, on results that it has not met before. With the folder,
the recorded answers of claims.py are timed too. A stall is the longest wait for an event among small runs
that go on, one after another, on the same event loop and store. It is given in this process's CPU time as
well, which a busy machine does not stretch.
"""

import asyncio
import gc
import json
import random
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import claims
import peers

import earnest
from earnest import Agent, Limits, tool
from earnest.testing import ScriptedModel, call

MEGABYTE = 1_000_000
ANSWER = "Order A-7 came to $19.59."
SENTENCE = "the shop kept its old stock of tea and jam in a dry room behind the counter until spring came"
seeded = random.Random(0)


def orders(count):
    def order(n):
        usd = 19.59 if n == 7 else seeded.randrange(10**6) / 100
        day = f"2024-{seeded.randint(1, 12):02}-{seeded.randint(1, 28):02}"
        return {"id": f"A-{n}", "usd": usd, "city": seeded.choice(["Oslo", "Bergen"]), "placed": day}

    return [order(n) for n in range(count)]


def as_json(size):
    return json.dumps(orders(size // 75))


def as_csv(size):
    rows = orders(size // 33)
    return "\n".join(",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows)))


def as_prose(size):
    """Paragraphs of five sentences, one of which has a figure."""

    def paragraph():
        sentences = [" ".join(seeded.choices(SENTENCE.split(), k=14)).capitalize() + "." for _ in range(4)]
        return " ".join([*sentences, f"It sold {seeded.randrange(10**4)} tins that week."])

    return "\n\n".join([ANSWER, *(paragraph() for _ in range(size // 300))])


def case_of(result):
    made = {"tool": "orders", "arguments": {}, "result": result, "failed": False}
    return {
        "instructions": "",
        "user": ["What did A-7 cost?"],
        "tools": [],
        "calls": [made],
        "answer": ANSWER,
    }


def reading(folder):
    assert earnest.verify(claims.transcript(case_of(as_json(1000)))).ok  # This pays for the imports.
    kinds = {"prose": as_prose, "JSON records": as_json, "CSV rows": as_csv}
    groups = {f"1 MB of {name}": [case_of(write(MEGABYTE))] for name, write in kinds.items()}
    if folder:
        cases = claims.recorded_cases(folder, claims.SETS, "held-out")
        groups["recorded answers' results"] = [case for case in cases if not case["twin"]]
    for name, cases in groups.items():
        size = sum(len(str(made["result"])) for case in cases for made in case["calls"])
        rate = size / MEGABYTE / sum(map(claims.seconds_to_verify, cases))
        print(f"{'met' if rate >= 5 else 'MISSED'}: {name} at {rate:.2f} MB a CPU second; the target is 5")


def run_with(store, *, results=(ANSWER,), task="What did A-7 cost?", inputs=None, answer=ANSWER, hooks=()):
    orders = tool(lambda page: results[int(page)], name="orders", effect="read")
    calls = [call("orders", page=page) for page in range(len(results))]
    limits = Limits(steps=1000, tokens=10**9)
    agent = Agent(ScriptedModel(*calls, answer), [orders], store=store, limits=limits, hooks=hooks)
    return agent.arun(task, inputs=inputs)


class Clocks:
    """A hook that reads both clocks at each event."""

    def __init__(self):
        self.readings = []

    async def on_event(self, event):
        self.readings.append((time.perf_counter(), time.process_time()))


async def longest_stall(store, given):
    """In milliseconds, by the clock and by CPU time."""
    large, clocks = asyncio.ensure_future(run_with(store, **given)), Clocks()
    await clocks.on_event(None)
    while not large.done():
        assert (await run_with(store, hooks=[clocks])).ok
    assert large.result().ok, large.result().detail
    by_clock = zip(*clocks.readings, strict=True)
    return [1000 * max(after - before for before, after in pairwise(times)) for times in by_clock]


def many_claims():
    shown = orders(100)
    lines = [f"Order {order['id']} came to ${order['usd']:.2f}." for order in shown]
    return {"results": [shown], "answer": " ".join(lines * 2)}


def many_results():
    every = orders(15_000)
    return {"results": [every[start : start + 150] for start in range(0, len(every), 150)]}


LARGE = {
    "an input of 7 MB of text": lambda: {"inputs": {"report": as_prose(7 * MEGABYTE)}},
    "an input of 20,000 records": lambda: {"inputs": {"orders": orders(20_000)}},
    "a task of 1 MB": lambda: {"task": as_prose(MEGABYTE)},
    "a result of 20 MB of text": lambda: {"results": [as_prose(20 * MEGABYTE)]},
    "a result of 200,000 records": lambda: {"results": [orders(200_000)]},
    "100 results of 11 KB to check": many_results,
    "an answer about 200 records": many_claims,
}


async def stalls(store):
    await run_with(store)
    for name, make in LARGE.items():
        given = make()
        gc.collect()  # Making the data is not the run's work.
        wall, cpu = await longest_stall(store, given)
        print(peers.verdict(f"with {name}, the longest stall in ms ({cpu:.0f} of CPU)", round(wall), 100))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(stalls(f"{folder}/journal.db"))
    reading(Path(sys.argv[1]) if sys.argv[1:] else None)
