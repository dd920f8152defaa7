"""Excel's workbooks. Both readers give a cell's number format, without which 12% would be 0.12."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import IO, Any

from earnest.support.errors import require
from earnest.tools._tables.cells import Row
from earnest.tools._tables.formats.grids import shown, trimmed
from earnest.tools._tables.formats.sources import Merge, Sheet
from earnest.tools._tables.options import Options, Unreadable

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"</(?:\w+:)?f>(?!\s*<(?:\w+:)?v>[^<])")
"""A formula that may have no saved value."""


def xlsx_sheets(path: Path, options: Options) -> list[Sheet]:
    sheets = []
    with _failing_as("xlsx"):
        saved, written = _open_xlsx(path, saved_values=True), None
        for entry, relation in saved.parser.find_sheets():
            if "chartsheet" in relation.Type:
                continue
            with saved.archive.open(relation.target) as xml:
                merges, lacks_values = _survey(xml)
            formulas = None
            if lacks_values:
                written = written or _open_xlsx(path, saved_values=False)
                formulas = written.wb[entry.name]
            read = partial(_xlsx_rows, saved.wb[entry.name], formulas, options.get("decimal", "."))
            sheets.append(
                Sheet(name=entry.name, read=read, merges=merges, is_hidden=entry.state != "visible")
            )
    return sheets


def _open_xlsx(path: Path, saved_values: bool) -> Any:
    excel = require("openpyxl.reader.excel", "tables")
    # Its warnings are about styles and drawings, which are not read.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    reader = excel.ExcelReader(io.BytesIO(path.read_bytes()), read_only=True, data_only=saved_values)
    reader.read()
    return reader


def _survey(xml: IO[bytes]) -> tuple[list[Merge], bool]:
    """A sheet's merges, which openpyxl omits when it streams, and whether a formula may lack its value."""
    boundaries = require("openpyxl.utils", "tables").range_boundaries
    ranges: set[bytes] = set()
    lacks_values, overlap = False, b""
    while block := xml.read(1 << 20):
        block = overlap + block
        whole = block[: block.rfind(b"<") + 1]  # A range at the very end may be cut short.
        ranges.update(_MERGE.findall(whole))
        lacks_values = lacks_values or bool(_FORMULA.search(block))
        overlap = block[-200:]
    corners = (boundaries(cells.decode()) for cells in ranges)
    merges = [
        Merge(top, left - 1, bottom - top + 1, right - left + 1) for left, top, right, bottom in corners
    ]
    return merges, lacks_values


def _xlsx_rows(saved: Any, formulas: Any, mark: str) -> Iterator[Row]:
    with _failing_as("xlsx"):
        written_rows = repeat(()) if formulas is None else _all_rows(formulas)
        for line, (row, written) in enumerate(zip(_all_rows(saved), written_rows, strict=False), 1):
            cells = [
                "" if cell.value is None else shown(cell.value, cell.number_format, mark) for cell in row
            ]
            for place, cell in enumerate(written):
                if cell.data_type == "f" and row[place].value is None and row[place].data_type == "n":
                    cells[place] = "#FORMULA WITH NO SAVED VALUE"
            yield line, trimmed(cells)


def _all_rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some programs record a size that is too small.
    return sheet.iter_rows()


def xls_sheets(path: Path, options: Options) -> list[Sheet]:
    xlrd = require("xlrd", "tables")
    with _failing_as("xls"):
        book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    return [
        Sheet(
            name=sheet.name,
            read=partial(_xls_rows, xlrd, sheet, options.get("decimal", ".")),
            merges=[
                Merge(top + 1, left, end - top, right - left) for top, end, left, right in sheet.merged_cells
            ],
            is_hidden=bool(sheet.visibility),
        )
        for sheet in book.sheets()
    ]


def _xls_rows(xlrd: Any, sheet: Any, mark: str) -> Iterator[Row]:
    book = sheet.book

    def text_of(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return shown(bool(cell.value), "", mark)
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return str(moment.time() if cell.value < 1 else moment)
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return shown(cell.value, getattr(style, "format_str", None) or "", mark)

    with _failing_as("xls"):
        for line, row in enumerate(sheet.get_rows(), 1):
            yield line, trimmed([text_of(cell) for cell in row])


@contextmanager
def _failing_as(kind: str) -> Iterator[None]:
    require("openpyxl" if kind == "xlsx" else "xlrd", "tables")
    try:
        yield
    except Exception as error:  # A damaged workbook can fail in any layer: zip, XML or cells.
        raise Unreadable(
            f"it is not a sound {kind} workbook ({error}); save it as xlsx with no password"
        ) from error
