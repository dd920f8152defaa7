"""Healing on a real model: the market report's closing column is renamed, and the critic must find it.

python benchmarks/healing.py [--practice] [--model local]

A run has healed if it is ok, and its report has the same figures as the run with no fault.
Both lists were written before any run. Tune on --practice only.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "examples"))

from harness import add_arguments, results
from market_report.agent import TASK, build_agent
from market_report.server import Feed, made_up_prices, renamed, serving

RENAMINGS = [
    "Close",
    "close_price",
    "closingPrice",
    "adj_close",
    "Close/Last",
    "4. close",
    "last",
    "PX_LAST",
    "settlement",
    "Schlusskurs",
]
PRACTICE = ["CLOSE_USD", "eod_close", "price", "lastTradePrice", "cierre"]


def tables(report):
    """Every figure that is computed from the prices is in a table; the column's name is not."""
    return [line for line in report.splitlines() if line.startswith("|")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--practice", action="store_true", help="use the renamings that are for tuning")
    options = add_arguments(parser)

    feed = Feed({"DEMO": made_up_prices()})
    with serving(feed) as url, tempfile.TemporaryDirectory() as folder:
        agent = build_agent(options.model, url, folder, store=options.store)
        clean = agent.run(TASK, inputs={"symbol": "DEMO"})
        if not clean.ok:
            sys.exit(f"The run with no fault is {clean.status}: {clean.detail}")

        def attempt(name):
            feed.prices["DEMO"] = renamed(made_up_prices(), "close", name)
            result = agent.run(TASK, inputs={"symbol": "DEMO"})
            is_same = tables(result.answer) == tables(clean.answer)
            return result, {"healed": result.ok and is_same, "ok but wrong": result.ok and not is_same}

        results(PRACTICE if options.practice else RENAMINGS, attempt, options)


if __name__ == "__main__":
    main()
