"""What a query is told when it names a table, a column or a text that is not there."""

import difflib
from collections.abc import Iterable

from earnest.core.errors import ToolError
from earnest.support.errors import choices
from earnest.support.text import clip
from earnest.tools.sql.values import quoted

MOST_VALUES_COMPARED = 5000


def no_table(tables: Iterable[str]) -> ToolError:
    return ToolError(f"The query reads no table; select from {choices('', tables)}.")


def no_such_table(name: str, tables: Iterable[str]) -> ToolError:
    return ToolError(f"There is no table {clip(name, 60)!r}; use {choices(name, tables)}.")


def with_columns(message: str, columns: Iterable[str]) -> str:
    listed = ", ".join(map(quoted, dict.fromkeys(columns)))
    return f"{message} Write each column as one of {clip(listed, 1000)}."


def absent_text(column: str, text: str, values: Iterable[str]) -> str:
    """A note on a text that is not among a column's values. A near miss raises a `ToolError`."""
    absent = f"No row has {column} = {clip(text, 60)!r}"
    spellings = {value.lower(): value for value in values}
    near = difflib.get_close_matches(text.lower(), spellings, n=1, cutoff=0.8)
    # An id that differs in a digit is another id, and no slip.
    if near and (near[0] == text.lower() or not any(map(str.isdigit, text))):
        raise ToolError(f"{absent}; did you mean {clip(spellings[near[0]], 60)!r}?")
    return f"{absent}."
