"""JSON Schemas that models follow well, and validation errors that they can act on."""

from collections.abc import Callable, Container
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import ErrorDetails

from earnest.support.text import clip
from earnest.support.values import as_text, dumps, to_json

_NAMED_SCHEMAS = ("properties", "$defs", "patternProperties")
_PLAIN_DATA = ("default", "const", "enum", "examples")
_DROPPED = ("title", "discriminator")
_MAX_PROBLEMS = 5
_HANDLE = "The handle of an earlier result."


class LenientGenerator(GenerateJsonSchema):
    """Describes a type with no JSON form as text, where pydantic would raise."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {"type": "string", "description": _HANDLE}


def takes_text(schema: Any) -> bool:
    """Whether a value of this schema may be a string that stands for itself."""
    if not isinstance(schema, dict):
        return True
    options = schema.get("anyOf") or schema.get("oneOf")
    if options:
        return any(map(takes_text, options))
    return "string" in schema.get("type", "string") and schema.get("description") != _HANDLE


def schema_of(
    adapter: TypeAdapter[Any], generator: type[LenientGenerator] = LenientGenerator
) -> dict[str, Any]:
    """A type's schema with no titles, and with references inlined unless they recur."""
    schema = adapter.json_schema(schema_generator=generator)
    inliner = _Inliner(schema.pop("$defs", {}))
    inlined: dict[str, Any] = inliner.inline(schema)
    definitions: dict[str, Any] = {}
    # Inlining one recursive definition may bring others to light.
    while missing := sorted(inliner.recursive - definitions.keys()):
        for name in missing:
            definitions[name] = inliner.inline(inliner.definitions[name], parents=(name,))
    if definitions:
        inlined["$defs"] = definitions
    return inlined


class _Inliner:
    """Replaces each `$ref` with its definition, and notes the definitions that refer to themselves."""

    def __init__(self, definitions: dict[str, Any]) -> None:
        self.definitions = definitions
        self.recursive: set[str] = set()

    def inline(self, node: Any, parents: tuple[str, ...] = ()) -> Any:
        if isinstance(node, list):
            return [self.inline(item, parents) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return self._reference(node, parents)
        return {key: self._keyword(key, value, parents) for key, value in node.items() if key not in _DROPPED}

    def _reference(self, node: dict[str, Any], parents: tuple[str, ...]) -> Any:
        name = node["$ref"].rpartition("/")[2]
        if name in parents:
            self.recursive.add(name)
            return node
        siblings = {key: value for key, value in node.items() if key != "$ref"}
        return self.inline(self.definitions[name] | siblings, (*parents, name))

    def _keyword(self, key: str, value: Any, parents: tuple[str, ...]) -> Any:
        if key in _PLAIN_DATA:
            return value
        if key in _NAMED_SCHEMAS:
            return {name: self.inline(schema, parents) for name, schema in value.items()}
        return self.inline(value, parents)


def object_of(properties: dict[str, Any], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """The schema of an object with these properties and no others."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def type_text(schema: Any, depth: int = 4) -> str:
    """A schema in few words, for prompts and error messages. Objects below `depth` are only named."""
    if not isinstance(schema, dict):
        return "any"
    union = union_text(schema, lambda option: type_text(option, depth))
    if union:
        return union
    if schema.get("properties") and depth:
        return "{" + fields_text(schema, depth - 1) + "}"
    if schema.get("type") == "array":
        return f"[{type_text(schema.get('items'), depth)}]"
    return as_text(schema.get("format") or schema.get("type") or "any")


def union_text(schema: dict[str, Any], describe: Callable[[Any], str]) -> str:
    """The values or types that a schema lets one choose among, as in `"a" | "b"`. Empty if it has none."""
    if "enum" in schema or "const" in schema:
        return " | ".join(dumps(value) for value in schema.get("enum") or [schema.get("const")])
    return " | ".join(map(describe, schema.get("anyOf") or schema.get("oneOf") or ()))


def fields_text(schema: dict[str, Any], depth: int = 4) -> str:
    """An object's fields, as in `city: string, days?: integer`."""
    fields = []
    for name, field in schema.get("properties", {}).items():
        if name not in schema.get("required", ()):
            name += "?"
        fields.append(f"{name}: {type_text(field, depth)}")
    return ", ".join(fields)


def problems(error: ValidationError, fields: Container[object] | None = None) -> str:
    """The first few faults, each with its place; only those in `fields`, if given."""
    faults = error.errors()
    if fields is not None:
        faults = [fault for fault in faults if fault["loc"] and fault["loc"][0] in fields]
    return "; ".join(_problem(fault) for fault in faults[:_MAX_PROBLEMS])


def _problem(fault: ErrorDetails) -> str:
    place = ".".join(str(part) for part in fault["loc"]) or "the value"
    if fault["type"] == "missing":
        return f"{place} is missing"
    if fault["type"] == "extra_forbidden":
        return f"{place} is not expected"
    given = clip(dumps(to_json(fault["input"])), 60)
    rule = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should", 1)
    return f"{place} is {given}, but {rule}"
