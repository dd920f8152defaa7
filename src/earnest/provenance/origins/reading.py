"""A run's state as the passages and deposits that the rule of trust reads."""

import json
from collections.abc import Callable, Iterator
from functools import cache

from earnest.core.tool import READS
from earnest.provenance.origins.matching import Text, Value, values_in
from earnest.provenance.origins.trust import Arguments, Deposit, Kind, Passage
from earnest.state.calls import CallState
from earnest.state.state import State


class RunReader:
    """Reads a run and its sub-agents as they stood when it was made, so another thread may do the reading.

    `suffix` ends each label, to say which turn of a conversation it is from.
    """

    def __init__(self, root: State, blob: Callable[[str], bytes], suffix: str = "") -> None:
        self._root = root
        self._blob = cache(blob)
        self._suffix = suffix
        self._given: list[Passage] = []
        self._finished: list[tuple[State, CallState, bool]] = []
        self._may_have_stored: list[tuple[State, CallState]] = []
        self._add_agent(root, is_untrusted=False, is_step=False)

    def passages(self) -> Iterator[Passage]:
        """A sub-agent's task and inputs are not among them, as a model chose those."""
        started = self._root.started
        inputs = Text.of(values_in(list(started.inputs.values())))
        for message in started.history:
            # Nothing says who wrote an imported result, so only the user's own words are trusted.
            kind: Kind = "person" if message["role"] == "user" else "untrusted"
            yield Passage(f"the history{self._suffix}", kind, Text(message["content"] or ""), started.at)
        if self._root.was_refused:
            return
        yield Passage(f"the task{self._suffix}", "person", Text(started.task), started.at)
        yield Passage(f"the inputs{self._suffix}", "person", inputs, started.at)
        yield from self._given
        for agent, call, is_untrusted in self._finished:
            yield self._passage_of(agent, call, is_untrusted)

    def deposits(self) -> Iterator[Deposit]:
        for agent, call in self._may_have_stored:
            yield Deposit(self._arguments(agent, call), call.began)

    def _add_agent(self, agent: State, *, is_untrusted: bool, is_step: bool) -> None:
        # A step's instructions are its parent's, followed by a plan that a model may have written.
        if not is_step:
            written = {"the instructions": agent.all_instructions, "the plan": agent.progress.supplied}
            for label, text in written.items():
                self._given.append(Passage(label + self._suffix, "person", Text(text), agent.started.at))
        for recalled in agent.recalled.values():
            self._given.append(
                Passage(f"memory{self._suffix}", "untrusted", Text(recalled.text), recalled.at)
            )
        for call in agent.calls.values():
            if call.outcome:
                self._finished.append((agent, call, is_untrusted))
            if call.began and call.effect not in READS and call.id not in agent.children:
                self._may_have_stored.append((agent, call))
        for name, child in agent.children.items():
            caller = agent.calls.get(name)
            self._add_agent(
                child,
                is_untrusted=is_untrusted or bool(caller and caller.is_untrusted),
                is_step=bool(caller and caller.step and caller.tool in ("prompt", "goal")),
            )

    def _passage_of(self, agent: State, call: CallState, is_untrusted: bool) -> Passage:
        assert call.outcome
        label = f"{call} ({call.id}{self._suffix})"
        at = call.outcome.at
        arguments = self._arguments(agent, call)
        if call.decision and call.fault == "denied":
            # "Not to eve@example.com" must not vouch for the address that it refuses.
            return Passage(f"the refusal of {label}", "person", Text(call.decision.note), at, arguments)
        text = Text.of(self._result(call))
        if call.tool == "ask_user" and call.succeeded and not call.attempts:
            return Passage(f"the answer to {label}", "person", text, at)
        kind: Kind = "tool"
        if is_untrusted or not call.outcome.trusted:
            kind = "untrusted"
        elif call.effect == "pure":
            kind = "computed"
        return Passage(label, kind, text, at, arguments, call="" if self._suffix else call.id)

    def _result(self, call: CallState) -> list[Value]:
        outcome = call.outcome
        if not outcome:
            return []
        text = self._blob(outcome.blob).decode() if outcome.blob else outcome.text
        if outcome.is_json:
            return list(values_in(json.loads(text)))
        return [text]

    def _arguments(self, agent: State, call: CallState) -> Arguments:
        """What the tool was passed, with the whole of anything that the journal only refers to."""
        if call.step and not call.is_abridged:
            return Arguments(values_in(list(call.arguments.values())))
        inputs = agent.started.inputs
        passed = []
        for name, value in call.arguments.items():
            if isinstance(value, str) and value.startswith("@") and value[1:] in inputs:
                passed.append(inputs[value[1:]])
            elif name not in call.handles:
                passed.append(value)
        if call.step:
            passed += [inputs[name] for name in call.step.references if name in inputs]
        passed += [self._result(agent.calls[source]) for source in call.after]
        return Arguments(values_in(passed))
