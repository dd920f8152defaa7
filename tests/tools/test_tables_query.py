"""The query tool, by itself and as a model uses it."""

import json

import pytest

from earnest import Agent, ToolError
from earnest.testing import ScriptedModel, call
from earnest.tools import tables
from tests.support.tables import saved

pytestmark = pytest.mark.sweep


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "sales 2024.csv").write_text(
        "day,region,Unit Price,units,shop\n"
        "2024-01-15,North,$2.50,4,a\n2024-02-10,north,n/a,3,b\n2024-04-01,South,$4.00,11,a\n"
    )
    (tmp_path / "shops.csv").write_text("id,owner,opened\na,Ines,01/02/2020\nb,Karl,03/04/2021\n")
    return tables(tmp_path / "sales 2024.csv", tmp_path / "shops.csv")


@pytest.fixture
def query(tools):
    return next(tool for tool in tools if tool.name == "query")


def sql(text):
    return f"```sql\n{text}\n```"


def test_it_joins_computes_and_says_or(query):
    result = query(
        """SELECT owner, sum("Unit Price" * units) AS takings FROM sales_2024 JOIN shops ON id = shop
           WHERE month(day) = 1 OR units > 10 GROUP BY 1"""
    )
    assert result["rows"] == [{"owner": "Ines", "takings": 54}]
    assert result["rests_on"] == "2 rows"
    assert result["notes"] == ["1 row (line 3) with no value: Unit Price is not a number ('n/a')."]


def test_one_cell_is_the_value_and_case_does_not_matter(query):
    assert query("""SELECT sum(units) FROM "sales 2024" WHERE region = 'NORTH';""")["value"] == 7
    assert query("SELECT max(day) FROM sales_2024")["value"] == "2024-04-01"


def test_each_part_of_a_query_says_what_it_rests_on(query):
    result = query(
        """WITH big AS (FROM sales_2024 WHERE units > 3)
           SELECT (SELECT count(*) FROM big) - (SELECT count(*) FROM shops WHERE owner = 'Karl')"""
    )
    assert (result["value"], result["rests_on"]) == (1, "2 and 1 rows")


def test_the_model_is_shown_columns_kinds_and_values(query):
    assert """Table sales_2024 has "day" DATE (2024-01-15 to 2024-04-01), "region" TEXT ('North',""" in (
        query.spec.description
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SELECT sum(unit) FROM sales_2024", '"units"'),
        ("SELECT count(*) FROM shop", "no table 'shop'.*shops"),
        ("SELECT count(*) FROM sales_2024 WHERE region = 'Nort'", "(?i)did you mean 'North'"),
        ("SELECT sum(units) FROM sales_2024 WHERE region = 'West'", "No row has region = 'West'.*'South'"),
        ("SELECT sum(units) FROM sales_2024 WHERE year(day) = 1999", "2024-01-15 to 2024-04-01"),
        ("SELECT min(opened) FROM shops", "dates='dmy'"),
        ("SELECT * FROM shops", "dates='dmy'"),
        ("SELECT sum(units) WHERE units > 1 - sum(units) WHERE units < 1", "FILTER"),
        ("SELEC 1", "has a fault"),
        ("SELECT 4217", "reads no table"),
        ("", "one SELECT"),
        ("SELECT 1 FROM shops; SELECT 2 FROM shops", "one SELECT"),
        ("DROP VIEW shops", "read-only"),
        ("SET enable_external_access = true", "read-only"),
        ("SELECT " + "1+" * 6000 + "1 FROM shops", "longer than 10,000"),
        ("SELECT " + "1+" * 3000 + "1 FROM shops", "nested too deeply|has a fault|depth"),
    ],
    ids=lambda value: value[:40],
)
def test_an_error_names_the_cause(query, text, said):
    with pytest.raises(ToolError, match=said):
        query(text)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM '{path}'",
        "SELECT content FROM read_text('{path}'), shops",
        "SELECT id FROM shops WHERE id IN (SELECT x FROM query('FROM ''{path}'''))",
        """SELECT x FROM "{path}", shops WHERE 1 IN (WITH "{path}" AS (SELECT 1) FROM "{path}")""",
        "COPY shops TO '{path}'",
        "ATTACH '{path}'",
    ],
)
def test_no_other_file_is_in_reach(query, tmp_path, text):
    path = tmp_path / "private.csv"
    path.write_text("x\nhidden\n")
    with pytest.raises(ToolError) as raised:
        query(text.format(path=path))
    assert "hidden" not in str(raised.value)
    assert path.read_text() == "x\nhidden\n"


def test_rows_and_time_are_limited(query, monkeypatch):
    result = query("SELECT range FROM shops, range(600)")
    assert (len(result["rows"]), result["total_rows"]) == (1000, 1200)
    monkeypatch.setattr("earnest.tools.sql.limits.MAX_SECONDS", 0.2)
    with pytest.raises(ToolError, match="took over"):
        query("SELECT sum(hash(range)) FROM shops, range(1000000000000)")


def test_a_changed_file_is_read_again(query, tmp_path):
    assert query("SELECT count(*) FROM shops")["value"] == 2
    (tmp_path / "shops.csv").write_text("id,owner\na,Ines\nb,Karl\nc,Lena\n")
    assert query("SELECT count(*) FROM shops")["value"] == 3


def test_a_block_of_sql_is_a_program(tools):
    text = "SELECT round(avg(units) * 100.0 / max(units), 1) FROM sales_2024 WHERE year(day) = 2024"
    model = ScriptedModel(sql(text))
    result = Agent(model, tools, action="program").run("The mean of units in 2024, as a share of the most?")
    assert (result.status, result.answer) == ("answered", "54.5")
    assert "avg(units)" in result.evidence["54.5"].via
    assert "3 rows" in result.evidence["54.5"].via
    assert "breakdown" not in model.requests[0].messages[-1].text


def test_many_cells_are_answered_as_rows(tools):
    model = ScriptedModel(sql("SELECT shop, sum(units) AS units FROM sales_2024 GROUP BY 1 ORDER BY 2 DESC"))
    result = Agent(model, tools, action="program").run("Units by shop?")
    assert result.ok
    assert json.loads(result.answer) == [{"shop": "a", "units": 15}, {"shop": "b", "units": 3}]


@pytest.mark.parametrize("action", ["program", "calls"])
@pytest.mark.parametrize(
    ("selected", "answer", "is_ok"),
    [
        ("sum(units) * 1.19", "21.42", True),
        ("round(avg(units) / 1000, 3)", "0.006", True),
        ("sum(CASE WHEN shop = 'a' THEN 1 ELSE 0 END) + sum(units)", "20", True),
        ("sum(units) * 1.07", "19.26", False),
        ("sum(units) + 250", "268", False),
        ("max(4217)", "4217", False),
        ("sum(units) * CAST('1.07' AS DOUBLE)", "19.26", False),
        ("sum(units * if(shop = 'a', 0.93, 0.85))", "16.5", False),
        ("round(coalesce(avg(units), 0) / 1000, 3)", "0.006", True),
        ("/* step 77 */ (sum(units) * 1.19)::DECIMAL(10, 2)", "21.42", True),
    ],
)
def test_a_query_does_not_vouch_for_its_own_literals(tools, action, selected, answer, is_ok):
    text = f"SELECT {selected} AS figure FROM sales_2024"
    replies = [sql(text)] * 5 if action == "program" else [call("query", sql=text), *[f"It is {answer}."] * 5]
    result = Agent(ScriptedModel(*replies), tools, action=action).run("Give the figure, with any 19% tax.")
    assert result.ok == is_ok


@pytest.mark.parametrize(("rate", "is_ok"), [("1.19", True), ("1.07", False)])
@pytest.mark.parametrize(
    "text",
    [
        "SELECT sum(units) * {}",
        "-- with tax\nSELECT sum(units) * {} FROM stock",
        "FROM stock s SELECT sum(s.units) * {}",
        "WITH t(n) AS (SELECT sum(units) FROM stock) SELECT n * {} FROM t",
    ],
)
def test_literals_are_judged_however_a_query_starts(tmp_path, text, rate, is_ok):
    (tmp_path / "stock.csv").write_text("item,units\nbolt,4\nnut,7\n")
    model = ScriptedModel(sql(text.format(rate)), repeat=True)
    result = Agent(model, tables(tmp_path / "stock.csv"), action="program").run("Units, with any 19% tax?")
    assert result.status == ("answered" if is_ok else "unverified")


def test_a_division_by_zero_gives_no_value(query):
    with pytest.raises(ToolError, match="found no value"):
        query("SELECT sum(units) / 0 FROM sales_2024")


def test_rows_that_were_cut_short_are_no_answer(tools, monkeypatch):
    monkeypatch.setattr("earnest.tools.sql.limits.MAX_ROWS", 2)
    model = ScriptedModel(sql("SELECT day FROM sales_2024"), repeat=True)
    result = Agent(model, tools, action="program").run("List the days.")
    assert not result.ok
    assert "only 2 of 3" in result.detail


def test_the_only_table_need_not_be_named(tmp_path):
    (tmp_path / "stock.csv").write_text("item,units\nbolt,4\nnut,7\n")
    query = tables(tmp_path / "stock.csv")[-1].function
    assert query("SELECT sum(units) WHERE item = 'nut'")["value"] == 7
    with pytest.raises(ToolError, match="reads no table"):
        query("SELECT 4217")


def test_no_rows_is_an_answer_once_the_model_stands_by_its_query(tools):
    model = ScriptedModel(sql("SELECT region FROM sales_2024 WHERE units > 50"), repeat=True)
    result = Agent(model, tools, action="program").run("Which regions sold over 50 units?")
    assert (result.status, result.answer, result.usage.model_calls) == ("answered", "[]", 2)


def test_the_numbers_of_an_in_list_need_a_source(tools):
    def status(task):
        model = ScriptedModel(sql("SELECT count(*) FROM sales_2024 WHERE units IN (1, 77, 93)"), repeat=True)
        return Agent(model, tools, action="program", reflect="rules").run(task).ok

    assert not status("How many sales were of a usual size?")
    assert status("How many sales were of 1, 77 or 93 units?")


@pytest.mark.parametrize("text", ["SELECT max(w)", "SELECT id ORDER BY w DESC", "SELECT id WHERE w > '6 kg'"])
def test_figures_with_a_unit_are_not_ordered_as_text(tmp_path, text):
    query = saved(tmp_path, "id,w,n\nshop 9,5 kg,1\nshop 10,12 kg,2\n").query
    with pytest.raises(ToolError, match="'5 kg' is more than '12 kg'") as refusal:
        query(text)
    advised = str(refusal.value).partition("write ")[2].rstrip(".")
    assert query(f"SELECT max({advised})")["value"] == 12
    assert query("SELECT min(id)")["value"] == "shop 10"


@pytest.mark.parametrize(
    ("condition", "is_noted"),
    [
        ("made BETWEEN '2024-03-01' AND '2024-03-31'", True),
        ("made <= DATE '2024-03-31'", True),
        ("made > '2024-03-31'", True),
        ("made <= '2024-03-30'", False),
        ("made >= '2024-03-31'", False),
        ("date(made) <= '2024-03-31'", False),
    ],
)
def test_a_day_that_is_cut_short_gets_a_note(tmp_path, condition, is_noted):
    query = saved(tmp_path, "made,n\n2024-03-01 09:00,1\n2024-03-31 17:30,2\n").query
    assert ("notes" in query(f"SELECT count(*) WHERE {condition}")) == is_noted


def test_a_star_notes_the_cells_that_it_shows_as_empty(tmp_path):
    result = saved(tmp_path, "item,n\na,1\nb,\nc,<5\nd,4\n").query("SELECT * FROM sales")
    assert result["notes"] == ["1 row (line 4) with no value: n is not a number ('<5')."]


@pytest.mark.parametrize("name", ["order", "Group", "left"])
def test_a_table_named_as_a_keyword_is_shown_in_quotes(tmp_path, name):
    query = saved(tmp_path, "item,n\na,1\n", f"{name}.csv").query
    assert f'Table "{name}" has' in query.description
    assert query(f'SELECT n FROM "{name}"')["value"] == 1


def test_a_pivot_is_told_to_list_its_values(query):
    with pytest.raises(ToolError, match="must list its values"):
        query("PIVOT sales_2024 ON shop USING sum(units) GROUP BY region")
    assert query("PIVOT sales_2024 ON shop IN ('b') USING sum(units)")["rows"]


def test_records_that_follow_an_object_about_their_page_are_the_table(tmp_path):
    page = json.dumps([{"page": 1, "total": 2}, [{"n": 5}, {"n": 7}]])
    assert saved(tmp_path, page, "reply.json").query("SELECT sum(n)")["value"] == 12
