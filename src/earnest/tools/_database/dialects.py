"""Writing a parsed query out for a database, so that it means what it would over files."""

import re

from sqlglot import ErrorLevel, TokenType, exp, tokenize
from sqlglot.dialects.sqlite import SQLite

from earnest.tools._database.connection import Dialect

DATE_PARTS: dict[type, str] = {exp.Year: "YEAR", exp.Quarter: "QUARTER", exp.Month: "MONTH", exp.Day: "DAY"}
# SQLite's keywords that cannot name a table, and that the tokenizer takes for plain words.
_RESERVED = ("add", "check", "deferrable", "group", "nothing", "order", "primary", "to", "transaction")
_IN_SQLITE = {
    "YEAR": "CAST(strftime('%Y', :day) AS INTEGER)",
    "QUARTER": "((CAST(strftime('%m', :day) AS INTEGER) + 2) / 3)",
    "MONTH": "CAST(strftime('%m', :day) AS INTEGER)",
    "DAY": "CAST(strftime('%d', :day) AS INTEGER)",
}


class _StrictSQLite(SQLite):
    """SQLite takes a "name" that it does not know for a text, whose sum is 0. A `name` is always a name."""

    class Tokenizer(SQLite.Tokenizer):
        IDENTIFIERS = ["`"]


def is_plain_name(name: str) -> bool:
    """It needs no quotes, as it is one word and no keyword."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name.lower() in _RESERVED:
        return False
    return tokenize(name, "sqlite")[0].token_type == TokenType.VAR


def name_in(dialect: Dialect, *parts: str) -> str:
    """A name, which may have a schema, as SQL."""
    return ".".join(_written(exp.to_identifier(part, quoted=True), dialect) for part in parts)


def text_in(dialect: Dialect, text: str) -> str:
    return _written(exp.Literal.string(text), dialect)


def sql_in(dialect: Dialect, query: exp.Expr) -> str:
    """The query as SQL, with true division, the parts of a date and a median. It raises a `SqlglotError`."""
    query = query.copy()
    _name_columns(query)
    for node in reversed(list(query.walk())):  # Inner nodes first, as a replacement copies them.
        if isinstance(node, exp.Div):
            # Both databases would make 7 / 2 be 3, and say nothing.
            node.set("this", exp.Mul(this=node.this, expression=exp.Literal.number("1.0")))
        elif type(node) in DATE_PARTS:
            node.replace(_date_part(dialect, DATE_PARTS[type(node)], node.this))
        elif isinstance(node, exp.Extract) and node.name.upper() in _IN_SQLITE:
            node.replace(_date_part(dialect, node.name.upper(), node.expression))
        elif dialect == "sqlite" and isinstance(node, exp.Median):
            node.replace(exp.Anonymous(this="median", expressions=[node.this]))
        elif dialect == "sqlite" and isinstance(node, exp.TimeToStr) and _is_compared_with_a_number(node):
            node.replace(exp.cast(node, "REAL"))  # strftime gives a text, and '2024' is not 2024.
        elif dialect == "sqlite" and isinstance(node, exp.Join) and node.kind == "CROSS":
            node.set("kind", None)  # A comma is parsed as CROSS JOIN, which stops SQLite from planning.
    return _written(query, dialect)


def _is_compared_with_a_number(node: exp.Expr) -> bool:
    test = node.parent
    return isinstance(test, exp.Predicate) and any(other.is_number for other in test.iter_expressions())


def _name_columns(query: exp.Expr) -> None:
    """Name worked-out columns as they were written, and not as `?column?` or as they are rewritten."""
    for column in query.expressions if isinstance(query, exp.Select) else ():
        is_rewritten = column.find(exp.Div, exp.Extract, exp.Median, *DATE_PARTS) is not None
        if not column.alias and not column.is_star and (is_rewritten or isinstance(column, exp.Binary)):
            for division in column.find_all(exp.Div):
                division.set("safe", False)  # Or else its name would gain a NULLIF.
            name = column.sql(comments=False, normalize_functions="lower")
            column.replace(exp.alias_(column, name, quoted=True))


def _date_part(dialect: Dialect, part: str, day: exp.Expr) -> exp.Expr:
    if dialect == "postgres":
        return exp.Extract(this=exp.var(part), expression=day)
    # With its time and offset, SQLite would give the day in UTC, and not the one that is written.
    day = exp.func("substr", day, exp.Literal.number(1), exp.Literal.number(10))
    return exp.replace_placeholders(exp.maybe_parse(_IN_SQLITE[part], dialect="sqlite"), day=day)


def _written(node: exp.Expr, dialect: Dialect) -> str:
    writer = _StrictSQLite if dialect == "sqlite" else dialect
    return node.sql(writer, comments=False, unsupported_level=ErrorLevel.RAISE)
