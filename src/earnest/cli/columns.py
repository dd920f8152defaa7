"""An answer that is a list of records, laid out in columns for a person at a terminal."""

import json
from typing import Any

from earnest.cli.terminal import plain
from earnest.support.values import as_text


def in_columns(answer: str) -> str:
    """The answer as a table, with no cell cut short. Any other answer is returned as it is."""
    records = _records_in(answer)
    if not records:
        return answer
    columns = [_column(name, [record[name] for record in records]) for name in records[0]]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _records_in(answer: str) -> list[dict[str, Any]]:
    """The records, if the answer is a JSON list of them and they all have the same fields."""
    try:
        items = json.loads(answer)
    except (ValueError, RecursionError):
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) and item for item in items):
        return []
    if any(item.keys() != items[0].keys() for item in items):
        return []
    return items


def _column(name: str, values: list[Any]) -> list[str]:
    """The heading and the cells, all as wide as the widest. Figures stand to the right."""
    from rich.cells import cell_len  # Slow to import.

    cells = [_cell(value) for value in [name, *values]]
    width = max(map(cell_len, cells))
    if all(value is None or type(value) in (int, float) for value in values):
        return [" " * (width - cell_len(cell)) + cell for cell in cells]
    return [cell + " " * (width - cell_len(cell)) for cell in cells]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return " ".join(plain(as_text(value)).split())
