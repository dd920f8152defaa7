"""A query as a program: it runs one statement, and answers with the result."""

import ast

from earnest.plan.program import parse

_ANSWER = 'answer = found["value" if "value" in found else "rows"]'


def program_for(function: str, sql: str) -> str:
    needs_escapes = "\\" in sql or "'''" in sql or sql.endswith("'")
    text = repr(sql) if needs_escapes else f"'''{sql}'''"
    return f"found = {function}({text})\n{_ANSWER}"


def query_in(code: str) -> str | None:
    """The statement of a program that `program_for` made. Any other program has none."""
    if not code.endswith(_ANSWER):
        return None
    try:
        statements = parse(code).body
    except ValueError:
        return None
    match statements:
        case [ast.Assign(value=ast.Call(args=[ast.Constant(value=str(sql))])), _]:
            return sql
    return None
