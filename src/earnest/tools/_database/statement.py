"""One SELECT statement for a database, and what it reads."""

from collections.abc import Iterator
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from earnest.core.errors import ToolError
from earnest.support.text import clip
from earnest.tools._database.connection import Dialect, Table
from earnest.tools._database.dialects import sql_in
from earnest.tools._database.uses import Uses
from earnest.tools.sql import limits

_STARTS_OF_A_QUERY = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.L_PAREN)


class Statement:
    """A query that only selects. Anything else raises a `ToolError`.

    `sql` is written out from the parsed query, so what runs is what was examined.
    """

    def __init__(self, sql: str, dialect: Dialect, only_table: Table | None = None) -> None:
        limits.check_length(sql)
        self._dialect = dialect
        try:
            self._root = _parse(sql, dialect)
            if only_table and self._lacks_from():
                self._root.set("from_", exp.From(this=exp.to_table(only_table.shown, dialect=dialect)))
            self.sql = sql_in(dialect, self._root)
        except (SqlglotError, RecursionError) as error:
            if "recursion depth" in str(error):
                raise ToolError("The query is nested too deeply; write a simpler one.") from error
            raise ToolError(f"The query has a fault: {_fault(error)}.") from error

    @property
    def tables(self) -> list[exp.Table]:
        """What it selects from, less functions and the names that it defines itself."""
        return [node for node in self._root.find_all(exp.Table) if _is_stored(node)]

    def means(self, reference: exp.Table, table: Table) -> bool:
        schema = reference.args.get("db")
        if schema is None:
            return not table.needs_schema and self._is(reference.this, table.name)
        return self._is(schema, table.schema) and self._is(reference.this, table.name)

    def uses_of(self, column: str) -> Uses:
        return Uses([node for node in self._root.find_all(exp.Column) if self._is(node.this, column)])

    def functions(self, known_names: set[str]) -> set[str]:
        """Each word that may call a function, in lower case. In Postgres, `x.f` can mean `f(x)`."""
        called = set()
        for first, second in pairwise(sqlglot.tokenize(self.sql, self._dialect)):
            if second.token_type == TokenType.L_PAREN:
                called.add(first.text.lower())
            elif first.token_type == TokenType.DOT and second.text.lower() not in known_names:
                called.add(second.text.lower())
        return called

    def texts_sought(self) -> Iterator[tuple[str, str]]:
        """Each column that is tested with = or IN against a text, with that text."""
        for test in self._root.find_all(exp.EQ, exp.In):
            values = test.expressions if isinstance(test, exp.In) else [test.expression]
            for value in values:
                if isinstance(test.this, exp.Column) and value.is_string:
                    yield test.this.name, value.name

    def row_counts(self) -> Iterator[str]:
        """For each SELECT that reads a table, the SQL that counts the rows which pass its WHERE."""
        for select in self._root.find_all(exp.Select):
            sources = [select.args.get("from_"), *(select.args.get("joins") or ())]
            if not any(source and _is_stored(source.this) for source in sources):
                continue
            original = select.copy()
            count = exp.select("count(*)")
            for part in ("from_", "joins", "where"):
                count.set(part, original.args.get(part))
            count.set("with_", self._root.copy().args.get("with_"))
            yield sql_in(self._dialect, count)

    def _lacks_from(self) -> bool:
        is_bare = isinstance(self._root, exp.Select) and not self._root.find(exp.From)
        return is_bare and self._root.find(exp.Column) is not None

    def _is(self, identifier: exp.Expr, name: str) -> bool:
        """Whether the database takes this identifier for that name."""
        if self._dialect == "sqlite":
            return identifier.name.lower() == name.lower()
        if identifier.args.get("quoted"):
            return identifier.name == name
        return name in (identifier.name.lower(), _ascii_lower(identifier.name))


def _ascii_lower(name: str) -> str:
    return name.encode().lower().decode()


def _parse(sql: str, dialect: Dialect) -> exp.Query:
    tokens = sqlglot.tokenize(sql, dialect)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    is_several = any(token.token_type == TokenType.SEMICOLON for token in tokens)
    if tokens and tokens[0].token_type in _STARTS_OF_A_QUERY and not is_several:
        [root] = sqlglot.Dialect.get_or_raise(dialect).parser().parse(tokens, sql)
        if isinstance(root, exp.Query) and not root.find(exp.DML, exp.Into, exp.Lock):
            return root
    raise ToolError("The database is read-only; send one SELECT statement.")


def _fault(error: Exception) -> str:
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        place = f"{first['highlight']}{first['end_context']}"
        return f"{str(first['description']).partition(' for <class')[0]}, at {clip(place, 40)!r}"
    return clip(str(error).partition("\n")[0], 300).rstrip(".")


def _is_stored(source: exp.Expr) -> bool:
    """It names a table of the database, and not one that a WITH around it defines."""
    if not isinstance(source, exp.Table) or not isinstance(source.this, exp.Identifier):
        return False
    return bool(source.db) or source.name.lower() not in _defined_around(source)


def _defined_around(node: exp.Expr) -> Iterator[str]:
    while node.parent:
        inner, node = node, node.parent
        visible = []
        if isinstance(node, exp.With):  # One of its definitions sees those before it, or all if they recur.
            visible = node.expressions if node.recursive else node.expressions[: inner.index]
        elif isinstance(node, exp.Query) and not isinstance(inner, exp.With):
            visible = node.ctes
        yield from (definition.alias.lower() for definition in visible)
