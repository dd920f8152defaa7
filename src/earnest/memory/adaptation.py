"""Fitting a recipe to a new task, for a model that cannot compose steps but can copy values.

Such a model applies any example that it is shown, and cannot say whether one fits. So it is never shown the
steps: it names what the task asks for and copies out its values, and code judges both.
"""

from functools import partial
from itertools import chain
from typing import Any

from earnest.ask import Question, ask, ask_for, choose
from earnest.calling import in_thread
from earnest.core.entry import Entry, Remembering
from earnest.core.events import Abandoned, Asked, Event, Planned, Recalled
from earnest.core.model import Message, Reply, Request
from earnest.core.plan import Plan, checked, tool_for
from earnest.core.schema import object_of
from earnest.core.similarity import search_terms, stems
from earnest.core.tool import WRITES, Tool
from earnest.core.values import dumps
from earnest.memory.recall import cosine, embedded
from earnest.memory.template import Template
from earnest.run import Run

SUBJECT_THRESHOLD = 0.5
_SUBJECT_TOKENS = 5
_COPY = "Copy the values out of the task, exactly as it writes them, as JSON."
_NAME_SUBJECT = "Name what the task asks for, in one or two words."
_SUBJECTS = {
    "How tall is the Shard?": "height",
    "Look up the novel Emma and tell me who wrote it.": "author",
    "How much longer is the Nile than the Rhine?": "length",
    "How many seats are free on flight 12?": "free seats",
}


async def consider(run: Run, recipe: Entry, instead: Recalled) -> None:
    """Take up the recipe if the task asks for something that its steps deal in."""
    memory, task = run.settings.memory, run.state.started.task
    assert memory
    taken_up = Recalled(entries=(recipe.id,), adapt=recipe)
    if _is_same_wording(task, recipe.task):
        return await run.emit(taken_up)
    shots = [(Message("user", asked), Message("assistant", subject)) for asked, subject in _SUBJECTS.items()]
    messages = [*chain(*shots), Message("user", task)]
    said: list[str] = []

    def note(asked: Asked, reply: Reply) -> list[Event]:
        said.append(reply.text.strip().partition("\n")[0])
        return []

    # In plain words, as under a schema it names the task's values instead.
    request = Request(_NAME_SUBJECT, messages, (), None, _SUBJECT_TOKENS, "plan")
    choice = await choose(run, run.settings.planner)
    await ask(run, choice, request, read=note, otherwise=lambda why: [instead])
    if said:
        about = [recipe.task, *(f"{tool.name} {tool.spec.description}" for tool in _tools(run, recipe))]
        is_covered = await in_thread(partial(_covers, memory, [*about, recipe.text], said[0]))
        await run.emit(taken_up if is_covered else instead)
    return None


async def adapt(run: Run) -> None:
    """Run the recipe as a plan, with this task's values in its blanks."""
    recipe, task = run.state.to_adapt, run.state.started.task
    assert recipe
    template = Template(recipe)

    def unfit(why: str) -> list[Event]:
        return [Abandoned(why=f"The recipe {recipe.id} does not fit this task: {why.rstrip('.')}.")]

    def filled(values: dict[str, Any]) -> list[Event]:
        if why := template.misfit(task, values):
            return unfit(why)
        # "Was order 7 refunded?" is very like "Refund order 5".
        writes = any(tool.effect in WRITES for tool in _tools(run, recipe))
        if writes and not _is_same_wording(task, template.task_with(values)):
            return unfit("it makes changes, and the task is worded differently")
        plan = checked(template.plan_with(values), run.settings.plan_tools, run.inputs)
        why = f"The recipe {recipe.id}, taking the task to be: {template.task_with(values)}"
        return [Planned(script=str(plan), by="memory", why=why)]

    if not template.blanks or _is_same_wording(task, recipe.task):
        return await run.emit(*filled(template.blanks))
    return await ask_for(run, run.settings.planner, _for_values(template, task), read=filled, otherwise=unfit)


def _for_values(template: Template, task: str) -> Question:
    kinds = {
        name: {"type": "string" if isinstance(v, str) else "number"} for name, v in template.blanks.items()
    }
    prompt = f"Task: {template.recipe.task}\nValues: {dumps(template.blanks)}\n\nTask: {task}\nValues:"
    return Question("plan", _COPY, prompt, object_of(kinds), tries=1)


def _covers(memory: Remembering, about: list[str], subject: str) -> bool:
    if any(map(str.isdigit, subject)):
        return True  # It named one of the task's values, which says nothing against the recipe.
    if set(stems(subject)) <= {stem for text in about for stem in stems(text)}:
        return True
    words = {word for text in about for word in search_terms(text)}
    if not (vectors := embedded(memory, [subject, *words])):
        return False
    return max(cosine(vectors[0], vector) for vector in vectors[1:]) >= SUBJECT_THRESHOLD


def _tools(run: Run, recipe: Entry) -> list[Tool]:
    found = (tool_for(step, run.settings.tools) for step in Plan.parse(recipe.text).steps)
    return [tool for tool in found if tool]


def _is_same_wording(first: str, second: str) -> bool:
    return first.lower().rstrip(".?! ").split() == second.lower().rstrip(".?! ").split()
