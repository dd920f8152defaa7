"""Keeping secrets out of the journal and out of requests, and so out of logs and pages."""

import hashlib
import json
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from earnest.core.errors import ToolError
from earnest.support.credentials import MARK, MIN_LENGTH, Span, find, is_plain_word, is_secret
from earnest.support.known_secrets import known_secrets, register_secret

__all__ = ["PLACEHOLDER", "Redactor", "register_secret"]

PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{6}\]")
_MAX_CLEAN_CHARS = 2_000_000
_MAX_KEPT_RUNS = 10_000
_ELLIPSES = ("...", "…")
_SHORTEST_FRAGMENT = 6

_kept: OrderedDict[tuple[str, str], tuple[dict[str, str], set[str]]] = OrderedDict()
"""The secrets of the runs that this process may resume. They are never stored."""


class Redactor:
    """Swaps secrets for placeholders that are stable within a run, and swaps them back for its tools."""

    def __init__(self, salt: str) -> None:
        self._salt = salt
        self._hidden: dict[str, str] = {}
        """Each placeholder's secret."""
        self._written_by_model: set[str] = set()
        """The placeholders of values that a model wrote itself, such as a new password."""
        self._spellings: dict[str, str] = {}
        """Each way that a known secret may be written, longest first, with the secret."""
        self._known_count = 0
        self._clean: set[str] = set()
        """Texts lately found to hold no secret. Field names and earlier messages come back at every step."""
        self._clean_chars = 0

    def __getstate__(self) -> dict[str, Any]:
        """A copy for an isolated tool's process needs only the values to look out for."""
        return vars(Redactor(self._salt)) | {"_spellings": self._spellings}

    def hide(self, text: str) -> str:
        """The text without its secrets: the same object if it has none."""
        self._refresh()
        return self._in_text(text)

    def finds_nothing_in(self, texts: Iterable[str]) -> bool:
        """Whether none of these texts holds a secret."""
        self._refresh()
        return all(self._in_text(text) == text for text in set(texts) - self._clean)

    def hide_in(self, data: Any, *, by_model: bool = False) -> Any:
        """Hide secrets throughout JSON data. `by_model` says that a model wrote the data."""
        self._refresh()
        count = len(self._hidden)
        hidden = self._in_data(data)
        if by_model and len(self._hidden) > count:
            new = list(self._hidden.items())[count:]
            self._written_by_model.update(name for name, secret in new if secret not in self._spellings)
        return hidden

    def is_models_own(self, placeholder: str) -> bool:
        """Whether the value first came from a model, from which there is then no point in keeping it."""
        return placeholder in self._written_by_model

    def restore(self, data: Any) -> Any:
        """A copy of nested lists and dicts with the secrets put back. Raises ToolError for an unknown one.

        Each part is copied once, as a plan's live value may hold itself, or one part many times.
        """
        copies: dict[int, Any] = {}
        unfilled: list[Any] = []

        def copy_of(part: Any) -> Any:
            if id(part) in copies:
                return copies[id(part)]
            if isinstance(part, str) and MARK in part:
                copies[id(part)] = PLACEHOLDER.sub(self._secret, part)
            elif type(part) in (list, dict):
                copies[id(part)] = type(part)()
                unfilled.append(part)
            return copies.setdefault(id(part), part)

        restored = copy_of(data)
        while unfilled:
            part = unfilled.pop()
            if isinstance(part, dict):
                copy_of(part).update({copy_of(name): copy_of(item) for name, item in part.items()})
            else:
                copy_of(part).extend(map(copy_of, part))
        return restored

    def expect_back(self, placeholder: str) -> None:
        """A tool that is given a secret may repeat it without the name by which it was recognised."""
        secret = self._hidden.get(placeholder, "")
        if len(secret) >= MIN_LENGTH and not is_plain_word(secret) and secret not in self._spellings:
            self._look_out_for([secret])

    def keep(self, nonce: str) -> None:
        """Hold on to a run's secrets, in case this process resumes it."""
        if self._hidden:
            _kept[self._salt, nonce] = (self._hidden, self._written_by_model)
        if len(_kept) > _MAX_KEPT_RUNS:
            _kept.popitem(last=False)

    def take_back(self, nonce: str) -> None:
        """Take over the secrets that were kept for a run."""
        self._hidden, self._written_by_model = _kept.get((self._salt, nonce), ({}, set()))

    def forget(self, nonce: str) -> None:
        """Drop what was kept for a run that is over."""
        _kept.pop((self._salt, nonce), None)

    def _in_data(self, data: Any) -> Any:
        if isinstance(data, str):
            return self._in_text(data)
        if isinstance(data, dict):
            return self._in_object(data)
        if isinstance(data, (list, tuple)):
            return [self._in_data(item) for item in data]
        return data

    def _in_object(self, data: dict[Any, Any]) -> dict[Any, Any]:
        """Every field of every event passes through here, so it makes no call that it can do without."""
        hidden = {}
        for name, value in data.items():
            is_clean = name in self._clean or (type(name) is str and len(name) < MIN_LENGTH)
            hidden_name = name if is_clean else self._in_data(name)
            if isinstance(value, str):
                value = self._in_field(str(name), value)
            elif isinstance(value, (dict, list, tuple)):
                value = self._in_data(value)
            hidden[hidden_name] = value
        return hidden

    def _in_field(self, name: str, value: str) -> str:
        if len(value) < MIN_LENGTH:
            return value
        value = self._in_text(value)
        if len(value) >= MIN_LENGTH and is_secret(name[-60:], value, quoted=True):
            return self._placeholder(value)
        return value

    def _in_text(self, given: str) -> str:
        clean = self._clean
        if len(given) < MIN_LENGTH or given in clean:
            return given
        text = self._hide_known(given)
        # Hiding one secret can lay bare the start of another that touches it.
        for _ in range(4):
            spans = sorted(find(text))
            if not spans:
                break
            text = self._hide_spans(text, spans)
        if text is given:
            if self._clean_chars > _MAX_CLEAN_CHARS:
                clean.clear()
                self._clean_chars = 0
            clean.add(text)
            self._clean_chars += len(text)
        return text

    def _hide_known(self, text: str) -> str:
        for spelling, secret in self._spellings.items():
            if spelling in text:
                text = text.replace(spelling, self._placeholder(secret))
        if any(ellipsis in text for ellipsis in _ELLIPSES):
            spans = sorted(span for spelling in self._spellings for span in _fragments(text, spelling))
            if spans:
                return self._hide_spans(text, spans)
        return text

    def _refresh(self) -> None:
        """Take in the secrets that have become known since the last call."""
        count = self._known_count
        new = known_secrets(count)
        if new:
            self._look_out_for(new)
            self._known_count = count + len(new)

    def _look_out_for(self, secrets: list[str]) -> None:
        """Hide these values wherever they stand, whatever their shape or name."""
        spellings = self._spellings | {each: secret for secret in secrets for each in _spellings_of(secret)}
        self._spellings = dict(sorted(spellings.items(), key=lambda pair: (-len(pair[0]), pair)))
        self._clean = set()

    def _hide_spans(self, text: str, spans: list[Span]) -> str:
        pieces = []
        done = 0
        for start, end in spans:
            if end > done:  # Spans may overlap.
                pieces += [text[done:start], self._placeholder(text[max(start, done) : end])]
                done = end
        return "".join([*pieces, text[done:]])

    def _placeholder(self, secret: str) -> str:
        digest = f"{self._salt}\0{secret}".encode(errors="replace")
        while True:  # Hash again if another secret has this placeholder.
            digest = hashlib.sha256(digest).digest()
            placeholder = f"{MARK}{digest.hex()[:6]}]"
            if self._hidden.setdefault(placeholder, secret) == secret:
                return placeholder

    def _secret(self, found: re.Match[str]) -> str:
        placeholder = found[0]
        if placeholder not in self._hidden:
            # An earlier process may have hidden a value that this one knows too.
            for known in known_secrets():
                self._placeholder(known)
        if placeholder not in self._hidden:
            raise ToolError(
                f"{placeholder} stands for a secret that is no longer known: fetch the value again."
            )
        return self._hidden[placeholder]


def _spellings_of(secret: str) -> set[str]:
    """A secret as it is, and as it stands within JSON text and within a Python literal."""
    escaped = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    return {secret, *(quoted[1:-1] for quoted in escaped)}


def _fragments(text: str, secret: str) -> Iterator[Span]:
    """Where other code has cut a secret short, as pydantic does in `input_value='abcdef...uvwxyz'`."""
    for found in re.finditer(re.escape(secret[:_SHORTEST_FRAGMENT]), text):
        start = found.start()
        end = start + _common_length(secret, text[start : start + len(secret)])
        if text.startswith(_ELLIPSES, end):
            yield start, end
    for found in re.finditer(re.escape(secret[-_SHORTEST_FRAGMENT:]), text):
        end = found.end()
        before = text[max(end - len(secret), 0) : end]
        start = end - _common_length(secret[::-1], before[::-1])
        if text.endswith(_ELLIPSES, 0, start):
            yield start, end


def _common_length(one: str, other: str) -> int:
    """How many characters two texts start with alike."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
