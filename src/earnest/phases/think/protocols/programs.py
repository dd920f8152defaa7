"""Programs: the model replies with Python, in which the tools are functions."""

import re
from collections.abc import Sequence

from earnest.core.events import Asked, Drafted, EarlierCall, EarlierTurn, Event, Programmed
from earnest.core.model import Message, Reply, Request
from earnest.core.tool import Tool
from earnest.phases.think.protocols import program_wording as wording
from earnest.phases.think.protocols import queries, signatures
from earnest.phases.think.protocols.base import ToolProtocol
from earnest.phases.think.protocols.written_calls import calls_in
from earnest.plan.plan import script_name
from earnest.plan.program import fenced, first_block
from earnest.run import builtins
from earnest.state.history import Turn

_BUILT_IN = (builtins.give_up.name, builtins.find_more_tools.name)
_FENCE = re.compile(r"(?<!`)(?:`{3,}+\s?(?:py|sql)|`++\s?(?:p|sq?)?\Z)", re.IGNORECASE)
_WORTH_MENDING = 1000
"""The characters from which a failed program is quicker to mend than to write again."""


class Programs(ToolProtocol):
    """A reply with a block of Python is a program. Any other is the draft."""

    def request(self, *, has_handles: bool) -> Request:
        rules = queries.RULES if self._teaches_sql() else wording.RULES
        return Request(self.system_prompt(rules), [], ends_with_program=True)

    def examples(self) -> list[Message]:
        return queries.examples() if self._teaches_sql() else wording.examples()

    def task(self, text: str, remembered: str) -> str:
        listing = "" if self.run.state.started.earlier else self._listing()
        if self._teaches_sql():
            text += queries.notes_on(self.run.state.started.task, self._listing())
        return wording.task(self.run.settings, listing, text, remembered)

    def tools(self) -> list[Tool]:
        tools = super().tools()
        if not queries.query_tool(tools):
            return tools
        return [tool for tool in tools if tool.in_programs]

    def described(self, tool: Tool) -> str:
        return signatures.described(tool)

    def _teaches_sql(self) -> bool:
        return not self.run.settings.output and queries.are_mostly_a_query(self.listed_tools())

    def _listing(self) -> str:
        tools = self.listed_tools()
        return queries.listing(tools) if self._teaches_sql() else wording.listing(tools)

    def exchange(self, turn: EarlierTurn) -> list[Message]:
        listing = self._listing() if turn is self.run.state.started.earlier[0] else ""
        task = Message("user", wording.task(self.run.settings, listing, turn.request, ""))
        if not turn.program:
            return [task, *self.earlier_calls(turn.calls), self.earlier_answer(turn)]
        return [task, Message("assistant", fenced(turn.program)), wording.outcome_of(turn)]

    def earlier_calls(self, calls: Sequence[EarlierCall]) -> list[Message]:
        return wording.as_program(calls) if calls else []

    def read(self, asked: Asked, reply: Reply) -> list[Event]:
        text = reply.text.strip()
        if not first_block(text) and self._is_bare_program(text):
            text = fenced(text.strip("`").strip())
        block = first_block(text) or queries.as_program(text, self.tools())
        if block:
            program = Programmed(
                id=self.run.state.programs.next_id(),
                code=block.code,
                ask=asked.id,
                text=text[: block.end],
            )
            return [program]
        if reply.calls or calls_in(text, self.run.settings.tools)[1]:
            raise ValueError("it was not Python; call the tools in one ```python block")
        return [Drafted(id=asked.id, text=text)]

    def _is_bare_program(self, text: str) -> bool:
        """Whether a reply is code that lacks its fence, or its fence's label. That is never an answer."""
        names = "|".join(script_name(name) for name in (*self.run.settings.tools, *_BUILT_IN))
        statement = rf"answer ?=|(?:\w+ ?= ?|print\()?(?:{names})\("
        first_line = text.strip("`").strip().partition("\n")[0]
        is_code = re.match(rf"{statement}|import \w|from \w+ import |\w+ = |# ", first_line)
        return bool(is_code and re.search(rf"^[^\S\n]*+(?:{statement})", text.strip("`"), re.MULTILINE))

    def draft_in(self, text: str) -> str:
        fence = _FENCE.search(text)
        return text[: fence.start()] if fence else text

    def shows_reply(self, turn: Turn) -> bool:
        """A short program that failed is left out. Shown it, a small model writes it again, fault and all."""
        program = turn.program
        if not program or not program.outcome or not program.outcome.error:
            return True
        if any(call.made_a_write for call in program.calls):
            return True
        return len(program.code) > _WORTH_MENDING

    def follow_up(self, turn: Turn) -> str:
        if not turn.program:
            return ""
        kind = "query" if self._teaches_sql() else "program"
        return wording.follow_up(self.run.state.started.task, turn.program, kind)
