"""What passes from step to step, as Python objects and never through a prompt."""

from dataclasses import dataclass
from datetime import date

FEWEST_DAYS = 20


@dataclass
class Table:
    symbol: str
    rows: list[dict[str, str]]

    def __len__(self):
        """A result of length zero is how the runtime knows that a step came back empty."""
        return len(self.rows)


@dataclass
class Prices:
    symbol: str
    column: str
    dropped: int
    closes: dict[date, float]

    def __post_init__(self):
        if len(self.closes) < FEWEST_DAYS:
            raise ValueError(f"a report needs prices for {FEWEST_DAYS} days")


@dataclass
class Outcome:
    question: str
    test: str
    statistic: float
    p_value: float
