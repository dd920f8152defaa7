"""Which rows of a file are data, and which name its columns."""

import pytest

from earnest import ToolError
from tests.support.tables import saved, where

pytestmark = pytest.mark.sweep
STATEMENT = "Date,Text,Debit,Credit / 2024-01-02,Rent,40, / 2024-01-03,Pay,,90"
ABC = "item,n / a,10 / b,20 / c,30"
FRUIT = "item,n / apples,12 / pears,25 / plums,31"


def typed(folder, text, **options):
    """The tools over a file in which ` / ` ends a line."""
    lines = ["" if line == "(empty)" else line for line in text.split(" / ")]
    return saved(folder, "\n".join(lines) + "\n", **options)


@pytest.mark.parametrize(
    "label",
    [
        *("Gesamtsumme", "Total (EUR)", "Total sales", "Total général", "Общий итог", "総計", "Eindtotaal"),
        *("Jumla", "Tổng cộng", "ALL", "Σ", "Overall", ""),
    ],
)
def test_a_closing_total_is_left_out_with_a_note(tmp_path, label):
    result = typed(tmp_path, f"{ABC} / {label},60").aggregate("n", "sum")
    assert (result["value"], result["rows"]) == (60, 3)
    assert result["notes"][0].startswith("1 row (line 5)")


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("area,item,n / N,a,10 / N,b,20 / N,Subtotal,30 / S,c,25 / S,d,5 / S,Subtotal,30", 60),
        ("area,item,n / N,a,10 / N,b,20 / N,Jumla,30 / S,c,25 / S,d,7 / S,Jumla,32 / ,Zote,62", 62),
        ("area,item,n / N,a,10 / N,b,20 / N,,30 / S,c,25 / S,d,7 / S,,32 / ,,62", 62),
        ("area,item,n / N,a,10 / N,Subtotal,10 / S,c,25 / S,d,5 / S,Subtotal,30 / Grand Total,,40", 40),
        ("item,n / a,10 / b,20 / North Total,30 / c,25 / d,5 / South Total,30", 60),
        ("item,n,kg / a,10,1 / b,20,5 / c,30,2 / ,60,8", 60),
        ("item,n,kg / a,10,1 / b,20,5 / c,30,2 / All regions,60,8", 60),
        ("item,n,kg / North,10,1 / South,20,5 / East,30,2 / All regions,60,8", 60),
        ("item,n,price / a,10,1 / b,20,5 / c,30,2 / Total sales,60,2.67", 60),
        ("n,item / 10,a / 20,b / 35,c / 65,Total", 65),
        ("item,n / Total sales,68 / apples,12 / pears,25 / plums,31", 68),
        ("item,n,kg / World,68,9 / Peru,12,1 / Chile,25,5 / Cuba,31,3", 68),
        ("item,n / a,1.4 / b,2.4 / c,3.4 / Total sales,7.3", 7.2),
        ("item,n / a,$10 / b,$20 / c,($5) / (empty) / Net total,$25 / (empty) / Source: till", 25),
        ("year,n / 2021,10 / 2022,20 / 2023,35 / 2021-2023,65", 65),
        ("day,n / 2024-01-01,10 / 2024-01-02,20 / Jumla,30", 30),
        (f"{FRUIT} / Yhteensä kaikki,68", 68),
        (f"{FRUIT} / Kokku,68", 68),
        ("item,n / apples,125 / pears,250 / plums,312 / Jumla,687", 687),
        ("item,n / apples,10 / pears,20 / All fruit,30", 30),
    ],
)
def test_a_row_that_adds_up_others_is_not_counted_in_silence(tmp_path, text, total):
    result = typed(tmp_path, text).aggregate("n", "sum")
    assert result["value"] == total
    assert "total" in " ".join(result["notes"])


@pytest.mark.parametrize(
    ("text", "total"),
    [
        (ABC, 60),
        (f"{ABC} / d,60", 120),
        ("item,n / apples,10 / pears,20 / plums,30", 60),
        ("item,n,kg / a,10,1 / b,20,5 / c,30,6", 60),
        ("day,n / 2024-01-01,10 / 2024-01-02,20 / 2024-01-03,30 / 2024-01-04,60", 120),
        ("year,n / 2021,110 / 2022,205 / 2023,301 / 2024,616", 1232),
        ("id,n / A1,110 / A2,205 / A3,301 / A4,616", 1232),
        ("area,n / N,110 / S,205 / N,301 / S,616", 1232),
        ("item,n / one,1 / two,1 / three,2 / four,4 / five,8", 16),
        ("item,n / a,0 / b,0 / c,0 / nothing at all,0", 0),
        ("item,n,note / a,10,x / b,20, / total cost of ownership,7,", 37),
        ("firm,n / Shell,10 / Total Energies,45 / BP,20", 75),
        ("film,n / Up,10 / Jaws,20 / Total Recall,15", 45),
        ("item,n / a,10 / b,20 / (empty) / c,5 / d,1", 36),
        ("item,n / a,10 / b,20 / (empty) / c,5", 35),
        ("item,n / a,10 / b,20 / (empty) / a much longer name,5", 35),
        ("item,n / a,1500 / b,2400 / (empty) / c,2023", 5923),
        ("day,shop,n / 2024-01-02,Rent,40 / 2024-01-03,Fee,10 / 2024-01-04,Total Wine,50", 100),
        ("item,n / a,10 / b,20 / Re: lunch,5", 35),
        ("item,n / a,10 / b,20 / *new,5", 35),
    ],
)
def test_an_ordinary_row_stays_and_is_not_said_to_be_left_out(tmp_path, text, total):
    result = typed(tmp_path, text).aggregate("n", "sum")
    assert result["value"] == total
    assert "notes" not in result


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("name,n / Ada,10 / Suma,4 / Bo,20", 34),
        (f"{ABC} / Total sales,75", 135),
        ("item,n / a,1 / b,2 / Jumla,3", 6),
    ],
)
def test_a_row_that_may_be_a_total_stays_with_a_note(tmp_path, text, total):
    result = typed(tmp_path, text).aggregate("n", "sum")
    assert result["value"] == total
    assert "kept" in result["notes"][0]


@pytest.mark.parametrize(
    "ending",
    [
        "(empty) / Source: own survey, 2023",
        "Source: own survey, 2023",
        "(empty) / * provisional",
        "(empty) / * provisional, / Quelle: Amt,2023",
        "(empty) / Data from the national survey,2023",
        "(empty) / 出典：総務省,2023",
        "(empty) / Exported on,2024-01-31",
        "(empty) / Source: a, b, c",
        "(empty) / person,age / x,41 / y,35",
        "(empty) / Staff / person,age,town / x,41,Oslo / y,35,Rome",
        "(empty) / country,2021,2022 / x,41,2 / y,35,3",
    ],
)
def test_what_follows_a_table_is_left_out_with_a_note(tmp_path, ending):
    result = typed(tmp_path, f"item,n / a,10 / b,20 / {ending}").find_rows()
    assert result["found"] == [{"item": "a", "n": 10}, {"item": "b", "n": 20}]
    assert "left out" in result["notes"][0]


def test_a_second_table_is_read_by_the_option_that_the_note_names(tmp_path):
    text = "item,n / a,10 / b,20 / (empty) / person,age / x,41 / y,35"
    assert "header=5 reads it" in typed(tmp_path, text).describe_table()["notes"][0]
    assert typed(tmp_path, text, header=5).aggregate("age", "sum")["value"] == 76


@pytest.mark.parametrize(
    "above",
    [
        "From,2024-01-01,To,2024-01-31 / (empty)",
        "From,2024-01-01,To,2024-01-31",
        "Account,Current,GBP / Opening,100,GBP",
        "Account,Current,GBP / Opening,100,GBP / (empty)",
        "Account,Current / Opening,100 / Closing,150 / (empty)",
        "Bank of X / Account,12345678 / Holder,A N Other / (empty) / From,2024-01-01,To,2024-01-31 / (empty)",
    ],
)
@pytest.mark.parametrize("below", ["", " / 2024-01-05,Food,10, / ,Turnover totals,50,90"])
def test_a_statement_is_read_under_its_details(tmp_path, above, below):
    kit = typed(tmp_path, f"{above} / {STATEMENT}{below}")
    assert kit.aggregate("Debit", "sum")["value"] == (50 if below else 40)
    assert kit.aggregate("Credit", "sum")["value"] == 90


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("2021,2022 / 1,2 / 3,4", "2021,2022", 2),
        ("2023,2022,2021 / 1,2,5 / 3,4,5", "2023,2022,2021", 2),
        ("shop,1,2,3,4 / A,90,20,35,12 / B,30,45,50,71", "shop,1,2,3,4", 2),
        ("shop,7,8,9,10,11,12 / A,90,20,35,12,1,1 / B,30,45,50,71,5,2", "shop,7,8,9,10,11,12", 2),
        ("shop,01,02,03,Total / A,1,5,3,9 / B,4,4,6,14", "shop,01,02,03,Total", 2),
        ("shop,Jan-24,Feb-24 / A,1,2 / B,3,4", "shop,Jan-24,Feb-24", 2),
        ("Population,, / Updated,2024-01-02, / country,2021,2022 / A,1,2 / B,3,4", "country,2021,2022", 2),
        ("Population,, / Updated,2024-01-02, / country,2011,2022 / A,1,2 / B,3,4", "country,2011,2022", 2),
        ("country,2021,2022 / A,1950,2010 / B,3000,4000", "country,2021,2022", 2),
        (",Plan,,Actual, / shop,Q1,Q2,Q1,Q2 / A,1,2,3,4", "shop,Plan Q1,Plan Q2,Actual Q1,Actual Q2", 1),
        ("name,from,to / Ada,2021,2022 / Bo,5,6", "name,from,to", 2),
        ("name,a,b,c / Ada,1,2,3 / Bo,5,9,7", "name,a,b,c", 2),
        ("1,2,3 / 4,5,6 / 7,8,9", "column1,column2,column3", 3),
        ("A,1,2,3 / B,4,5,6 / C,7,8,9", "column1,column2,column3,column4", 3),
        ("2021,5 / 2022,6", "column1,column2", 2),
    ],
)
def test_the_header_is_found(tmp_path, text, names, rows):
    table = typed(tmp_path, text).describe_table()
    assert (",".join(table["columns"]), table["rows"]) == (names, rows)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r'"the \"big\" one"', 'the "big" one'),
        (r'"a \"b\", c"', 'a "b", c'),
        (r'"3\" pipe"', '3" pipe'),
        (r'"pipe of 3\""', 'pipe of 3"'),
        (r'"C:\data\"', "C:\\data\\"),
        (r'"say \""hi\"""', r"say \"hi\""),
    ],
)
def test_a_backslash_escapes_a_quote_only_where_it_must(tmp_path, written, text):
    found = typed(tmp_path, f'item,n / {written},1 / "b",2').find_rows()
    assert found == {"found": [{"item": text, "n": 1}, {"item": "b", "n": 2}], "total_rows": 2}


def test_a_time_with_an_offset_keeps_its_day_and_is_ordered_by_its_instant(tmp_path):
    kit = typed(
        tmp_path,
        "at,n / 2024-03-31T23:30:00-05:00,1 / 2024-04-01T01:00:00+02:00,2 / 2024-02-29T23:30:00-06:00,4",
    )
    months = kit.breakdown("n", "sum", period="month")["groups"]
    assert [(month["group"], month["value"]) for month in months] == [
        ("2024-02", 4),
        ("2024-03", 1),
        ("2024-04", 2),
    ]
    assert kit.breakdown("n", "sum", where(("at", "=", "2024-03-31")))["value"] == 1
    assert kit.query("SELECT sum(n) FROM sales WHERE \"at\"::DATE = '2024-03-31'")["value"] == 1
    assert kit.aggregate("n", "last")["value"] == 1
    assert [row["n"] for row in kit.find_rows(sort_by="at")["found"]] == [1, 2, 4]
    for sql in ('SELECT n FROM sales ORDER BY "at"', 'SELECT max("at") FROM sales'):
        with pytest.raises(ToolError, match=r'order by "at \(UTC\)"'):
            kit.query(sql)
    assert kit.query('SELECT n FROM sales ORDER BY "at (UTC)" DESC LIMIT 1')["value"] == 1


@pytest.mark.parametrize(
    ("spelling", "unit"),
    [("USD {}.00", "USD"), ("{}.00 USD", "USD"), ("{} kr", "kr"), ("R$ {}", "R$"), ("{} zł", "zł")],
)
def test_a_currency_is_a_numbers_unit(tmp_path, spelling, unit):
    kit = typed(tmp_path, f"item,n / a,{spelling.format(10)} / b,{spelling.format(25)}")
    assert kit.aggregate("n", "sum").items() >= {"value": 35, "unit": unit}.items()


def test_a_code_with_a_number_is_text(tmp_path):
    assert typed(tmp_path, "x,n / SKU 100,1 / SKU 200,2").describe_table()["columns"]["x"].startswith("text")


@pytest.mark.parametrize(
    "months", ["Dec-23 Jan-24 Feb-24", "DEC/2023 JAN/2024 FEB/2024", "12/2023 01/2024 02/2024"]
)
def test_a_month_and_a_year_are_a_date(tmp_path, months):
    kit = typed(tmp_path, " / ".join(["month,n", *(f"{month},1" for month in months.split())]))
    years = kit.breakdown("n", "sum", period="year")["groups"]
    assert [(year["group"], year["value"]) for year in years] == [("2023", 1), ("2024", 2)]


def test_a_grand_total_gives_away_subtotals_that_look_like_other_rows(tmp_path):
    text = "item,n / nuts,10 / plums,25 / figs,20 / North,30 / pears,7 / South,32 / Grand Total,62"
    assert "may hold subtotals" in typed(tmp_path, text).aggregate("n", "sum")["notes"][0]


def test_a_word_for_a_figure_below_an_empty_row_starts_no_table(tmp_path):
    assert (
        typed(tmp_path, "id,n / A1,10 / A2,20 / (empty) / A3,pending / A4,6").aggregate("n", "sum")["value"]
        == 36
    )


@pytest.mark.parametrize(
    ("text", "total", "rows"),
    [
        (f"{FRUIT} / Average,22.7", 68, 3),
        (f"{FRUIT} / Mittelwert:,23", 68, 3),
        (f"{FRUIT} / Total,68 / Average,22.67 / Min,12 / Max,31 / Count,3", 68, 3),
        ("item,n / a,50 / b,50 / c,50 / Total,50", 150, 3),
        ("item,rate,n / a,8,1 / b,4,2 / c,4,4 / Total,8,7", 7, 3),
        (f"{FRUIT} / Max,19 / Total,87", 87, 4),
        ("rating,n / Good,10 / Excellent,30 / Average,20 / Poor,5", 65, 4),
        (
            "Row Labels,n / North,30 / apples,10 / pears,20 / South,12 / apples,5 / pears,7 / Grand Total,42",
            42,
            4,
        ),
        ("Row Labels,n / North,10 / apples,10 / figs,0 / South,7 / pears,7 / Grand Total,17", 17, 3),
        ("Row Labels,n / UK,37 / North,30 / ale,10 / tea,20 / South,7 / tea,7 / Grand Total,37", 37, 3),
        ("day,text,n / ,Opening balance,1000 / 2024-01-02,Rent,-400 / ,Closing balance,600", 600, 2),
    ],
)
def test_averages_balances_and_an_outlines_headings_are_not_data(tmp_path, text, total, rows):
    result = typed(tmp_path, text).aggregate("n", "sum")
    assert (result["value"], result["rows"]) == (total, rows)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (f"{FRUIT} / Average,20", "an average"),
        ("day,text,n / 2024-01-01,Balance brought forward,100 / 2024-01-02,Rent,-40", "a balance"),
    ],
)
def test_a_summary_that_the_figures_do_not_bear_out_stays_with_a_note(tmp_path, text, label):
    [note] = typed(tmp_path, text).aggregate("n", "sum")["notes"]
    assert f"kept, though it is labelled as {label}" in note
