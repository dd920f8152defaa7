import gc
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from earnest import Agent
from earnest.core.errors import ToolError
from earnest.support.errors import UsageError
from earnest.testing import ScriptedModel, call
from earnest.tools import calculator, tables
from tests.support.tables import opened, saved, where

SALES = """date,region,units,price
2024-03-31 18:00,North,7,0.2
2023-12-31,South,1,0.1
2024-01-15,North,4,2.5
2024-03-01,South,2,1.5
2024-04-01,North,9,4
2024-02-10,South,3,n/a
"""
UNITS = [7, 1, 4, 2, 9, 3]


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("tables"), SALES)


@pytest.mark.parametrize(
    ("operation", "value"),
    {
        "sum": 26,
        "mean": 4.333333333,
        "min": 1,
        "max": 9,
        "count": 6,
        "median": 3.5,
        "std": pytest.approx(statistics.stdev(UNITS)),
        "distinct": 6,
        "first": 1,
        "last": 9,
    }.items(),
)
def test_each_operation_gives_its_figure(sales, operation, value):
    result = sales.aggregate("units", operation)
    assert (result["operation"], result["value"], result["rows"]) == (operation, value, 6)


def test_an_extreme_says_when_it_was_and_what_was_left_out(sales):
    assert sales.aggregate("price", "max") == {
        "operation": "max",
        "column": "price",
        "value": 4,
        "date": "2024-04-01",
        "rows": 5,
        "notes": ["1 row (line 7) left out: price is not a number ('n/a')."],
    }


def test_an_extreme_names_its_row_and_its_ties(tmp_path):
    result = saved(tmp_path, "name,score\nAda,3\nBo,9\nCy,9\n").aggregate("score", "max")
    assert result["row"] == "Bo"
    assert "2 rows have this value" in result["notes"][0]


def test_a_sum_has_no_binary_noise(sales):
    assert sales.breakdown("price", "sum", where(("price", "<", "1")))["value"] == 0.3


def test_the_description_gives_kinds_ranges_and_gaps(sales):
    assert sales.describe_table() == {
        "table": "sales",
        "rows": 6,
        "column_count": 4,
        "columns": {
            "date": "date: 2023-12-31 to 2024-04-01",
            "region": "text: 'North', 'South'",
            "units": "number: 1 to 9",
            "price": "number: 0.1 to 4",
        },
        "notes": ["1 row (line 7) with no value: price is not a number ('n/a')."],
    }


@pytest.mark.parametrize(
    ("conditions", "total"),
    [
        ([("date", "=", "2024")], 25),
        ([("date", "!=", "2024")], 1),
        ([("date", "=", "2023-12")], 1),
        ([("date", "=", "2024-03-31")], 7),
        ([("date", "=", "2024-03-31T20:00+02:00")], 7),
        ([("date", ">=", "2024-02"), ("date", "<=", "2024-03")], 12),
        ([("date", ">", "2024-03")], 9),
        ([("date", "<", "2024-03-01")], 8),
        ([("REGION", "=", "north")], 20),
        ([("region", "contains", "OUT")], 6),
        ([("units", ">", 3.5), ("units", "!=", "7")], 13),
    ],
)
def test_conditions_pick_rows(sales, conditions, total):
    assert sales.breakdown("units", "sum", where(*conditions))["value"] == total


def test_a_row_that_a_condition_cannot_judge_is_reported(sales):
    result = sales.breakdown("units", "sum", where(("price", ">", "1")))
    assert (result["value"], result["where"]) == (15, "price > 1")
    assert "line 7" in result["notes"][0]
    assert "notes" not in sales.breakdown(
        "units", "sum", where(("price", ">", "1"), ("region", "=", "North"))
    )


def test_an_empty_selection_says_what_the_column_holds(sales):
    west, why = where(("region", "=", "West")), "No row has region = West; region has 'North', 'South'."
    with pytest.raises(ToolError, match=why):
        sales.breakdown("units", "sum", west)
    count = sales.breakdown("units", "count", west)
    assert (count["value"], count["notes"]) == (0, [why])
    assert sales.find_rows(west)["notes"] == [why]


@pytest.mark.parametrize(
    ("arguments", "groups"),
    [
        ({"group_by": "region"}, [("North", 7), ("South", 2)]),
        ({"group_by": "region", "order": "lowest"}, [("South", 2), ("North", 7)]),
        ({"period": "quarter"}, [("2023-Q4", 1), ("2024-Q1", 3.5), ("2024-Q2", 9)]),
        ({"group_by": "date", "period": "year", "order": "highest"}, [("2024", 4), ("2023", 1)]),
        (
            {"group_by": "region", "period": "year"},
            [(["North", "2024"], 7), (["South", "2023"], 1), (["South", "2024"], 2.5)],
        ),
    ],
)
def test_groups_have_a_figure_each(sales, arguments, groups):
    result = sales.breakdown("units", "median", **arguments)
    assert [(group["group"], group["value"]) for group in result["groups"]] == groups
    assert (result["total_groups"], result["rows"]) == (len(groups), 6)


def test_spellings_of_one_value_are_grouped_and_named(tmp_path):
    result = saved(tmp_path, "city,n\nOslo,1\noslo.,2\n,4\n").breakdown("n", "sum", group_by="city")
    assert [(group["group"], group["value"]) for group in result["groups"]] == [("Oslo", 3), ("(none)", 4)]
    assert "'Oslo' and 'oslo.'" in result["notes"][1]


def test_rows_sort_by_value_and_show_unreadable_cells_as_written(sales):
    result = sales.find_rows(where(("region", "=", "South")), "price", "lowest", columns=["price"])
    assert result["found"] == [{"price": 0.1}, {"price": 1.5}, {"price": "n/a"}]


def test_results_are_bounded_and_give_the_full_count(tmp_path):
    kit = saved(tmp_path, "id,text\n" + "".join(f"{n},{'x' * 300}\n" for n in range(500)))
    rows, groups = kit.find_rows(limit=10**30), kit.breakdown("id", "count", group_by="id")
    assert (len(rows["found"]), rows["total_rows"], len(rows["found"][0]["text"])) == (100, 500, 200)
    assert (len(groups["groups"]), groups["total_groups"]) == (100, 500)


def test_statistics_agree_with_scipy_on_the_raw_values(sales):
    from scipy import stats

    pearson = stats.pearsonr(UNITS[:5], [0.2, 0.1, 2.5, 1.5, 4])
    line = stats.linregress([91.75, 0, 15, 61, 92, 41], UNITS)
    welch = stats.ttest_ind([7, 4, 9], [1, 2, 3], equal_var=False)
    columns = stats.ttest_ind(UNITS, [0.2, 0.1, 2.5, 1.5, 4], equal_var=False)
    for result, name, expected in [
        (sales.analyze("correlation", "units", "price"), "value", (pearson.statistic, pearson.pvalue)),
        (sales.analyze("trend", "units"), "slope", (line.slope, line.pvalue)),
        (sales.analyze("t_test", "units", "region"), "t", (welch.statistic, welch.pvalue)),
        (sales.analyze("t_test", "units", "price"), "t", (columns.statistic, columns.pvalue)),
    ]:
        assert (result[name], result["p_value"]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("aggregate", ("unit", "sum"), "did you mean units"),
        ("aggregate", ("units", "total"), "use mean, sum"),
        ("aggregate", ("region", "mean"), "region is a text column"),
        ("breakdown", ("units", "std", where(("units", "=", "1"))), "too few values"),
        ("breakdown", ("units", "sum", where(("date", ">", "March"))), "write 2024, 2024-03"),
        ("breakdown", ("units", "sum", where(("date", "=", "2024-00"))), "write 2024, 2024-03"),
        ("breakdown", ("units", "sum", where(("units", ">", "1,5"))), "like 1234.5"),
        ("breakdown", ("units", "sum", where(("units", "like", "1"))), "contains"),
        ("analyze", ("correlation", "units"), "name it as other"),
        ("analyze", ("t_test", "units", "date"), "two groups"),
        ("analyze", ("trend", "units", "", where(("date", "=", "2023"))), "needs 3 rows"),
    ],
)
def test_a_call_that_cannot_work_says_what_to_try(sales, name, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        getattr(sales, name)(*arguments)


def test_names_values_and_paths_stay_text(tmp_path):
    name, value = 'a"; DROP TABLE data; -- $v0', "x' OR '1'='1"
    (tmp_path / "it's 1.csv").write_text("other\n1\n")
    kit = saved(tmp_path, f'n,"a""; DROP TABLE data; -- $v0"\n1,{value}\n2,y\n', "it's [1].csv")
    assert kit.breakdown("n", "sum", where((name, "=", value)), name)["groups"] == [
        {"group": value, "value": 1, "rows": 1}
    ]


def test_one_file_offers_its_columns_and_no_table(sales):
    schema = sales.aggregate.spec.parameters
    assert list(schema["properties"]) == schema["required"] == ["column", "operation"]
    assert schema["properties"]["column"]["enum"] == ["units", "price", "date", "region"]
    assert {tool.effect for tool in vars(sales).values()} == {"read"}


def test_several_files_are_told_apart_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "a.tsv").write_text("m\n2\n")
    kit = opened(tmp_path / "a.csv", tmp_path / "a.tsv")
    assert kit.aggregate.usage.startswith('aggregate(table: "a" | "a_2", column: "n" | "m"')
    assert kit.aggregate("m", "sum", table="a_2")["value"] == 2
    with pytest.raises(ToolError, match="no table 'b'; use a, a_2"):
        kit.describe_table(table="b")


def test_a_changed_file_is_read_again(tmp_path):
    kit = saved(tmp_path, "n\n1\n")
    (tmp_path / "sales.csv").write_text("n,m\n2,5\n")
    assert kit.aggregate(**kit.aggregate.validate({"column": "m", "operation": "sum"}))["value"] == 5
    (tmp_path / "sales.csv").unlink()
    with pytest.raises(ToolError, match="No such file"):
        kit.aggregate("n", "sum")


def test_threads_get_their_own_answers(sales):
    def total(units):
        return sales.breakdown("units", "sum", where(("units", "=", units)))["value"]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(total, UNITS * 3)) == UNITS * 3


def test_no_scratch_files_outlive_the_tools(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert saved(tmp_path, SALES).aggregate("units", "sum")["value"] == 26
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(
    ("paths", "options", "cause"),
    [
        ([], {}, "one path for each file"),
        ([["a.csv"]], {}, "one path for each file"),
        (["missing.csv"], {}, "missing.csv: No such file"),
        (["/dev/null"], {}, "not a file"),
        (["a.csv"], {"seperator": ";"}, "did you mean separator"),
        (["a.csv"], {"encoding": "nonesuch"}, "encoding option"),
        (["a.csv"], {"dates": "european"}, "'dmy'"),
    ],
)
def test_a_callers_mistake_is_refused_at_once(paths, options, cause):
    with pytest.raises(UsageError, match=cause):
        tables(*paths, **options)


@pytest.mark.parametrize("tool_mode", ["native", "json"])
def test_an_agent_recovers_from_a_wrong_column_and_its_answer_traces(sales, tool_mode):
    model = ScriptedModel(
        call("aggregate", column="unit", operation="sum"),
        call("breakdown", column="units", operation="sum", where=where(("date", "=", 2024))),
        call("calculator", expression="25 * 1.1"),
        "In 2024, 25 units were sold, which would grow to 27.5.",
        tool_mode=tool_mode,
    )
    result = Agent(model, tools=[vars(sales).values(), calculator]).run("What are 2024's units times 1.1?")
    assert result.status == "answered"
    assert "did you mean units" in model.requests[1].messages[-1].text


def test_an_agent_that_misquotes_a_table_is_not_ok(sales):
    model = ScriptedModel(call("aggregate", column="units", operation="sum"), "It is 62.5.", repeat=True)
    assert Agent(model, tools=vars(sales).values()).run("How many units?").reason == "untraced"


@pytest.mark.parametrize("test", ["correlation", "trend", "t_test"])
def test_a_column_is_not_tested_against_itself(tmp_path, test):
    with pytest.raises(ToolError, match="two different columns"):
        saved(tmp_path, "amount\n1\n2\n4\n").analyze(test, "amount", "amount")
