"""CPU time and peak memory of questions about a large CSV file, beside DuckDB's own `read_csv`.

Each figure is that of a whole new process, and the median of the repeats.
The file is made in a temporary folder.

python benchmarks/tables.py [--megabytes 1000] [--repeats 3]
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

LIMIT_MB = 500
LIMIT_RATIO = 3
REGIONS = ("North", "South", "East", "West")
SUM = "SELECT round(sum(amount), 2) FROM orders"
LATER = {
    "mean by region": "SELECT region, avg(amount) FROM orders GROUP BY region",
    "units in one year": "SELECT sum(units) FROM orders WHERE year(date) = 2020",
}
DUCKDB = """
import sys, duckdb
database = duckdb.connect(config={"threads": 2})
database.execute("SET enable_progress_bar = false")
print(database.execute(sys.argv[2].replace("orders", "read_csv(?)"), [sys.argv[1]]).fetchall()[0][0])
"""
EARNEST = """
import sys
from earnest.tools import tables
query = next(tool for tool in tables(sys.argv[1]) if tool.name == "query")
print(query(sys.argv[2]).get("value"))
"""


class Run(NamedTuple):
    cpu: float
    megabytes: float
    answer: str


def write_orders(path: Path, megabytes: int) -> tuple[int, int]:
    """Write the file, and return its number of rows and the sum of its amounts in cents."""
    draw = random.Random(0)
    days = [str(date(2015, 1, 1) + timedelta(day)) for day in range(3650)]
    draws = [draw.getrandbits(128) for _ in range(100_000)]
    cents = [bits % 999_983 for bits in draws]
    # Orders recur under new numbers, which makes the file quick to write.
    orders = [
        f"{days[bits % 3650]},{REGIONS[bits >> 126]},customer-{bits % 499_979},"
        f'{amount / 100:.2f},{bits % 97},"gift, wrapped {bits:032x}"\n'
        for bits, amount in zip(draws, cents, strict=True)
    ]
    rows = total = 0
    with path.open("w") as file:
        file.write("order,date,region,customer,amount,units,comment\n")
        while file.tell() < (megabytes - 5) * 1_000_000:
            file.write("".join(f"{number},{order}" for number, order in enumerate(orders, rows + 1)))
            rows, total = rows + len(orders), total + sum(cents)
    return rows, total


def run(program: str, path: Path, sql: str) -> Run:
    home = {"HOME": str(path.parent), "XDG_CACHE_HOME": str(path.parent / "cache")}
    command = [sys.executable, "-c", program, str(path), sql]
    with subprocess.Popen(command, env=os.environ | home, stdout=subprocess.PIPE, text=True) as process:
        answer = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{sql} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(usage.ru_utime + usage.ru_stime, peak, answer)


def report(label: str, runs: list[Run]) -> Run:
    cpu, peak = statistics.median(run.cpu for run in runs), max(run.megabytes for run in runs)
    print(f"  {label:<30} {cpu:6.2f} s CPU {peak:5.0f} MB", flush=True)
    return Run(cpu, peak, runs[0].answer)


def measure(path: Path, megabytes: int, repeats: int) -> tuple[Run, Run]:
    """The first question, as DuckDB answers it and as Earnest does."""
    rows, cents = write_orders(path, megabytes)
    print(f"{path.stat().st_size / 1e6:,.0f} MB, {rows:,} rows")
    theirs, ours = [], []
    for _ in range(repeats):
        path.touch()  # So it must be read again.
        theirs.append(run(DUCKDB, path, SUM))
        ours.append(run(EARNEST, path, SUM))
    duckdb, first = report("DuckDB's read_csv and sum", theirs), report("first question: the sum", ours)
    if abs(float(first.answer) - cents / 100) > 1:
        sys.exit(f"The sum is {first.answer}, but should be {cents / 100}.")
    for label, sql in LATER.items():
        report(f"later: {label}", [run(EARNEST, path, sql) for _ in range(repeats)])
    return duckdb, first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        _, tenth = measure(Path(folder, "orders.csv"), given.megabytes // 10, given.repeats)
        duckdb, whole = measure(Path(folder, "orders.csv"), given.megabytes, given.repeats)
    print(
        f"{whole.cpu / duckdb.cpu:.1f} times DuckDB's CPU, and {whole.cpu / tenth.cpu:.1f} times a tenth's."
    )
    if whole.cpu > LIMIT_RATIO * duckdb.cpu or whole.megabytes >= LIMIT_MB:
        sys.exit(f"That is over {LIMIT_RATIO} times DuckDB's CPU, or over {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
