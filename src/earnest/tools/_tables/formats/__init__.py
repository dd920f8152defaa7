"""The tables in a file, as numbered rows of text.

The content tells the format, as exports are often misnamed.
"""

import dataclasses
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from earnest.support.errors import choices
from earnest.tools._tables.formats import archives, opendocument, records, text, webpage, workbook
from earnest.tools._tables.formats.sources import Delimited, Parquet, Sheet, Source
from earnest.tools._tables.options import Options, Unreadable

_TABLE_NAME = re.compile(r".*\.([ctp]sv|tab|jsonl?|ndjson|parquet|xls[xm]?|ods|gz|bz2|xz|zip)", re.IGNORECASE)
"""The files of a folder or an archive that are taken to be tables."""

_EXPORT = "export the table as CSV"
_REFUSED = {
    b"%PDF": f"a PDF; {_EXPORT}",
    b"SQLite format 3": "a SQLite database; pass sqlite:///PATH to database() or --database",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it first",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
    b"{\\rtf": f"an RTF document; {_EXPORT}",
}
_REFUSED_ZIPS = {
    "xl/workbook.bin": "an xlsb workbook; save it as xlsx",
    "word/document.xml": f"a Word document; {_EXPORT}",
    "ppt/presentation.xml": f"a PowerPoint file; {_EXPORT}",
    "Index/Document.iwa": f"a Numbers file; {_EXPORT}",
}
_HTML = re.compile(r"<(!doctype html|html|head|body|meta|style|div|h[1-6]|p|table)[\s>]", re.IGNORECASE)
_XML = re.compile(r"<\?xml|<!--|<!DOCTYPE|<([\w:.-]+)(\s[^<>]*)?>\s*<")


def is_table_name(name: str) -> bool:
    return bool(_TABLE_NAME.fullmatch(name))


def stem_of(name: str) -> str:
    """A file's name without its extension, or without both in sales.csv.gz."""
    return Path(re.sub(r"(?i)(?<=.)\.(gz|bz2|xz|zip)$", "", name)).stem


def sources(path: Path, options: Options, scratch: Path, is_unpacked: bool = False) -> Iterator[Source]:
    """Each table in a file. Archives are unpacked into `scratch`."""
    with path.open("rb") as file:
        start = file.read(512)
    for signature, refusal in _REFUSED.items():
        if start.startswith(signature):
            raise Unreadable(f"it is {refusal}")
    if start[257:262] == b"ustar":
        raise Unreadable("it is a tar archive; unpack it first")
    if start.startswith(b"PAR1"):
        yield Parquet(path=path)
    elif start.startswith(b"\xd0\xcf\x11\xe0"):
        yield from _chosen(workbook.xls_sheets(path, options), options)
    elif start.startswith(b"PK\x03\x04"):
        yield from _in_zip(path, options, scratch, is_unpacked)
    elif archives.is_compressed(start):
        _refuse_nesting(is_unpacked)
        yield from sources(archives.decompress(path, scratch), options, scratch, is_unpacked=True)
    else:
        yield from _in_text(path, options)


def _in_text(path: Path, options: Options) -> Iterator[Source]:
    start = text.head(path, options)
    opening = "\n".join(start).lstrip()
    if records.is_json(start):
        yield from records.tables(path, options)
    elif opening.startswith("<") and _HTML.search(opening[:2000]) and "<Workbook" not in opening[:2000]:
        yield from _chosen(webpage.sheets(path, options), options)
    elif _XML.match(opening):
        raise Unreadable(f"it is XML; {_EXPORT}")
    else:
        separator = options.get("separator") or text.find_separator(start)
        # Where commas mark decimals, spreadsheets separate cells with something else.
        has_points_only = separator != ";" and not re.search(r"\d,\d", opening)
        usual_mark = "." if separator == "," or has_points_only else ""
        yield Delimited(path=path, separator=separator, usual_mark=usual_mark)


def _in_zip(path: Path, options: Options, scratch: Path, is_unpacked: bool) -> Iterator[Source]:
    with archives.opened_zip(path) as archive:
        names = archive.namelist()
        for name, refusal in _REFUSED_ZIPS.items():
            if name in names:
                raise Unreadable(f"it is {refusal}")
        if "[Content_Types].xml" in names:
            yield from _chosen(workbook.xlsx_sheets(path, options), options)
        elif "content.xml" in names:
            yield from _chosen(opendocument.sheets(archive, options), options)
        else:
            _refuse_nesting(is_unpacked)
            yield from _in_members(archive, options, scratch)


def _in_members(archive: zipfile.ZipFile, options: Options, scratch: Path) -> Iterator[Source]:
    files = archives.files_in(archive)
    wanted = [name for name in files if is_table_name(name) or len(files) == 1]
    if not wanted:
        raise Unreadable("it is a zip archive with no table in it; pass a CSV, JSON, Parquet or Excel file")
    for name in wanted:
        try:
            for source in sources(archives.extract(archive, name, scratch), options, scratch, True):
                source.notes.add_skipped([other for other in files if other not in wanted], "the archive")
                yield dataclasses.replace(source, name=".".join(filter(None, [stem_of(name), source.name])))
        except Unreadable as error:
            raise Unreadable(f"in its file {name!r}, {error}") from error


def _refuse_nesting(is_unpacked: bool) -> None:
    if is_unpacked:
        raise Unreadable("it is an archive inside an archive; unpack it first")


def _chosen(sheets: list[Sheet], options: Options) -> list[Sheet]:
    """The sheet asked for, or else the visible ones that hold more than a line."""
    if not sheets:
        raise Unreadable("it has no sheet of cells; export it again")
    if "sheet" in options:
        wanted = str(options["sheet"])  # The command line reads sheet=2024 as a number.
        named = [sheet for sheet in sheets if sheet.name == wanted]
        if not named:
            names = [sheet.name for sheet in sheets]
            raise Unreadable(f"it has no sheet {wanted!r}; use {choices(wanted, names)}")
        return named
    filled = [sheet for sheet in sheets if sheet.has_two_rows()]
    shown = [sheet for sheet in filled if not sheet.is_hidden] or filled or sheets[:1]
    hidden = [sheet.name for sheet in filled if sheet not in shown]
    for sheet in shown:
        sheet.notes.add_skipped(hidden, "the workbook, as hidden")
    return shown
