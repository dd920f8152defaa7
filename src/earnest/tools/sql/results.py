"""The form of a `query` tool: its parameter, its description and its result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from earnest.core.errors import ToolError
from earnest.core.tool import SQL
from earnest.tools.sql import limits
from earnest.tools.sql.values import MAX_CELL_CHARS, cell

Sql = Annotated[str, Field(json_schema_extra={"contentMediaType": SQL})]

_MOST_RANGES = 10


def description(dialect: str, tables: Iterable[str]) -> str:
    about = f'Run one {dialect} SELECT. Gives {{"rows": [dict]}}, and "value" if that is one cell.'
    return "\n".join([about, *tables])


@dataclass
class Found:
    """What a query found, gathered step by step."""

    notes: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    total: int = 0
    """How many rows there are, with those that were not read."""
    counts: list[int] = field(default_factory=list)
    """For each SELECT that reads a table, the rows that pass its WHERE."""
    absent: list[str] = field(default_factory=list)
    """Notes on the texts that were sought and that no row has."""

    @property
    def is_cut_short(self) -> bool:
        return self.total > len(self.rows)

    def read(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Keep the first rows. Pass one more than the limit, to show that there are too many."""
        names: list[str] = []
        for name in columns:
            names.append(f"{name}_{len(names) + 1}" if name in names else name)
        has_long_texts = False
        for row in rows:
            self.total += 1
            if self.total <= limits.MAX_ROWS:
                self.rows.append(dict(zip(names, map(cell, row), strict=True)))
                has_long_texts |= any(isinstance(value, str) and len(value) > MAX_CELL_CHARS for value in row)
        if has_long_texts:
            self.notes.append(f"Texts of over {MAX_CELL_CHARS} characters are cut short.")

    def result(self, ranges: Iterable[str]) -> dict[str, Any]:
        """The tool's result. `ranges` says what each column holds, and is read only if nothing was found."""
        notes = [*self.notes, *self.absent]
        if all(value is None for row in self.rows for value in row.values()):
            notes += islice(ranges, _MOST_RANGES)
            # No rows may be the true answer, unless the query looked for a text that is not there.
            if self.rows or self.absent:
                raise ToolError(" ".join(["The query found no value.", *dict.fromkeys(notes)]))
        result: dict[str, Any] = {}
        if self.total == 1 and len(self.rows[0]) == 1:
            (result["value"],) = self.rows[0].values()
        result["rows"] = self.rows
        if self.is_cut_short:
            result["total_rows"] = self.total
            notes.append(f"Only the first {len(self.rows):,} rows are shown.")
        if self.counts:
            unit = "row" if self.counts == [1] else "rows"
            result["rests_on"] = f"{' and '.join(map(str, self.counts))} {unit}"
        if notes:
            result["notes"] = list(dict.fromkeys(notes))
        return result
