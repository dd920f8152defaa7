"""Which expression of a program stands behind each part of its answer."""

import ast
import json
import re
from dataclasses import dataclass

from earnest.plan.plan import script_name
from earnest.plan.program import ANSWER, name_called


@dataclass(frozen=True)
class Part:
    start: int
    end: int
    expression: ast.expr


def answer_expressions(tree: ast.Module) -> list[ast.expr]:
    """Each expression that the program may set as its answer."""
    return [option for value in _assigned(tree, ANSWER) for option in _options(value)]


def spelled_out(expression: ast.expr) -> list[ast.Constant]:
    """The literals that go into the answer just as they are written, and so can be read there."""
    if isinstance(expression, ast.Constant):
        return [expression]
    if isinstance(expression, ast.JoinedStr | ast.Dict | ast.List | ast.Tuple):
        inner = [child for child in ast.iter_child_nodes(expression) if isinstance(child, ast.expr)]
        return [literal for child in inner for option in _options(child) for literal in spelled_out(option)]
    return []


def parts_of(tree: ast.Module, text: str) -> list[Part]:
    """The spans of an answer that the fields of an f-string or a dict made. Empty for any other answer."""
    for expression in answer_expressions(tree):
        if isinstance(expression, ast.JoinedStr):
            parts = _parts_of_text(expression, text)
        elif isinstance(expression, ast.Dict):
            parts = _parts_of_object(expression, text)
        else:
            continue
        if parts:
            return parts
    return []


def working(tree: ast.Module, expression: ast.expr) -> str:
    """An expression as text. A bare name says little, so what it was set to stands in its place."""
    for _ in range(5):
        if not isinstance(expression, ast.Name):
            break
        values = _assigned(tree, expression.id)
        if len(values) != 1:
            steps = [ast.unparse(step) for step in _assignments(tree, expression.id)]
            return "; ".join(steps) or expression.id
        expression = values[0]
    return ast.unparse(expression)


def is_picked_from(tree: ast.Module, expression: ast.expr, tool: str) -> bool:
    """Whether an expression only takes a part of this tool's result, and works nothing out."""
    for _ in range(10):
        if isinstance(expression, ast.Subscript):
            expression = expression.value
        elif isinstance(expression, ast.Name) and len(_assigned(tree, expression.id)) == 1:
            [expression] = _assigned(tree, expression.id)
    return isinstance(expression, ast.Call) and name_called(expression) == script_name(tool)


def _assignments(tree: ast.Module, name: str) -> list[ast.Assign | ast.AnnAssign | ast.AugAssign]:
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(isinstance(target, ast.Name) and target.id == name for target in targets):
                found.append(node)
    return sorted(found, key=lambda node: node.lineno)


def _assigned(tree: ast.Module, name: str) -> list[ast.expr]:
    """What a name is set to outright. Nothing if it is also added to, as its first value then says little."""
    assignments = _assignments(tree, name)
    if any(isinstance(node, ast.AugAssign) for node in assignments):
        return []
    return [node.value for node in assignments if node.value]


def _options(expression: ast.expr) -> list[ast.expr]:
    if isinstance(expression, ast.IfExp):
        return [*_options(expression.body), *_options(expression.orelse)]
    return [expression]


def _parts_of_text(template: ast.JoinedStr, text: str) -> list[Part]:
    parts, position = [], 0
    field: ast.expr | None = None
    for piece in template.values:
        if isinstance(piece, ast.FormattedValue):
            field = piece.value
            continue
        assert isinstance(piece, ast.Constant)
        fixed = str(piece.value)
        is_last = piece is template.values[-1]
        found = text.rfind(fixed, position) if is_last else text.find(fixed, position)
        if found < 0:
            return []
        if field:
            parts.append(Part(position, found, field))
        position, field = found + len(fixed), None
    if field:
        parts.append(Part(position, len(text), field))
    return parts


def _parts_of_object(display: ast.Dict, text: str) -> list[Part]:
    parts, position = [], 0
    for key, value in zip(display.keys, display.values, strict=True):
        if not isinstance(key, ast.Constant):
            return []
        label = re.compile(re.escape(json.dumps(str(key.value), ensure_ascii=False) + ": "))
        found = label.search(text, position)
        if not found:
            return []
        try:
            _, position = json.JSONDecoder().raw_decode(text, found.end())
        except ValueError:
            return []
        parts.append(Part(found.end(), position, value))
    return parts
