import csv
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
sys.path.insert(0, str(EXAMPLES))

import investment_note  # noqa: E402
import order_total  # noqa: E402
import outage as outage_example  # noqa: E402
import refunds  # noqa: E402
from console import watch  # noqa: E402
from market_report import agent as market  # noqa: E402
from market_report.server import Feed, made_up_prices, renamed, serving  # noqa: E402

from earnest import Agent, events  # noqa: E402
from earnest.testing import ScriptedModel, call, outage  # noqa: E402

PRICES = made_up_prices()
ROWS = list(csv.DictReader(PRICES.splitlines()))
FINE = {"on_track": True, "command": "continue"}


def command(name, **fields):
    return {"on_track": False, "command": {"name": name, **fields}}


def of_kind(kind, happened):
    return [event for event in happened if isinstance(event, kind)]


def sent(request):
    return "\n".join(message.text for message in request.messages)


def order_model():
    return ScriptedModel(
        call("get_order", order_id="A-1042"),
        call("get_price", sku="desk lamp"),
        call("get_price", sku="LMP-7"),
        call("calculator", expression="12 * 34.5"),
        "The total is $414.",
    )


def outage_model():
    return ScriptedModel(
        call("get_stock"),
        call("get_shipping_cost", city="Oslo"),
        call("give_up", reason="The carrier is down.", partial="There are 58 desk lamps in stock."),
    )


def test_the_order_total_survives_a_wrong_turn(capsys):
    result = watch(order_total.build_agent(order_model()).stream(order_total.TASK))
    assert (result.status, result.answer) == ("answered", "The total is $414.")
    assert [finding.result for finding in result.findings][1:] == [34.5, 414]
    assert [failure.arguments for failure in result.failures] == [{"sku": "desk lamp"}]
    printed = capsys.readouterr().out
    assert "failed  desk lamp is not a SKU" in printed and "The total is $414.\n\nanswered" in printed


def test_a_critic_of_every_step_marks_the_wrong_turn_and_its_hint_reaches_the_model():
    model = order_model()
    critic = ScriptedModel(FINE, FINE | {"on_track": False, "hint": "Pass LMP-7 instead."}, FINE, FINE)
    agent = order_total.build_agent(model, reflect="always", critic=critic)
    *happened, result = agent.stream(order_total.TASK)
    assert result.status == "answered"
    assert [event.on_track for event in of_kind(events.Reflected, happened)] == [True, False, True, True]
    assert ["Pass LMP-7 instead." in sent(request) for request in model.requests[1:3]] == [False, True]


def test_the_outage_gives_up_with_a_partial_answer_and_the_reason():
    *happened, result = outage_example.build_agent(outage_model()).stream(outage_example.TASK)
    assert (result.status, result.ok) == ("gave_up", False)
    assert "58 desk lamps" in result.answer and "The carrier is down." in result.detail
    assert [failure.kind for failure in result.failures] == ["down"]
    assert len(of_kind(events.Retrying, happened)) == 2


def test_a_critic_of_every_step_marks_the_outage_and_its_hint_reaches_the_model():
    model, critic = outage_model(), ScriptedModel(FINE, FINE | {"on_track": False, "hint": "Give the stock."})
    agent = outage_example.build_agent(model, reflect="always", critic=critic)
    *happened, result = agent.stream(outage_example.TASK)
    assert result.status == "gave_up" and "58 desk lamps" in result.answer
    assert [event.on_track for event in of_kind(events.Reflected, happened)] == [True, False]
    assert "Give the stock." in sent(model.requests[-1])


NOTE = (
    "Tidewick Pumps has revenue of $48 million, up 12%. The main risk is that one customer "
    "brings 38% of it. Recommendation: hold."
)
CRITIQUE = {"reasoning": ["It has no figures."], "notes": ["Mention the largest customer."], "confidence": 3}


def write_note(model):
    return investment_note.build_agent(model).run(investment_note.TASK, inputs=investment_note.FACTS)


def test_the_note_is_revised_until_the_validator_accepts_it():
    model = ScriptedModel("Tidewick Pumps is a fine company.", CRITIQUE, NOTE)
    result = write_note(model)
    assert (result.status, result.answer) == ("verified", NOTE)
    assert "State the revenue, $48 million." in sent(model.requests[-1])
    assert "Mention the largest customer." in sent(model.requests[-1])


def test_a_note_in_house_style_with_an_invented_figure_is_not_ok():
    result = write_note(ScriptedModel(NOTE.replace("38%", "73%"), repeat=True))
    assert (result.status, result.reason) == ("unverified", "untraced")


@pytest.fixture
def report(tmp_path):
    """Run the market report against a feed, with a critic that gives these replies."""

    def run(feed, *replies, symbol="DEMO", column="close", **settings):
        with serving(feed) as url:
            model = ScriptedModel(*replies, repeat=True)
            agent = market.build_agent(model, url, tmp_path / "out", column, **settings)
            return agent.run(market.TASK, inputs={"symbol": symbol})

    return run


@pytest.fixture
def clean(tmp_path):
    with serving(Feed({"DEMO": PRICES})) as url:
        agent = market.build_agent(ScriptedModel(), url, tmp_path / "clean")
        return agent.run(market.TASK, inputs={"symbol": "DEMO"})


def test_the_report_needs_no_model_call_when_nothing_fails(clean, tmp_path):
    assert (clean.status, clean.usage.model_calls) == ("verified", 0)
    assert (tmp_path / "clean/report.md").read_text() == clean.answer
    assert f"| 2025-01-01 | 2025-12-31 | 261 | {ROWS[0]['close']} | {ROWS[-1]['close']} |" in clean.answer
    returns = np.diff(np.log([float(row["close"]) for row in ROWS]))
    assert f"| t-test | {returns.mean() / returns.std(ddof=1) * len(returns) ** 0.5:.3f} |" in clean.answer
    line = ElementTree.parse(tmp_path / "clean/chart.svg").find("{*}polyline")
    assert len(line.get("points").split()) == len(ROWS)


def test_a_rate_limit_is_waited_out_with_no_model_call(report, clean):
    feed = Feed({"DEMO": PRICES}, rate_limit=True)
    result = report(feed)
    assert (result.status, result.answer, result.usage.model_calls) == ("verified", clean.answer, 0)
    assert feed.statuses[:2] == [429, 200]


def test_a_renamed_column_heals_through_the_critics_command(report, clean):
    def critic(request):
        assert "The columns are: date, open, high, low, final, volume." in sent(request)
        return command("retry", arguments={"column": "final"})

    result = report(Feed({"DEMO": renamed(PRICES, "close", "final")}), critic)
    assert (result.status, result.usage.model_calls) == ("verified", 1)
    assert result.answer == clean.answer.replace('"close"', '"final"')


@pytest.mark.parametrize(
    "replies",
    [
        [command("retry", delay=0)],
        [command("continue") | {"on_track": True}, command("go_back", step="table")],
    ],
    ids=["at once", "after cleaning fails"],
)
def test_an_empty_reply_is_fetched_again(report, clean, replies):
    result = report(Feed({"DEMO": PRICES}, empty=True), *replies)
    assert (result.status, result.answer) == ("verified", clean.answer)
    assert [finding.tool for finding in result.findings].count("fetch_prices") == 2
    assert len(result.effects) == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [(command("stop", reason="No such symbol."), "gave_up"), (command("ask", question="Which?"), "paused")],
)
def test_an_invalid_symbol_stops_or_asks_with_no_retry(report, reply, status):
    feed = Feed({"DEMO": PRICES})
    result = report(feed, reply, symbol="DEMOX")
    assert (result.status, result.usage.model_calls, feed.statuses) == (status, 1, [404])
    assert not result.effects


def test_the_symbol_that_the_user_answers_with_is_reported_on(clean, tmp_path):
    model = ScriptedModel(command("ask", question="Which?"), command("retry", arguments={"symbol": "DEMO"}))
    with serving(Feed({"DEMO": PRICES})) as url:
        agent = market.build_agent(model, url, tmp_path)
        paused = agent.run(market.TASK, inputs={"symbol": "DEMOX"})
        agent.journal.decide(paused.run_id, paused.pending[0].id, result="I meant DEMO.", by="test")
        result = agent.resume(paused.run_id)
    assert (result.status, result.answer) == ("verified", clean.answer)


BROKEN_FEEDS = {
    "renamed": {"DEMO": renamed(PRICES, "close", "final")},
    "empty": {"DEMO": ""},
    "invalid symbol": {},
}
BAD_CRITICS = {
    "down": outage("rejected"),
    "babbles": "Looks good to me!",
    "continues": FINE,
    "retries": command("retry", delay=0),
    "picks the dates": command("retry", arguments={"column": "date"}),
    "goes back for ever": command("go_back", step="table"),
    "skips ahead": command("switch", tool="write_report", arguments={"prices": "table", "tests": []}),
    "writes the answer": command("replace", steps=["answer = 'Prices are fine.'"]),
    "drops the rest": command("replace", steps=["answer = fetch_prices(symbol)"]),
}


@pytest.mark.sweep
@pytest.mark.parametrize("critic", BAD_CRITICS)
@pytest.mark.parametrize("fault", BROKEN_FEEDS)
def test_a_bad_critic_never_gets_a_report_about_nothing(report, tmp_path, fault, critic):
    result = report(Feed(BROKEN_FEEDS[fault]), BAD_CRITICS[critic])
    assert not result.ok and not result.effects and not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", BROKEN_FEEDS)
def test_with_no_critic_a_fault_stops_the_plan_before_the_report(report, tmp_path, fault):
    result = report(Feed(BROKEN_FEEDS[fault]), reflect="rules")
    assert (result.status, result.reason, result.usage.model_calls) == ("stopped", "stuck", 0)
    assert not (tmp_path / "out").exists()


def test_a_report_on_a_symbol_of_the_critics_choosing_is_not_ok(report):
    swap = command("insert", steps=["table = fetch_prices('DEMO')"])
    result = report(Feed({"DEMO": PRICES}), swap, symbol="DEMOX")
    assert (result.status, result.reason, result.effects) == ("stopped", "stuck", [])


@pytest.mark.parametrize("column", ["open", "volume"])
def test_a_report_on_figures_that_are_not_closing_prices_is_not_ok(report, column):
    result = report(Feed(BROKEN_FEEDS["renamed"]), command("retry", arguments={"column": column}))
    assert (result.status, result.reason, result.effects) == ("stopped", "stuck", [])
    assert "not the closing price" in result.detail


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(ROWS[:5], "Only 5 rows"), ([row | {"close": "7"} for row in ROWS], "never vary")],
    ids=["too few", "constant"],
)
def test_prices_that_cannot_be_tested_are_refused(report, rows, cause):
    text = "date,close\n" + "".join(f"{row['date']},{row['close']}\n" for row in rows)
    result = report(Feed({"DEMO": text}), reflect="rules")
    assert not result.ok and cause in result.detail


def test_names_from_outside_stay_text_in_the_report_and_chart(report, tmp_path):
    result = report(Feed({"<b>&": PRICES}), symbol="<b>&")
    assert result.answer.startswith(r"# Market report: \<b\>\&")
    assert ElementTree.parse(tmp_path / "out/chart.svg").find("{*}text").text == "<b>& closing prices"


@pytest.mark.slow
def test_the_command_reports_on_a_dirty_file_that_is_newest_first(clean, tmp_path):
    lines = ["Last,Day", "99,11:34", "n/a,2026/01/02", "nan,2026/01/05", "12"]
    lines += [f'"{row["close"]}","{row["date"].replace("-", "/")}"' for row in reversed(ROWS)]
    (tmp_path / "prices.csv").write_text("\n".join(lines))
    flags = ["--prices", "prices.csv", "--column", "Last"]  # The default model is never loaded.
    ran = subprocess.run(
        [sys.executable, EXAMPLES / "market_report", *flags], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    expected = clean.answer.replace('"close"', '"Last"').replace("unusable: 0", "unusable: 4")
    assert (tmp_path / "report/report.md").read_text() == expected
    assert "model calls: 0" in ran.stdout


@pytest.mark.parametrize(
    ("allow", "report", "ok"),
    [
        (True, "Refunded $414.00 for A-1042.", True),
        (True, "Refunded $441.00 for A-1042.", False),
        (False, "Refunded $414.00 for A-1042.", False),
    ],
)
def test_the_readmes_refund_waits_and_only_a_true_report_of_it_is_ok(allow, report, ok):
    program = """```python
order = get_order("A-1042")
refund("A-1042", order["quantity"] * get_price(order["sku"]))
```"""
    model = ScriptedModel(program, *[report] * 4)
    agent = Agent(model, [refunds.get_order, refunds.get_price, refunds.refund], action="program")
    paused = agent.run("Refund order A-1042 in full.")
    assert [waiting.arguments for waiting in paused.pending] == [{"order_id": "A-1042", "usd": 414}]
    agent.journal.decide(paused.run_id, paused.pending[0].id, allow=allow)
    assert agent.resume(paused.run_id).ok == ok
