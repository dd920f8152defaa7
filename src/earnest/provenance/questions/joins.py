"""How tables join, as far as the names of their columns tell."""

from collections.abc import Sequence
from itertools import permutations

from earnest.provenance.questions.question import Column
from earnest.provenance.words import words_of

_MOST_COLUMNS = 200


def from_clause(columns: Sequence[Column], wanted: Sequence[str]) -> str | None:
    """A FROM that reaches each wanted table, directly or through one other. None if the names show no way."""
    links = {
        (near.table, far.table): f'JOIN {far.table} ON {far.table}."{far.name}" = {near.table}."{near.name}"'
        for near, far in permutations([each for each in columns if each.is_a_key][:_MOST_COLUMNS], 2)
        if near.table != far.table and _meaning(near) == _meaning(far)
    }
    between = [column.table for column in columns if column.table not in wanted]
    for tables in (wanted, *([*wanted, table] for table in dict.fromkeys(between))):
        joins = {tables[0]: f"FROM {tables[0]}"}
        for _ in tables:
            for (near, far), join in links.items():
                if near in joins and far in tables:
                    joins.setdefault(far, join)
        if len(joins) == len(tables):
            return " ".join(joins.values())
    return None


def _meaning(key: Column) -> frozenset[str]:
    """`id` in customers means what `customer_id` does elsewhere."""
    words = words_of(key.name)
    return words if len(words) > 1 else words | words_of(key.table)
