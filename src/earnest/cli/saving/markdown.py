"""A report as Markdown, in which what others wrote makes no HTML, link or image."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt

from earnest.cli.saving.report import Report, Source
from earnest.cli.saving.tables import Table
from earnest.support.text import visible
from earnest.support.values import as_text

_MARKUP = re.compile(r"[\\`*\[\]<>|&~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARK = re.compile(r"^(\d*)([-+=.)])(?=\s|[-=]|$)")
# Backslashes before the sign are matched too, as an odd number of them would undo the one that is added.
_TAG_OR_LINK = re.compile(r"(\\*)(<(?=\S)|(?<=\])[(:])")


def as_markdown(report: Report, chart_files: list[str]) -> str:
    """The status and notes come first, so that nothing in the answer can hide them."""
    result = report.result
    blocks = [f"# {_text(report.task)}", f"**{_text(report.verdict)}.** {_text(result.detail)}"]
    blocks += [f"> Note: {_text(note)}" for note in result.notes]
    if report.table and report.is_only_a_table:
        blocks.append("\n".join(_table(report.table)))
    elif result.answer:
        blocks.append(_inert(result.answer))
    for figure, name in zip(report.figures, chart_files, strict=True):
        blocks += [f"![{_text(figure.chart.title)}]({quote(name)})", f"Drawn from {_code(figure.origin)}"]
    if report.sources:
        blocks += ["## Sources", "\n".join(map(_source, report.sources))]
    blocks.append(f"Run {_code(result.run_id)}")
    return "\n\n".join(blocks) + "\n"


def _source(source: Source) -> str:
    claims = f"{_text(source.claims)} ← " if source.claims else ""
    return f"- {claims}{_code(source.origin)}"


def _table(table: Table) -> Iterator[str]:
    def line(cells: list[Any]) -> str:
        return f"| {' | '.join('' if cell is None else _text(as_text(cell)) for cell in cells)} |"

    yield line(table.columns)
    yield "|" + "".join("--:|" if type(cell) in (int, float) else "---|" for cell in table.rows[0].values())
    for row in table.rows:
        yield line(list(row.values()))


def _text(text: str) -> str:
    """Text on one line, with no markup."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(visible(text).split()))
    return _BLOCK_MARK.sub(r"\1\\\2", escaped)


def _code(text: str) -> str:
    text = " ".join(visible(text).split())
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _inert(markdown: str) -> str:
    """The same Markdown with its tags and links escaped, outside blocks of code."""
    lines = re.split(r"\r\n?|\n", visible(markdown))
    code: set[int] = set()
    closing = []
    parser = MarkdownIt("commonmark", {"html": False}).disable("reference")
    for token in parser.parse("\n".join([*lines, "", "end"])):
        if token.type in ("fence", "code_block") and token.map:
            code.update(range(*token.map))
            if token.map[1] > len(lines) + 1:  # It was never closed, and would take in what follows.
                closing.append(token.markup)
    escaped = [
        line if number in code else _TAG_OR_LINK.sub(_escape, line) for number, line in enumerate(lines)
    ]
    return "\n".join([*escaped, *closing])


def _escape(found: re.Match[str]) -> str:
    is_escaped = len(found[1]) % 2 == 1
    return found[0] if is_escaped else f"{found[1]}\\{found[2]}"
