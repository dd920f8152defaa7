"""A table as CSV or xlsx, in which no text becomes a formula or a number."""

import csv
import io
from typing import Any

from earnest.cli.saving.report import Report
from earnest.cli.saving.tables import Table
from earnest.support.errors import UsageError, require
from earnest.support.text import clip, visible
from earnest.support.values import as_text

_STARTS_OF_A_FORMULA = ("=", "+", "-", "@")
_LONGEST_XLSX_CELL = 32_767
_LARGEST_EXACT_IN_XLSX = 10**15


def as_csv(table: Table) -> bytes:
    """Every text is quoted. The byte order mark tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([list(map(_csv_cell, line)) for line in _lines(table)])
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _csv_cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = as_text(value)
    return f"'{text}" if text.lstrip().startswith(_STARTS_OF_A_FORMULA) else text


def as_xlsx(table: Table, report: Report) -> bytes:
    """The table on one sheet, and its status, notes and sources on another."""
    book = require("openpyxl", "tables").Workbook()
    book.active.title = "Answer"
    book.active.freeze_panes = "A2"
    _fill(book.active, _lines(table))
    result = report.result
    about = [
        ["Task", clip(report.task, _LONGEST_XLSX_CELL // 8)],
        ["Status", f"{report.verdict}. {result.detail}"],
        *(["Note", note] for note in result.notes),
        *(["Source", source.origin] for source in report.sources),
        ["Run", result.run_id],
    ]
    _fill(book.create_sheet("About"), about)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _fill(sheet: Any, lines: list[list[Any]]) -> None:
    for row, line in enumerate(lines, 1):
        for column, value in enumerate(line, 1):
            _set(sheet.cell(row, column), value)
    for cells in sheet.iter_cols():
        longest = max(len(str(cell.value)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(longest + 3, 80)


def _set(cell: Any, value: Any) -> None:
    is_exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_EXACT_IN_XLSX)
    if value is None or is_exact:
        cell.value = value
        return
    text = visible(as_text(value))
    if len(text) > _LONGEST_XLSX_CELL:
        raise UsageError(f"xlsx takes {_LONGEST_XLSX_CELL:,} characters in a cell; save it as .csv.")
    cell.value = text
    cell.data_type = "s"  # openpyxl takes a text that starts with = for a formula.
    cell.number_format = "@"  # And Excel would, once the cell is edited.


def _lines(table: Table) -> list[list[Any]]:
    return [table.columns, *(list(row.values()) for row in table.rows)] if table.rows else []
