"""Making rows, and working out truths from them."""

from collections import defaultdict
from datetime import date, timedelta


def later(day, days):
    return (date.fromisoformat(day) + timedelta(days)).isoformat()


def days_between(first, last):
    return (date.fromisoformat(last) - date.fromisoformat(first)).days


def grouped(pairs, combine=sum):
    """Each key of the (key, value) pairs, with its values combined."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return {key: combine(values) for key, values in groups.items()}


def top(scores, count=1):
    """The key with the highest score, or a list of the `count` highest. Refuses a tie for the last place."""
    ranked = sorted(scores, key=scores.get, reverse=True)
    if scores[ranked[count - 1]] - scores[ranked[count]] < 1e-6:
        raise ValueError("The question has a tie.")
    return ranked[0] if count == 1 else ranked[:count]


def bottom(scores):
    return top({key: -score for key, score in scores.items()})


def excess(larger, smaller):
    """The answer to "how much more", refused if the rows contradict that wording."""
    if larger <= smaller:
        raise ValueError("The difference is not positive.")
    return larger - smaller
