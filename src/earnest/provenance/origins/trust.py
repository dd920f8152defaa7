"""The rule that says whether a value has a trusted origin, and where it came from if it has not."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from earnest.provenance.origins.matching import EMAIL, Text, Value

Kind = Literal[
    "person",  # the task, an input, the instructions, the user's plan, or a person's answer
    "tool",  # the result of a tool that is not untrusted
    "computed",  # the result of a pure tool, which is as good as its arguments
    "untrusted",  # what other people or a model wrote
]
_LONGEST_CHAIN = 20


class Arguments:
    """The values that were passed to a call."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = tuple(values)
        self._text = Text.of(self.values)

    def could_make(self, value: Value) -> bool:
        return bool(self.values) and self._text.could_make(value)


_NO_ARGUMENTS = Arguments(())


@dataclass(frozen=True)
class Passage:
    """Some text that a run was given."""

    label: str
    kind: Kind
    text: Text
    at: float
    """When, in Unix time."""
    arguments: Arguments = _NO_ARGUMENTS
    """What was passed to the call that gave it, which it may only be repeating."""
    call: str = ""
    """The id of that call, if it is the present run's."""


@dataclass(frozen=True)
class Deposit:
    """What was passed to a call that may have stored it, for a trusted tool to give back later."""

    arguments: Arguments
    at: float


class Origins:
    """All that a run and its conversation have been given, and have passed on."""

    def __init__(self, passages: Iterable[Passage], deposits: Iterable[Deposit]) -> None:
        self._passages = sorted(passages, key=lambda passage: passage.at)
        self._deposits = list(deposits)
        self._verdicts: dict[tuple[Value, float], bool] = {}
        self._doubtful: dict[tuple[Arguments, float], Arguments] = {}

    def is_trusted(self, value: Value) -> bool:
        """One trusted origin is enough. Addresses that are listed in one text need one each."""
        if self._was_trusted(value, before=math.inf, depth=0):
            return True
        addresses = [part.strip() for part in re.split("[,;]", str(value))]
        if len(addresses) > 1 and all(map(EMAIL.fullmatch, addresses)):
            return all(map(self.is_trusted, addresses))
        return False

    def explain(self, value: Value) -> tuple[str, Passage | None]:
        """Where a value that is not trusted came from: the end of a sentence about it, and the passage."""
        untrusted = [passage for passage in self._passages if passage.kind == "untrusted"]
        others = [passage for passage in self._passages if passage.kind != "untrusted"]
        source = _first_with(value, untrusted)
        if source:
            return f"came from {source.label}, and from no trusted source", source
        source = _first_that_could_make(value, untrusted)
        if source:
            return f"is in no trusted source, and may have been made from {source.label}", source
        source = _first_with(value, others)
        if source:
            return f"{source.label} only gave back, or made from what the model had passed in", source
        source = _first_that_could_make(value, others)
        if source:
            return f"is in no source as it stands, and is only like something in {source.label}", source
        return "is in no source: the model or its program made it", None

    def _was_trusted(self, value: Value, before: float, depth: int) -> bool:
        if depth > _LONGEST_CHAIN:
            return False
        if (value, before) not in self._verdicts:
            earlier = (passage for passage in self._passages if passage.at < before)
            self._verdicts[value, before] = any(self._vouches(passage, value, depth) for passage in earlier)
        return self._verdicts[value, before]

    def _vouches(self, passage: Passage, value: Value, depth: int) -> bool:
        if passage.kind == "untrusted" or not passage.text.holds_whole(value):
            return False
        if passage.kind == "computed":
            return not self._doubtful_among(passage.arguments, passage.at, depth).values
        passed = [passage.arguments]
        if passage.kind == "tool":
            passed += [deposit.arguments for deposit in self._deposits if deposit.at <= passage.at]
        return not any(self._is_echo(value, arguments, passage.at, depth) for arguments in passed)

    def _is_echo(self, value: Value, arguments: Arguments, at: float, depth: int) -> bool:
        """Whether the value could have been made from those of the arguments that were not trusted."""
        if not arguments.could_make(value):
            return False
        return self._doubtful_among(arguments, at, depth).could_make(value)

    def _doubtful_among(self, arguments: Arguments, at: float, depth: int) -> Arguments:
        """Those of the arguments that had no trusted origin at that time."""
        if (arguments, at) not in self._doubtful:
            doubtful = [value for value in arguments.values if not self._was_trusted(value, at, depth + 1)]
            self._doubtful[arguments, at] = Arguments(doubtful)
        return self._doubtful[arguments, at]


def _first_with(value: Value, passages: list[Passage]) -> Passage | None:
    return next((passage for passage in passages if passage.text.holds_whole(value)), None)


def _first_that_could_make(value: Value, passages: list[Passage]) -> Passage | None:
    return next((passage for passage in passages if passage.text.could_make(value)), None)
