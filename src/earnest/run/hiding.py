"""Hiding the secrets in the two things that leave a run: its events, and its requests to a model."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

from earnest.core.events import Event, Programmed, Reflected, Replied, Thought
from earnest.core.model import Message, Request, ToolSpec
from earnest.core.redaction import Redactor
from earnest.support.files import File
from earnest.support.values import tree_to_json

_SIGNATURES = ("signature", "thought_signature", "thoughtSignature")
_SIGNED = ("thinking", "text")
_ENCRYPTED_BLOCKS = ("redacted_thinking", "reasoning.encrypted")
_WRITTEN_BY_THE_MODEL = ("input", "arguments", "args")


def hidden_event(redactor: Redactor, event: Event) -> dict[str, Any]:
    """An event as JSON data with no secrets, but for what a provider signed or encrypted in its reply."""
    given = tree_to_json(event.model_dump())
    by_model = isinstance(event, Replied | Thought | Programmed | Reflected)
    hidden: dict[str, Any] = redactor.hide_in(given, by_model=by_model)
    for original, redacted in zip(_provider_data(event, given), _provider_data(event, hidden), strict=True):
        _put_back_sealed(original, redacted)
    return hidden


def hidden_request(redactor: Redactor, request: Request) -> Request:
    """A request with no secrets. Parts of it, such as instructions and tools, are not from the journal."""
    messages = request.messages
    if not redactor.finds_nothing_in(_texts_of(messages)):  # Much quicker than going message by message.
        messages = [_hidden_message(redactor, message) for message in messages]
    return dataclasses.replace(
        request,
        system=redactor.hide(request.system),
        messages=messages,
        tools=[_hidden_tool(redactor, tool) for tool in request.tools],
        schema=redactor.hide_in(request.schema),
    )


def _provider_data(event: Event, data: dict[str, Any]) -> list[Any]:
    """The parts of an event's data that are in a provider's own form."""
    if isinstance(event, Replied):
        return [data["reply"]["native"], *(call["native"] for call in data["reply"]["calls"])]
    if isinstance(event, Thought):
        return [call["native"] for call in data["calls"]]
    return []


def _put_back_sealed(original: Any, redacted: Any) -> None:
    """Undo the hiding in the fields that a provider would refuse if they came back changed."""
    if isinstance(original, list):
        for item, redacted_item in zip(original, redacted, strict=True):
            _put_back_sealed(item, redacted_item)
    elif isinstance(original, dict):
        for name in original.keys() & redacted.keys():
            if isinstance(original[name], str) and _is_sealed(original, name):
                redacted[name] = original[name]
            elif name not in _WRITTEN_BY_THE_MODEL:
                _put_back_sealed(original[name], redacted[name])


def _is_sealed(block: dict[str, Any], field: str) -> bool:
    if field in _SIGNED:
        return bool(block.get("signature")) and isinstance(block["signature"], str)
    if field == "data":
        return block.get("type") in _ENCRYPTED_BLOCKS
    return field in _SIGNATURES or field in ("encrypted_content", "redactedContent")


def _texts_of(messages: Sequence[Message]) -> list[str]:
    texts = [message.text for message in messages]
    texts += [call.arguments for message in messages for call in message.calls]
    texts += [file.name for message in messages for file in message.files]
    return texts


def _hidden_message(redactor: Redactor, message: Message) -> Message:
    text = redactor.hide(message.text)
    files = tuple(_hidden_file(redactor, file) for file in message.files)
    arguments = [redactor.hide(call.arguments) for call in message.calls]
    if (text, files, arguments) == (message.text, message.files, [call.arguments for call in message.calls]):
        return message
    calls = tuple(
        call.model_copy(update={"arguments": hidden})
        for call, hidden in zip(message.calls, arguments, strict=True)
    )
    return dataclasses.replace(message, text=text, files=files, calls=calls)


def _hidden_file(redactor: Redactor, file: File) -> File:
    name = redactor.hide(file.name)
    if name == file.name:
        return file
    renamed = copy.copy(file)
    renamed.name = name
    return renamed


def _hidden_tool(redactor: Redactor, tool: ToolSpec) -> ToolSpec:
    text = tool.model_dump_json()
    if redactor.hide(text) == text:  # Much quicker than walking the schema.
        return tool
    hidden = {"description": redactor.hide(tool.description), "parameters": redactor.hide_in(tool.parameters)}
    return tool.model_copy(update=hidden)
