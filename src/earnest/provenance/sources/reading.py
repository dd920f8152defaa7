"""Reading one source into records and fields. No value is lost where its layout is not understood."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

from earnest.core.claims import Source
from earnest.core.display import CUT
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.scanning import DIGIT_SPACE, normalise, scan, without_escapes
from earnest.provenance.sources import layouts
from earnest.provenance.sources.fragments import DECODER, fragments
from earnest.provenance.sources.records import LONGEST_LABEL, Field, Form, Label, Record, label
from earnest.provenance.sources.scales import stated_scales
from earnest.provenance.words import CLAUSE_BREAK, SENTENCE_BREAK
from earnest.support.tangles import MAX_DEPTH

_IN_BRACKETS = re.compile(r"[$€£ ]*+\([$€£ ]*+\d[\d,. ]*+%?\) ?%?")
_NUMBERED_NAME = re.compile(r"[a-z_]++\d{1,2}(?:_[a-z_]++)?|[a-z_]++(?:19|20)\d\d")
"""A field's name that looks like an id: `address1` and `p95_ms`, but not `A-101`."""
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_LIST_ITEM = re.compile(r"^[ \t]*+(?:\d{1,3}[.)]|[-*•]) ", re.MULTILINE)
_ENDING = re.compile(r"\b(?P<preposition>in|for|with|at|on) (?:the )?(?P<object>[\w-]++(?: [\w-]++)?)\W*$")
_MOST_WORDS_IN_A_VALUE = 5
_NEARBY = 80
_PART = "…"
"""What a path starts with if the start of its list was cut off."""


def parse_json(text: str) -> Any:
    """Numbers stay as they were written, and what is not JSON stays as text."""
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError):
        return text


class _Row(dict[str, Any]):
    """A row that was written as a list, with its table's headings as keys."""


class Reading:
    """The records and fields of one text. A page of a larger result is given the `headings` of that."""

    def __init__(self, source: Source, text: str, headings: Mapping[int, list[str]] | None = None) -> None:
        self.headings = dict(headings or {})
        """If the text is cut: those of its latest table of each width, for rows that have lost theirs."""
        self._is_cut = source.tool == "read_result" or CUT in text
        self.root = Record(source)
        self.fields: list[Field] = []
        self._scales: set[float] = set()

        arguments = parse_json(source.arguments or source.fed)
        self.arguments: dict[str, Any] = arguments if isinstance(arguments, dict) else {}
        # A result is about what it was asked for, even if it does not say so again.
        for key, value in self.arguments.items():
            if isinstance(value, str) and len(value) <= LONGEST_LABEL:
                self.root.own_labels[key] = label(value)

        data = parse_json(text)
        if data is not text or '"' not in text:
            self._value(data, self.root.child(""), name="", path="", depth=0)
        elif self._is_cut:
            self._cut_json(text, self.root.child(""))
        else:  # It may be JSON that a tool cut short.
            self._value(without_escapes(text), self.root.child(""), name="", path="", depth=0)
        for field in self.fields:
            field.scales = field.scales or tuple(self._scales)

    def records(self) -> Iterator[Record]:
        pending = [self.root]
        while pending:
            record = pending.pop()
            pending += reversed(record.children)
            yield record

    # JSON

    def _cut_json(self, text: str, record: Record) -> None:
        for fragment in fragments(text):
            if isinstance(fragment, str):
                self._text(without_escapes(fragment), record, name="", path="")
                continue
            if isinstance(fragment, dict) and _is_row(_headings_in(fragment)):
                self.headings[len(_headings_in(fragment))] = list(map(str, _headings_in(fragment)))
            self._value(fragment, record.child(_PART), name="", path=_PART, depth=0)
        # How many happen to be shown is no count of anything.
        self.fields = [field for field in self.fields if field.path != f"len({_PART})"]

    def _value(self, value: Any, record: Record, name: str, path: str, depth: int) -> None:
        """`name` is the keys that lead from the record to the value."""
        if isinstance(value, bool):
            record.flags[name] = value
        elif isinstance(value, str):
            self._string(value, record, name, path, depth)
        elif depth > MAX_DEPTH:
            return
        elif isinstance(value, dict):
            self._object(value, record, name, path, depth + 1)
        elif isinstance(value, list):
            self._list(value, record, name, path, depth + 1)

    def _object(self, data: dict[str, Any], record: Record, name: str, path: str, depth: int) -> None:
        if data and all(isinstance(value, dict | list) for value in data.values()):
            self._count(len(data), record, name, path)
        holds_records = _are_alike(list(data.values()))
        for key, value in _with_headings_on_rows(data).items():
            inner_path = f"{path}.{key}" if path else key
            key_label = label(key[:LONGEST_LABEL])
            if key_label.mentions:
                for field in self._add_all(key_label, record, label(name), inner_path, form="key"):
                    field.is_reread = isinstance(data, _Row)
            if holds_records or (key_label.ids and not _NUMBERED_NAME.fullmatch(key)):
                child = record.child(inner_path)
                child.own_labels["key"] = key_label
                self._value(value, child, "" if isinstance(value, dict) else name, inner_path, depth)
            else:
                self._value(value, record, f"{name} {key}".strip()[-LONGEST_LABEL:], inner_path, depth)

    def _list(self, items: list[Any], record: Record, name: str, path: str, depth: int) -> None:
        self._count(len(items), record, name, path)
        if len(items) > 1 and all(map(_is_row, items)):
            rows = [["" if cell is None else str(cell).strip() for cell in row] for row in items]
            self._table(rows, record, name, path)
            return
        for place, item in enumerate(items):
            child = record.child(f"{path}[{place}]")
            self._value(item, child, "" if isinstance(item, dict) else name, child.path, depth)

    def _string(self, text: str, record: Record, name: str, path: str, depth: int) -> None:
        inner = parse_json(text) if text[:1] in ("{", "[") else text
        if isinstance(inner, dict | list):
            self._value(inner, record, name, path, depth + 1)
        elif "\n" in text.strip() or len(text) > LONGEST_LABEL or not name:
            self._text(text, record, name, path)
        else:
            self._cell(text, record, name, path)

    # Tables and text

    def _cell(self, text: str, record: Record, name: str, path: str, key: str = "") -> None:
        """A short value under a key or a heading."""
        if len(text) > LONGEST_LABEL:
            self._prose(text, record, name, path)
            return
        cell, heading = label(text), label(name)
        is_key = heading.is_identifying and "." not in text
        is_quantity = not is_key and cell.is_one_figure
        if text.lower() in _YES_OR_NO:
            record.flags[name] = _YES_OR_NO[text.lower()]
        elif not is_quantity and text:
            record.own_labels[key or name] = cell
            self._scales.update(cell.scales)

        if text.count(" ") >= _MOST_WORDS_IN_A_VALUE:
            self._prose(text, record, name, path)
        elif is_quantity:
            field = self._add(cell.mentions[0], text, record, heading, path, "data")
            field.is_negative |= bool(_IN_BRACKETS.fullmatch(text))
            field.scales = heading.scales
            field.unit_text = text[field.mention.end :]
        else:
            for mention in cell.mentions:
                is_in_a_name = bool(mention.integer) and not text.islower()  # As in "144 Lake Road".
                form: Form = "key" if is_key or key == "row" or is_in_a_name else "data"
                self._add(mention, text, record, heading, path, form)

    def _table(self, rows: layouts.Grid, record: Record, name: str, path: str) -> None:
        above = layouts.heading_rows(rows)
        width = max(map(len, rows))
        headings = layouts.headings(rows[:above], width)
        if self._is_cut and above:
            self.headings[width] = headings
        elif self._is_cut:
            headings = self.headings.get(width, headings)
        for cell in filter(None, (cell for row in rows[:above] for cell in row)):
            heading = label(cell) if len(cell) <= LONGEST_LABEL else Label(cell)
            self._add_all(heading, record, label(name), path, form="key")
            self._scales.update(heading.scales)
        self._count(len(rows) - above, record, name, path)

        section = ""
        for place, row in enumerate(rows[above:], above):
            if not any(row[1:]):
                section = row[0]
            child = record.child(f"{path}[{place}]")
            if section and any(row[1:]):
                child.own_labels["section"] = label(section[:LONGEST_LABEL])
            for column, (title, cell) in enumerate(zip(headings, row, strict=False)):
                is_row_heading = column == 0 and not layouts.is_quantity(cell)
                key = "row" if is_row_heading else title or f"column {column}"
                cell_path = f"{child.path}.{title}" if title else f"{child.path}[{column}]"
                self._cell(cell, child, title[:LONGEST_LABEL], cell_path, key)

    def _text(self, text: str, record: Record, name: str, path: str) -> None:
        if "\n" in text.strip():
            lines = text.splitlines()
            filled = sum(1 for line in lines if line.strip())
            for count in {len(lines), filled, len(_LIST_ITEM.findall(text)) or filled}:
                self._count(count, record, name, path)
        title = ""
        for block in layouts.blocks(text, self.headings):
            if isinstance(block, layouts.Table):
                self._table(block.rows, record, name, path)
            elif isinstance(block, layouts.Pairs):
                child = record.child(path)
                if title:
                    child.own_labels["title"] = label(title)
                pairs = {key: _json_or_text(value) for key, value in block.values.items()}
                self._object(pairs, child, "", path, depth=MAX_DEPTH // 2)
            else:
                self._prose(block, record, name, path)
            is_title = isinstance(block, str) and block.count(" ") < _MOST_WORDS_IN_A_VALUE
            title = str(block).strip("#*: ")[:LONGEST_LABEL] if is_title else ""

    def _prose(self, text: str, record: Record, name: str, path: str) -> None:
        """Each clause is a record, which is known by the ids in it, or else by the last in its sentence."""
        self._scales.update(stated_scales(text))
        text = normalise(text)
        mentions = scan(text)
        if not mentions:
            return
        sentence_starts = {0, *(match.end() for match in SENTENCE_BREAK.finditer(text))}
        starts = sorted(sentence_starts.union(match.end() for match in CLAUSE_BREAK.finditer(text)))
        by_clause: dict[int, list[Mention]] = {}
        for mention in mentions:
            by_clause.setdefault(bisect_right(starts, mention.start) - 1, []).append(mention)

        subject, sentence = "", 0
        for place, (start, end) in enumerate(zip(starts, [*starts[1:], len(text)], strict=True)):
            if start in sentence_starts:
                subject, sentence = "", start
            if place not in by_clause:
                continue
            ids = [text[m.start : m.end] for m in by_clause[place] if m.kind == "id" and not m.minor]
            subject = " ".join(ids)[:LONGEST_LABEL] or subject
            clause = record.child(path)
            if subject:
                clause.own_labels["subject"] = label(subject)
            # Parallel clauses are told apart by their endings: "60% in Norway, 43% in Sweden".
            ending = _ENDING.search(text, max(start, end - _NEARBY), end)
            if ending and ending.start() >= by_clause[place][0].end:
                clause.own_labels[f"{ending['preposition']}@{sentence}"] = label(ending["object"])
            for mention in by_clause[place]:
                around = text[max(start, mention.start - _NEARBY) : min(end, mention.end + _NEARBY)]
                self._add(mention, text, clause, Label(f"{name} {around}".strip()), path, "prose")

    # Fields

    def _add(self, mention: Mention, text: str, record: Record, name: Label, path: str, form: Form) -> Field:
        written = text[mention.start : mention.end]
        field = Field(mention, written, record, name, path, form, mention.is_negative)
        self.fields.append(field)
        if DIGIT_SPACE in written or (" " in written and mention.amounts and written[-1].isdigit()):
            # Spaces may group one number's digits, or part several numbers.
            parted = re.sub(r"\s", ";", written)
            self.fields += [
                Field(m, parted[m.start : m.end], record, name, path, "key", is_reread=True)
                for m in scan(parted)
            ]
        return field

    def _add_all(self, text: Label, record: Record, name: Label, path: str, form: Form) -> list[Field]:
        return [self._add(mention, text.text, record, name, path, form) for mention in text.mentions]

    def _count(self, count: int, record: Record, name: str, path: str) -> None:
        mention = Mention("figure", 0, 0, provides=(f"count:{count}",), integer=str(count))
        self.fields.append(Field(mention, str(count), record, label(name), f"len({path})", "count"))


def _are_alike(values: list[Any]) -> bool:
    """They are several objects with the same keys."""
    first = values[0] if len(values) > 1 else None
    return isinstance(first, dict) and all(
        isinstance(it, dict) and it.keys() == first.keys() for it in values
    )


def _is_row(item: Any) -> bool:
    return isinstance(item, list) and len(item) > 1 and not any(isinstance(it, dict | list) for it in item)


def _headings_in(data: dict[str, Any]) -> Any:
    return data.get("columns") or data.get("headers") or data.get("header")


def _with_headings_on_rows(data: dict[str, Any]) -> dict[str, Any]:
    """`{"columns": [...], "rows": [[...]]}` is one table."""
    headings = _headings_in(data)
    for key in ("rows", "data", "values"):
        rows = data.get(key)
        if _is_row(headings) and isinstance(rows, list) and rows and all(map(_is_row, rows)):
            return data | {key: [_Row(zip(map(str, headings or ()), row, strict=False)) for row in rows]}
    return data


def _json_or_text(value: str) -> Any:
    return parse_json(value) if value[:1] in ("{", "[") else value
