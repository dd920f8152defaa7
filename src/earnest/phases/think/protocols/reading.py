"""Reading: the task is looked up first, and the model answers from the passages or searches again.

The model gives the answer, and the runtime cites the passage that holds it.
"""

import re

from earnest.core.events import Asked, Call, Drafted, Event
from earnest.core.model import Message, Model, Reply, Request, ToolCall
from earnest.core.tool import Tool
from earnest.phases.think.protocols import reading_wording as wording
from earnest.phases.think.protocols.base import ToolProtocol
from earnest.phases.think.protocols.replies import chosen_calls
from earnest.run import builtins
from earnest.run.reading import passages_in, passages_read
from earnest.run.run import Run
from earnest.state.calls import CallState
from earnest.state.history import Turn
from earnest.support.similarity import stems
from earnest.support.text import clip
from earnest.support.values import dumps

_LAST_LINE = re.compile(r"(?:^|(?<=[.!?] ))\**(Answer|Search|Not found)\**:\**\s*", re.MULTILINE)
_LONGEST_QUERY = 1000
_MOST_WORDS_COMPARED = 1000


class Reading(ToolProtocol):
    """A reply ends in `Answer:`, `Search:` or `Not found:`. Any other is all answer."""

    def __init__(self, run: Run, model: Model, lookup: Tool) -> None:
        super().__init__(run, model)
        self._lookup = lookup

    @property
    def streams(self) -> bool:
        return False

    def first_call(self) -> Call | None:
        query = self.run.state.started.task[:_LONGEST_QUERY]
        if not stems(query) or self._lookup not in self.tools():
            return None
        (call_id,) = self.run.state.ledger.call_ids(1)
        return Call(id=call_id, tool=self._lookup.name, arguments={"query": query}, by="user")

    def request(self, *, has_handles: bool) -> Request:
        return Request(self.system_prompt(wording.RULES), [])

    def examples(self) -> list[Message]:
        messages = []
        for asked, reply in wording.EXAMPLES:
            messages += [Message("user", asked), Message("assistant", reply)]
        return messages

    def task(self, text: str, remembered: str) -> str:
        # A short task is given after its passages only, where a small model still has it in mind.
        is_restated = self.run.state.calls and len(text) <= _LONGEST_QUERY
        return "\n\n".join(filter(None, [remembered, "" if is_restated else f"Task: {text}"]))

    def result(self, turn: Turn, call: CallState, text: str) -> Message:
        passages = passages_in(text) if call.succeeded else None
        if passages is None:
            return super().result(turn, call, text)
        earlier = [other for other in self.run.state.calls.values() if other.turn < call.turn]
        shown = {passage for other in earlier for passage in passages_in(other.shown) or ()}
        if self.run.state.history.compacted_turns:
            shown.clear()  # They may have been left out since.
        lines = [f"[{passage.place}] {passage.text}" for passage in passages if passage not in shown]
        return Message("user", "\n".join(lines) or "The search found nothing new.")

    def follow_up(self, turn: Turn) -> str:
        return f"Task: {clip(self.run.state.started.task, _LONGEST_QUERY)}" if turn.calls else ""

    def read(self, asked: Asked, reply: Reply) -> list[Event]:
        text = reply.text.strip()
        ending = _LAST_LINE.search(text)
        if not ending:
            return [Drafted(id=asked.id, text=self._cited(text, reasoning=""))]
        rest = text[ending.end() :].strip()
        line = rest.partition("\n")[0]
        if not rest:
            raise ValueError(f"nothing follows {ending[1]}:")
        if ending[1] == "Answer":
            return [Drafted(id=asked.id, text=self._cited(rest, reasoning=text[: ending.start()]))]
        call = ToolCall(id="", name=self._lookup.name, arguments=dumps({"query": line}))
        if ending[1] == "Not found":
            reason = dumps({"reason": f"Not found in the documents: {line}"})
            call = ToolCall(id="", name=builtins.give_up.name, arguments=reason)
        return chosen_calls(self.run, asked, text[: ending.end()] + line, [call])

    def _cited(self, answer: str, reasoning: str) -> str:
        """The answer, with the place of the passage that has most of it, and then of the reasoning."""
        passages = passages_read(self.run)
        if not passages or any(passage.place in answer for passage in passages if "." in passage.place):
            return answer

        def shared(passage: str) -> tuple[int, ...]:
            words = set(stems(passage, _MOST_WORDS_COMPARED))
            return tuple(len(words.intersection(stems(text))) for text in (answer, reasoning))

        best = max(passages, key=lambda passage: shared(passage.text))
        of_answer, of_reasoning = shared(best.text)
        backs_it = of_reasoning or 2 * of_answer >= len(stems(answer)) > 0
        return f"{answer} ({best.place})" if backs_it else answer
