"""A cap on what each scope spends in a period, across runs and processes."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, get_args

from earnest.support.errors import UsageError
from earnest.support.expect import expect_count, expect_one_of, with_checked_fields

Per = Literal["hour", "day", "month"]
_PERIOD_NAMES = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "month": "%Y-%m"}
_MOST_TOKENS = 10**15


class Amount(NamedTuple):
    """Dollars and tokens. As a cap, either may be infinite."""

    usd: float = 0.0
    tokens: float = 0

    def minus(self, other: "Amount") -> "Amount":
        return Amount(self.usd - other.usd, self.tokens - other.tokens)


UNLIMITED = Amount(math.inf, math.inf)


class Period(NamedTuple):
    """An hour, a day or a month of the calendar, in UTC."""

    name: str
    begins: datetime
    ends: datetime

    @classmethod
    def current(cls, per: Per) -> "Period":
        expect_one_of("per", per, get_args(Per))
        now = datetime.fromtimestamp(time.time(), UTC)
        this_hour = now.replace(minute=0, second=0, microsecond=0)
        today = this_hour.replace(hour=0)
        this_month = today.replace(day=1)
        next_month = (this_month + timedelta(days=32)).replace(day=1)
        begins, ends = {
            "hour": (this_hour, this_hour + timedelta(hours=1)),
            "day": (today, today + timedelta(days=1)),
            "month": (this_month, next_month),
        }[per]
        return cls(now.strftime(_PERIOD_NAMES[per]), begins, ends)


class Balance(NamedTuple):
    """How a scope's period stands."""

    spent: Amount
    """What is settled, and what is reserved by a run that no process holds any more."""
    reserved: Amount
    """The worst cases of the model calls under way, most of which will be handed back."""


class Reservation(NamedTuple):
    """A model call's worst case, counted against its scope until it is settled."""

    id: str
    period: str
    amount: Amount


@with_checked_fields
@dataclass(frozen=True)
class Budget:
    """The most that each scope may spend on model calls in an hour, a day or a month. None is no cap."""

    usd: float | None = None
    tokens: int | None = None
    per: Per = "day"

    def __post_init__(self) -> None:
        expect_one_of("The budget's per", self.per, get_args(Per))
        if self.tokens is not None:
            expect_count("The budget's tokens", self.tokens, 0, _MOST_TOKENS)
        is_number = isinstance(self.usd, int | float) and not isinstance(self.usd, bool)
        if self.usd is not None and not (is_number and 0 <= self.usd < math.inf):
            raise UsageError(f"The budget's usd is {self.usd!r}; give a finite number that is not negative.")


def cap_of(budget: Budget) -> Amount:
    return Amount(
        usd=math.inf if budget.usd is None else budget.usd,
        tokens=math.inf if budget.tokens is None else budget.tokens,
    )
