"""A report as the files that a name's suffix asks for."""

from collections.abc import Iterable
from pathlib import Path

from earnest.cli.saving import spreadsheets
from earnest.cli.saving.html import as_html
from earnest.cli.saving.markdown import as_markdown
from earnest.cli.saving.report import Report
from earnest.cli.saving.tables import Table
from earnest.support.charts.svg import svg


class NotSaved(Exception):
    """Why this answer does not fit this format."""


def files_for(report: Report, path: Path, chart_paths: Iterable[Path]) -> dict[Path, bytes]:
    """Each file's content. Charts that lie beside the file come first, so that it never links to nothing."""
    charts = [svg(figure.chart).encode() for figure in report.figures]
    match path.suffix.lower():
        case ".html":
            return {path: as_html(report).encode()}
        case ".md":
            beside = {name: chart for chart, name in zip(charts, chart_paths, strict=False)}
            return beside | {path: as_markdown(report, [each.name for each in beside]).encode()}
        case ".svg":
            if not charts:
                raise NotSaved(report.why_no_chart)
            return dict(zip(chart_paths, charts[:-1], strict=False)) | {path: charts[-1]}
        case ".csv":
            return {path: spreadsheets.as_csv(_whole_table(report))}
        case _:
            return {path: spreadsheets.as_xlsx(_whole_table(report), report)}


def _whole_table(report: Report) -> Table:
    if not report.table:
        raise NotSaved("the answer is no table, so it needs .md or .html")
    if report.table.is_cut_short:
        raise NotSaved(f"the query gave only its first {len(report.table.rows):,} rows")
    return report.table
