"""One SELECT statement as DuckDB parses it, and what it reads."""

import json
from collections.abc import Iterator
from typing import Any

from earnest.core.errors import ToolError
from earnest.tools.sql import limits, spellings

Node = dict[str, Any]

# Any other table function reads a file, or the database's own settings.
_GENERATORS = ("range", "generate_series", "unnest")
_EXTREMES = ("min", "max", "arg_min", "arg_max", "min_by", "max_by")
_BY_SIZE = (
    "COMPARE_LESSTHAN",
    "COMPARE_LESSTHANOREQUALTO",
    "COMPARE_GREATERTHAN",
    "COMPARE_GREATERTHANOREQUALTO",
)
_UP_TO = ("COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHAN")
_ONE_WHERE = " For a figure over some of the rows, write avg(x) FILTER (condition), in place of WHERE."


class Statement:
    """A query that only reads tables. Anything else raises a `ToolError`."""

    def __init__(self, database: Any, sql: str) -> None:
        limits.check_length(sql)
        self._database = database
        self._root = self._parse(sql)
        self._nodes = list(_nodes_in(self._root))
        for node in self._of_type("TABLE_FUNCTION"):
            name = node["function"].get("function_name")
            if name not in _GENERATORS:
                raise ToolError(f"{name}() is not available; select from the tables by name.")

    @property
    def tables(self) -> list[str]:
        """The names that it selects from, less those that it defines itself."""
        own = {entry["key"].casefold() for node in self._nodes for entry in _common_tables(node)}
        names = [node["table_name"] for node in self._of_type("BASE_TABLE")]
        return list(dict.fromkeys(name for name in names if name.casefold() not in own))

    @property
    def lacks_from(self) -> bool:
        """It is a single SELECT that names columns, and nothing to take them from."""
        selects = self._of_type("SELECT_NODE")
        is_bare = len(selects) == 1 and selects[0]["from_table"]["type"] == "EMPTY"
        return is_bare and bool(self._of_type("COLUMN_REF"))

    def mentions(self, table: str) -> bool:
        return any(node["table_name"].casefold() == table.casefold() for node in self._of_type("BASE_TABLE"))

    def names(self, column: str) -> bool:
        return any(
            node["column_names"][-1].casefold() == column.casefold() for node in self._of_type("COLUMN_REF")
        )

    def orders_by(self, column: str) -> bool:
        """Whether it sorts by the column as it is, or takes its least or greatest value."""
        keys = [order["expression"] for node in self._nodes for order in node.get("orders", ())]
        for node in self._of_type("FUNCTION"):
            if node["function_name"] in _EXTREMES:
                keys += [argument["expression"] for argument in node["arguments"][-1:]]
        return any(_is_column(key, column) for key in keys)

    def compares_size_of(self, column: str) -> bool:
        return any(_is_column(subject, column) for subject, _ in self._comparisons(_BY_SIZE))

    def last_days(self, column: str) -> Iterator[str]:
        """The days at which a comparison ends, as in `<= '2024-01-31'`, where all of the day is meant."""
        for subject, end in self._comparisons(_UP_TO):
            text = end.get("child", end).get("literal", {}).get("text", "")  # DATE '...' is a cast.
            if _is_column(subject, column) and spellings.DAY.fullmatch(text):
                yield text

    @property
    def gives_every_column(self) -> bool:
        return any(node["type"] == "STAR" for node in self._root.get("select_list", ()))

    def texts_sought(self) -> Iterator[tuple[str, str]]:
        """Each column that is tested with = or IN against a text, with that text."""
        tests = [[node["left"], node["right"]] for node in self._of_type("COMPARE_EQUAL")]
        tests += [node["children"] for node in self._of_type("COMPARE_IN")]
        for subject, *values in tests:
            for value in values:
                literal = value.get("literal", {})
                if subject["type"] == "COLUMN_REF" and literal.get("kind") == "STRING":
                    yield subject["column_names"][-1], literal["text"]

    def row_counts(self) -> Iterator[str]:
        """For each SELECT that reads a table, the SQL that counts the rows which pass its WHERE."""
        count = self._parse("SELECT count(*)")
        for select in self._of_type("SELECT_NODE"):
            if not self._reads_a_table(select["from_table"]):
                continue
            node = count | {part: select[part] for part in ("from_table", "where_clause")}
            node["cte_map"] = self._root["cte_map"]
            tree = json.dumps({"error": False, "statements": [{"node": node}]})
            yield self._database.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()[0][0]

    def _comparisons(self, kinds: tuple[str, ...]) -> list[tuple[Node, Node]]:
        """The two sides of each comparison of these kinds, and of each BETWEEN its subject and its end."""
        pairs = [(node["left"], node["right"]) for kind in kinds for node in self._of_type(kind)]
        return pairs + [(node["input"], node["upper"]) for node in self._of_type("COMPARE_BETWEEN")]

    def _reads_a_table(self, source: Node) -> bool:
        if source["type"] == "JOIN":
            return self._reads_a_table(source["left"]) or self._reads_a_table(source["right"])
        return source.get("table_name") in self.tables

    def _of_type(self, kind: str) -> list[Node]:
        return [node for node in self._nodes if node.get("type") == kind]

    def _parse(self, sql: str) -> Node:
        [(text,)] = self._database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
        try:
            tree = json.loads(text)
        except RecursionError as error:
            raise ToolError("The query is nested too deeply; write a simpler one.") from error
        if tree.get("error_type") == "parser":
            advice = _ONE_WHERE if '"where"' in tree["error_message"].lower() else ""
            raise ToolError(f"The query has a fault: {tree['error_message']}.{advice}")
        if tree["error"] and sql.lstrip().lower().startswith("pivot"):
            raise ToolError("A PIVOT must list its values, as in ON shop IN ('North', 'South').")
        if tree["error"] or len(tree["statements"]) != 1:
            raise ToolError("The tables are read-only; send one SELECT statement.")
        root: Node = tree["statements"][0]["node"]
        return root


def _is_column(node: Node, name: str) -> bool:
    return bool(node["type"] == "COLUMN_REF" and node["column_names"][-1].casefold() == name.casefold())


def _common_tables(node: Node) -> list[Node]:
    entries: list[Node] = node.get("cte_map", {}).get("map", [])
    return entries


def _nodes_in(tree: Node) -> Iterator[Node]:
    pending: list[Any] = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)
