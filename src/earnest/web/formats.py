"""Amounts, times and values as a page writes them."""

import json
import time
from datetime import datetime
from typing import Any

from earnest.support.text import counted


def dollars(usd: float | None) -> str:
    if usd is None:
        return "no price"
    if 0 < usd < 1:
        return f"${usd:.4f}"
    return f"${usd:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    if rest:
        return f"{minutes} min {rest} s"
    return f"{minutes} min"


def moment(at: float) -> str:
    local = datetime.fromtimestamp(at).astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def ago(at: float) -> str:
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        count = int((time.time() - at) // size)
        if count > 0:
            return f"{counted(count, unit)} ago"
    return "just now"


def thousands(count: float) -> str:
    return f"{count:,.0f}"


def short(count: float) -> str:
    """A count in three digits, as 1.25k."""
    if count >= 999_500:
        return f"{count / 1e6:.3g}M"
    if count >= 1000:
        return f"{count / 1e3:.3g}k"
    return f"{count:.3g}"


def percent(share: float) -> str:
    """A share as a percentage, rounded down so that 100% means every one."""
    return f"{int(share * 100 + 1e-9)}%"


def pretty(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
