from collections import defaultdict
from datetime import date, timedelta


def day_in(random, first, days):
    return (date.fromisoformat(first) + timedelta(random.randrange(days))).isoformat()


def top(rows, key, value, combine=sum):
    """The group whose values combine to the most."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(value(row))
    first, second, *_ = sorted(groups, key=lambda group: combine(groups[group]), reverse=True)
    assert combine(groups[first]) != combine(groups[second]), "a tie"
    return first
