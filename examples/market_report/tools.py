"""The four steps. Each refuses what it cannot use, in a sentence that says what is valid."""

import csv
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import httpx2
import numpy as np
from scipy import stats

from earnest import Context, ToolError, tool

from .data import FEWEST_DAYS, Outcome, Prices, Table
from .report import chart, markdown


@dataclass
class Desk:
    """Where prices come from and reports go. No model sees it or can change it."""

    url: str
    folder: Path


@tool(effect="read", timeout=10)
def fetch_prices(ctx: Context[Desk], symbol: str) -> Table:
    """Download daily prices."""
    response = httpx2.get(ctx.deps.url, params={"symbol": symbol}, trust_env=False)
    if response.status_code == 404:
        raise ToolError(f"The symbol {symbol} does not exist.")
    response.raise_for_status()  # The runtime retries a 429 or a 5xx, and honours Retry-After.
    rows = csv.DictReader(io.StringIO(response.text), restval="")
    return Table(symbol, [{name: row[name] for name in rows.fieldnames} for row in rows])


@tool(effect="pure")
def clean_prices(table: Table, column: str) -> Prices:
    """Read closing prices from a column."""
    if not table.rows:
        raise ToolError("The table has no rows.")
    columns = list(table.rows[0])
    if column not in columns:
        raise ToolError(f"That column does not exist. The columns are: {', '.join(columns)}.")
    if re.search("open|high|low|volume", column, re.IGNORECASE):
        raise ToolError(f"That column is not the closing price. The columns are: {', '.join(columns)}.")
    dates = max(columns, key=lambda name: sum(_date(row[name]) is not None for row in table.rows))
    pairs = [(_date(row[dates]), _price(row[column])) for row in table.rows]
    closes = dict(sorted((day, price) for day, price in pairs if day and price))
    if len(closes) < FEWEST_DAYS:
        raise ToolError(
            f"Only {len(closes)} rows have a year-month-day date and a price in {column}, "
            f"and {FEWEST_DAYS} are needed. The columns are: {', '.join(columns)}."
        )
    return Prices(table.symbol, column, len(table.rows) - len(closes), closes)


@tool(effect="pure")
def run_tests(prices: Prices) -> list[Outcome]:
    """Test the daily returns."""
    returns = np.diff(np.log(list(prices.closes.values())))
    if np.allclose(returns, returns[0]):
        raise ToolError(f"The returns in {prices.column} never vary, so there is nothing to test.")
    early, late = np.array_split(returns, 2)
    results = [
        ("Does the mean return differ from zero?", "t-test", stats.ttest_1samp(returns, 0)),
        ("Do returns depart from a normal curve?", "Shapiro-Wilk", stats.shapiro(returns)),
        ("Is a return related to the day before's?", "Spearman", stats.spearmanr(returns[:-1], returns[1:])),
        ("Does volatility differ between the halves?", "Levene", stats.levene(early, late)),
    ]
    return [Outcome(question, test, float(r.statistic), float(r.pvalue)) for question, test, r in results]


@tool(effect="idempotent")
def write_report(ctx: Context[Desk], prices: Prices, tests: list[Outcome]) -> str:
    """Save the report."""
    report, folder = markdown(prices, tests), ctx.deps.folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "chart.svg").write_text(chart(prices), "utf-8")
    (folder / "report.md").write_text(report, "utf-8")
    return report


def _date(cell):
    with suppress(ValueError):
        return date.fromisoformat(cell.strip()[:10].replace("/", "-"))
    return None


def _price(cell):
    with suppress(ValueError):
        if 0 < (price := float(cell.strip().removeprefix("$"))) < math.inf:
            return price
    return None
