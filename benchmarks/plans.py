"""Plans: independent reads overlap, a large result stays out of prompts, and real price files give reports.

python benchmarks/plans.py [--data FOLDER]     (the folder that holds prices/)

No real model is needed: a scripted one records what it is sent.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "examples"))

from market_report.agent import TASK, build_agent
from market_report.server import Feed, serving

from earnest import Agent, Plan, ToolError, tool
from earnest.testing import ScriptedModel

CLOSING_COLUMNS = {
    "2014_apple_stock.csv": "AAPL_y",
    "finance-charts-apple.csv": "AAPL.Close",
    "tesla-stock-price.csv": "close",
}
LARGE = 50_000_000


@tool(effect="read")
def slow_read(number: int) -> int:
    """Take one second."""
    time.sleep(1)
    return number


@tool(effect="read")
def download() -> str:
    """Get a large text."""
    return "some text\n" * (LARGE // 10)


@tool(effect="pure")
def measure(text: str, unit: str) -> int:
    """Measure a text."""
    if unit != "characters":
        raise ToolError("The only unit is characters.")
    return len(text)


def timed(agent, task, **options):
    began = time.perf_counter()
    result = agent.run(task, **options)
    if not result.ok:
        sys.exit(f"{task} ended as {result.status}: {result.detail}")
    return result, time.perf_counter() - began


def parallel_reads(store):
    script = "".join(f"r{n} = slow_read({n})\n" for n in range(4)) + "answer = r0 + r1 + r2 + r3"
    agent = Agent(ScriptedModel(), [slow_read], plan=Plan.parse(script), store=store)
    seconds = [timed(agent, "Add four reads.")[1] for _ in range(5)]
    print(
        f"four one-second reads: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s of 5"
    )


def large_result(store):
    """With the wrong unit a step fails beside the large result, so that a critic is really prompted."""
    for unit in ("characters", "bytes"):
        retry = {"name": "retry", "arguments": {"unit": "characters"}}
        model = ScriptedModel({"on_track": False, "command": retry})
        plan = Plan.parse(f"text = download()\nanswer = measure(text, unit={unit!r})")
        result, seconds = timed(Agent(model, [download, measure], plan=plan, store=store), "Measure it.")
        sizes = [len(r.system) + sum(len(m.text) for m in r.messages) for r in model.requests]
        print(
            f"{int(result.answer):,} characters passed in {seconds:.1f} s; "
            f"prompts: {len(sizes)}, the largest of {max(sizes, default=0):,} characters"
        )


def price_files(data, folder, store):
    for name, column in CLOSING_COLUMNS.items():
        with serving(Feed({"FILE": (data / "prices" / name).read_text()})) as url:
            agent = build_agent(ScriptedModel(), url, folder, column, store=store)
            result, seconds = timed(agent, TASK, inputs={"symbol": "FILE"})
        print(f"\n{name}: {result.status} in {seconds:.2f} s, with {result.usage.model_calls} model calls")
        print(result.answer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds prices/")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "journal.db")
        parallel_reads(store)
        large_result(store)
        if options.data:
            price_files(options.data, folder, store)


if __name__ == "__main__":
    main()
