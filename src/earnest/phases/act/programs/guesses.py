"""Catching a wrong guess about results that the program's author had not seen.

`row["total"]` fails aloud if there is no such field. `row.get("total", 0)` and `row["status"] == "Open"` do
not: they give a plausible answer that is false.
"""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from earnest.plan.program import name_called, parse
from earnest.run.run import Run
from earnest.state.programs import ProgramState

_COUNT_OF_ITEMS = re.compile(r"total_(?:rows|groups|count|items|results|records)")
_USES_ALL_ITEMS = re.compile(r"\b(?:sum|len|max|min|for)\b")
_ASKS_FOR_A_PART = re.compile(r"sort|sort_by|order|order_by|offset|cursor|page(?:_no|_num|_number|_token)?")


async def doubt_about(run: Run, program: ProgramState, answer: Any) -> str | None:
    """Why the answer of a program that ran without an error is probably wrong, if it is."""
    if run.settings.evidence in ("off", "warn"):
        return None
    # Slow to import.
    from earnest.phases.act.programs import queries
    from earnest.phases.act.programs.relevance import invented_name, other_question

    calls = [call for call in run.state.calls.values() if call.succeeded]
    results = "\n".join([await run.whole_text(call.outcome) for call in calls if call.outcome])
    return (
        _wrong_guess(run, program, answer, results)
        or await _partial(run, program, answer)
        or queries.fault(run, program, answer)
        or invented_name(run, program, answer, results)
        or other_question(run, program, answer, results)
    )


def _wrong_guess(run: Run, program: ProgramState, answer: Any, results: str) -> str | None:
    """A sentence on the first field or value that the program looks for and no result has."""
    if '": ' not in results:
        return None
    tree = parse(program.code)
    earlier = [other for other in run.state.programs.values() if other is not program]
    told = " ".join(other.outcome.error for other in earlier if other.outcome)
    own = json.dumps(run.state.started.inputs, ensure_ascii=False) + results

    for field, has_default in _fields_got(tree):
        is_missing = f"{_quoted(field)}: " not in own and not _is_own_key(tree, field)
        if is_missing and (has_default or repr(field) not in told):
            return f"No result has the field {field!r}, so get() found nothing."
    ignores_case = re.search(r"\.(lower|upper|casefold)\(", program.code)
    for value in _values_compared(tree):
        if _quoted(value) in own or repr(value) in told:
            continue
        in_another_case = _quoted(value).lower() in own.lower()
        if in_another_case and ignores_case:
            continue
        if in_another_case or not answer:
            return f"No result has the value {value!r}. If it is spelled another way there, use that."
    return None


async def _partial(run: Run, program: ProgramState, answer: Any) -> str | None:
    """A sentence if the program takes the first few items of a result for all of them."""
    paged = {call.tool for call in program.calls if any(map(_ASKS_FOR_A_PART.fullmatch, call.arguments))}
    parts = []
    items_read: Counter[str] = Counter()
    for call in program.calls:
        if not call.succeeded or not call.outcome or call.tool in paged:
            continue
        result = await run.whole_json(call.outcome)
        if not isinstance(result, dict):
            continue
        items = max((value for value in result.values() if isinstance(value, list)), key=len, default=[])
        items_read[call.tool] += len(items)
        # A query says itself how many rows it wants, so rows that were cut short are not its answer.
        tool = run.settings.tools.for_call(call)
        is_the_answer = tool is not None and tool.takes_sql and items == answer
        if not items or not (is_the_answer or _USES_ALL_ITEMS.search(program.code)):
            continue
        for field, total in result.items():
            if _COUNT_OF_ITEMS.fullmatch(field) and isinstance(total, int) and field not in program.code:
                parts.append((call.tool, len(items), total))
    for name, given, total in parts:
        if items_read[name] < total:
            return f"{name} gave only {given} of {total} items, and the rest count too."
    return None


def _fields_got(tree: ast.Module) -> Iterator[tuple[str, bool]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and name_called(node) == "get" and node.args:
            for field in _texts(node.args[:1]):
                yield field, len(node.args) > 1


def _values_compared(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Compare):
            continue
        if isinstance(node.ops[0], ast.Eq | ast.NotEq):
            yield from _texts([node.left, *node.comparators])
        elif isinstance(node.comparators[0], ast.Tuple | ast.List | ast.Set):
            yield from _texts(node.comparators[0].elts)


def _is_own_key(tree: ast.Module, field: str) -> bool:
    """Whether the program makes a dict of its own with this key."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict) and field in _texts([key for key in node.keys if key]):
            return True
        if not (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)):
            continue
        if not isinstance(node.slice, ast.Constant) or node.slice.value == field:
            return True
    return False


def _texts(nodes: list[ast.expr]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n.value]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
