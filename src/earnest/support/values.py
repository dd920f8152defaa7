"""Turning any Python value into JSON data, and JSON data into text."""

import dataclasses
import io
import json
import math
import re
from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Sized
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from earnest.support.files import File
from earnest.support.tangles import MAX_DEPTH, fields_of, is_tangled
from earnest.support.text import without_surrogates

MAX_BITS = 4096
_MAX_OBJECTS = 10_000_000
_MAX_REPEATED_OBJECTS = 50_000
_LONG_TEXT = 1000
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def to_json(value: Any, files: list[File] | None = None) -> Any:
    """The nearest JSON to any value. Files met on the way are added to `files`.

    A value that holds itself, or repeats its parts past a cap, has each part written only once.
    """
    if files is None:
        files = []
    return _Converter(files, writes_once=is_tangled(value)).convert(value, parents=())


def tree_to_json(value: Any) -> Any:
    """As `to_json`, for a value that has just been copied part by part, and so is known not to be tangled."""
    return _Converter([], writes_once=False).convert(value, parents=())


def to_canonical_json(value: Any) -> Any:
    """As `to_json`, but the same for equal amounts and equal moments, however each was written."""
    return _CanonicalConverter([], writes_once=is_tangled(value)).convert(value, parents=())


class _Converter:
    """Turns one value into JSON data, and collects the files in it."""

    def __init__(self, files: list[File], *, writes_once: bool) -> None:
        self._files = files
        self._writes_once = writes_once
        self._written: dict[int, Any] = {}
        """By id. Holding on to an object keeps its id from being used again."""
        self._objects = 0
        self._repeated_objects = 0

    def convert(self, value: Any, parents: tuple[int, ...]) -> Any:
        """`parents` holds the ids of the containers around the value, so that a cycle is noticed."""
        kind = type(value)
        if value is None or kind is bool:
            return value
        if kind is str and not (self._writes_once and len(value) > _LONG_TEXT):
            return without_surrogates(value)
        if kind is int and value.bit_length() >= MAX_BITS:
            return f"<an integer of {value.bit_length():,} bits>"
        if kind is float and not math.isfinite(value):
            return str(value)
        if kind is int or kind is float:
            return value
        if id(value) in parents:
            self._writes_once = True
            return "<nested too deeply>"
        if len(parents) >= MAX_DEPTH:
            return "<nested too deeply>"
        if self._writes_once and id(value) in self._written:
            return "<repeated>"
        self._objects += 1
        if self._objects > _MAX_OBJECTS:  # Its own code makes new ones without end.
            return "<too large>"
        try:
            data = self._convert_object(value, (*parents, id(value)))
        except BaseException:  # The value's own code ran, and may raise anything.
            return f"<{kind.__name__}>"
        if self._writes_once and data and (kind is str or isinstance(data, dict | list)):
            self._written[id(value)] = value
        return data

    def _convert_object(self, value: Any, parents: tuple[int, ...]) -> Any:
        kind = type(value)
        if kind is str:
            return without_surrogates(value)
        if kind is dict:
            return self._convert_dict(value, parents)
        if isinstance(value, list | tuple | MappingView):
            return [self.convert(item, parents) for item in value]  # type: ignore[union-attr]
        if isinstance(value, set | frozenset):
            return sorted((self.convert(item, parents) for item in value), key=dumps)
        if isinstance(value, File):
            self._files.append(value)
            return repr(value)
        return self._convert_by_its_own_code(value, parents)

    def _convert_dict(self, value: dict[Any, Any], parents: tuple[int, ...]) -> dict[str, Any]:
        """Every field of every event passes through here, so it makes no call that it can do without."""
        data = {}
        for key, item in value.items():
            name = key if type(key) is str and key.isascii() else _key(key)
            data[name] = None if item is None else self.convert(item, parents)
        return data

    def _convert_by_its_own_code(self, value: Any, parents: tuple[int, ...]) -> Any:
        """What such an object holds could not be measured beforehand, so it is watched here."""
        simpler = _simplify(value, by_fields=self._writes_once)
        if isinstance(simpler, dict | list | tuple):
            self._repeated_objects += id(value) in self._written
            self._written[id(value)] = value
            if not self._writes_once:
                self._writes_once = self._repeated_objects > _MAX_REPEATED_OBJECTS or is_tangled(simpler)
        if isinstance(value, Mapping):  # It is no level of its own.
            return self._convert_object(simpler, parents)
        return self.convert(simpler, parents)


class _CanonicalConverter(_Converter):
    """Writes Decimal("5.00") as "5", and a time that has a zone in UTC."""

    def _convert_object(self, value: Any, parents: tuple[int, ...]) -> Any:
        if isinstance(value, Decimal):
            return f"{value.normalize():f}"
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).isoformat()
        return super()._convert_object(value, parents)


def _key(key: Any) -> str:
    if type(key) is str:
        return without_surrogates(key)
    return as_text(to_json(key))


def _simplify(value: Any, *, by_fields: bool) -> Any:
    """An object as plainer Python data, which may itself need converting."""
    if isinstance(value, Mapping):
        return dict(islice(value.items(), _MAX_OBJECTS))
    if isinstance(value, deque):
        return list(value)
    if by_fields and fields_of(value):
        return fields_of(value)  # Its own text or dump would follow every path.
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, bytes | bytearray):
        return bytes(value).decode(errors="backslashreplace")
    if hasattr(value, "columns") and hasattr(value, "to_csv"):
        return value.to_csv()
    for method in ("to_dicts", "to_pylist", "to_dict", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__next__"):
        return _describe(value)  # Reading an iterator would use it up.
    return to_jsonable_python(value, fallback=_describe)


def _describe(value: Any) -> str:
    """Text for an object with no JSON form, less its memory address, which differs between runs."""
    text = str(value)
    public = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    if public and text == object.__repr__(value):
        if is_tangled(public):  # `repr` would follow every path.
            public = {name: _brief(item) for name, item in public.items()}
        text = f"{type(value).__name__}({public})"
    return _ADDRESS.sub("", text)


def _brief(value: Any) -> Any:
    if is_tangled(value):
        return f"<{type(value).__name__}>"
    return value


def dumps(data: Any, *, canonical: bool = False) -> str:
    """JSON text. With `canonical`, equal data gives equal text."""
    return json.dumps(data, ensure_ascii=False, sort_keys=canonical)


def dumps_in_pieces(data: Any) -> str:
    """As `dumps`, but slower. That holds Python's global lock to its end, and this lets other threads run."""
    text = io.StringIO()
    for piece in json.JSONEncoder(ensure_ascii=False).iterencode(data):
        text.write(piece)
    return text.getvalue()


def as_text(data: Any) -> str:
    """Text as it is, and any other data as JSON."""
    if isinstance(data, str):
        return data
    return dumps(data)


def is_empty(value: Any) -> bool:
    """Whether a value is None, blank text or an empty collection."""
    try:
        if isinstance(value, str):
            return not value or value.isspace()
        return value is None or (isinstance(value, Sized) and len(value) == 0)
    except BaseException:
        return False


def survives_json(value: Any) -> bool:
    """Whether `to_json` keeps all of a value: it is made of JSON and files alone."""

    def only_files(unknown: Any) -> None:
        if not isinstance(unknown, File):
            raise TypeError

    if isinstance(value, Iterator) or is_tangled(value):
        return False
    try:
        to_jsonable_python(value, fallback=only_files)
    except BaseException:
        return False
    return True
