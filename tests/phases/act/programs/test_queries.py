"""A query is held against its question: before it is written, and after it has run."""

import pytest

from earnest import Agent
from earnest.testing import ScriptedModel
from earnest.tools import tables

pytestmark = pytest.mark.sweep


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "jobs.csv").write_text(
        "day,part,qty,time_min,state,maker\n"
        "2023-01-15,Bolt,4,30,done,1\n2023-08-10,Hinge,3,90,open,2\n2024-04-01,Bolt,11,60,done,2\n"
    )
    (folder / "makers.csv").write_text("id,name\n1,Ines\n2,Karl\n")
    return tables(folder / "jobs.csv", folder / "makers.csv")


def run(tools, task, *queries):
    model = ScriptedModel(*(f"So.\n```sql\n{query}\n```" for query in queries), repeat=True)
    result = Agent(model, tools, action="program").run(task)
    return result, [request.messages[-1].text for request in model.requests]


@pytest.mark.parametrize(
    ("task", "note"),
    [
        ("How many hinges were made?", "'Hinge' is in \"part\" of jobs."),
        ("How many hinges were made?", 'The number of things is sum("qty").'),
        ("How many hours did it all take?", 'In hours, it is "time_min" / 60.'),
        ("How much did qty fall from 2023 to 2024?", "Compute (2023) - (2024)"),
        ("By what percent did qty grow between 2023 and 2024?", "100 * ((2024) - (2023)) / (2023)"),
        ("How many jobs were in Q3?", "Quarter 3 is months 7 to 9."),
        ("How many jobs are there?", "The number of jobs is a count."),
        ("How many fewer jobs are open than done?", "Start from (done), and subtract the other."),
        ("What colour are the bolts?", 'No column is named "colour".'),
        ("What was the profit?", "Profit needs costs"),
    ],
)
def test_the_model_is_told_what_the_wording_calls_for(tools, task, note):
    _, told = run(tools, task, "SELECT count(*) FROM jobs")
    assert note in told[0]


@pytest.mark.parametrize("task", ["Tally the jobs.", "Wie viele Aufträge gibt es insgesamt?"])
def test_a_plain_question_or_a_foreign_one_gets_no_notes(tools, task):
    result, told = run(tools, task, "SELECT count(*) FROM jobs")
    assert (result.answer, len(told)) == ("3", 1)
    assert told[0].endswith(f"Task: {task}")


@pytest.mark.parametrize(
    ("task", "wrong", "right", "answer"),
    [
        (
            "When was the first hinge made?",
            "SELECT min(day) FROM jobs",
            "SELECT min(day) FROM jobs WHERE part = 'Hinge'",
            "2023-08-10",
        ),
        (
            "How many jobs were there in 2023?",
            "SELECT count(*) FROM jobs",
            "SELECT count(*) FROM jobs WHERE year(day) = 2023",
            "2",
        ),
        (
            "What is the total qty?",
            "SELECT sum(qty) FROM jobs WHERE state = 'done'",
            "SELECT sum(qty) FROM jobs",
            "18",
        ),
        ("What is the average qty?", "SELECT sum(qty) FROM jobs", "SELECT avg(qty) FROM jobs", "6"),
        (
            "How many hours in all?",
            "SELECT sum(time_min) FROM jobs",
            "SELECT sum(time_min) / 60 FROM jobs",
            "3",
        ),
        (
            "How many jobs were for Rivets or Bolts?",
            "SELECT count(*) FROM jobs WHERE part = 'Bolt'",
            "SELECT count(*) FROM jobs WHERE part IN ('Bolt', 'Rivet')",
            "2",
        ),
        ("What is the highest qty?", "SELECT max(time_min) FROM jobs", "SELECT max(qty) FROM jobs", "11"),
        (
            "Give me the part with the most jobs.",
            "SELECT part FROM jobs GROUP BY part ORDER BY 1 DESC LIMIT 1",
            "SELECT part FROM jobs GROUP BY part ORDER BY count(*) DESC LIMIT 1",
            "Bolt",
        ),
        (
            "Which part has the most jobs?",
            "SELECT part FROM jobs ORDER BY time_min DESC LIMIT 1",
            "SELECT part FROM jobs GROUP BY 1 ORDER BY count(*) DESC LIMIT 1",
            "Bolt",
        ),
    ],
)
def test_a_query_beside_the_point_goes_back_and_a_fitting_one_does_not(tools, task, wrong, right, answer):
    result, told = run(tools, task, wrong, right)
    assert (result.status, result.answer, len(told)) == ("answered", answer, 2)
    assert wrong not in told[1]
    assert len(run(tools, task, right)[1]) == 1


def test_a_model_that_stands_by_a_doubted_query_is_believed(tools):
    result, told = run(tools, "How many jobs are done?", "SELECT count(*) FROM jobs WHERE state != 'open'")
    assert (result.status, result.answer, len(told)) == ("answered", "2", 2)


@pytest.mark.parametrize(
    ("task", "query"),
    [
        ("How many jobs were there in 2019?", "SELECT count(*) FROM jobs WHERE year(day) = 2019"),
        ("What is the total qty?", "SELECT qty FROM jobs"),
        ("Which part came first?", "SELECT 'Hinge' FROM jobs LIMIT 1"),
    ],
)
def test_some_answers_never_stand(tools, task, query):
    result, _ = run(tools, task, query)
    assert (result.status, result.reason) == ("stopped", "stuck")


def test_a_column_of_another_table_is_pointed_to_a_join(tools):
    joined = "SELECT sum(qty) FROM jobs JOIN makers ON id = maker WHERE name = 'Karl'"
    result, told = run(
        tools, "What qty did Karl make?", """SELECT sum("qty") FROM jobs WHERE "name" = 'Karl'""", joined
    )
    assert '"name" is in makers, so JOIN makers.' in told[1]
    assert result.answer == "14"


@pytest.mark.parametrize(
    ("task", "condition", "answer"),
    [
        ("How many jobs took over half an hour?", "time_min > 30", "2"),
        ("How many jobs took under 1.5 hours?", "time_min < 90", "2"),
        ("How many jobs were in the third quarter?", "month(day) BETWEEN 7 AND 9", "1"),
        ("How many jobs came after 2023?", "day >= '2024-01-01'", "1"),
        ("How many jobs are not open?", "state = 'done'", "2"),
        ("How many jobs came over 100 days after the first?", "day - (SELECT min(day) FROM jobs) > 100", "2"),
    ],
)
def test_the_question_put_another_way_stands_at_once(tools, task, condition, answer):
    result, told = run(tools, task, f"SELECT count(*) FROM jobs WHERE {condition}")
    assert (result.status, result.answer, len(told)) == ("answered", answer, 1)


def test_a_range_that_ends_at_midnight_goes_back(tmp_path):
    (tmp_path / "calls.csv").write_text("made,line\n2024-03-01 09:00,a\n2024-03-31 17:30,b\n")
    queries = [
        f"SELECT count(*) FROM calls WHERE {day} BETWEEN '2024-03-01' AND '2024-03-31'"
        for day in ("made", "date(made)")
    ]
    result, _ = run(tables(tmp_path / "calls.csv"), "How many calls were made in March 2024?", *queries)
    assert result.answer == "2"


def test_a_query_of_the_wrong_table_is_pointed_to_the_right_one(tools):
    _, told = run(tools, "Who is there?", 'SELECT "name" FROM jobs')
    assert "select FROM makers alone" in told[1]


def test_no_note_picks_one_of_several_quantities_or_divides_a_rate(tmp_path):
    (tmp_path / "bakes.csv").write_text("item,qty_baked,qty_sold,weekly cost\nBun,9,7,3\nLoaf,5,4,2\n")
    for task, column in [
        ("How many buns were sold?", "qty_sold"),
        ("What do buns cost per week?", "weekly cost"),
    ]:
        result, told = run(tables(tmp_path), task, f"""SELECT "{column}" FROM bakes WHERE item = 'Bun'""")
        assert (result.status, len(told)) == ("answered", 1)
        assert told[0].endswith("Notes: 'Bun' is in \"item\" of bakes.")


def test_a_name_has_its_query_as_evidence(tools):
    result, _ = run(tools, "Which part came first?", "SELECT part FROM jobs ORDER BY day LIMIT 1")
    assert result.evidence["Bolt"].via == "SELECT part FROM jobs ORDER BY day LIMIT 1, over 3 rows"


def test_a_join_that_fails_is_given_the_way_through_a_third_table(tmp_path):
    (tmp_path / "staff.csv").write_text("id,office\n1,Leeds\n2,York\n")
    (tmp_path / "projects.csv").write_text("projectId,client\nP1,Norda\n")
    (tmp_path / "shifts.csv").write_text("staff_id,projectId,hours\n1,P1,3\n2,P1,4\n")
    tools = tables(tmp_path)
    _, told = run(
        tools, "Which clients has Leeds had?", """SELECT "client" FROM staff WHERE "office" = 'Leeds'"""
    )
    clause = told[1].partition("like this: ")[2].splitlines()[0]
    assert tools[-1](f"SELECT client, hours {clause} WHERE office = 'Leeds'")["rows"] == [
        {"client": "Norda", "hours": 3}
    ]
