"""A report as one page that loads nothing and runs nothing. All that others wrote is escaped."""

from collections.abc import Iterator
from html import escape
from typing import Any

from earnest.cli.saving.report import Report
from earnest.cli.saving.tables import Table
from earnest.core.claims import origin_text
from earnest.support.charts.svg import svg
from earnest.support.text import clip, visible
from earnest.support.values import as_text
from earnest.web.report import Piece, is_markdown, pieces

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_STYLE = """
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem; }
body { overflow-wrap: break-word; }
h1 { font-size: 1.4rem; line-height: 1.3; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
.status, .note { border-left: 4px solid #2e8540; background: #8881; padding: .5rem .8rem; }
.not-ok { border-color: #d1242f; }
.note { border-color: #e69f00; }
.answer { overflow-x: auto; }
table { border-collapse: collapse; }
th, td { border-bottom: 1px solid #8885; padding: .3rem .8rem; text-align: left; }
.right { text-align: right; font-variant-numeric: tabular-nums; }
pre { white-space: pre-wrap; }
code { font-size: .85em; }
figure { margin: 1.5rem 0; }
svg { max-width: 100%; height: auto; }
figcaption, footer { font-size: .85rem; opacity: .8; }
"""


def as_html(report: Report) -> str:
    lines = [
        "<!doctype html>",
        '<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(clip(report.task, 100))}</title><style>{_STYLE}</style></head><body><main>",
        *_body(report),
        f"</main><footer>Run <code>{_text(report.result.run_id)}</code></footer></body></html>\n",
    ]
    return "\n".join(lines)


def _body(report: Report) -> Iterator[str]:
    result = report.result
    kind = "status" if result.ok else "status not-ok"
    yield f"<h1>{_text(report.task)}</h1>"
    yield f'<p class="{kind}"><strong>{_text(report.verdict)}.</strong> {_text(result.detail)}</p>'
    yield from (f'<p class="note">Note: {_text(note)}</p>' for note in result.notes)
    yield f'<div class="answer">{_answer(report)}</div>'
    for figure in report.figures:
        caption = f"<figcaption>Drawn from <code>{_text(figure.origin)}</code></figcaption>"
        yield f"<figure>{svg(figure.chart)}{caption}</figure>"
    if report.sources:
        yield "<h2>Sources</h2><ul>"
        for source in report.sources:
            claims = f"{_text(source.claims)} ← " if source.claims else ""
            yield f"<li>{claims}<code>{_text(source.origin)}</code></li>"
        yield "</ul>"


def _answer(report: Report) -> str:
    answer = report.result.answer
    if report.table and report.is_only_a_table:
        return _table(report.table)
    if is_markdown(answer):
        return "".join(map(_piece, pieces(answer, report.claims)))
    return f"<pre>{_text(answer)}</pre>"


def _piece(piece: Piece) -> str:
    if piece.kind == "close":
        return f"</{piece.text}>"
    if piece.kind != "text":
        align = ' class="right"' if piece.align == "right" else ""
        number = f' value="{_text(piece.number)}"' if piece.number else ""
        return f"<{piece.text}{align}{number}>"
    if piece.claim and piece.claim.status == "untraced":
        return f'<mark title="Untraced: {_text(origin_text(piece.claim))}">{_text(piece.text)}</mark>'
    return _text(piece.text)


def _table(table: Table) -> str:
    classes = [' class="right"' if type(cell) in (int, float) else "" for cell in table.rows[0].values()]

    def line(tag: str, cells: list[Any]) -> str:
        texts = ["" if cell is None else _text(as_text(cell)) for cell in cells]
        return "".join(f"<{tag}{kind}>{text}</{tag}>" for kind, text in zip(classes, texts, strict=True))

    body = "".join(f"<tr>{line('td', list(row.values()))}</tr>\n" for row in table.rows)
    return f"<table><thead><tr>{line('th', table.columns)}</tr></thead><tbody>\n{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(visible(text))
