"""The table that an answer gives. A query's own rows are preferred to a model's copy of them."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from earnest.core.result import Result
from earnest.support.values import as_text
from earnest.web.report import is_markdown, pieces

Rows = list[dict[str, Any]]

_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d*[1-9])?", re.ASCII)


class Query(NamedTuple):
    """A successful call of a query tool, with its whole result."""

    id: str
    citation: str
    result: dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows that all have the same columns."""

    rows: Rows
    query: Query | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    @property
    def is_cut_short(self) -> bool:
        return self.query is not None and "total_rows" in self.query.result


def table_of(result: Result, queries: list[Query]) -> Table | None:
    data = _as_data(result.answer)
    for query in reversed(queries):
        is_its_value = "value" in query.result and as_text(query.result["value"]) == result.answer
        if is_its_value or data == query.result["rows"]:
            return Table(query.result["rows"], query)
    rows = answer_as_rows(result)
    if rows:
        return Table(rows)
    only = _only_source(result, queries)
    if only:
        return Table(only.result["rows"], only)
    rows = _first_markdown_table(result.answer)
    return Table(rows) if rows else None


def answer_as_rows(result: Result) -> Rows:
    """The answer as rows, if it is a JSON list."""
    items = _as_data(result.answer)
    if not isinstance(items, list):
        return []
    records = [item if isinstance(item, dict) else {"value": item} for item in items]
    columns = list(dict.fromkeys(name for record in records for name in record))
    return [{name: record.get(name) for name in columns} for record in records] if columns else []


def _as_data(answer: str) -> Any:
    try:
        return json.loads(answer)
    except (ValueError, RecursionError):
        return answer


def _only_source(result: Result, queries: list[Query]) -> Query | None:
    """The query that all of the answer's figures stand in. A figure worked out from it would be lost."""
    claims = [claim for claim in result.evidence.values() if claim.kind == "figure"]
    if any(claim.status != "traced" for claim in claims):
        return None
    calls = {finding.id for finding in result.findings}
    cited = calls & {claim.source for claim in claims} or calls
    behind = [query for query in queries if query.id in cited]
    is_one = len(behind) == len(cited) and all(
        query.result["rows"] == behind[0].result["rows"] for query in behind
    )
    return behind[0] if behind and is_one else None


def _first_markdown_table(text: str) -> Rows:
    lines: list[list[str]] = []
    for piece in pieces(text, ()) if is_markdown(text) else ():
        if (piece.kind, piece.text) == ("close", "table"):
            break
        if (piece.kind, piece.text) == ("open", "tr"):
            lines.append([])
        elif piece.kind == "open" and piece.text in ("th", "td"):
            lines[-1].append("")
        elif piece.kind == "text" and lines:
            lines[-1][-1] += piece.text
    columns: list[str] = []
    for name in lines[0] if lines else ():
        columns.append(f"{name}_{len(columns) + 1}" if name in columns else name)
    return [dict(zip(columns, map(_typed, cells), strict=True)) for cells in lines[1:]]


def _typed(cell: str) -> Any:
    """A number, if it would be written the same way again."""
    if not _PLAIN_NUMBER.fullmatch(cell):
        return cell
    return float(cell) if "." in cell else int(cell)
