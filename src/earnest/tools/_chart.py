"""The `chart` tool, which draws what a query gives. No figure is passed to it."""

import re
from collections.abc import Iterable
from typing import Any

from earnest.core.errors import ToolError
from earnest.core.tool import Tool
from earnest.provenance.queries import operands
from earnest.support.charts.data import Kind, Undrawable, chart_of
from earnest.support.errors import UsageError
from earnest.tools.sql.results import Sql

_NUMBER = re.compile(
    r"(?P<before>[*/%]\s*)?(?P<number>\d*\.?\d+(?:e[-+]?\d+)?)(?=(?P<after>\.?\s*\*)?)", re.I
)
_SCALES = {*range(2, 13), 24, 60, 365, 1024, 3600, 86_400, *(10**power for power in range(13))}


def chart(tools: Iterable[Tool]) -> list[Tool]:
    """A `chart` tool for each query among these tools, which `tables` or `database` gave."""
    given = list(tools) if isinstance(tools, Iterable) else [tools]
    queries = [tool for tool in given if isinstance(tool, Tool) and tool.takes_sql]
    if not queries:
        raise UsageError("A chart draws a query's result; pass chart what tables() or database() gives.")
    return [_chart_tool(query) for query in queries]


def _chart_tool(query: Tool) -> Tool:
    def draw(sql: Sql, kind: Kind = "bar") -> dict[str, Any]:
        result: dict[str, Any] = query(sql)
        _refuse_typed_figures(sql)
        if "total_rows" in result:
            raise ToolError("The query gives too many rows to draw; group them.")
        try:
            chart_of(result["rows"], kind)
        except Undrawable as error:
            raise ToolError(f"Nothing was drawn, as {error}.") from error
        # The picture is made from this result when the answer is saved, so the model need not read it.
        return {"chart": kind} | result

    description = (
        f"Run a SELECT as {query.name} does, and attach a chart of its rows to the answer. "
        "Select a label first, and then the numbers to draw."
    )
    name = "chart" + ("" if query.name == "query" else f"_{query.name.removeprefix('query_')}")
    # A small model that writes a block of SQL is spared the choice: its answer's rows are drawn.
    return Tool(draw, name, description, effect="read", in_programs=False, has_notes=True)


def _refuse_typed_figures(sql: str) -> None:
    """A query may count with 0 and 1, and change the unit. Any other number would be drawn unchecked."""
    for found in _NUMBER.finditer(operands(sql)):
        number = float(found["number"])
        is_a_factor = bool(found["before"] or found["after"])
        if number not in (0, 1) and not (is_a_factor and number in _SCALES):
            raise ToolError(f"A chart shows only the tables' own figures; leave {found['number']} out of it.")
