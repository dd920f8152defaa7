"""The agent: a fixed plan and a check in code. The model is called only as the critic of a failed step."""

import re
from pathlib import Path

from earnest import Agent, Context, Plan

from .report import markdown
from .tools import Desk, clean_prices, fetch_prices, run_tests, write_report

TASK = "Write a report on the closing prices of the symbol."

# The critic may change a literal such as `column`, but not an input such as `symbol` until it has asked.
PLAN = """
table = fetch_prices(symbol)
prices = clean_prices(table, column={column!r})
tests = run_tests(prices)
answer = write_report(prices, tests)
"""


def matches_the_feed(report: str, ctx: Context[Desk]) -> bool | str:
    """However the plan was revised, the report must be the one that the user's symbol really gives."""
    last = {finding.tool: finding for finding in ctx.findings}
    if not last.keys() >= {"fetch_prices", "clean_prices", "write_report"}:
        return "No report was written from fetched prices."
    symbol, column = last["fetch_prices"].arguments["symbol"], last["clean_prices"].arguments["column"]
    answered = str(last["ask_user"].result) if "ask_user" in last else ""
    if symbol != ctx.inputs["symbol"] and not re.search(rf"(?<!\w){re.escape(symbol)}(?!\w)", answered):
        return f"The report is on {symbol}, which the user did not ask for."
    prices = clean_prices(fetch_prices(ctx, symbol), column)
    return report == markdown(prices, run_tests(prices)) or "The report's figures are not the feed's."


def build_agent(model, url, folder, column="close", **settings):
    return Agent(
        model,
        tools=[fetch_prices, clean_prices, run_tests, write_report],
        plan=Plan.parse(PLAN.format(column=column)),
        checks=[matches_the_feed],
        check_retries=0,  # Only the tools write reports, so a model has nothing to try again.
        deps=lambda scope, labels: Desk(url, Path(folder)),
        **settings,
    )
