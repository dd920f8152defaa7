"""Text files as numbered rows of cells, whatever their encoding and separator."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from earnest.support.encoding import Encoding, decode, detect_encoding
from earnest.tools._tables.cells import GAP, Row, is_number
from earnest.tools._tables.notes import Notes
from earnest.tools._tables.options import Options, Unreadable

MAX_LINE = 10_000_000
MAX_JSON_LINE = 200_000_000
_SAMPLE_BYTES = 4096
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_QUOTED = r'"(?:[^"]|"")*+"'
_ESCAPED = r'"(?:[^"\\]|\\.)*+"'
_PASS_ENCODING = "pass its encoding, such as encoding='cp1251' or 'shift_jis', or save it as UTF-8"


def lines(path: Path, options: Options, notes: Notes) -> Iterator[str]:
    """A file's lines, one at a time. Its start gives the encoding, as a file may be too large to hold."""
    if "encoding" in options:
        encoding, errors = Encoding(options["encoding"]), "strict"
    else:
        encoding, errors = _encoding_of_start(path), "surrogateescape"
    later: Encoding | None = None
    with path.open(encoding=encoding.name, errors=errors) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    line = _whole_json(line, number, file)
                if line.isascii():
                    yield line
                    continue
                line, used = line.lstrip("\ufeff"), encoding
                if _UNDECODED.search(line):  # The start did not show it: the first accent may come late.
                    raw = line.encode(encoding.name.removesuffix("-sig"), errors)
                    later = later or detect_encoding(raw)
                    line, used = raw.decode(later.name), later
                if used.is_assumed:
                    notes.add(number, f"not in UTF-8, read as {used.label}; the encoding option sets another")
                yield line
        except UnicodeError as error:
            raise Unreadable(f"it is not {(later or encoding).label} text; {_PASS_ENCODING}") from error


def _whole_json(start: str, number: int, file: TextIO) -> str:
    """A very long line. Only JSON may have one, as programs write all of it on its first."""
    limit = MAX_LINE
    if number == 1 and start.startswith(("[", "{")):
        limit = MAX_JSON_LINE
    line = start + file.readline(limit - len(start))
    if len(line) == limit:
        raise Unreadable(f"line {number} is over {limit:,} characters; save one row a line")
    return line


def _encoding_of_start(path: Path) -> Encoding:
    with path.open("rb") as file:
        # The sample ends with a line, as half of a character would pass for another encoding.
        start, encoding = decode(file.read(_SAMPLE_BYTES) + file.readline(MAX_LINE))
    if len(_CONTROL.findall(start)) > len(start) / 50:
        raise Unreadable("it is not a table; save it as CSV, JSON, Parquet or xlsx")
    return encoding


def is_utf_8(path: Path, options: Options) -> bool:
    """Whether the file is said to be UTF-8, or starts as if it were."""
    name = options.get("encoding") or _encoding_of_start(path).name
    return codecs.lookup(name).name in ("utf-8", "utf-8-sig")


def is_blank(line: str) -> bool:
    """Whether a line is empty, or is a Markdown fence round the table."""
    return not line.strip() or line.startswith("```")


def head(path: Path, options: Options) -> list[str]:
    filled = (line.strip(" \n") for line in lines(path, options, Notes()) if not is_blank(line))
    return list(islice(filled, 100))


def find_separator(start: list[str]) -> str:
    """The separator that gives most lines the same number of cells. A comma loses ties: numbers hold it."""
    if not start:
        return "\t"
    header, *rest = start
    declared = re.match(r'"?sep=(.)', header)
    if declared:
        return declared[1]
    if "," not in header and all(is_number(line) or GAP.fullmatch(line) for line in rest):
        return ";" if ";" in header else "\t"  # One column, whose commas belong to its numbers.

    def agreement(separator: str) -> int:
        standard = "\n".join(_with_doubled_quotes(line, separator) for line in start)
        unquoted = re.sub(r'"[^"]*"', "", standard).split("\n")
        counts = Counter(line.count(separator) for line in unquoted)
        return max((lines for count, lines in counts.items() if count), default=0)

    best = max("\t;|,", key=agreement)
    if best in header or agreement(best) > len(start) / 2:
        return best
    if best in start[-1] and agreement(best) > 1:  # A short table below a long preamble.
        return best
    return "\t"


def delimited(source: Iterator[str], separator: str) -> Iterator[Row]:
    latest = ""

    def remembered() -> Iterator[str]:
        nonlocal latest
        for line in source:
            latest = _with_doubled_quotes(line, separator)
            yield latest

    reader = csv.reader(remembered(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                limit = f"{csv.field_size_limit():,} characters"
                raise Unreadable(
                    f"a cell on line {number} is over {limit}; close its quote or cut it"
                ) from error
            if reader.line_num > number or latest.count('"') % 2:
                raise Unreadable(f"a quote on line {number} is not closed; close or remove it") from error
            cells = next(csv.reader([latest], delimiter=separator, skipinitialspace=True))
        if reader.line_num == number and is_blank(latest):
            yield number, []
        elif not (number == 1 and re.match('"?sep=', latest)):
            yield number, cells


def _with_doubled_quotes(line: str, separator: str) -> str:
    """The line as standard CSV, if its quotes only pair up when a backslash escapes them."""
    if '\\"' not in line:
        return line
    between = re.escape(separator)

    def is_made_of(quoted: str) -> bool:
        cell = f'(?: *+{quoted} *+|[^"{between}]*+)'
        return bool(re.fullmatch(f"{cell}(?:{between}{cell})*+", line.rstrip("\n")))

    if is_made_of(_QUOTED) or not is_made_of(_ESCAPED):
        return line
    return re.sub(_ESCAPED, lambda cell: re.sub(r'\\(["\\])', _unescaped, cell[0]), line)


def _unescaped(escape: re.Match[str]) -> str:
    return escape[1].replace('"', '""')
