"""JSON as tables: records by the line or in a list, an API's wrapper round them, and pandas' layouts."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from earnest.support.text import clip
from earnest.tools._tables.cells import as_cell
from earnest.tools._tables.formats import text
from earnest.tools._tables.formats.sources import Records, Sheet, Source
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.options import Options, Unreadable

MAX_DOCUMENT = text.MAX_JSON_LINE
_DEEPEST = 5
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*")
_COMMENTS = ("//", "#")
_CLOSING_COMMA = re.compile(r",\s*[\]}]")
_TEXT_OR_CLOSING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[\]}])')
_NO_RECORDS = "it holds no JSON records; write one object a line, or one array of objects"

Numbered = Iterable[tuple[int, Any]]


def is_json(start: list[str]) -> bool:
    """Whether these first lines are JSON. A comment, or a line that was cut short, may come first."""
    if start and re.match(r'\s*\[\s*(\[|"|-?[\d.]+\s*[,\]]\s*(\d|$))', start[0]):
        return True
    return any(re.match(r'\s*\{\s*("|$)|\[\s*(\{|$)', line) for line in start[:5])


def tables(path: Path, options: Options) -> Iterator[Source]:
    mark, notes = options.get("decimal", "."), Notes()
    if _is_by_line(path, text.head(path, options)):
        yield _from_records(partial(_by_line, path, options), "", notes, mark)
        return
    document = _document(path, options, notes)
    found = list(_tables_in(document, "")) or [("", [document])]
    if options.get("sheet") in dict(found):
        found = [(key, items) for key, items in found if key == options["sheet"]]
    for key, items in found:
        own = notes.copy()
        if key:
            own.say(f"The rows are those under {clip(key, 60)!r}; the rest of the JSON is not in this table.")
        yield _from_list(items, key, own, mark)


def _is_by_line(path: Path, start: list[str]) -> bool:
    start = [line for line in start if not line.startswith(_COMMENTS)]
    if len(start) <= 1:
        return path.suffix.lower() in (".jsonl", ".ndjson") and "".join(start).startswith("{")
    is_opening = start[0].lstrip().startswith(("[", "{")) and _parsed(start[0]) is None
    if not is_opening:
        return not any(line in ("[", "{") for line in start[:5])
    # The first of many records may have been cut short.
    return start[0].startswith('{"') and "[" not in start[0] and isinstance(_parsed(start[1]), dict)


def _by_line(path: Path, options: Options, notes: Notes) -> Numbered:
    lines = enumerate(text.lines(path, options, notes), 1)
    return ((number, _parsed(line)) for number, line in lines if not text.is_blank(line))


def _parsed(line: str) -> Any:
    try:
        return _DECODER.decode(line.strip().rstrip(","))
    except (ValueError, RecursionError):
        return None


def _document(path: Path, options: Options, notes: Notes) -> Any:
    """The file's one value, or a list of its values if several follow each other."""
    if path.stat().st_size > MAX_DOCUMENT:
        raise Unreadable(f"it is one JSON value of over {MAX_DOCUMENT:,} bytes; save it as JSON Lines")
    lines = text.lines(path, options, notes)
    whole = "".join("\n" if text.is_blank(line) or line.startswith(_COMMENTS) else line for line in lines)
    if _CLOSING_COMMA.search(whole):  # People leave them when they edit.
        whole = _TEXT_OR_CLOSING_COMMA.sub(r"\1", whole)
    values, end = [], 0
    try:
        while (between := _BETWEEN_VALUES.match(whole, end)) and between.end() < len(whole):
            value, end = _DECODER.raw_decode(whole, between.end())
            values.append(value)
    except RecursionError as error:
        raise Unreadable(_NO_RECORDS) from error
    except ValueError as error:
        raise Unreadable(f"it is not sound JSON ({error}); mend it there, or export it again") from error
    return values[0] if len(values) == 1 else values


def _tables_in(value: Any, key: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """Each list of rows in a value, with the keys that lead to it."""
    if isinstance(value, list):
        if _is_page_and_records(value):
            yield f"{key}.1".lstrip("."), value[1]
        elif not key or any(isinstance(item, dict | list) for item in value):
            yield key, value
    elif isinstance(value, dict) and depth < _DEEPEST:
        rows = _from_frame(value, is_whole_file=not key)
        if rows:
            yield key, rows
            return
        for name, inner in value.items():
            yield from _tables_in(inner, f"{key}.{name}".lstrip("."), depth + 1)


def _is_page_and_records(items: list[Any]) -> bool:
    """Whether a list is an object about the page, and then the list of its records, as some APIs give."""
    return len(items) == 2 and isinstance(items[0], dict) and _is_list_of(items[1], dict)


def _from_frame(frame: dict[str, Any], is_whole_file: bool) -> list[Any]:
    """The records of an object that is laid out as a data frame, or none."""
    parts = list(frame.values())
    if isinstance(frame.get("schema"), dict) and isinstance(frame.get("data"), list):
        return list(frame["data"])
    names, rows = frame.get("columns", []), frame.get("data", frame.get("rows", []))
    if _is_list_of(names, str | int) and _is_list_of(rows, list):
        records = [dict(zip_longest(map(str, names), row)) for row in rows]
        return _indexed(frame.get("index"), records)
    is_columns = _is_list_of(parts, list) and len(set(map(len, parts))) == 1 and all(map(_is_flat, parts))
    if is_columns and (is_whole_file or len(parts) > 1):
        return [dict(zip(frame, row, strict=True)) for row in zip(*parts, strict=True)]
    if _is_list_of(parts, dict) and all(map(_is_cells, parts)):
        if _is_by_column(frame):
            index = list(parts[0])
            return _indexed(index, [{name: frame[name][row] for name in frame} for row in index])
        if len(parts) > 1 and set.intersection(*map(set, parts)):
            return _indexed(list(frame), parts)
    return []


def _is_cells(part: dict[str, Any]) -> bool:
    """Whether an object may be one row or column of a data frame. Only a numbered one may hold lists."""
    return bool(part) and (_is_flat(part.values()) or all(map(str.isdigit, part)))


def _is_by_column(frame: dict[str, dict[str, Any]]) -> bool:
    """Whether an object of objects is {column: {row: cell}}, and not {row: {column: cell}}."""
    parts = list(frame.values())
    if any(part.keys() != parts[0].keys() for part in parts) or all(map(str.isdigit, frame)):
        return False
    if all(map(str.isdigit, parts[0])):
        return True
    # The cells of a column are of one type.
    types = [{isinstance(cell, str) for cell in part.values() if cell is not None} for part in parts]
    return (
        len(parts) > 1
        and all(len(each) <= 1 for each in types)
        and (len(set.union(*types)) > 1 or len(parts) <= len(parts[0]))
    )


def _indexed(index: Any, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The records with their labels as a first column, unless those only count them."""
    if not isinstance(index, list) or len(index) != len(records):
        return records
    if all(str(label) == str(place) for place, label in enumerate(index)):
        return records
    return [{"index": label} | record for label, record in zip(index, records, strict=True)]


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _is_flat(cells: Iterable[Any]) -> bool:
    return not any(isinstance(cell, dict | list) for cell in cells)


def _from_list(items: list[Any], name: str, notes: Notes, mark: str) -> Source:
    if _is_list_of(items, list):
        rows = [(line, [as_cell(cell, mark) for cell in row]) for line, row in enumerate(items, 1)]
        return Sheet(name=name, read=rows.__iter__, notes=notes, usual_mark=".")
    if items and _is_flat(items):
        items = [{"value": item} for item in items]
    return _from_records(lambda _: enumerate(items, 1), name, notes, mark)


def _from_records(read: Callable[[Notes], Numbered], name: str, notes: Notes, mark: str) -> Records:
    """A table of every key. The records are read twice, as they may be too many to hold."""
    keys = list({key: None for _, record in _flat_records(read(Notes()), Notes()) for key in record})
    if not keys:
        raise Unreadable(_NO_RECORDS)
    records = _flat_records(read(notes), notes)
    rows = ((line, [as_cell(record.get(key), mark) for key in keys]) for line, record in records)
    return Records(name=name, header=keys, rows=rows, notes=notes)


def _flat_records(items: Numbered, notes: Notes) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, item in items:
        if isinstance(item, dict):
            yield number, dict(_flattened(item))
        else:
            notes.add(number, "left out: not a JSON object")


def _flattened(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value
