"""Files as people save them give the clean file's result, or a message that names the doubt."""

import csv
import json
import unicodedata
from datetime import date

import duckdb
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest.core.errors import ToolError
from earnest.support.errors import UsageError
from tests.support.tables import opened, saved, where

pytestmark = pytest.mark.sweep
HEADER = "date,city,amount\n"
BODY = "2024-01-31,Zürich,1234.5\n2024-02-01,Oslo,-2.25\n2024-02-02,Oslo,10\n"
CLEAN = HEADER + BODY
RECORDS = [
    {"date": "2024-01-31", "city": "Zürich", "amount": 1234.5},
    {"date": "2024-02-01", "city": "Oslo", "amount": -2.25},
    {"date": "2024-02-02", "city": "Oslo", "amount": 10},
]
SEMICOLONS = CLEAN.replace(",", ";")
SAME = {
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "unmarked utf-16": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "split accents": unicodedata.normalize("NFD", CLEAN),
    "pipes": CLEAN.replace(",", " | "),
    "declared separator": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "spaced thousands": SEMICOLONS.replace(".", ",").replace("1234", "1\xa0234"),
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "($2.25)"),
    "wide digits": CLEAN.replace(",10", ",１０").replace("-2.", "−2."),
    "title": "Sales report,,\n,,\n" + CLEAN,
    "subtitle": "Sales report,First quarter\n" + CLEAN,
    "commented json": "// export\n" + "\n".join(map(json.dumps, RECORDS)),
    "metadata": "# Source: till\nExported,2024-03-01\n\n" + CLEAN,
    "group names": "Details,Details,Values\n" + CLEAN,
    "units": HEADER + ",,EUR\n" + BODY,
    "total and footer": CLEAN + "Total,,1242.25\nSource: till\n",
    "two exports joined": CLEAN + HEADER,
    "empty rows": CLEAN.replace("\n", "\n  \n,,\n"),
    "closing separators": CLEAN.replace("\n", ",\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=1),
}


def assert_is_clean(kit):
    assert kit.find_rows()["found"] == RECORDS
    assert kit.aggregate("amount", "sum")["value"] == 1242.25


@pytest.mark.parametrize("name", SAME)
def test_a_saved_form_reads_as_the_clean_file(tmp_path, name):
    assert_is_clean(saved(tmp_path, SAME[name]))


def test_date_spellings_read_as_the_same_day(tmp_path):
    spellings = [
        "2024/01/31",
        "31/01/2024",
        "31.01.24",
        "31-Jan-24",
        "January 31, 2024",
        "2024-01-31T01:00+02:00",
    ]
    spellings += ["31/1/2024 5:30 PM", "2024/01/31 10:00:00.25", "2024-01-31T23:00:00Z"]
    kit = saved(tmp_path, "when;n\n" + "".join(f"{text};1\n" for text in spellings))
    assert kit.breakdown("n", "sum", period="day")["groups"] == [
        {"group": "2024-01-31", "value": 9, "rows": 9}
    ]


@pytest.mark.parametrize("spelling", ["1/31/2024", "20240131", "45322"])
def test_dates_are_told_by_their_range_or_their_columns_name(tmp_path, spelling):
    assert saved(tmp_path, f"Date,n\n{spelling},1\n").aggregate("Date", "max")["value"] == "2024-01-31"


@pytest.mark.parametrize(
    ("cells", "option", "largest"),
    [
        (["01/02/2024", "03/01/2024"], {"dates": "dmy"}, "2024-02-01"),
        (["01/02/2024", "03/01/2024"], {"dates": "mdy"}, "2024-03-01"),
        (["13/01/2024", "01/14/2024"], {"dates": "dmy"}, "2024-01-13"),
        (["24-01-15", "24-02-20"], {"dates": "ymd"}, "2024-02-20"),
        (["1.234", "5"], {"decimal": ","}, 1234),
        (["1,234", "5"], {"decimal": ","}, 5),
        (["1,5", "2.5"], {"decimal": "."}, 2.5),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, cells, option, largest):
    content = "x;n\n" + "".join(f"{cell};1\n" for cell in cells)
    kit, [(name, value)] = saved(tmp_path, content), option.items()
    with pytest.raises(ToolError, match=f"{cells[0]}.*{name}='{value}'"):
        kit.aggregate("x", "max")
    assert kit.aggregate("n", "sum")["value"] == 2
    assert saved(tmp_path, content, **option).aggregate("x", "max")["value"] == largest


@pytest.mark.parametrize(
    ("content", "total"),
    [
        ("x;y\n1.234;0,5\n", 1234),
        ("x\n1,5\n2,25\n", 3.75),
        ("x\n1,5\n2,25\n1,0\nn/a\n", 4.75),
        ("Exported,2024-01-01\n\nitem,x\nnut,1\n", 1),
        (",x\na,1\nb,2\n", 3),
        ("name,x\nAda,n/a\nBo,2\n", 2),
        ("x,y\n9007199254740993,a\n2,b\n", 9007199254740995),
        ('name,x\n"Big" Al,1\n"two\nlines",2\n', 3),
        ("name,x\nTotal Recall,1\nUp,2\n", 3),
        ("x,a,b,c,d\n1,,,,\n2,,,,\n3,4,5,6,7\n", 6),
    ],
)
def test_odd_but_plain_tables_are_read(tmp_path, content, total):
    assert saved(tmp_path, content).aggregate("x", "sum")["value"] == total


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("2024-02-03,Oslo,about 5", "amount is not a number ('about 5')"),
        ("2024-02-03,Oslo,NaN", "amount is not a number"),
        ("2024-02-03,Oslo,1e999", "amount is not a number"),
        ('2024-02-03,Oslo,"1,5"', "amount is not a number"),
        ("2024-02-03,Oslo,", "amount is empty"),
        ("2024-02-03,Oslo,1,500", "more cells than the header"),
        ("2024-02-03,5", "fewer cells than the header"),
        ("Oslo total,,7.75", "labelled as a total"),
    ],
)
def test_a_row_that_gives_no_value_is_counted_and_placed(tmp_path, row, note):
    result = saved(tmp_path, CLEAN + row).aggregate("amount", "sum")
    assert (result["value"], result["rows"]) == (1242.25, 3)
    assert result["notes"][0].startswith("1 row (line 5)")
    assert note in result["notes"][0]


def test_a_stray_comma_does_not_turn_decimals_into_thousands(tmp_path):
    with pytest.raises(ToolError, match="decimal="):
        saved(tmp_path, 'x,y\n1.234,"1,5"\n2.345,2\n').aggregate("x", "sum")


@pytest.mark.parametrize("cell", ["31/01/202", "30/02/2024", "0000-01-01", "Jan 24", "11:34"])
def test_a_mistyped_date_is_reported_and_not_guessed(tmp_path, cell):
    result = saved(tmp_path, f"x,n\n31/01/2024,1\n30/01/2024,1\n{cell},1\n").aggregate("x", "min")
    assert (result["value"], result["rows"]) == ("2024-01-30", 2)
    assert cell in result["notes"][0]


def test_a_row_that_may_be_the_header_names_the_option(tmp_path):
    content = "Details,Values\nitem,weight\nnut,2\n"
    assert "header option" in saved(tmp_path, content).describe_table()["notes"][0]
    assert saved(tmp_path, content, header=2).find_rows()["found"] == [{"item": "nut", "weight": 2}]


@pytest.mark.parametrize("plain_rows", [0, 5000])
@pytest.mark.parametrize("cell", ["Café", "3 €", "£3", "naïve", "Nuñez", "Straße", "5 µm", "It’s"])
def test_one_western_character_is_read_wherever_it_stands_with_a_note(tmp_path, cell, plain_rows):
    content = "BMI,name\n" + "1,plain\n" * plain_rows + f"2,x {cell}\n"
    result = saved(tmp_path, content.encode("cp1252")).find_rows(where=where(("BMI", "=", 2)))
    assert result["found"] == [{"BMI": 2, "name": f"x {cell}"}]
    assert f"1 row (line {plain_rows + 2}) not in UTF-8, read as Windows-1252" in result["notes"][0]


def test_utf_8_is_read_wherever_the_sampled_start_cuts_a_character(tmp_path):
    for shift in range(3):
        cell = "x" * (4086 + shift) + "€€€"
        result = saved(tmp_path, f"name,n\n{cell},1\n€,2\n").find_rows(where=where(("n", "=", 2)))
        assert (result["found"], result.get("notes")) == ([{"name": "€", "n": 2}], None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_unicode_is_read_past_the_sampled_start(tmp_path, encoding):
    content = "name\tn\r\n" + "Zürich\t1\r\n" * 1000 + "東京\t2\r\n"
    result = saved(tmp_path, content.encode(encoding)).find_rows(where=where(("n", "=", 2)))
    assert result["found"] == [{"name": "東京", "n": 2}]


def test_options_override_what_would_be_guessed(tmp_path):
    content = "size~10\nИтого~1\nМосква~2\n".encode("cp1251")
    kit = saved(tmp_path, content, encoding="cp1251", separator="~", header=1, keep_totals=True)
    assert kit.find_rows()["found"] == [{"size": "Итого", "10": 1}, {"size": "Москва", "10": 2}]


def test_a_file_with_no_header_keeps_its_first_row(tmp_path):
    result = saved(tmp_path, BODY).aggregate("column3", "sum")
    assert result["value"] == 1242.25
    assert "read as data" in result["notes"][0]


def test_years_and_repeats_can_name_columns_and_codes_keep_their_zeros(tmp_path):
    kit = saved(tmp_path, "zip,2023,2023\n01234,1,2\n")
    assert kit.find_rows()["found"] == [{"zip": "01234", "2023": 1, "2023_3": 2}]


@pytest.mark.parametrize("cells", [["Smith, J", "Doe", "Roe"], ["1.2.10", "1.3.11"]])
def test_text_that_looks_like_more_stays_text(tmp_path, cells):
    assert saved(tmp_path, "\n".join(["x", *cells])).find_rows()["found"] == [{"x": cell} for cell in cells]


def test_a_sum_that_overflows_is_no_figure(tmp_path):
    with pytest.raises(ToolError, match="overflows"):
        saved(tmp_path, "x\n1e308\n1e308\n").aggregate("x", "sum")


def test_units_are_given_and_a_mix_is_named(tmp_path):
    kit = saved(tmp_path, "share,cost\n5%,$1\n7.5%,€2\n")
    assert kit.aggregate("share", "sum").items() >= {"value": 12.5, "unit": "%"}.items()
    assert "mixes units ($, €)" in kit.aggregate("cost", "sum")["notes"][0]


def test_a_header_alone_has_no_sum(tmp_path):
    with pytest.raises(ToolError, match="no rows"):
        saved(tmp_path, HEADER).aggregate("amount", "sum")


def test_json_keys_may_be_nested_or_late_and_broken_lines_are_counted(tmp_path):
    result = saved(tmp_path, '{"a": 1}\n{"a": \n{"b": {"c": 1.234}}\n').aggregate("b.c", "sum")
    assert result["value"] == 1.234
    assert result["notes"] == [
        "1 row (line 2) left out: not a JSON object.",
        "1 row (line 1) left out: b.c is empty.",
    ]


def test_parquet_reads_as_the_clean_file_whatever_its_name(tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    duckdb.connect().read_csv(str(tmp_path / "clean.csv")).write_parquet(str(tmp_path / "out.parquet"))
    assert_is_clean(opened((tmp_path / "out.parquet").rename(tmp_path / "sales [1].parquet")))


def test_each_filled_sheet_is_a_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    sales, costs = book.create_sheet("Sales"), book.create_sheet("Costs")
    for row in [["Report"], [], list(RECORDS[0])]:
        sales.append(row)
    for record in RECORDS:
        sales.append([date.fromisoformat(record["date"]), record["city"], record["amount"]])
    for row in [["cost"], [1.234], ["=A2*2"]]:
        costs.append(row)
    book.save(path)
    assert_is_clean(opened(path, sheet="Sales"))
    kit = opened(path)
    assert kit.describe_table.usage == 'describe_table(table: "book.Sales" | "book.Costs")'
    result = kit.aggregate("cost", "sum", table="book.Costs")
    assert result["value"] == 1.234
    assert "NO SAVED VALUE" in result["notes"][0]
    with pytest.raises(UsageError, match="did you mean Costs"):
        opened(path, sheet="Cost")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)), "not a table"),
        (b"PK\x03\x04broken", "not a sound xlsx"),
        (b"PAR1broken", "export it again"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
        ("a,b\nx、y,1\n".encode("shift_jis"), "not Windows-1252 text.*encoding="),
        (b'a,b\n"x,1\ny,2\n', "quote on line 2"),
        (b"a,b\n1," + b"x" * 200_000, "cell on line 2 is over"),
        (b"a," * 3000, "over 2000 columns"),
        (b'{"a":' * 100_000, "no JSON records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_at_once(tmp_path, content, cause):
    with pytest.raises(UsageError, match=cause):
        saved(tmp_path, content)


@pytest.mark.slow
@settings(max_examples=15)
@given(
    rows=st.lists(st.tuples(st.text('ab ,;|\t"\né'), st.integers(-(10**9), 10**9)), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_saves_is_read_whole(tmp_path, rows, separator):
    path = tmp_path / "any.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("text", "n"), *rows])
    result = opened(path).breakdown("n", "sum", where(("n", "!=", "")))
    assert (result["value"], result["rows"]) == (sum(n for _, n in rows), len(rows))


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "xlsx"])
def test_the_decimal_option_leaves_typed_numbers_as_they_are(tmp_path, kind):
    path, rows = tmp_path / f"mixed.{kind}", [(1.234, "1.000,5", 45322.5), (2.5, "2,5", 45323.0)]
    names = ("typed", "written", "date")
    if kind == "parquet":
        values = ", ".join(map(str, rows))
        duckdb.sql(f"FROM (VALUES {values}) t({', '.join(names)})").write_parquet(str(path))
    elif kind == "jsonl":
        path.write_text("\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows))
    else:
        book = openpyxl.Workbook()
        for row in (names, *rows):
            book.active.append(row)
        book.save(path)
    assert opened(path, decimal=",").find_rows()["found"] == [
        {"typed": 1.234, "written": 1000.5, "date": "2024-01-31 12:00:00"},
        {"typed": 2.5, "written": 2.5, "date": "2024-02-01"},
    ]


def test_a_markdown_fence_is_dropped_round_a_table_and_kept_in_a_cell(tmp_path):
    found = saved(tmp_path, '```csv\ntext,n\n"Run:\n```sh\nls\n```",1\n```\n').find_rows()
    assert found == {"found": [{"text": "Run:\n```sh\nls\n```", "n": 1}], "total_rows": 1}


def test_september_may_have_four_letters(tmp_path):
    table = saved(tmp_path, 'day,n\n5 Sept 2024,1\n"Sept. 6, 2024",2\n7 September 2024,4\n1 Oct 2024,8\n')
    assert table.breakdown("n", "sum", where(("day", "=", "2024-09")))["value"] == 7


def test_a_word_for_keep_totals_is_not_taken_as_true(tmp_path):
    with pytest.raises(UsageError, match="keep_totals option is 'False'; pass true or false"):
        saved(tmp_path, CLEAN, keep_totals="False")
