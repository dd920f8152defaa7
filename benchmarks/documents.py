"""How the time to read documents into `knowledge` grows with their pages, and what a second run costs.

Each page has 400 words and a table of 10 rows. Time is CPU time, with that of the process that parses.

Usage: python benchmarks/documents.py [--pages 100]
"""

import argparse
import os
import random
import tempfile
from pathlib import Path

import docx
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from earnest.tools import knowledge

WORDS = ["the", "order", "was", "paid", "shipped", "late", "within", "days", "customer", "refund", "parcel"]


def page(number: int) -> tuple[str, list[list[str]]]:
    rows = [[f"P{number}x{row}", "red", f"{row}.50"] for row in range(10)]
    return " ".join(random.Random(number).choices(WORDS, k=400)), [["Part", "Colour", "Price"], *rows]


def write_pdf(path: Path, numbers: range) -> None:
    style, story = getSampleStyleSheet()["BodyText"], []
    for text, rows in map(page, numbers):
        story += [Paragraph(text, style), Table(rows, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])]
        story.append(PageBreak())
    SimpleDocTemplate(str(path)).build(story)


def one_pdf(folder: Path, pages: int) -> None:
    write_pdf(folder / "all.pdf", range(pages))


def many_pdfs(folder: Path, pages: int) -> None:
    for number in range(pages):
        write_pdf(folder / f"{number}.pdf", range(number, number + 1))


def one_docx(folder: Path, pages: int) -> None:
    document = docx.Document()
    for text, rows in map(page, range(pages)):
        document.add_paragraph(text)
        for row, cells in zip(document.add_table(len(rows), 3).rows, rows, strict=True):
            for cell, value in zip(row.cells, cells, strict=True):
                cell.text = value
    document.save(folder / "all.docx")


def seconds_to_answer(folder: Path, cache: Path, pages: int) -> float:
    started = sum(os.times()[:4])
    [lookup] = knowledge(folder, embeddings=False, cache=cache)
    part = f"P{pages - 1}x7"
    [passage] = lookup(part)["passages"]
    text = " ".join(passage["text"].split())
    assert "| Part | Colour | Price" in text and f"| {part} | red | 7.50" in text, passage
    return sum(os.times()[:4]) - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100, help="the smaller size; the larger is ten times it")
    smaller = parser.parse_args().pages
    for write in (one_pdf, many_pdfs, one_docx):
        for pages in (smaller, 10 * smaller):
            with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as caches:
                write(Path(folder), pages)
                first, second = (seconds_to_answer(Path(folder), Path(caches, "db"), pages) for _ in range(2))
            print(f"{write.__name__}, {pages:,} pages: {first:.1f} s, then {second:.2f} s", flush=True)


if __name__ == "__main__":
    main()
