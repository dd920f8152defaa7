"""PDF, Word and HTML files, in `knowledge` and by `fetch_url`."""

import asyncio
import io
import os
import random
import re
import subprocess
import zipfile
from email.message import EmailMessage

import pytest
from docx.oxml import OxmlElement
from PIL import Image
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from earnest import ToolError
from earnest.support.documents.content import Unreadable
from earnest.support.documents.reading import Reader
from earnest.support.html import read_page
from earnest.tools import fetch_url, knowledge
from tests.support.documents import GRID, NEW_PAGE, paragraph, pdf, picture, repacked, scan, word
from tests.support.website import website

PARTS = [["Part", "Colour", "Price"], *([f"P{n}", "red", f"{n}.50"] for n in range(1, 121))]
HEADER = "| Part | Colour | Price |\n| --- | --- | --- |\n"
SCAN = "a scan with no text; it needs OCR"


@pytest.fixture(scope="module")
def read():
    with Reader() as reader:
        yield lambda data: reader.read(data, "file")


@pytest.fixture
def lookup_in(tmp_path):
    def make(files):
        folder = tmp_path / "folder"
        folder.mkdir(exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        [lookup] = knowledge(folder, embeddings=False, cache=tmp_path / "vectors.db")
        return lookup

    return make


def fetch(body, kind="application/octet-stream", **options):
    [tool] = fetch_url(allow_private=True, **options)
    with website() as site:
        return asyncio.run(tool(site.page("/file", body, kind=kind)))


def drawn(draw):
    file = io.BytesIO()
    canvas = Canvas(file)
    draw(canvas)
    canvas.showPage()
    canvas.save()
    return file.getvalue()


def rows_in(markdown):
    lines = [line for line in markdown.splitlines() if re.match(r"\| (?!---)", line)]
    return " / ".join(",".join(map(str.strip, line[1:-1].split("|"))) for line in lines)


def add_table(document, rows):
    table = document.add_table(0, len(rows[0]))
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return table


def test_a_passage_of_a_pdf_has_its_page_and_a_word_split_between_runs_is_whole(lookup_in):
    def build(document):
        line = document.add_paragraph("The warr")
        line.add_run("an").bold = True
        line.add_run("ty lasts 24 months.")

    lookup = lookup_in({"a.pdf": pdf("Welcome.", NEW_PAGE, "Refunds take 14 days."), "b.docx": word(build)})
    assert lookup("refund") == {
        "count": 1,
        "passages": [{"source": "a.pdf", "page": 2, "text": "Refunds take 14 days."}],
    }
    assert lookup("warranty")["passages"] == [{"source": "b.docx", "text": "The warranty lasts 24 months."}]


def test_one_file_will_do_for_a_folder(tmp_path):
    (tmp_path / "a.txt").write_text("apple")
    (tmp_path / "b.txt").write_text("apple")
    [lookup] = knowledge(tmp_path / "a.txt", embeddings=False)
    assert lookup("apple")["passages"] == [{"source": "a.txt", "text": "apple"}]


@pytest.mark.slow
def test_a_row_deep_in_a_table_comes_with_the_header_in_every_format(lookup_in):
    lines = [f"| {' | '.join(row)} |" for row in PARTS[1:]]
    cells = "".join("<tr><td>" + "<td>".join(row) for row in PARTS)
    lookup = lookup_in(
        {
            "a.md": f"# Prices\n\n{HEADER}" + "\n".join(lines),
            "b.html": f"<table>{cells}</table>",
            "c.docx": word(lambda document: add_table(document, PARTS)),
            "d.pdf": pdf("Prices", Table(PARTS, style=GRID), footer="Acme Ltd"),
            "e.pdf": pdf(Table(PARTS, repeatRows=1)),
        }
    )
    passages = lookup("P90")["passages"]
    assert len(passages) == 5
    for passage in passages:
        assert HEADER in passage["text"] and "| P90 | red | 90.50 |" in passage["text"], passage
        assert passage["text"].count("Colour") == 1
        assert passage.get("page") == (3 if passage["source"].endswith("pdf") else None)


def test_a_header_of_two_rows_and_a_csv_files_header_are_kept_too(lookup_in):
    rows = "".join(f"<tr><td>R{n}<td>{n}<td>{2 * n}" for n in range(200))
    page = f"<table><tr><th rowspan=2>Region<th colspan=2>Plan<tr><th>2023<th>2024{rows}</table>"
    lookup = lookup_in({"a.html": page, "b.csv": "\n".join(map(",".join, PARTS))})
    header = "| Region | Plan | Plan |\n| --- | --- | --- |\n| Region | 2023 | 2024 |\n"
    assert lookup("R190")["passages"][0]["text"].startswith(header)
    assert lookup("P110")["passages"][0]["text"].startswith("Part,Colour,Price\n")


@pytest.mark.parametrize(
    ("html", "rows"),
    [
        ("<tr><td rowspan=2>A<td>1<tr><td>2", "A,1 / A,2"),
        ("<table border=0><tr><td ROWSPAN='2' >A<td>1<tr><td>2</table>", "A,1 / A,2"),
        ("<table><tr><td rowspan=0>A<td>1<tr><td>2<tr><td>3</table>", "A,1 / A,2 / A,3"),
        ("<table><tr><th colspan=2>H<th>x<tr><td colspan=2>7<td>e</table>", "H,H,x / 7,,e"),
        ("<table><tr><td>k<td>m<td>n<tr><td rowspan=2 colspan=2>A<td>1<tr><td>2", "k,m,n / A,,1 / A,,2"),
        ("<tr><td>a<td>b<td rowspan=2>c<tr><td rowspan=2>d<tr><td>e<td>f", "a,b,c / d,,c / d,e,f"),
        ("<table><tbody><tr><td rowspan=9>a<td>4<tbody><tr><td>b<td>6</table>", "a,4 / b,6"),
        ("<table><tr><td rowspan=2>a<td>1<tr></tr><tr><td>b<td>2</table>", "a,1 / a, / b,2"),
        ("<table><tr><td hidden rowspan=2>x<td>a<td>1<tr><td>b<td>2</table>", "a,1 / b,2"),
        ("<table><tr><td>Menu<td><table><tr><td>a<td>1<tr><td>b<td>2</table></table>", "a,1 / b,2"),
        ("<script>'<td rowspan=2>'</script><!-- <table> --><tr><td>a<td>1<tr><td>b<td>2", "a,1 / b,2"),
    ],
)
def test_a_cell_keeps_its_column_under_spans(html, rows):
    assert rows_in(read_page(html).text) == rows


def test_rows_keep_their_header_where_there_are_too_many_cells_for_markdown(lookup_in):
    rows = "".join(f"<tr><td><p>P{n}</p>\n<td><td><p>{n}.50</p>" for n in range(7000))
    lookup = lookup_in({"a.html": f"<p>Prices<table><tr><th>Part<th>Colour<th>Price{rows}</table>"})
    lines = [" ".join(line.split()) for line in lookup("P6900")["passages"][0]["text"].splitlines()]
    assert "| Part | Colour | Price" in lines and "| P6900 | | 6900.50" in lines


def test_spans_cannot_make_a_small_page_large():
    html = "<table>" + "<tr><th colspan=1000 rowspan=0>some words" * 2000
    assert len(read_page(html).text) < 20 * len(html)


def test_a_table_in_a_pdf_keeps_empty_wrapped_and_right_aligned_cells_in_their_columns(read):
    rows = [
        ["Item", "Debit", "Credit"],
        [paragraph("Rent of the office for the month of March"), "1,200.00", ""],
        ["Pay", "", "90.00"],
    ]
    table = Table(rows, colWidths=[110, 90, 90], style=[("ALIGN", (1, 1), (-1, -1), "RIGHT")])
    [page] = read(pdf("The account follows.", table, "That is all.")).pages
    assert page == (
        "The account follows.\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n"
        "| Rent of the office for the month of March | 1,200.00 |  |\n| Pay |  | 90.00 |\n\nThat is all."
    )


STOCK = [["Item", "Kind", "Price"], ["Hex bolt", "steel", "4"], ["Nut", "brass", "5"], ["Pin", "iron", "6"]]


def by_column(canvas):
    canvas.drawString(72, 760, "Stock")
    for left, cells in ((72, ["Item", "Bolt", "Nut"]), (200, ["Qty", "4", "5"]), (300, ["Price", "6", "7"])):
        for line, text in enumerate(cells):
            canvas.drawString(left, 700 - 16 * line, text)


def typewritten(canvas):
    canvas.setFont("Courier", 10)
    for line, text in enumerate(["Item      Qty  Price", "Hex bolt    4   1.50", "Nut             2.50"]):
        canvas.drawString(72, 700 - 12 * line, text)


def justified(canvas):
    for line, (name, text) in enumerate([("Item", "Use"), ("Bolt", "holds two parts")]):
        canvas.drawString(72, 700 - 16 * line, name)
        canvas.drawString(200, 700 - 16 * line, text, wordSpace=12)


NO_PADDING = [(f"{side}PADDING", (0, 0), (-1, -1), 1) for side in ("LEFT", "RIGHT")]
STOCK_ROWS = "Item,Kind,Price / Hex bolt,steel,4 / Nut,brass,5 / Pin,iron,6"


@pytest.mark.parametrize(
    ("make", "rows"),
    [
        (lambda: drawn(by_column), "Item,Qty,Price / Bolt,4,6 / Nut,5,7"),
        (lambda: drawn(typewritten), "Item,Qty,Price / Hex bolt,4,1.50 / Nut,,2.50"),
        (lambda: drawn(justified), "Item,Use / Bolt,holds two parts"),
        (lambda: pdf(Table(STOCK, style=GRID + NO_PADDING)), STOCK_ROWS),
        (lambda: pdf("The stock of each item is as follows.", Table(STOCK, style=NO_PADDING)), STOCK_ROWS),
        (lambda: pdf(Table([["Date: 2 May", "Ref: 17"]], spaceAfter=10), Table(STOCK)), STOCK_ROWS),
    ],
    ids=["by column", "typewritten", "justified", "tight and ruled", "tight", "under a reference"],
)
def test_a_table_is_found_however_a_pdf_draws_it(read, make, rows):
    assert rows_in(read(make()).pages[0]) == rows


def test_a_header_of_two_rows_goes_on_to_a_pdfs_next_page(read):
    header = [["Area", "Plan", "", "Actual", ""], ["", "Q1", "Q2", "Q1", "Q2"]]
    table = Table(header + [[f"R{n}", n, n, n, n] for n in range(50)], colWidths=60)
    assert rows_in(read(pdf(table)).pages[1]).startswith("Area,Plan,,Actual, / ,Q1,Q2,Q1,Q2 / R")


def test_a_footnotes_mark_is_not_one_more_digit(read):
    assert read(pdf("Revenue was 2,500<super>1</super>")).pages == ["Revenue was 2,500^1"]


def test_columns_of_prose_are_read_in_turn_and_broken_words_are_mended(read):
    def draw(canvas):
        columns = {72: ["The ware-", "house is in Baden-", "Baden."], 320: ["It opens", "at nine."]}
        for left, lines in columns.items():
            for number, line in enumerate(lines):
                canvas.drawString(left, 700 - 14 * number, line)

    assert (
        " ".join(read(drawn(draw)).pages[0].split()) == "The warehouse is in Baden-Baden. It opens at nine."
    )


def test_what_was_typed_into_a_form_is_read(read):
    def draw(canvas):
        canvas.drawString(72, 700, "Policy number:")
        canvas.acroForm.textfield(name="policy", value="PX-4471", x=200, y=690, height=22)

    assert "PX-4471" in read(drawn(draw)).pages[0]


def test_a_scan_that_has_been_through_ocr_is_read(read):
    def draw(canvas):
        canvas.drawInlineImage(Image.open(picture()), 0, 0, 595, 842)
        text = canvas.beginText(72, 700)
        text.setTextRenderMode(3)
        text.textLine("Signed in Oslo")
        canvas.drawText(text)

    content = read(drawn(draw))
    assert (content.pages, content.left_out) == (["Signed in Oslo"], [])


def test_a_word_files_margins_comments_and_merged_cells_are_read_and_its_pictures_are_counted(read):
    def build(document):
        document.sections[0].header.paragraphs[0].text = "Contract K-77"
        document.add_comment(document.add_paragraph("Due in May.").runs, "Now June.")
        table = add_table(document, [["Area", "n"], ["North", "1"], ["", "2"]])
        table.cell(1, 0).merge(table.cell(2, 0))
        document.add_picture(picture())

    content = read(word(build))
    for text in ("Contract K-77", "Now June.", "| North | 1 |\n| North | 2 |"):
        assert text in content.pages[0]
    assert content.left_out == ["1 picture"]


@pytest.mark.parametrize(("count", "pages"), [(2, ["One.", "Two."]), (5, ["One.\n\nTwo."])])
def test_a_word_file_has_pages_only_if_word_recorded_them_all(read, count, pages):
    def build(document):
        document.add_paragraph("One.")
        document.add_paragraph("Two.").runs[0].element.insert(0, OxmlElement("w:lastRenderedPageBreak"))

    data = repacked(
        word(build), "docProps/app.xml", lambda xml: xml.replace(b"Pages>1<", b"Pages>%d<" % count)
    )
    content = read(data)
    assert (content.pages, content.is_numbered) == (pages, len(pages) > 1)


def test_all_that_is_left_out_or_guessed_is_named_in_notes(lookup_in):
    letter = word(lambda document: document.add_paragraph("apple"))
    files = {
        "mixed.pdf": pdf("apple", NEW_PAGE, scan(), NEW_PAGE, scan(), footer="Scanned at the front desk"),
        "scan1.pdf": pdf(scan()),
        "scan2.pdf": pdf(scan()),
        "locked.pdf": pdf("apple", encrypt="password"),
        "cut.pdf": pdf("apple")[:400],
        "empty.pdf": b"",
        "cut.docx": letter[:2000],
        "bad.docx": repacked(letter, "word/document.xml", lambda xml: xml[:-40]),
        "old.doc": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
        "~$open.docx": b"\x05Owner\0\0",
        "menu.txt": "Café noir".encode("cp1252"),
    }
    result = lookup_in(files)("apple")
    assert [passage["source"] for passage in result["passages"]] == ["mixed.pdf"]
    assert result["notes"] == [
        "Not read (a damaged Word file): bad.docx.",
        "Not read (a damaged Word file or archive): cut.docx.",
        "Not read (a damaged PDF): cut.pdf, empty.pdf.",
        "Not read (an encrypted PDF that needs a password): locked.pdf.",
        "Not read (an Office file that is old or encrypted; save it as a plain docx or PDF): old.doc.",
        f"Not read ({SCAN}): scan1.pdf, scan2.pdf.",
        f"Not read in mixed.pdf: pages 2-3 ({SCAN}).",
        "The encoding was assumed to be Windows-1252 in menu.txt.",
    ]


@pytest.mark.parametrize(("member", "megabytes", "limit"), [("word/big.xml", 41, 40), ("big.bin", 201, 200)])
def test_a_word_file_that_unpacks_past_the_limit_is_refused(read, member, megabytes, limit):
    file = io.BytesIO(word(lambda document: document.add_paragraph("apple")))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(member, b"")
        archive.getinfo(member).file_size = megabytes * 2**20  # Only the stated size is looked at.
    with pytest.raises(Unreadable, match=f"unpacks to over {limit} MB"):
        read(file.getvalue())


@pytest.mark.slow
def test_a_document_that_takes_too_long_is_given_up_and_the_next_is_read():
    with Reader() as reader:
        with pytest.raises(Unreadable, match=r"not read within 0\.001 seconds"):
            reader.read(pdf(Table(PARTS)), "slow", seconds=0.001)
        assert reader.read(pdf("apple"), "next").pages == ["apple"]


@pytest.mark.slow
def test_a_pdf_is_parsed_once_until_it_changes_and_its_text_is_not_kept_for_ever(
    lookup_in, tmp_path, monkeypatch
):
    lookup_in({"a.pdf": pdf("apple")})
    with monkeypatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        assert lookup_in({})("apple")["count"] == 1
    [first] = (tmp_path / ".documents").iterdir()
    os.utime(first, (0, 0))
    assert lookup_in({"a.pdf": pdf("lemon")})("lemon")["count"] == 1
    [second] = (tmp_path / ".documents").iterdir()
    assert second != first
    second.write_text("damaged")
    assert lookup_in({})("lemon")["count"] == 1


def test_a_fetched_pdf_has_its_pages_marked_and_its_scans_named():
    result = fetch(pdf("One.", NEW_PAGE, scan(), NEW_PAGE, "Three."), max_bytes=1100)
    assert result["text"] == "[Page 1]\n\nOne.\n\n[Page 3]\n\nThree."
    assert result["notes"] == [f"Not read in {result['url']}: page 2 ({SCAN})."]


@pytest.mark.slow
def test_a_fetched_word_file_is_read():
    assert fetch(word(lambda document: document.add_heading("Terms")))["text"] == "# Terms"


def test_a_fetched_file_that_cannot_be_read_says_why():
    with pytest.raises(ToolError, match=SCAN):
        fetch(pdf(scan()))
    with pytest.raises(ToolError, match="over 1,100 bytes"):
        fetch(pdf(Table(PARTS)), max_document_bytes=1100)


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("Привет, мир", "cp1251", "Windows-1251"),
        ("こんにちは世界", "shift_jis", "Shift-JIS"),
        ("退款将在十四天内支付，请保留您的收据。", "gbk", "GB18030"),
        ("Informação: élève à côté", "cp1252", "Windows-1252"),
    ],
)
def test_text_that_names_no_encoding_is_read_and_the_guess_is_named(lookup_in, text, encoding, label):
    found, fetched = (
        lookup_in({"a.txt": text.encode(encoding)})(text),
        fetch(text.encode(encoding), "text/plain"),
    )
    assert found["passages"][0]["text"] == fetched["text"] == text
    assert label in found["notes"][0] and label in fetched["notes"][0]


def test_no_word_is_lost_however_a_page_is_laid_out(read):
    chance, words = random.Random(0), []

    def draw(canvas):
        for _ in range(150):
            for line in range(chance.randint(1, 6)):
                for left in sorted(chance.sample(range(10, 560, 62), chance.randint(1, 4))):
                    words.append(chance.choice(["w{}x", "{}.5"]).format(len(words) + 1000))
                    canvas.setFont("Helvetica", chance.choice([6, 10, 10, 10, 18]))
                    canvas.drawString(left, 700 - 25 * line + chance.choice([0, 0, 0, 7]), words[-1])
            canvas.showPage()

    text = "".join(read(drawn(draw)).pages).replace("^", "")
    assert [word for word in words if word not in text] == []


@pytest.mark.sweep
@pytest.mark.parametrize("encoding", ["quoted-printable", "base64"])
@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_a_saved_email_is_decoded_and_its_attachments_are_noted(tmp_path, encoding, subtype):
    said = f"{'Well, ' * 10}the budget is 1250 € a year."
    message = EmailMessage()
    message["Subject"] = "Café wifi"
    message.set_content(said, subtype=subtype, cte=encoding)
    message.add_attachment(b"\0", maintype="image", subtype="png", filename="plan.png")
    (tmp_path / "wifi.eml").write_bytes(bytes(message))
    result = knowledge(tmp_path, embeddings=False)[0]("budget")
    assert result["passages"][0]["text"] == f"Subject: Café wifi\n\n{said}"
    assert "1 attachment" in result["notes"][0]
