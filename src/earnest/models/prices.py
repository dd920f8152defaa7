"""What tokens cost: at the caller's rates, or at the provider's from genai-prices."""

import math
from typing import Any

from earnest.core.errors import UsageError
from earnest.core.model import Tokens


def checked_price(price: Any) -> tuple[float, ...] | None:
    if price is None:
        return None
    rates = tuple(price) if isinstance(price, tuple | list) else ()
    if 2 <= len(rates) <= 4 and all(isinstance(rate, int | float) and 0 <= rate < math.inf for rate in rates):
        return rates
    raise UsageError(f"price is {price!r}; give dollars per million input and output tokens, as (3, 15).")


def given_cost(tokens: Tokens, price: tuple[float, ...], write_factor: float) -> float:
    """`price` is the rates for input and output, and optionally for cache reads and cache writes."""
    sent, received, *cache = price
    read = cache[0] if cache else sent
    written = cache[1] if cache[1:] else sent * write_factor
    fresh = max(0, tokens.input - tokens.cached - tokens.cache_written)
    return (
        fresh * sent + tokens.cached * read + tokens.cache_written * written + tokens.output * received
    ) / 1e6


def listed_cost(tokens: Tokens, model: str, **provider: Any) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=max(tokens.input, tokens.cached + tokens.cache_written),
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_written,
        output_tokens=tokens.output,
    )
    try:
        return float(calc_price(usage, model, **provider).total_price)
    except LookupError:
        return None
