"""Many runs at once, on Postgres beside SQLite.

    python benchmarks/crowd.py POSTGRES_URL [--runs 500] [--rounds 3]

Each run makes two reads and a write, and answers. The model is scripted and takes no time, so the journal is
all that a run waits for. The stores take turns. The runs are left in the database, under new ids.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections import Counter

import peers

from earnest import Agent, tool
from earnest.testing import ScriptedModel, call


@tool(effect="read")
async def page(number: int) -> str:
    """Read a page."""
    return f"page {number} ".ljust(1000, "x")


@tool(effect="write")
async def file_report() -> str:
    """File the report."""
    return "Filed."


def reply(request):
    done = sum(message.role == "tool" for message in request.messages)
    return [call("page", number=1), call("page", number=2), call("file_report"), "Done."][done]


async def seconds_for(agent, runs):
    """Wall time, and this process's CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    results = await asyncio.gather(*(agent.arun("Read, and file.") for _ in range(runs)))
    failures = Counter(result.detail for result in results if not result.ok)
    assert not failures, failures
    return time.perf_counter() - wall, time.process_time() - cpu


async def compare(stores, runs, rounds):
    model = ScriptedModel(reply, repeat=True)
    agents = {name: Agent(model, [page, file_report], store=where) for name, where in stores.items()}
    for agent in agents.values():
        await seconds_for(agent, 1)  # This pays for whatever is loaded late.
    timed = [{name: await seconds_for(agent, runs) for name, agent in agents.items()} for _ in range(rounds)]
    for name in agents:
        wall, cpu = map(statistics.median, zip(*(each[name] for each in timed), strict=True))
        print(f"{runs} runs at once on {name}: {wall:.1f} s, and {cpu:.1f} s of CPU")
    ratio = statistics.median(each["Postgres"][0] / each["SQLite"][0] for each in timed)
    print(peers.verdict("the time on Postgres over that on SQLite", ratio, 1.5))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("postgres")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stores = {"SQLite": f"{folder}/journal.db", "Postgres": options.postgres}
        asyncio.run(compare(stores, options.runs, options.rounds))


if __name__ == "__main__":
    main()
