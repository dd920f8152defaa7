"""Tools that answer questions about tables in files."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

from earnest.core.tool import Tool, tool
from earnest.support.errors import UsageError
from earnest.tools._tables.catalog import Catalog
from earnest.tools._tables.options import Options, check
from earnest.tools._tables.query import Queries
from earnest.tools._tables.toolkit import Toolkit

__all__ = ["tables"]

MAX_ENUMERATED = 200


def tables(*paths: str | os.PathLike[str], **options: Unpack[Options]) -> list[Tool]:
    """Read-only tools over the tables in files and folders, which are read at once.

    It reads CSV, TSV, JSON, Parquet, xlsx, xls, ods and HTML, also in archives. The options settle what a
    file leaves open: `encoding`, `separator`, `decimal`, `dates`, `header`, `sheet` and `keep_totals`.
    With `cache=False`, no copy of a large file is kept for the next process.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise UsageError("tables needs one path for each file or folder, as in tables('a.csv', 'b.xlsx').")
    check(options)
    catalog = Catalog(paths, options)
    kit = Toolkit(catalog)
    queries = Queries(catalog)
    query = Tool(queries.query, "query", queries.description(), effect="read", has_notes=True)
    methods = (kit.aggregate, kit.describe_table, kit.breakdown, kit.find_rows)
    like_a_query = [dataclasses.replace(_offer(method, catalog), in_programs=False) for method in methods]
    return [*like_a_query, _offer(kit.analyze, catalog), query]


def _offer(method: Callable[..., Any], catalog: Catalog) -> Tool:
    """The method as a tool whose schema lists the tables and columns.

    The lists guide a model. Calls are checked against the file instead, since it may change.
    """
    names = list(catalog.places)
    if len(names) == 1:
        method = partial(method, table=names[0])
    offered = tool(method, effect="read")
    schema, validate = offered.signature.validator({})
    fields = schema["properties"]
    for field in fields.values():
        field.pop("default", None)
        if "anyOf" in field:  # To leave a parameter out is enough; null need not be offered too.
            field.update(field.pop("anyOf")[0])
    every = [column for name in names for column in catalog[name].columns]
    # Numbers come first, as a model that is in doubt takes the first.
    columns = list(dict.fromkeys(column.name for column in sorted(every, key=lambda c: c.kind != "number")))
    if "operation" in fields and len(columns) <= MAX_ENUMERATED:
        fields["column"]["enum"] = columns
    if "table" in fields:
        schema["properties"] = {"table": fields.pop("table") | {"enum": names}, **fields}
    return dataclasses.replace(offered, schema=(schema, validate), has_notes=True)
