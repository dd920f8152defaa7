"""Workbooks, JSON, pages, archives and folders give the table that a clean CSV file would."""

import bz2
import gzip
import io
import json
import lzma
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest

from earnest.support.errors import UsageError
from tests.support.tables import opened, saved

pytestmark = pytest.mark.sweep
CSV = b"a,n\nx,1\ny,2\n"
ROWS = [{"a": "x", "n": 1}, {"a": "y", "n": 2}]
MERGED = [
    {"area": "N", "day": "2024-01-01", "share": 12, "n": 1},
    {"area": "N", "day": "2024-01-02", "share": 7, "n": 2},
]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def xlsx(rows, merges=(), formats=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def ods(rows):
    spaces = " ".join(
        f'xmlns:{part}="urn:oasis:names:tc:opendocument:xmlns:{part}:1.0"'
        for part in ("office", "table", "text")
    )
    table = f'<table:table table:name="Sales">{rows}</table:table>'
    return zipped({"content.xml": f"<office:document-content {spaces}>{table}</office:document-content>"})


def ods_row(*cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'


def ods_text(text, attributes=""):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def ods_value(kind, value):
    name = "date-value" if kind == "date" else "value"
    return ods_text("as shown", f'office:value-type="{kind}" office:{name}="{value}"')


SAME = {
    "wrapper": json.dumps({"count": 2, "results": ROWS}),
    "indented wrapper": json.dumps({"tags": ["t"], "errors": [], "meta": {"page": 1}, "x": ROWS}, indent=2),
    "deep wrapper": json.dumps({"response": {"data": {"items": ROWS}}}),
    "a record a line in a wrapper": '{"results": [\n{"a": "x", "n": 1},\n{"a": "y", "n": 2}\n]}',
    "indented records": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "closing commas": '[{"a": "x", "n": 1,}, {"a": "y", "n": 2},\n]',
    "comment": "// export\n" + json.dumps(ROWS),
    "pandas": '{"a": {"0": "x", "1": "y"}, "n": {"0": 1, "1": 2}}',
    "pandas index": json.dumps(dict(enumerate(ROWS))),
    "pandas split": '{"columns": ["a", "n"], "index": [0, 1], "data": [["x", 1], ["y", 2]]}',
    "pandas table": json.dumps({"schema": {"fields": [{"name": "a"}, {"name": "n"}]}, "data": ROWS}),
    "lists by column": '{"a": ["x", "y"], "n": [1, 2]}',
    "lists by row": '[["a", "n"], ["x", 1], ["y", 2]]',
    "html": "<table><tr><th>a<th>n<tr><td>x<td>1<tr><td><b>y</b><td>2</table>",
    "html layout": "<html><table><tr><td><table><tr><td>a<td>n<tr><td>x<td>1<tr><td>y<td>2</table></table>",
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"in/export.csv": CSV, "__MACOSX/in/._export.csv": b"\0"}),
    "zipped workbook": zipped({"book.xlsx": xlsx([["a", "n"], ["x", 1], ["y", 2]])}),
    "footnote": xlsx([["a", "n"], ["x", 1], ["y", 2], [], ["* provisional"]]),
    "second table": xlsx([["a", "n"], ["x", 1], ["y", 2], [], ["person", "age"], ["p", 41], ["q", 35]]),
    "merged title": xlsx([["Report"], ["a", "n"], ["x", 1], ["y", 2], ["Total", 3]], ["A1:B1"]),
    "off the corner": xlsx([[], [None, "a", "n"], [None, "x", 1], [None, "y", 2]]),
}


@pytest.mark.parametrize("form", SAME)
def test_a_format_is_told_by_its_content(tmp_path, form):
    assert saved(tmp_path, SAME[form], "sales.xls").find_rows()["found"] == ROWS


@pytest.mark.parametrize(
    "content",
    [
        '{"a": {"p": "x", "q": "y"}, "n": {"p": 1, "q": 2}}',
        '{"p": {"a": "x", "n": 1}, "q": {"a": "y", "n": 2}}',
    ],
)
def test_the_labels_of_a_data_frame_are_a_column(tmp_path, content):
    assert saved(tmp_path, content).find_rows()["found"] == [
        {"index": "p"} | ROWS[0],
        {"index": "q"} | ROWS[1],
    ]


def test_each_list_in_a_json_object_is_a_table_and_says_so(tmp_path):
    kit = saved(tmp_path, json.dumps({"shops": ROWS, "staff": [{"age": 4}]}), "all.json")
    result = kit.aggregate("age", "sum", table="all.staff")
    assert result["value"] == 4
    assert "under 'staff'" in result["notes"][0]


def test_a_lone_record_of_json_lines_is_one_row(tmp_path):
    assert (
        saved(tmp_path, json.dumps({"id": 7, "items": ROWS}), "a.jsonl").aggregate("id", "sum")["value"] == 7
    )


@pytest.mark.parametrize(
    "content",
    [
        xlsx(
            [list(MERGED[0]), ["N", "2024-01-01", 0.12, 1], [None, "2024-01-02", 0.07, 2]],
            ["A2:A3"],
            {"C2": "0%", "C3": "0.0%"},
        ),
        (Path(__file__).parents[1] / "fixtures" / "sales.xls").read_bytes(),
        ods(
            ods_row(*map(ods_text, MERGED[0]))
            + ods_row(
                ods_text("N", 'table:number-rows-spanned="2"'),
                *map(ods_value, ("date", "percentage", "float"), ("2024-01-01", 0.12, 1)),
            )
            + ods_row(
                "<table:covered-table-cell/>",
                *map(ods_value, ("date", "percentage", "float"), ("2024-01-02", 0.07, 2)),
            )
            + ods_row('<table:table-cell table:number-columns-repeated="16384"/>', times=1_000_000)
        ),
        "<table><tr><th>area<th>day<th>share<th>n<tr><td rowspan=2>N<td>2024-01-01<td>12%<td>1"
        "<tr><td>2024-01-02<td>7%<td>2</table>",
    ],
    ids=["xlsx", "xls", "ods", "html"],
)
def test_merged_cells_and_percentages_read_as_they_are_shown(tmp_path, content):
    kit = saved(tmp_path, content)
    assert kit.find_rows() == {"found": MERGED, "total_rows": 2}
    assert kit.aggregate("share", "sum")["unit"] == "%"


def test_a_merged_amount_counts_once_and_an_empty_cell_stays_empty(tmp_path):
    kit = saved(tmp_path, xlsx([["area", "fee", "n"], ["N", 5, 1], [None, None, 2]], ["B2:B3"]))
    assert kit.find_rows()["found"][1] == {"area": None, "fee": None, "n": 2}


@pytest.mark.parametrize(
    ("groups", "names"),
    [(("Plan", "Actual"), "Q1 Q2 Q1 Q2"), ((2023, 2024), "Q1 Q2 Q1 Q2")],
)
@pytest.mark.parametrize("corner", [("shop", None), (None, "shop")])
def test_a_name_under_a_merged_group_has_both_parts(tmp_path, groups, names, corner):
    rows = [
        [corner[0], groups[0], None, groups[1]],
        [corner[1], *names.split()],
        ["A", 5, 2, 9, 4],
        ["B", 1, 1, 3, 8],
    ]
    table = saved(tmp_path, xlsx(rows, ["B1:C1", "D1:E1"])).describe_table()
    both = [f"{groups[place // 2]} {name}" for place, name in enumerate(names.split())]
    assert (list(table["columns"]), table["rows"]) == (["shop", *both], 2)


@pytest.mark.parametrize(
    ("number_format", "value", "unit"),
    [
        ('0.0"%"', 0.5, "%"),
        ('"$"#,##0.00', 0.5, "$"),
        ("#,##0.00\\ [$€-407]", 0.5, "€"),
        ("[$-409]0.0", 0.5, None),
    ],
)
def test_a_number_format_gives_the_unit(tmp_path, number_format, value, unit):
    result = saved(tmp_path, xlsx([["n"], [0.5]], formats={"A2": number_format})).aggregate("n", "sum")
    assert (result["value"], result.get("unit")) == (value, unit)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<?xml version='1.0'?><rows><row><n>1</n></row></rows>", "it is XML"),
        ("<rows>\n<row n='1'/>\n</rows>", "it is XML"),
        ("<html><p>Please sign in</html>", "HTML page with no table"),
        ('[{"a": 1}, {"a": ', "not sound JSON"),
        (zipped({"word/document.xml": ""}), "Word document"),
        (zipped({"a.zip": zipped({"a.csv": CSV})}), "inside an archive"),
        (gzip.compress(CSV)[:-9], "cannot be unpacked"),
        (ods(ods_row(ods_text("x", 'table:number-columns-repeated="1000"'), times=10**9)), "repeated cells"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_by_name(tmp_path, content, cause):
    with pytest.raises(UsageError, match=cause):
        saved(tmp_path, content)


def test_a_sqlite_database_is_refused_by_name(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE t (n)")
    with pytest.raises(UsageError, match="SQLite"):
        opened(tmp_path / "shop.db")


@pytest.mark.parametrize("member", ["", "a.csv", "content.xml", "[Content_Types].xml"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, member):
    filler = b"1" * 51_000_000
    with pytest.raises(UsageError, match="unpacks to over 50 MB"):
        saved(tmp_path, zipped({member: filler}) if member else gzip.compress(filler, 1))


def test_a_folder_gives_its_tables_and_names_what_it_skipped(tmp_path, caplog):
    (tmp_path / "2024").mkdir()
    files = {
        "a.csv": CSV,
        "2024/a.csv.gz": gzip.compress(CSV),
        "bad.xlsx": b"",
        "logo.png": b"",
        "~$a.xlsx": b"",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    kit = opened(tmp_path, tmp_path / "a.csv")
    assert kit.describe_table.usage == 'describe_table(table: "a" | "2024.a")'
    result = kit.aggregate("n", "sum", table="2024.a")
    assert (result["value"], result["notes"]) == (3, ["Skipped in the folder, as unreadable: 'bad.xlsx'."])
    assert "logo.png" in caplog.text
    assert "bad.xlsx: it is empty" in caplog.text


def test_a_folder_with_no_table_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no table"):
        opened(tmp_path)


def test_a_total_among_records_stays_with_a_note(tmp_path):
    result = saved(tmp_path, json.dumps([*ROWS, {"a": "All", "n": 3}])).aggregate("n", "sum")
    assert result["value"] == 6
    assert "looks like a total" in result["notes"][0]
