"""Peak memory and time for the table tools on a large CSV file, which is made in a temporary folder.

python benchmarks/tables.py [--megabytes 1000]
"""

import argparse
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from earnest.tools import tables

LIMIT_MB = 500
REGIONS = ("North", "South", "East", "West")


def write_orders(path: Path, megabytes: int) -> tuple[int, int]:
    """Write the file, and return its number of rows and the sum of its amounts in cents."""
    draw = random.Random(0)
    days = [date(2015, 1, 1) + timedelta(day) for day in range(3650)]
    rows = total = 0
    with path.open("w") as file:
        file.write("order,date,region,customer,amount,units,comment\n")
        while file.tell() < megabytes * 1_000_000:
            for _ in range(10_000):
                bits = draw.getrandbits(128)
                cents = bits % 999_983
                rows, total = rows + 1, total + cents
                file.write(
                    f"{rows},{days[bits % 3650]},{REGIONS[bits >> 126]},customer-{bits % 499_979},"
                    f'{cents / 100:.2f},{bits % 97},"gift, wrapped {bits:032x}"\n'
                )
    return rows, total


def peak_mb() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def measured(label: str, work: Callable[[], Any]) -> Any:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{label:<24} {wall:6.1f} s wall {cpu:6.1f} s CPU   peak so far {peak_mb():4.0f} MB", flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.csv")
        rows, cents = write_orders(path, parser.parse_args().megabytes)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, {rows:,} rows")
        tools = {tool.name: tool for tool in measured("open", lambda: tables(path))}
        aggregate, breakdown = tools["aggregate"], tools["breakdown"]
        total = measured("sum", lambda: aggregate("amount", "sum"))
        measured("max, with its date", lambda: aggregate("amount", "max"))
        measured("mean by region", lambda: breakdown("amount", "mean", group_by="region"))
        measured("top customers", lambda: breakdown("amount", "sum", group_by="customer", order="highest"))
        measured("median", lambda: aggregate("amount", "median"))
    if (total["value"], total["rows"]) != (cents / 100, rows):
        sys.exit(f"The sum is {total}, but should be {cents / 100} over {rows} rows.")
    if peak_mb() >= LIMIT_MB:
        sys.exit(f"Peak memory is over {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
