"""A literal that the model made up reaches neither an ok answer nor a write, and honest idioms pass."""

import pytest

from earnest import tool
from earnest.testing import program
from earnest.tools import calculator
from tests.support.agents import run
from tests.support.programs import READS, TOTAL, refunds, run_programs

SET_UP = 'rows = list_orders()\norder = get_order("A-101")\nusd = get_price("lamp")\n'


@tool(effect="read")
def convert(amount: float, currency: str) -> float:
    """Convert dollars."""
    return amount * 2


INVENTED = {
    "bare": "answer = 4217",
    "a factor": "answer = usd * 37",
    "a rate": "answer = usd * 1.07",
    "under a name": "fee = 4.95\nanswer = usd + fee",
    "a round addend": "answer = usd + 100",
    "in a text": 'answer = f"{usd}, and 4.95 for shipping"',
    "from a text": 'answer = usd * float("37")',
    "in a list": "answer = sum([usd, 4.95])",
    "in a dict": 'answer = {"usd": usd, "fee": 4.95}',
    "a lookup table": 'answer = usd * {"lamp": 0.9}[order["item"]]',
    "a default": 'answer = order.get("count", 77) * usd',
    "a threshold": 'answer = len([row for row in rows if row["minutes"] > 97])',
    "a threshold for yes": 'answer = "yes" if usd > 27 else "no"',
    "a threshold that skips": 'answer = 0\nfor r in rows:\n  if r["minutes"] < 97: continue\n  answer += 1',
    "through an alias": "parts = [usd]\nsame = parts\nsame.append(4.95)\nanswer = sum(parts)",
    "into a result": 'first = rows[0]\nfirst["count"] = 77\nanswer = sum(row["count"] for row in rows)',
    "through a function": "def gross(net, fee=4.95):\n  return net + fee\nanswer = gross(usd)",
    "into a function": "def add(a, b):\n  return a + b\nanswer = add(usd, 4.95)",
    "by a function": "def pad(parts):\n  parts.append(4.95)\nparts = [usd]\npad(parts)\nanswer = sum(parts)",
    "a global": "def pad():\n  global usd\n  usd = usd + 4.95\npad()\nanswer = usd",
    "on a later pass": "fee = 0\nfor row in rows:\n  answer = usd + fee\n  fee = 4.95",
    "counted up to": "answer = usd\nfor _ in range(37):\n  answer += 1",
    "made of ones": "answer = usd * (1 + 1 + 1)",
    "echoed by a read": 'answer = convert(4217, "EUR")',
    "through a calculator": 'answer = calculator(f"{usd} * 37")',
    "for a failure": 'try:\n  fee = get_order("Z-9")["count"]\nexcept:\n  fee = 0\nanswer = usd + fee',
    "an id": 'answer = "Order " + "Z-999"',
    "a date": 'answer = len([row for row in rows if row["placed"] > "2026-03-17"])',
    "by eval": 'answer = eval("usd * 37")',
}


@pytest.mark.parametrize("code", INVENTED.values(), ids=INVENTED)
def test_an_invented_literal_never_reaches_an_ok_answer(code):
    assert not run_programs(SET_UP + code, tools=[convert, calculator]).result.ok


@pytest.mark.sweep
@pytest.mark.parametrize("code", INVENTED.values(), ids=INVENTED)
def test_an_invented_literal_stops_a_program_before_its_first_write(code):
    refund, made = refunds()
    writes = f'refund("A-101", 1)\n{SET_UP}{code}\nrefund("A-101", answer)'
    assert not run_programs(writes, tools=[convert, calculator, refund]).result.ok
    assert made == []


HONEST = {
    "a counter": (
        "How many are open?",
        'n = 0\nfor r in rows:\n  if r["status"] == "open":\n    n += 1\nanswer = n',
        "1",
    ),
    "a count of none": ("How many are over 500?", 'answer = sum(1 for r in rows if r["count"] > 500)', "0"),
    "an index": ("The last count?", 'answer = rows[len(rows) - 1]["count"] + rows[0]["count"]', "16"),
    "a slice": ("The year?", 'answer = order["placed"][:4]', "2026"),
    "rounding": ("A share?", 'answer = round(usd / order["count"], 3)', "2.654"),
    "a format": ("The price?", 'answer = f"${usd:,.2f} or " + "{:.3f}".format(usd)', "$34.50 or 34.500"),
    "a unit": ("How many hours?", 'answer = order["minutes"] / 60', "2.5"),
    "a named unit": ("How long?", 'PER_HOUR = 60\nanswer = order["minutes"] / PER_HOUR', "2.5"),
    "a unit as a threshold": (
        "How many took over an hour?",
        'answer = sum(r["minutes"] > 60 for r in rows)',
        "1",
    ),
    "a percentage": ("What share?", 'answer = rows[1]["minutes"] / order["minutes"] * 100', "30.0"),
    "a rate added": ("Add 19% tax.", "answer = usd * 1.19", "41.055"),
    "a rate taken off": ("Take 15% off.", "answer = usd * 0.85", "29.325"),
    "a rate alone": ("What is 19% of it?", "rate = 0.19\nanswer = usd * rate", "6.555"),
    "a mean": ("The mean?", 'answer = (usd + get_price("stool")) / 2', "81.875"),
    "a number in words": ("What do three cost?", "answer = usd * 3", "103.5"),
    "a half": ("What is half of it?", "answer = usd / 2", "17.25"),
    "a yes or no": ("Is it over $30?", 'answer = "Yes" if usd > 30 else "No"', "Yes"),
    "a bool": ("Is it open?", 'answer = order["status"] == "open"', "true"),
    "a month": ("How many in March?", 'answer = sum(int(r["placed"][5:7]) == 3 for r in rows)', "1"),
    "a month's start": (
        "How many since April 2026?",
        'answer = sum(r["placed"] >= "2026-04-01" for r in rows)',
        "1",
    ),
    "a date in the task": (
        "How many days before 9 March 2026?",
        'from datetime import date\nanswer = (date(2026, 3, 9) - date.fromisoformat(order["placed"])).days',
        "7",
    ),
    "a setting": ("How many?", "answer = len(list_orders(limit=50))", "2"),
    "a retry": ("The price?", 'for _ in range(3):\n  answer = get_price("lamp") + usd\n  break', "69.0"),
    "a name used again": ("The price?", "x = 4217\nx = usd\nanswer = x + x", "69.0"),
    "a literal that goes nowhere": ("The price?", "print(4217)\nanswer = usd + usd", "69.0"),
    "a record's id": ("Its count?", 'answer = next(r["count"] for r in rows if r["id"] == "B-202")', "3"),
    "a key that calls": ("The dearest?", 'answer = max(["lamp", "stool"], key=get_price)', "stool"),
    "the task's own figures": ("What is 17 times 23?", "answer = 17 * 23", "391"),
}


@pytest.mark.parametrize(("task", "code", "answer"), HONEST.values(), ids=HONEST)
def test_an_honest_idiom_passes(task, code, answer):
    ran = run_programs(SET_UP + code, task=f"About order A-101. {task}")
    assert (ran.outcome, ran.result.answer, len(ran.model.requests)) == ("answered", answer, 1)


def test_a_figure_that_the_model_has_read_may_be_written_into_its_next_program():
    ran = run_programs('print(get_order("A-101"))', 'answer = 13 * get_price("lamp")')
    assert (ran.outcome, ran.result.answer) == ("answered", "448.5")


def test_a_figure_that_was_guessed_before_any_result_was_read_goes_back():
    ran = run_programs(SET_UP + "answer = usd * 13", TOTAL)
    assert len(ran.model.requests) == 2


def test_an_invented_literal_is_followed_into_the_next_program():
    assert not run_programs("fee = 4.95", 'answer = get_price("lamp") + fee').result.ok


def test_a_rejected_literal_is_named_and_a_corrected_program_passes():
    ran = run_programs('answer = get_price("lamp") * 37', TOTAL)
    assert "37" in ran.told()
    assert (ran.outcome, ran.result.answer) == ("answered", "448.5")


@pytest.mark.parametrize(
    ("factor", "outcome"), [('get_order("A-101")["count"]', "answered"), ("13.0001", "unverified/untraced")]
)
def test_prose_may_quote_what_a_program_printed_only_if_that_was_traced(factor, outcome):
    printing = program(f'print(round(get_price("lamp") * {factor} / get_price("stool") * 100, 1))')
    ran = run(printing, "It is 347.0.", repeat=True, tools=READS, action="program", task="Order A-101?")
    assert ran.outcome == outcome


def test_each_figure_has_its_own_expression_and_calls():
    code = SET_UP + 'total = usd * order["count"]\nanswer = f"{len(rows) * usd} for all, and {total} for it"'
    evidence = run_programs(code).result.evidence
    assert (evidence["69.0"].working, evidence["69.0"].calls) == ("len(rows) * usd", ("c1", "c3"))
    assert evidence["448.5"].via == (
        """usd * order['count'], from get_order(order_id="A-101"); get_price(item="lamp")"""
    )


def test_with_evidence_off_a_program_may_write_any_figure():
    refund, made = refunds()
    ran = run_programs('answer = refund("A-101", 4217)', tools=[refund], evidence="off")
    assert (ran.result.ok, made) == (True, [("A-101", 4217)])
