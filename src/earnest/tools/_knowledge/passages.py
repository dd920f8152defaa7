"""Cutting a text into passages. A table is cut only between rows, and each part has its header."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from earnest.support.documents.content import are_headings

PASSAGE_LENGTH = 900  # About what the embedding model was trained on.
_LONGEST_ROW = 4000
_LONGEST_CAPTION = 200
_MOST_SUBHEADINGS = 2
# Where to end a passage, best first: at a heading, a paragraph, a sentence, a line or a word.
_BREAKS = [re.compile(end) for end in (r"\n(?=#{1,6} )", r"\n\n", r"[.!?]\s|[。！？]", r"\n", r"\s")]
_RULE = re.compile(r"[ |:]*+-[ |:-]*+")


def passages_of(text: str) -> Iterator[str]:
    text = text.replace("\r\n", "\n")
    if len(text) <= PASSAGE_LENGTH:
        yield from _of_prose(text)
        return
    prose: list[str] = []
    for has_bars, group in groupby(text.split("\n"), key=lambda line: "|" in line):
        lines = list(group)
        header_lines = _header_lines(lines) if has_bars else 0
        if not header_lines:
            prose += lines
            continue
        before, caption = _split_off_caption("\n".join(prose))
        yield from _of_prose(before)
        header = "\n".join(lines[:header_lines])
        yield from _of_table(f"{caption}\n\n{header}".lstrip(), lines[header_lines:])
        prose = []
    yield from _of_prose("\n".join(prose))


def passages_of_records(text: str) -> Iterator[str]:
    """For a CSV or TSV file, whose first line names the columns."""
    header, *rows = text.strip().splitlines() or [""]
    return _of_table(header, rows) if rows else _of_prose(header)


def _header_lines(lines: list[str]) -> int:
    """How many of these lines head a table. None do if they are no table."""
    if len(lines) > 2 and _RULE.fullmatch(lines[1]):
        count = 2
    elif len(lines) > 2 and all(line.lstrip().startswith("|") for line in lines):
        count = 1
    else:
        return 0
    above = lines[0]
    for line in lines[count : count + _MOST_SUBHEADINGS][: len(lines) - count - 1]:
        if not _has_groups(above) or not are_headings(_cells(line)):
            break
        above, count = line, count + 1
    return count


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def _has_groups(line: str) -> bool:
    """Whether a heading spans several columns, so that the row below may name each of them."""
    return any(cell in (before, "") for before, cell in pairwise(_cells(line)))


def _split_off_caption(prose: str) -> tuple[str, str]:
    """A short paragraph above a table, such as a heading, says what the table is about."""
    before, _, last = prose.rstrip().rpartition("\n\n")
    if len(last) > _LONGEST_CAPTION:
        return prose, ""
    return before, last


def _of_table(header: str, rows: Sequence[str]) -> Iterator[str]:
    if len(header) > _LONGEST_ROW:
        yield from _of_prose("\n".join([header, *rows]))
        return
    room = max(PASSAGE_LENGTH - len(header), len(header))  # A long header must not multiply the text.
    part = ""
    for row in rows:
        for piece in [row] if len(row) <= _LONGEST_ROW else _of_prose(row):
            if part and len(part) + len(piece) >= room:
                yield header + part
                part = ""
            part += f"\n{piece}"
    yield header + part


def _of_prose(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + PASSAGE_LENGTH
        if end < len(text):
            earliest = start + PASSAGE_LENGTH // 3
            found = ([match.end() for match in kind.finditer(text, earliest, end)] for kind in _BREAKS)
            end = next((ends[-1] for ends in found if ends), end)
        passage = text[start:end].strip()
        if passage:
            yield passage
        start = end
