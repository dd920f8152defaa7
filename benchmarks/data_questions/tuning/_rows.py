"""Helpers for making rows and working out truths."""

from collections import Counter
from datetime import date, timedelta


def days(rng, first, last, count):
    """`count` random ISO dates from `first` to `last` inclusive, in order."""
    span = days_between(first, last)
    return sorted(days_after(first, rng.randint(0, span)) for _ in range(count))


def days_after(day, count):
    return (date.fromisoformat(day) + timedelta(days=count)).isoformat()


def days_between(first, last):
    return (date.fromisoformat(last) - date.fromisoformat(first)).days


def totals(pairs):
    """The sum of the values for each key."""
    sums = Counter()
    for key, value in pairs:
        sums[key] += value
    return sums


def top(scores, count=1):
    """The key with the highest score, or a list of the `count` highest. A tie at the cut is an error."""
    ranked = sorted(scores, key=scores.get, reverse=True)
    if scores[ranked[count - 1]] - scores[ranked[count]] < 1e-6:
        raise ValueError(f"{ranked[count - 1]} ties with {ranked[count]}")
    return ranked[0] if count == 1 else ranked[:count]


def excess(larger, smaller):
    """The answer to "how much more", which must be positive for the wording to be true."""
    if larger <= smaller:
        raise ValueError(f"{larger} is not more than {smaller}")
    return round(larger - smaller, 6)
