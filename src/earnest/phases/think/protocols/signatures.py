"""A tool as one line of prose that starts with its Python signature."""

from contextlib import suppress
from typing import Any

from earnest.core.signature import adapter_for
from earnest.core.tool import Tool
from earnest.plan.plan import script_name
from earnest.support.schema import schema_of, union_text

_PYTHON_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "object": "dict",
    "array": "list",
    "null": "None",
}
_DEPTH = 3


def described(tool: Tool) -> str:
    """The line has no `def`: shown that, a small model defines the function again."""
    schema = tool.spec.parameters
    parameters, notes = [], []
    for name, field in schema.get("properties", {}).items():
        if not isinstance(field, dict):
            field = {}
        parameter = f"{name}: {_type_of(field)}"
        if name not in schema.get("required", ()):
            parameter += f" = {field.get('default')!r}"
        parameters.append(parameter)
        if field.get("description"):
            notes.append(f"{name}: {field['description'].rstrip('.')}.")
    signature = f"{script_name(tool.name)}({', '.join(parameters)}){_returns(tool)}:"
    return " ".join(" ".join([signature, tool.spec.description, *notes]).split())


def _returns(tool: Tool) -> str:
    with suppress(Exception):  # A tool may return a type that has no schema.
        schema = schema_of(adapter_for(tool.signature.returns))
        returned = _type_of(schema)
        if returned != "Any" and "handle" not in schema.get("description", ""):
            return f" -> {returned}"
    return ""


def _type_of(schema: Any, depth: int = _DEPTH) -> str:
    if not isinstance(schema, dict):
        return "Any"
    union = union_text(schema, lambda option: _type_of(option, depth))
    if union:
        return union
    if depth and schema.get("properties"):
        fields = [f'"{name}": {_type_of(field, depth - 1)}' for name, field in schema["properties"].items()]
        return "{" + ", ".join(fields) + "}"
    if depth and schema.get("items"):
        return f"list[{_type_of(schema['items'], depth - 1)}]"
    if schema.get("format") in ("date", "date-time", "time"):
        return f"str (ISO {schema['format']})"
    return _PYTHON_TYPES.get(str(schema.get("type")), "Any")
