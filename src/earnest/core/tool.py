"""Tools: plain callables, with what the runtime must know to call them safely."""

import dataclasses
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import Parameter
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

from pydantic import ValidationError

from earnest.core.context import Context
from earnest.core.errors import ToolError
from earnest.core.model import ToolSpec
from earnest.core.signature import Signature, docstring_of, name_of
from earnest.support.errors import UsageError, choices
from earnest.support.expect import expect_function, expect_known, expect_type
from earnest.support.schema import fields_text, problems

Effect = Literal["pure", "read", "idempotent", "write", "irreversible"]
READS = ("pure", "read")
WRITES = ("idempotent", "write", "irreversible")
REPEATABLE = ("pure", "read", "idempotent")
UNREPEATABLE = ("write", "irreversible")
SQL = "application/sql"
"""The `contentMediaType` of a parameter that takes a query."""

Approval = bool | Callable[[Context[Any], dict[str, Any]], bool | Awaitable[bool]]
Enabled = bool | Callable[[Context[Any]], Any]
Reconcile = Callable[[Context[Any], dict[str, Any]], Any]
Undo = Callable[[Context[Any], dict[str, Any], Any], Any]
Validate = Callable[[Mapping[str, Any]], dict[str, Any]]


class ToolOptions(TypedDict, total=False):
    """The keywords of `@tool`."""

    name: str
    description: str
    effect: Effect | None
    timeout: float
    retries: int
    backoff: float
    approval: Approval
    enabled: Enabled
    polls: bool
    isolated: bool
    untrusted: bool
    guard: Sequence[str]
    once: bool | Sequence[str]
    reconcile: Reconcile | None
    undo: Undo | None
    secrets: bool


@dataclass(frozen=True, eq=False)
class Tool:
    """A callable that a model may use. Calling it directly calls the function."""

    function: Callable[..., Any]
    name: str
    description: str | None = None
    effect: Effect | None = None
    timeout: float = 120
    retries: int = 3
    backoff: float = 0.5
    approval: Approval = False
    polls: bool = False
    isolated: bool = False
    schema: tuple[dict[str, Any], Validate] | None = None
    """For a tool that is described elsewhere: its JSON Schema, and a validator that raises ValueError."""
    role: Literal["function", "question", "pager", "finder", "agent", "handoff", "search"] = "function"
    """The runtime answers the other roles itself, as they need a person, the journal, a loop or a model."""
    untrusted: bool = False
    """Other people wrote what it returns."""
    guard: Sequence[str] = ()
    """The parameters whose values must have a trusted origin, or else be approved."""
    once: bool | Sequence[str] = False
    """The write happens at most once for these parameters' values; with True, for all of them."""
    reconcile: Reconcile | None = None
    """Gives the result of a write whose outcome is unknown, or None if it did not happen."""
    undo: Undo | None = None
    """Takes a write back."""
    secrets: bool = False
    """It gets a secret wherever in its arguments the placeholder stands."""
    enabled: Enabled = True
    """While this is false, it is neither shown nor run."""
    guidance: str = ""
    """What a model is told once, in its system prompt, of all the tools that share this text."""
    in_programs: bool = True
    """If false, it is not listed to a model that writes programs and has a query. It still runs."""
    has_notes: bool = False
    """The `notes` in its result say what it left out or guessed, and are shown beside the answer."""
    finds_passages: bool = False
    """It takes a `query`, and gives `passages` that each have a `source` and a `text`."""

    def __post_init__(self) -> None:
        expect_type("A tool's name", self.name, str, "text")
        expect_type(f"The description of {self.name}", self.description, str | None, "text")
        if self.effect not in (None, *get_args(Effect)):
            valid = choices(str(self.effect), get_args(Effect))
            raise UsageError(f"The effect of {self.name} is {self.effect!r}; use one of {valid}.")
        numbers = (self.timeout, self.retries, self.backoff)
        if not all(isinstance(number, int | float) and number >= 0 for number in numbers) or not self.timeout:
            raise UsageError(f"Give {self.name} a timeout above zero, and retries and backoff of 0 or more.")
        self.__dict__["__doc__"] = self.function.__doc__
        self.__dict__["guard"] = self._parameter_names("guard", self.guard)
        if not isinstance(self.once, bool):
            self.__dict__["once"] = self._parameter_names("once", self.once)
        self._check_write_options()
        if not isinstance(self.enabled, bool):
            expect_function(f"The enabled of {self.name}", self.enabled, ("ctx",))

    def _parameter_names(self, option: str, given: Any) -> tuple[str, ...]:
        if isinstance(given, str):
            return (given,)
        if not isinstance(given, list | tuple | set) or not all(isinstance(name, str) for name in given):
            raise UsageError(
                f"The {option} of {self.name} is {given!r}; give a list of its parameters' names."
            )
        return tuple(given)

    def _check_write_options(self) -> None:
        if self.once == ():
            raise UsageError(
                f"The once of {self.name} is empty; name the parameters that identify the write."
            )
        if self.reconcile is not None:
            expect_function(f"The reconcile of {self.name}", self.reconcile, ("ctx", "args"))
        if self.undo is not None:
            expect_function(f"The undo of {self.name}", self.undo, ("ctx", "args", "result"))
        for option in ("once", "reconcile", "undo"):
            if not getattr(self, option):
                continue
            if self.role != "function":
                raise UsageError(f"{self.name} cannot take {option}; give that to the tools that write.")
            if self.effect not in WRITES:
                raise UsageError(f'{self.name} has {option}, which is for writes; give it effect="write".')

    def check_parameter_names(self) -> None:
        """Refuse a name in `guard` or `once` that is no parameter, as it would protect nothing."""
        known = list(self.spec.parameters.get("properties", ()))
        for option, names in (("guard", self.guard), ("once", self.once)):
            if isinstance(names, bool):
                continue
            for name in names:
                if name not in known:
                    raise UsageError(
                        f"The {option} of {self.name} names {name!r}, which is not one of its parameters; "
                        f"they are {choices(name, known)}."
                    )

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """Bind like a method when it decorates one."""
        if instance is None or not hasattr(self.function, "__get__"):
            return self
        return dataclasses.replace(self, function=self.function.__get__(instance, owner))

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.function, self.name)

    @cached_property
    def _described(self) -> tuple[ToolSpec, Validate]:
        import docstring_parser

        doc = docstring_parser.parse(docstring_of(self.function))
        about = {param.arg_name: " ".join((param.description or "").split()) for param in doc.params}
        parameters, validate = self.schema or self.signature.validator(about)
        description = self.description
        if description is None:
            description = (doc.description or "").strip()
        return ToolSpec(name=self.name, description=description, parameters=parameters), validate

    @property
    def spec(self) -> ToolSpec:
        """The name, description and JSON Schema that a model is given."""
        return self._described[0]

    @property
    def takes_sql(self) -> bool:
        """Its only parameter is a query."""
        fields = list(self.spec.parameters.get("properties", {}).values())
        return len(fields) == 1 and isinstance(fields[0], dict) and fields[0].get("contentMediaType") == SQL

    @property
    def usage(self) -> str:
        """Its form, as in `weather(city: string, days?: integer)`."""
        return f"{self.name}({fields_text(self.spec.parameters)})"

    @cached_property
    def summary(self) -> str:
        """Its form and all that its docstring says, on one line of a prompt."""
        text = f"{self.usage}: {self.spec.description}"
        for name, field in self.spec.parameters.get("properties", {}).items():
            if field is not True and "description" in field:  # A schema may be just `true`.
                text += f" {name}: {field['description']}"
        return " ".join(text.split()).rstrip(":")

    def with_defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments, with the function's default for each one that is left out."""
        parameters = self.signature.parameters
        return {p.name: p.default for p in parameters if p.default is not Parameter.empty} | dict(arguments)

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as the function takes them. A `ToolError` says what is wrong and what is valid."""
        try:
            return self._described[1](arguments)
        except Exception as error:
            raise ToolError(f"Invalid arguments: {_fault_text(error)}. The form is {self.usage}.") from error


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Declare how the runtime may call a function: as `@tool`, `@tool(...)` or `tool(function, ...)`."""
    expect_known("A tool", "option", options, ToolOptions.__annotations__)
    if function is None:
        return lambda function: tool(function, **options)
    if isinstance(function, Tool):
        if not options:
            return function
        return dataclasses.replace(function, **options)
    if not callable(function):
        raise UsageError(f"{function!r} cannot be a tool; pass a function or another callable.")
    inner = _wrapped_tool(function)
    if inner:  # Wrapping a tool must not shed its effect or its approval.
        return dataclasses.replace(inner, function=function, **options)
    return Tool(function, **{"name": name_of(function).strip("<>"), **options})  # type: ignore[arg-type]


def _wrapped_tool(function: Any) -> Tool | None:
    """The tool under a function's partials and decorators, if there is one."""
    while function is not None and not isinstance(function, Tool):
        if isinstance(function, partial):
            function = function.func
        else:
            function = getattr(function, "__wrapped__", None)
    return function


def _fault_text(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return problems(error)
    return str(error).rstrip(".")


def collect(given: Any) -> dict[str, Tool]:
    """Tools by name, from callables and lists of them. Schemas are built now, so that faults show early."""
    tools: dict[str, Tool] = {}
    for found in _flatten(given):
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", found.name):
            raise UsageError(
                f"Providers refuse the tool name {found.name!r}; "
                "pass tool(function, name=...) with up to 64 letters, digits, _ or -."
            )
        if found.name in tools:
            raise UsageError(f"Two tools are called {found.name}; rename one with tool(function, name=...).")
        found.check_parameter_names()
        tools[found.name] = found
    return tools


def _flatten(given: Any) -> Iterable[Tool]:
    if isinstance(given, Iterable) and not callable(given) and not isinstance(given, str):
        return [found for item in given for found in _flatten(item)]
    if given is None:  # `tool` would take it for the start of a decorator.
        raise UsageError("None cannot be a tool; pass a function, or a list of them.")
    return [tool(given)]
