"""A run's turns as the messages that one model is sent."""

import dataclasses
from dataclasses import dataclass

from earnest.ask.reserve import message_tokens
from earnest.core.events import Compacted
from earnest.core.model import Message
from earnest.phases.think.protocols import ToolProtocol
from earnest.plan.program import fenced
from earnest.state.calls import CallState
from earnest.state.handles import SHORTER_THAN_ITS_MASK
from earnest.state.history import Turn
from earnest.state.programs import ProgramState
from earnest.support.files import File, StoredFile
from earnest.support.text import head_and_tail


@dataclass(frozen=True, slots=True)
class Rendered:
    """Some messages, with their size."""

    messages: list[Message]
    tokens: int
    result_tokens: int
    characters: int


@dataclass(frozen=True, slots=True)
class _Shortening:
    """How a turn's results are shortened to fit the window."""

    masked: bool
    cut: int | None

    def apply(self, text: str, where_to_find_it: str) -> str:
        note = f"[Left out to save room; {where_to_find_it}.]"
        if self.masked:
            return note if len(text) > SHORTER_THAN_ITS_MASK else text
        if self.cut and len(text) > self.cut:
            return f"{head_and_tail(text, self.cut)}\n{note}"
        return text

    def files_of(self, calls: list[CallState]) -> list[StoredFile]:
        """The images and PDFs of these calls that are still shown."""
        if self.masked:
            return []
        return _files_of(calls)


class Transcript:
    """It renders turns through a tool protocol, and caches each so that a long run stays cheap."""

    def __init__(self, protocol: ToolProtocol) -> None:
        self._protocol = protocol
        self._run = protocol.run
        self._state = protocol.run.state
        self._model = protocol.model
        self.unseen: list[str] = []
        """The names of the files that this model cannot take."""

    async def load_files(self) -> None:
        """Fetch the images and PDFs that are to be shown. After a resume, they are in the store only."""
        history = self._state.history
        needed = self._input_files()
        for turn in history.turns[history.compacted.masked :]:
            if not turn.rendered:
                needed += _files_of(turn.calls)
        for stored in needed:
            await self._run.file(stored)

    @property
    def cuts_inputs(self) -> bool:
        """Some input is too long to be shown whole."""
        return any(len(text) > self._run.result_chars for text in self._state.input_texts.values())

    def opening(self, compacted: Compacted) -> Rendered:
        """Earlier turns of the conversation, the task word for word, and the count of what is left out."""
        state, started = self._state, self._state.started
        task = started.task
        if started.inputs:
            task += "\n".join(["\n\nInputs:", *self._run.shown_inputs()])
        files, unseen = self._files(self._input_files())
        parts = [self._protocol.task(task, state.remembered), *state.history.turns[0].notes]
        parts += [compacted.tally, compacted.summary, unseen.strip()]
        messages = self._protocol.examples()
        for turn in started.earlier:
            messages += self._protocol.exchange(turn)
        messages.append(Message("user", "\n\n".join(filter(None, parts)), files=files))
        return self._measured(messages, results=[])

    def turns(self, compacted: Compacted, compacted_turns: int) -> list[Rendered]:
        """The turns that are not dropped, each shortened as the last compaction says."""
        rendered = []
        for index in range(compacted.dropped, len(self._state.history.turns)):
            if index < compacted_turns:
                masked = index < compacted.masked
                rendered.append(self.turn(index, masked=masked, cut=compacted.result_chars, stale=True))
            else:
                rendered.append(self.turn(index))
        return rendered

    def turn(
        self, index: int, *, masked: bool = False, cut: int | None = None, stale: bool = False
    ) -> Rendered:
        """One turn. `stale` says that earlier turns have been compacted since it was written."""
        turn = self._state.history.turns[index]
        new_tools = self._protocol.new_tools(index)
        adjustments = self._state.ledger.adjustments  # After one, the model may take fewer kinds of file.
        key = (self._model, masked, cut, stale, len(turn.notes), new_tools, adjustments)
        if not turn.rendered or turn.rendered[0] != key:
            turn.rendered = (key, self._render(turn, _Shortening(masked, cut), stale, new_tools))
        rendered: Rendered = turn.rendered[1]
        return rendered

    def _render(self, turn: Turn, shortening: _Shortening, stale: bool, new_tools: str) -> Rendered:
        messages = []
        if turn.model is not None and self._protocol.shows_reply(turn):
            native = turn.native if turn.native and self._protocol.is_own(turn) else None
            messages.append(dataclasses.replace(self._protocol.reply(turn), native=native, stale=stale))
        if turn.program:
            results = [self._program_result(turn, turn.program, shortening)]
        else:
            results = [self._call_result(turn, call, shortening) for call in turn.calls]
        notes = filter(None, [new_tools, self._protocol.follow_up(turn), *turn.notes])
        return self._measured([*messages, *results, *(Message("user", note) for note in notes)], results)

    def _call_result(self, turn: Turn, call: CallState, shortening: _Shortening) -> Message:
        text = shortening.apply(call.told or "(empty)", f"read_result has it under the handle @{call.id}")
        files, unseen = self._files(shortening.files_of([call]))
        return dataclasses.replace(self._protocol.result(turn, call, text + unseen), files=files)

    def _program_result(self, turn: Turn, program: ProgramState, shortening: _Shortening) -> Message:
        assert program.outcome
        text = shortening.apply(program.outcome.text, "the program's variables still hold it")
        if turn.model is None:
            text = f"This program from an earlier run was tried first:\n{fenced(program.code)}\n{text}"
        files, unseen = self._files(shortening.files_of(turn.calls))
        return Message("user", text + unseen, files=files)

    def _input_files(self) -> list[StoredFile]:
        return [file for files in self._state.started.files.values() for file in files]

    def _files(self, stored: list[StoredFile]) -> tuple[tuple[File, ...], str]:
        """Those that this model takes, and a line for each that it does not."""
        files = [self._run.files[file.blob] for file in stored]
        seen = tuple(file for file in files if self._model.file_tokens(file) is not None)
        unseen = [file.name for file in files if file not in seen]
        self.unseen += unseen
        return seen, "".join(f"\n[You cannot see {name}.]" for name in unseen)

    def _measured(self, messages: list[Message], results: list[Message]) -> Rendered:
        return Rendered(
            messages,
            tokens=sum(message_tokens(self._model, message) for message in messages),
            result_tokens=sum(message_tokens(self._model, message) for message in results),
            characters=sum(map(_characters, messages)),
        )


def _files_of(calls: list[CallState]) -> list[StoredFile]:
    return [file for call in calls if call.outcome for file in call.outcome.files]


def _characters(message: Message) -> int:
    framing = 100
    return len(message.text) + sum(len(call.arguments) for call in message.calls) + framing


def joined(parts: list[Rendered]) -> list[Message]:
    """All the messages in order, with user messages in a row made one, as many chat templates insist."""
    messages: list[Message] = []
    for part in parts:
        for message in part.messages:
            if messages and message.role == messages[-1].role == "user":
                last = messages.pop()
                text = "\n\n".join(filter(None, (last.text, message.text)))
                messages.append(dataclasses.replace(last, text=text, files=last.files + message.files))
            else:
                messages.append(message)
    return messages
