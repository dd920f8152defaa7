"""What a program can do, what its author is shown, and how it is stopped."""

import sys
from datetime import date

import pytest

from earnest import Agent, Limits, ToolError, UsageError, events, tool
from earnest.testing import ScriptedModel, program
from tests.support.agents import run, text_of
from tests.support.programs import READS, TASK, TOTAL, refunds, run_programs


def test_a_program_is_one_step_and_its_calls_are_ordinary_calls():
    result = run_programs(TOTAL).result
    assert (result.status, result.answer, result.usage.steps) == ("answered", "448.5", 1)
    assert [finding.arguments for finding in result.findings] == [{"order_id": "A-101"}, {"item": "lamp"}]


def test_tools_are_shown_in_prose():
    [request] = run_programs(TOTAL).model.requests
    assert (list(request.tools), request.schema) == ([], None)
    assert "get_order(order_id: str) -> dict: Look up an order." in text_of(request)


@pytest.mark.parametrize(
    "reply",
    [
        f"I will look it up.\n```python\n{TOTAL}\n```\nIt prints 999.\n```python\nanswer = 999\n```",
        f"```py\r\n{TOTAL}\r\n```",
        f"```\n{TOTAL}\n```",
        f"```python\n{TOTAL}",
        f"```python\n{TOTAL}```",
        TOTAL,
    ],
)
def test_a_program_is_found_however_it_is_fenced(reply):
    assert run(reply, tools=READS, task=TASK, action="program").result.answer == "448.5"


def test_a_reply_with_no_program_is_the_draft():
    ran = run(program('get_price("lamp")'), "A lamp is $34.50.", tools=READS, action="program")
    assert (ran.outcome, ran.result.answer) == ("answered", "A lamp is $34.50.")


def test_without_an_answer_the_model_sees_results_and_output_and_keeps_its_variables():
    ran = run_programs('order = get_order("A-101")\nprint(order["item"].upper())', 'answer = order["count"]')
    assert '"count": 13' in ran.told() and "LAMP" in ran.told()
    assert (ran.result.answer, len(ran.result.findings)) == ("13", 1)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("answer = (", "SyntaxError on line 1"),
        ('x = 1\nanswer = get_order("A-101")["total"]', "KeyError: 'total'"),
        ('answer = get_weight("lamp")', "get_weight"),
        ('answer = get_order("Z-9")', "There is no order Z-9."),
        ('answer = get_order("A-101", "B-202")', "get_order(order_id: string)"),
        ("def get_price(item):\n    return 5\nanswer = get_price('lamp')", "already defined"),
        ("import pandas", "pandas"),
        ("answer = open('/etc/hostname').read()", "PermissionError"),
        ("import os\nanswer = os.environ['HOME']", "not supported"),
        ("answer = 'x' * 10**10", "too much data"),
        ("answer = [[0] * 10**4] * 10**5", "too much data"),
        ("get_order([[0] * 10**4] * 10**5)", "too much data"),
        ("for _ in range(2000):\n    print('x' * 1000)", "too much data"),
        ("def f():\n    return f()\nf()", "RecursionError"),
        ("answer = " + "[" * 100 + "]" * 100, "nested too deeply"),
        ('answer = get_order("A-101").get("total", 0)', "No result has the field 'total'"),
        ('answer = [r for r in list_orders() if r["status"] == "Open"]', "No result has the value 'Open'"),
        ('answer = sum(r["status"] in ("Open", "New") for r in list_orders())', "has the value 'Open'"),
        ('answer = ", ".join(r["id"] for r in list_orders() if not r["count"])', "answer is"),
        ('answer = get_price("lamp") * float("inf")', "answer is"),
        ('answer = get_price("lamp") * float("nan")', "answer is"),
    ],
)
def test_a_bad_program_gets_a_short_error_and_the_next_one_runs(code, said):
    ran = run_programs(code, TOTAL)
    assert said in ran.told()
    assert len(ran.told()) < 7000
    assert (ran.outcome, ran.result.answer) == ("answered", "448.5")


def test_an_endless_program_is_stopped_even_if_it_catches_everything(monkeypatch):
    monkeypatch.setattr("earnest.support.sandbox.MAX_SECONDS", 0.2)
    ran = run_programs("while True:\n  try:\n    while True: pass\n  except:\n    pass", TOTAL)
    assert "was stopped" in ran.told()
    assert ran.result.answer == "448.5"


@pytest.mark.slow
def test_a_flood_of_calls_is_stopped():
    ran = run_programs('while True:\n  try:\n    get_price("lamp")\n  except:\n    pass', "give_up('No.')")
    assert "1,000 tool calls" in ran.told()
    assert len(ran.result.findings) == 1000


def test_a_program_that_keeps_failing_the_same_way_is_stuck():
    assert run_programs("answer = 1 / 0").outcome == "stopped/stuck"


def test_giving_up_cannot_be_caught():
    ran = run_programs(
        "try:\n  give_up('No tool gives weights.', partial='It is a lamp.')\nexcept:\n  answer = 'x'"
    )
    assert (ran.outcome, ran.result.detail, ran.result.answer) == (
        "gave_up",
        "No tool gives weights.",
        "It is a lamp.",
    )


def test_a_tool_that_is_down_may_be_caught_and_another_used():
    @tool(effect="read", retries=1, backoff=0.001)
    def live_price(item: str) -> float:
        raise ToolError("503", retry=True)

    code = 'try:\n  answer = live_price("lamp")\nexcept Exception:\n  answer = get_price("lamp")'
    ran = run_programs(code, tools=[live_price])
    assert (ran.outcome, ran.result.answer, len(ran.events(events.Retrying))) == ("answered", "34.5", 1)


def test_programs_that_keep_calling_a_tool_that_is_down_give_up():
    @tool(effect="read", retries=1, backoff=0.001)
    def live_price(item: str) -> float:
        raise ToolError("503", retry=True)

    result = run_programs(*['answer = live_price("lamp")'] * 6, tools=[live_price]).result
    assert (result.status, result.detail) == ("gave_up", "live_price is down, and no other way was found.")


@pytest.mark.parametrize("failing", ["A-101", "B-202"])
def test_a_write_that_was_caught_and_hidden_still_counts_as_failed(failing):
    refund, made = refunds(fails_for=[failing])
    code = """
    for row in list_orders():
        try:
            refund(row["id"], get_price(row["item"]))
        except Exception:
            pass
    answer = "Done."
    """
    assert not run_programs(code, tools=[refund]).result.ok
    assert len(made) == 1


def test_a_corrected_program_gets_the_result_of_a_write_that_is_done_and_does_not_repeat_it():
    refund, made = refunds()
    write = 'said = refund("A-101", get_price("lamp"))\n'
    ran = run_programs(
        write + "answer = sad", write + "answer = sed", write + "answer = said", tools=[refund]
    )
    assert (ran.outcome, ran.result.answer, len(made)) == ("answered", "refunded", 1)


def test_the_same_write_twice_in_a_program_is_held_back_until_the_model_insists():
    refund, made = refunds()
    ran = run_programs('for _ in "ab":\n  answer = refund("A-101", get_price("lamp"))', tools=[refund])
    assert "already been made" in ran.told()
    assert (ran.outcome, len(made)) == ("answered", 2)


def test_a_generator_that_would_write_eagerly_is_refused():
    refund, made = refunds()
    ran = run_programs(
        'any(refund(r["id"], r["count"]) for r in list_orders())', "give_up('No.')", tools=[refund]
    )
    assert ("use a for loop" in ran.told(), made) == (True, [])


class Frame:
    def __init__(self, rows):
        self.rows = rows


def test_an_object_and_a_large_result_are_passed_between_tools_whole():
    load = tool(lambda: Frame([1, 2, 3]), name="load", effect="read")
    many = tool(lambda: list(range(50_000)), name="many", effect="read")
    size = tool(lambda data: len(getattr(data, "rows", data)), name="size", effect="read")
    ran = run_programs("answer = [size(load()), size(many()), many()[-1]]", tools=[load, many, size])
    assert (ran.outcome, ran.result.answer) == ("answered", "[3, 50000, 49999]")
    assert [each.arguments for each in ran.result.findings if each.tool == "size"] == [
        {"data": "@c1"},
        {"data": "@c3"},
    ]


def test_inputs_are_variables():
    ran = run_programs("answer = get_price(item) * count", given={"inputs": {"item": "lamp", "count": 7}})
    assert (ran.outcome, ran.result.answer) == ("answered", "241.5")


def test_a_program_sees_todays_date():
    ran = run_programs("from datetime import date\nanswer = date.today()", evidence="figures")
    assert (ran.outcome, ran.result.answer) == ("answered", date.today().isoformat())


def test_a_tool_whose_name_is_no_python_name_can_be_called():
    odd = tool(lambda: 731, name="stock-level", effect="read")
    assert run_programs("answer = stock_level()", tools=[odd]).result.answer == "731"


def test_the_deadline_cannot_be_caught():
    import time

    slow = tool(lambda: time.sleep(5), name="slow", effect="read")
    code = "try:\n  slow()\nexcept:\n  answer = 'late'"
    assert run_programs(code, tools=[slow], limits=Limits(seconds=1)).outcome == "stopped/time"


def test_other_models_make_calls_unless_told_otherwise():
    [request] = run("Hello.", tools=READS).model.requests[:1]
    assert "get_order" in [spec.name for spec in request.tools]


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    with pytest.raises(UsageError, match="'programs' extra"):
        Agent(ScriptedModel(), READS, action="program")


@tool(effect="read")
def get_stock(depot: str) -> dict:
    """A depot's stock of lamps."""
    if depot != "Leeds":
        raise ToolError(f"There is no depot {depot}. Choose from: Leeds.")
    return {"lamps": 58, "town": "Morley", "keeper": "Ada"}


@pytest.mark.parametrize(
    ("task", "programs", "said"),
    [
        (
            "How many lamps are in York?",
            ['answer = get_stock("York")["lamps"]', 'answer = get_stock("Leeds")["lamps"]'],
            "The task is not about 'Leeds'",
        ),
        (
            "How many chairs are in Leeds?",
            ['answer = get_stock("Leeds")["chairs"]', 'answer = get_stock("Leeds")["lamps"]'],
            "No result has 'chairs'",
        ),
        ("Which town is the Leeds depot in?", ['answer = get_stock("Leeds")["keeper"]'], "asks for the town"),
        ("Who keeps the Leeds depot?", ['answer = get_stock("Leeds")["lamps"]'], "must give its name"),
        ("How many lamps are in Leeds?", ['answer = list(get_stock("Leeds").values())'], "one figure"),
        (
            "How many lamps are in Leeds and Hull?",
            [
                'answer = 0\nfor town in ["Leeds", "Hull"]:\n    try:\n'
                '        answer += get_stock(town)["lamps"]\n    except Exception:\n        pass'
            ],
            "leaves it out",
        ),
    ],
)
def test_an_answer_to_another_question_goes_back_once(task, programs, said):
    heeded = run_programs(*programs, "give_up('It is not known.')", tools=[get_stock], task=task)
    assert said in heeded.told()
    assert heeded.result.status == "gave_up"
    assert run_programs(*programs, tools=[get_stock], task=task).result.ok


@pytest.mark.parametrize(
    ("task", "programs"),
    [
        ("How many lamps are in leeds?", ['get_stock("leeds")', 'answer = get_stock("Leeds")["lamps"]']),
        ("How many lamps are in Leeds?", ['get_stock("Leeds")["n"]', 'answer = get_stock("Leeds")["lamps"]']),
        ("Which town is the Leeds depot in?", ['answer = get_stock("Leeds")["town"]']),
        (
            "Who keeps the Leeds depot?",
            ['get_stock("Leeds")["depot"]', 'answer = get_stock("Leeds")["keeper"]'],
        ),
    ],
)
def test_a_corrected_spelling_or_field_is_not_doubted(task, programs):
    assert run_programs(*programs, "give_up('No.')", tools=[get_stock], task=task).result.ok


@pytest.mark.parametrize("name", ["row", "order", "page"])
def test_a_total_over_the_first_page_goes_back(name):
    @tool(effect="read")
    def list_sales() -> dict:
        """List sales."""
        return {"rows": [{"usd": 5}, {"usd": 7}], "total_rows": 40}

    code = f'answer = sum({name}["usd"] for {name} in list_sales()["rows"])'
    ran = run_programs(code, tools=[list_sales], task="What do the sales come to?")
    assert "only 2 of 40" in ran.told()
    assert not ran.result.ok


def test_a_total_over_every_page_stands():
    @tool(effect="read")
    def list_sales(skip: int) -> dict:
        """List sales."""
        return {"rows": [{"usd": 5}, {"usd": 7}, {"usd": 9}][skip : skip + 2], "total_rows": 3}

    code = """rows = []
while more := list_sales(len(rows))["rows"]:
    rows += more
answer = sum(row["usd"] for row in rows)"""
    result = run_programs(code, tools=[list_sales], task="What do the sales come to?").result
    assert (result.ok, result.answer) == (True, "21")


def test_programs_that_keep_failing_in_new_ways_are_stuck():
    ran = run_programs(*(f'answer = get_order("A-101")["field{n}"]' for n in range(9)))
    assert (ran.outcome, ran.result.usage.steps) == ("stopped/stuck", 5)


def test_a_rejected_answer_names_the_literal_and_not_the_figure_that_it_spoiled():
    ran = run_programs('answer = get_price("lamp") * 17', TOTAL)
    assert "neither the task nor a result gave: 17 (line 1)" in ran.told()
    assert "holds 586.5" not in ran.told()


def test_a_full_name_that_no_source_holds_is_never_the_answer():
    def ran(task):
        return run_programs('get_stock("Leeds")\nanswer = "Zed Quux"', tools=[get_stock], task=task)

    assert not ran("Who keeps the Leeds depot?").result.ok
    assert ran("Who keeps the Leeds depot, Zed Quux or Al Bee?").result.ok


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('answer = get_stocks("Leeds")', "get_price, get_stock (did you mean get_stock?)"),
        ('answer = get_stock("Leeds")["lamp_count"]', "The results have the fields"),
        ('answer = get_stock("Leeds")["keeper"]["name"]', "That value is a text"),
    ],
)
def test_an_error_says_what_there_is(code, said):
    assert said in run_programs(code, "give_up('No.')", tools=[get_stock], task="Who keeps Leeds?").told()


def test_an_item_taken_by_its_place_must_be_the_one_that_the_task_names():
    depots = tool(lambda: ["Leeds", "Hull"], name="depots", effect="read")

    def status(task):
        programs = ['answer = get_stock(depots()[0])["lamps"]', "give_up('No.')"]
        return run_programs(*programs, tools=[get_stock, depots], task=task).result.status

    assert status("How many lamps are in Hull?") == "gave_up"
    assert status("How many lamps are in Leeds?") == "answered"


def test_a_rejected_figure_is_not_the_answer_of_a_run_that_gives_up():
    programs = ['answer = get_stock("Leeds")["lamps"] * 37.7', "give_up('No price is known.')"]
    result = run_programs(*programs, tools=[get_stock], task="What are the lamps in Leeds worth?").result
    assert result.status == "gave_up" and result.answer.startswith("No answer yet.")
