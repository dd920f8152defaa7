"""The plan that mattered in a verified run: wrong turns dropped, and values turned into references."""

import ast
import math
import re
from itertools import count
from typing import Any

from earnest.core.claims import Claim
from earnest.core.errors import ToolError, UsageError
from earnest.core.expression import evaluate, literals
from earnest.core.history import CallState
from earnest.core.plan import Plan, script_name
from earnest.core.script import VALUE, Step, parse_steps
from earnest.core.state import State
from earnest.core.tool import WRITES
from earnest.core.values import as_text
from earnest.memory.matching import (
    NUMBER,
    fields_of,
    is_same,
    mentions,
    number_in,
    path_to,
    path_to_rounded,
    share_words,
)
from earnest.memory.quoting import is_quotable

_ARITHMETIC = re.compile(r"[\d\s.,()*/+-]*\d[\s)]*[*/+-][\d\s.,()*/+-]+")
_MOST_STEPS = 30


def recipe(state: State) -> Plan | None:
    """None if the run made no call that a plan could repeat."""
    derivation = _Derivation(state)
    calls = [call for call in state.calls.values() if call.succeeded and call.call.tool != "read_result"]
    if not calls or len(calls) > 10 * _MOST_STEPS:
        return None
    for call in calls:
        derivation.add(call)
    answer = derivation.answer()
    kept = [call for call in calls if call.effect in WRITES or answer is None or _is_planned(state, call)]
    steps = derivation.needed([derivation.names[call.id] for call in kept], answer)
    try:
        return Plan.parse("\n".join(map(str, steps))) if 0 < len(steps) <= _MOST_STEPS else None
    except UsageError:
        return None


def _is_planned(state: State, call: CallState) -> bool:
    """A step that may have done something, in the plan that gave the answer."""
    is_current = state.progress.calls.get(call.call.step or "") is call
    return is_current and call.effect is None and state.drafts[-1].id in state.calls


class _Derivation:
    def __init__(self, state: State) -> None:
        self._state = state
        self.names: dict[str, str] = {}
        self._steps: dict[str, Step] = {}
        self._inputs = [
            pair
            for name, value in state.started.inputs.items()
            if name.isidentifier()
            for pair in fields_of(name, value)
        ]
        self._results: list[tuple[str, Any]] = []
        """Each value that a result held, with the expression that reaches it, newest first."""
        self._texts: dict[str, str] = {}

    def add(self, call: CallState) -> None:
        tool = call.call.tool
        name = self.names[call.id] = self._fresh("value" if tool == VALUE else script_name(tool))
        value = call.finding().result
        if call.step and all(
            is_quotable(self._state, v) for part in call.step.expressions for v in literals(part)
        ):
            step = self._renamed(call, call.step, name)
        elif worked := self._as_arithmetic(call, value):
            step = Step(name=name, tool=VALUE, named={"value": worked})
        else:
            named = {
                key: self._expression(given) or self._written(f"the `{key}` to pass to {tool}", given)
                for key, given in call.call.arguments.items()
            }
            step = Step(name=name, tool=script_name(tool), named=named)
        self._steps[name], self._texts[name] = step, call.shown
        if not (call.outcome and call.outcome.blob):
            self._results[:0] = fields_of(name, value)
        if step.tool == VALUE and isinstance(value, str) and (number := number_in(value)) is not None:
            self._results.insert(0, (name, number))

    def answer(self) -> str | None:
        """The answer as an expression, with none of the model's prose, which would go stale."""
        state, ended = self._state, self._state.ended
        assert ended
        if (draft := state.drafts[-1]).id in self.names:
            return self.names[draft.id]
        if ended.output is not None:
            return self._expression(ended.output) or self._written("the answer, as JSON", ended.output)
        stated = [(claim, found) for claim in ended.claims if (found := self._claimed(claim))]
        parts = list(dict.fromkeys(found for _, found in stated))
        # Figures that the answer only shows as its working are no part of the result.
        working = {name for part in parts for name in self._upstream(part)}
        derived = " ".join(found for claim, found in stated if claim.status == "derived")
        final = [
            p
            for p in parts
            if _root(p) not in working and (p not in derived or not p.replace(".", "").isidentifier())
        ]
        if not final:
            said = (
                path
                for path, value in self._results
                if isinstance(value, str) and len(value) > 1 and value in ended.answer
            )
            return next(said, None)
        return final[0] if len(final) == 1 else f"[{', '.join(final)}]"

    def needed(self, kept: list[str], answer: str | None) -> list[Step]:
        steps = list(self._steps.values())
        if answer and steps and answer not in self._steps:
            steps.append(Step(name=self._fresh("value"), tool=VALUE, named={"value": answer}))
            answer = steps[-1].name
        wanted = {*kept, answer}
        for step in reversed(steps):
            wanted |= set(step.references) if step.name in wanted else set()
        steps = [step for step in steps if step.name in wanted]
        # Names come last, so that runs with different wrong turns give the same script.
        names: dict[str, str] = {}
        for step in steps:
            taken = {*names.values(), *self._state.started.inputs}
            stem = "value" if step.tool == VALUE else step.tool
            names[step.name] = (
                "answer" if step.name == answer and "answer" not in taken else _fresh(stem, taken)
            )
        return [_with_names(step, names[step.name], names) for step in steps]

    def _fresh(self, stem: str) -> str:
        return _fresh(stem, {*self._steps, *self.names.values(), *self._state.started.inputs})

    def _upstream(self, expression: str) -> set[str]:
        step = self._steps.get(_root(expression))
        used = step.references if step else []
        return {*used, *(name for earlier in used for name in self._upstream(earlier))}

    def _renamed(self, call: CallState, step: Step, name: str) -> Step:
        sources = (self._state.calls[source] for source in call.after)
        names = {source.call.step: self.names[source.id] for source in sources if source.call.step}
        return _with_names(step, name, names)

    def _expression(self, value: Any) -> str | None:
        """Where a value came from: an input, the task, or an earlier result. None if the model composed it."""
        if isinstance(value, str) and value.startswith("@") and value[1:] in self.names:
            return self.names[value[1:]]
        if found := path_to(self._inputs, value):
            return found
        if not mentions(self._state.started.task, value) and (found := path_to(self._results, value)):
            return found
        if isinstance(value, list | dict):
            parts = [
                self._expression(item) for item in (value if isinstance(value, list) else value.values())
            ]
            if None in parts or not is_quotable(self._state, [*value] if isinstance(value, dict) else []):
                return None
            pairs = (f"{key!r}: {part}" for key, part in zip(value, parts, strict=True))
            return f"[{', '.join(map(str, parts))}]" if isinstance(value, list) else f"{{{', '.join(pairs)}}}"
        is_picked_out = any(mentions(text, value) for text in self._texts.values())
        is_own = mentions(self._state.started.task, value) or not is_picked_out
        return repr(value) if is_own and is_quotable(self._state, value) else None

    def _written(self, what: str, example: Any) -> str:
        """A prompt step, for a value that only a model can write."""
        used = [name for name, text in self._texts.items() if share_words(text, as_text(example))]
        name = self._fresh("prompt")
        passed = (repr(f"Reply with only {what}."), *(used or list(self._texts)[-1:]))
        inputs = {key: key for key in self._state.started.inputs if key.isidentifier() and key != "text"}
        self._steps[name] = Step(name=name, tool="prompt", positional=passed, named=inputs)
        return name

    def _as_arithmetic(self, call: CallState, result: Any) -> str | None:
        """A calculator's text, such as `4.5 * 12`, as the plan's own arithmetic over references."""
        texts = list(call.call.arguments.values())
        if call.effect in WRITES or len(texts) != 1 or not isinstance(texts[0], str):
            return None
        return self._arithmetic(texts[0], number_in(as_text(result)))

    def _arithmetic(self, text: str, result: float | None) -> str | None:
        text = text.replace("×", "*").replace("÷", "/").replace("−", "-").strip()
        if not _ARITHMETIC.fullmatch(text):
            return None
        try:
            (plain,) = parse_steps(f"value = {text.replace(',', '')}")
            value = evaluate(plain.expressions[0], {})
        except (ValueError, ToolError):
            return None
        if result is None or not math.isclose(value, result, rel_tol=1e-6, abs_tol=0.005):
            return None
        return NUMBER.sub(lambda found: self._operand(found[0].replace(",", "")), text)

    def _operand(self, digits: str) -> str:
        number = float(digits) if "." in digits else int(digits)
        return self._expression(number) or self._written("the number to work with", number)

    def _claimed(self, claim: Claim) -> str | None:
        number = number_in(claim.text)
        if claim.status == "derived":
            return self._arithmetic(claim.via.partition("=")[0], number)
        if claim.source not in self.names:
            return None
        name = self.names[claim.source]
        fed = self._state.calls[claim.source].call.arguments.values()
        if any(is_same(given, claim.text if number is None else number) for given in fed):
            return None
        fields = [pair for pair in self._results if _root(pair[0]) == name]
        return path_to(fields, claim.text) or (number is not None and path_to_rounded(fields, number)) or name


def _fresh(stem: str, taken: set[str]) -> str:
    return next(name for n in count(1) if (name := f"{stem}_{n}") not in taken)


def _root(expression: str) -> str:
    return re.split(r"[.\[]", expression)[0]


def _with_names(step: Step, name: str, names: dict[str, str]) -> Step:
    def renamed(expression: str) -> str:
        tree = ast.parse(expression, mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = names.get(node.id, node.id)
        return ast.unparse(tree)

    named = {key: renamed(part) for key, part in step.named.items()}
    return Step(name=name, tool=step.tool, positional=tuple(map(renamed, step.positional)), named=named)
