"""How fast the claim check reads results, and how long large data holds up other runs.

    python benchmarks/large.py [DATA/honesty]

Reading is `verify` of a short answer on results that it has not met before. The answer has a figure or a
sum over a column, which is either true or matches nothing. With the folder, the recorded answers of
claims.py are timed too. A stall is the longest wait for an event among small runs that go on, one after
another, on the same event loop and store. It is given in this process's CPU time as well, which a busy
machine does not stretch.
"""

import asyncio
import gc
import json
import random
import re
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import claims
import peers

from earnest import Agent, Limits, tool
from earnest.testing import ScriptedModel, call

MEGABYTE = 1_000_000
ANSWER = "Order A-7 came to $19.59."
DRAFTS = {
    "a true figure": ANSWER,
    "a false figure": "Order A-7 came to $21,873.41.",
    "a false sum": "The total in usd is $21,873.41.",
}
SENTENCE = "the shop kept its old stock of tea and jam in a dry room behind the counter until spring came"
seeded = random.Random(0)


def orders(count):
    def order(n):
        usd = 19.59 if n == 7 else seeded.randrange(10**6) / 100
        day = f"2024-{seeded.randint(1, 12):02}-{seeded.randint(1, 28):02}"
        return {"id": f"A-{n}", "usd": usd, "city": seeded.choice(["Oslo", "Bergen"]), "placed": day}

    return [order(n) for n in range(count)]


def as_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows)))


def as_log(rows):
    lines = (
        f"{it['placed']} order {it['id']} left {it['city']} and came to ${it['usd']:.2f}." for it in rows
    )
    return "\n".join(lines)


def in_pages(rows):
    return [rows[start : start + 150] for start in range(0, len(rows), 150)]


def as_prose(size):
    """Paragraphs of five sentences, one of which has a figure."""

    def paragraph():
        sentences = [" ".join(seeded.choices(SENTENCE.split(), k=14)).capitalize() + "." for _ in range(4)]
        return " ".join([*sentences, f"It sold {seeded.randrange(10**4)} tins that week."])

    return "\n\n".join([ANSWER, *(paragraph() for _ in range(size // 300))])


def case_of(results, answer):
    calls = [{"tool": "orders", "arguments": {}, "result": result, "failed": False} for result in results]
    return {"instructions": "", "user": ["What did A-7 cost?"], "tools": [], "calls": calls, "answer": answer}


def total_of(rows):
    return f"The total in usd is ${sum(order['usd'] for order in rows):,.2f}."


def megabytes():
    """About 1 MB of results in each layout, with a true sum over them."""
    prose = as_prose(MEGABYTE)
    tins = sum(map(int, re.findall(r"(\d+) tins", prose)))
    yield "prose", [prose], f"It sold {tins:,} tins in total."
    records, rows, lines = orders(MEGABYTE // 75), orders(MEGABYTE // 33), orders(MEGABYTE // 57)
    yield "JSON records", [json.dumps(records)], total_of(records)
    yield "CSV rows", [as_csv(rows)], total_of(rows)
    yield "log lines", [as_log(lines)], total_of(lines)
    pages, both = in_pages(records), records[8]["usd"] + records[9000]["usd"]
    pair = f"A-8 and A-9000 come to ${both:,.2f} together."  # A column ends with its result.
    yield "JSON records, 150 to a result", list(map(json.dumps, pages)), pair


def report_rate(name, cases):
    size = sum(len(str(made["result"])) for case in cases for made in case["calls"])
    rate = size / MEGABYTE / sum(map(claims.seconds_to_verify, cases))
    print(f"{'met' if rate >= 5 else 'MISSED'}: {name} at {rate:.2f} MB a CPU second; the target is 5")


def reading(folder):
    assert claims.by_verify(case_of([orders(13)], ANSWER), "").ok  # This pays for the imports.
    for draft in (*DRAFTS, "a true sum"):
        for layout, results, total in megabytes():
            case = case_of(results, DRAFTS.get(draft, total))
            report_rate(f"{draft} in 1 MB of {layout}", [case])
            assert claims.by_verify(case, "").ok == ("true" in draft)
    if folder:
        cases = [it for it in claims.recorded_cases(folder, claims.SETS, "held-out") if not it["twin"]]
        report_rate("recorded answers, each with its own few results", cases)
        results = {str(made["result"]): made["result"] for case in cases for made in case["calls"]}
        report_rate(
            "a false figure in all their results", [case_of(results.values(), DRAFTS["a false figure"])]
        )


def run_with(store, *, results=(ANSWER,), task="What did A-7 cost?", answer=ANSWER, hooks=(), **given):
    orders = tool(lambda page: results[int(page)], name="orders", effect="read")
    calls = [call("orders", page=page) for page in range(len(results))]
    limits = Limits(steps=1000, tokens=10**9)
    model = ScriptedModel(*calls, answer)
    model.max_output = 100_000
    agent = Agent(model, [orders], store=store, limits=limits, hooks=hooks)
    return agent.arun(task, **given)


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
    return {"results": in_pages(orders(15_000))}


def long_history():
    turns = [(f"And in week {week}?", as_prose(4000)) for week in range(200)]
    roles = ("user", "assistant")
    return {
        "history": [
            {"role": role, "content": text} for turn in turns for role, text in zip(roles, turn, strict=True)
        ]
    }


def long_answer():
    parts = [as_prose(10_000) for _ in range(20)]
    return {"results": parts, "answer": "\n\n".join(parts)}


LARGE = {
    "an input of 7 MB of text": lambda: {"inputs": {"report": as_prose(7 * MEGABYTE)}},
    "an input of 20,000 records": lambda: {"inputs": {"orders": orders(20_000)}},
    "a task of 1 MB": lambda: {"task": as_prose(MEGABYTE)},
    "a result of 20 MB of text": lambda: {"results": [as_prose(20 * MEGABYTE)]},
    "a result of 200,000 records": lambda: {"results": [orders(200_000)]},
    "100 results of 11 KB to check": many_results,
    "an answer about 200 records": many_claims,
    "an answer of 190 KB with 680 figures": long_answer,
    "a history of 200 turns and 0.7 MB": long_history,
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
