"""Fitting a recipe to a new task. A small model cannot compose steps, but it can copy values."""

import ast
from typing import Any

from earnest.ask import Question, ask_for
from earnest.core.entry import Entry
from earnest.core.events import Abandoned, Event, Planned
from earnest.core.plan import Plan, checked
from earnest.core.schema import object_of
from earnest.core.values import dumps
from earnest.memory.matching import NUMBER, mentions
from earnest.run import Run

_SYSTEM = "Copy the values out of the task, exactly as it writes them, as JSON."


def blanks(recipe: Entry) -> dict[str, Any]:
    """The recipe's values that its own task gave, each under the name of a parameter that takes it."""
    found: dict[Any, str] = {}
    for node in ast.walk(ast.parse(recipe.text)):
        inner = node.value if isinstance(node, ast.keyword) else node
        if isinstance(inner, ast.Constant) and mentions(recipe.task, inner.value):
            kind = "text" if isinstance(inner.value, str) else "number"
            found.setdefault(inner.value, getattr(node, "arg", None) or kind)
    in_order = sorted(
        found, key=lambda value: recipe.task.lower().find(str(value).lower().removesuffix(".0"))
    )
    names = [found[value] for value in in_order]
    return {
        f"{name}_{names[: place + 1].count(name)}" if names.count(name) > 1 else name: value
        for place, (name, value) in enumerate(zip(names, in_order, strict=True))
    }


async def adapt(run: Run) -> None:
    recipe, task = run.state.to_adapt, run.state.started.task
    assert recipe
    example = blanks(recipe)

    def fitted(values: dict[str, Any]) -> list[Event]:
        if why := _misfit(recipe, example, task, values):
            return [Abandoned(why=f"The recipe {recipe.id} does not fit this task: {why}.")]
        tree, swaps = ast.parse(recipe.text), {example[name]: values[name] for name in example}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and not isinstance(node.value, bool):
                node.value = swaps.get(node.value, node.value)
        plan = checked(Plan.parse(ast.unparse(tree)), run.settings.plan_tools, run.inputs)
        return [
            Planned(script=str(plan), by="memory", why=f"The recipe {recipe.id}, with this task's values.")
        ]

    if not example:
        return await run.emit(*fitted({}))
    kinds = {
        name: {"type": "string" if isinstance(value, str) else "number"} for name, value in example.items()
    }
    prompt = f"Task: {recipe.task}\nValues: {dumps(example)}\n\nTask: {task}\nValues:"
    question = Question("plan", _SYSTEM, prompt, object_of(kinds), tries=1)
    return await ask_for(
        run, run.settings.planner, question, read=fitted, otherwise=lambda why: [Abandoned(why=why)]
    )


def _misfit(recipe: Entry, example: dict[str, Any], task: str, values: dict[str, Any]) -> str | None:
    """A model applies any example that it is shown, so code decides whether this one has the same blanks."""
    for name, old in example.items():
        if isinstance(values.get(name), str) != isinstance(old, str) or not mentions(task, values.get(name)):
            return f"the task gives no {name}"
    if len({values[name] for name in example}) < len(example):
        return "the task gives fewer values"
    if len(NUMBER.findall(task)) > len(NUMBER.findall(recipe.task)):
        return "the task has a figure that the recipe would leave out"
    return None
