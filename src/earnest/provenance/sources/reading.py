"""Reading one source into records and fields. No value is lost where its layout is not understood.

A long list, table or text is only skimmed. It becomes a `Series`, whose items are read when they are wanted.
"""

import re
from collections.abc import Mapping
from typing import Any

from earnest.core.claims import Source
from earnest.core.display import CUT
from earnest.provenance.mentions.scanning import normalise, scan, without_escapes
from earnest.provenance.sources import cells, layouts, prose
from earnest.provenance.sources.fragments import DECODER, fragments
from earnest.provenance.sources.gathering import Gathering
from earnest.provenance.sources.records import LONGEST_LABEL, Label, Record, label
from earnest.provenance.sources.scales import stated_scales
from earnest.provenance.sources.skimming import Skim
from earnest.support.tangles import MAX_DEPTH

_LIST_ITEM = re.compile(r"\n[ \t]*+(?:\d{1,3}[.)]|[-*•]) ")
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


class Reading(Gathering):
    """The records and fields of one text. A page of a larger result is given the `headings` of that.

    `place` is that of the source among the others.
    """

    def __init__(
        self, source: Source, text: str, headings: Mapping[int, list[str]] | None = None, place: int = 0
    ) -> None:
        super().__init__(source, place)
        self.headings = dict(headings or {})
        """If the text is cut: those of its latest table of each width, for rows that have lost theirs."""
        self._is_cut = source.tool == "read_result" or CUT in text

        arguments = parse_json(source.arguments or source.fed)
        self.arguments: dict[str, Any] = arguments if isinstance(arguments, dict) else {}
        # A result is about what it was asked for, even if it does not say so again.
        for key, value in self.arguments.items():
            if isinstance(value, str) and len(value) <= LONGEST_LABEL:
                self.root.own_labels[key] = label(value)

        data = parse_json(text)
        if data is not text or '"' not in text:
            self._value(data, self._child(self.root, ""), name="", path="", depth=0)
        elif self._is_cut:
            self._cut_json(text, self._child(self.root, ""))
        else:  # It may be JSON that a tool cut short.
            self._value(without_escapes(text), self._child(self.root, ""), name="", path="", depth=0)
        self._settle()

    # JSON

    def _cut_json(self, text: str, record: Record) -> None:
        for fragment in fragments(text):
            if isinstance(fragment, str):
                self._text(without_escapes(fragment), record, name="", path="")
                continue
            if isinstance(fragment, dict) and _is_row(_headings_in(fragment)):
                self.headings[len(_headings_in(fragment))] = list(map(str, _headings_in(fragment)))
            self._value(fragment, self._child(record, _PART), name="", path=_PART, depth=0)

    def _count(self, length: int, record: Record, name: str, path: str) -> None:
        if path != _PART:  # How many happen to be shown is no count of anything.
            self._add_count(length, record, name, path)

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
        if layouts.has_only_containers(data):
            self._count(len(data), record, name, path)
            if layouts.are_alike(list(data.values())):
                self._keyed_records(list(data.items()), record, name, path, depth)
                return
        for key, value in _with_headings_on_rows(data).items():
            inner_path = f"{path}.{key}" if path else key
            key_label = label(key[:LONGEST_LABEL])
            if key_label.mentions:
                for field in self._add_all(key_label, record, label(name), inner_path, form="key"):
                    field.is_reread = isinstance(data, _Row)
            if key_label.names_a_record:
                child = self._child(record, inner_path)
                child.own_labels["key"] = key_label
                self._value(value, child, "" if isinstance(value, dict) else name, inner_path, depth)
            else:
                self._value(value, record, layouts.name_under(name, key), inner_path, depth)

    def _keyed_records(
        self, members: list[tuple[str, Any]], record: Record, name: str, path: str, depth: int
    ) -> None:
        def read(place: int) -> None:
            key, value = members[place]
            child = self._child(record, f"{path}.{key}" if path else key)
            child.own_labels["key"] = key_label = label(key[:LONGEST_LABEL])
            self._add_all(key_label, record, label(name), child.path, form="key")
            self._value(value, child, "", child.path, depth)

        def skim(skimmed: Skim) -> None:
            for place, (key, value) in enumerate(members):
                skimmed.add_text(place, key[:LONGEST_LABEL], "key", "label")
                skimmed.add_json(place, value, "")

        self._each(record, members, read, skim)

    def _list(self, items: list[Any], record: Record, name: str, path: str, depth: int) -> None:
        self._count(len(items), record, name, path)
        if len(items) > 1 and all(map(_is_row, items)):
            rows: layouts.Grid = [tuple("" if it is None else str(it).strip() for it in row) for row in items]
            self._table(rows, record, name, path)
            return

        def read(place: int) -> None:
            item, child = items[place], self._child(record, f"{path}[{place}]")
            self._value(item, child, "" if isinstance(item, dict) else name, child.path, depth)

        def skim(skimmed: Skim) -> None:
            for place, item in enumerate(items):
                skimmed.add_json(place, item, "" if isinstance(item, dict) else name)

        written = [list(row.values()) for row in items] if items and isinstance(items[0], _Row) else items
        self._each(record, written, read, skim)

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
        is_quantity = cells.is_quantity(cell, heading)
        if text.lower() in cells.YES_OR_NO:
            record.flags[name] = cells.YES_OR_NO[text.lower()]
        elif not is_quantity and text:
            record.own_labels[key or name] = cell
            self._scales.update(cell.scales)

        if cells.is_prose(text):
            self._prose(text, record, name, path)
        elif is_quantity:
            field = self._add(cell.mentions[0], text, record, heading, path, "data")
            field.is_negative |= cells.is_in_brackets(cell)
            field.scales = heading.scales
            field.unit_text = text[field.mention.end :]
        else:
            for mention in cell.mentions:
                form = cells.form_of(mention, cell, heading, heads_a_row=key == "row")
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
        self._rows(rows[above:], headings, record, path, first_place=above)

    def _rows(
        self, rows: layouts.Grid, headings: list[str], record: Record, path: str, first_place: int
    ) -> None:
        sections = layouts.sections(rows)

        def read(place: int) -> None:
            child = self._child(record, f"{path}[{first_place + place}]")
            if sections[place]:
                child.own_labels["section"] = label(sections[place])
            for column, (title, cell) in enumerate(zip(headings, rows[place], strict=False)):
                is_row_heading = column == 0 and not layouts.is_quantity(cell)
                key = "row" if is_row_heading else title or f"column {column}"
                cell_path = f"{child.path}.{title}" if title else f"{child.path}[{column}]"
                self._cell(cell, child, title[:LONGEST_LABEL], cell_path, key)

        def skim(skimmed: Skim) -> None:
            if any(sections):
                skimmed.add_column("section", "label", sections)
            for column, title in enumerate(headings):
                texts = [row[column] if column < len(row) else "" for row in rows]
                skimmed.add_column(title[:LONGEST_LABEL], "cell" if column else "first cell", texts)

        self._each(record, rows, read, skim)

    def _text(self, text: str, record: Record, name: str, path: str) -> None:
        if not text:
            return
        if "\n" in text.strip():
            lines = text.splitlines()
            filled = sum(map(bool, map(str.strip, lines)))
            for length in {len(lines), filled, len(_LIST_ITEM.findall(f"\n{text}")) or filled}:
                self._count(length, record, name, path)
        run: list[layouts.Pairs | layouts.Passage] = []
        for block in layouts.blocks(text, self.headings):
            if isinstance(block, layouts.Table):
                self._blocks(run, record, name, path)
                self._table(block.rows, record, name, path)
                run = []
            else:
                run.append(block)
        self._blocks(run, record, name, path)

    def _blocks(
        self, blocks: list[layouts.Pairs | layouts.Passage], record: Record, name: str, path: str
    ) -> None:
        def read(place: int) -> None:
            block = blocks[place]
            if not isinstance(block, layouts.Pairs):
                self._prose(block[1], record, name, path, offset=block[0])
                return
            child = self._child(record, path)
            if block.title:
                child.own_labels["title"] = label(block.title)
            self._object(_parsed(block), child, "", path, depth=MAX_DEPTH // 2)

        def skim(skimmed: Skim) -> None:
            for place, block in enumerate(blocks):
                if isinstance(block, layouts.Pairs):
                    skimmed.add_text(place, block.title, "title", "label")
                    skimmed.add_json(place, _parsed(block), "")
                else:
                    skimmed.add_text(place, block[1], name, "prose")

        self._each(
            record, [it.values if isinstance(it, layouts.Pairs) else it[1] for it in blocks], read, skim
        )

    def _prose(self, text: str, record: Record, name: str, path: str, offset: int = 0) -> None:
        """Each clause is a record."""
        self._scales.update(stated_scales(text))
        text = normalise(text)
        for start, end, mentions, labels in prose.clauses(text, scan(text), offset):
            clause = self._child(record, path)
            clause.own_labels = labels
            for mention in mentions:
                first, last = max(start, mention.start - prose.NEARBY), min(end, mention.end + prose.NEARBY)
                self._add(mention, text, clause, Label(f"{name} {text[first:last]}".strip()), path, "prose")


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


def _parsed(pairs: layouts.Pairs) -> dict[str, Any]:
    return {key: parse_json(it) if it[:1] in ("{", "[") else it for key, it in pairs.values.items()}
