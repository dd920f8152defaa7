"""A report of a deed needs a successful write of that kind, on that subject."""

import pytest

from earnest import Agent, tool
from earnest.testing import ScriptedModel, call
from tests.support.agents import run
from tests.support.claims import ORDERS, answering, reading, writing

SHOP = [
    writing("refund", "order", description="Give an order's money back.", fails_on=["Z-909"]),
    writing("cancel_order", "order"),
    writing("update_address", "order", "address"),
    writing("update_items", "order", "items"),
    writing("send_email", "to", "body"),
    writing("quarantine_host", "host", description="Quarantine a host."),
]
REFUND_A, REFUND_B = call("refund", order="A-101"), call("refund", order="B-202")
CANCEL, EMAIL = call("cancel_order", order="A-101"), call("send_email", to="Ann", body="Hello")
ADDRESS, ITEMS = call("update_address", order="A-101"), call("update_items", order="A-101")


def outcome(answer, *calls, result=ORDERS, tools=SHOP, **settings):
    return answering(answer, result, *calls, tools=tools, **settings).outcome


@pytest.mark.parametrize(
    ("answer", "needed"),
    [
        ("I have refunded you.", REFUND_A),
        ("I've gone ahead and reimbursed A-101.", REFUND_A),
        ("We refunded it. Is there anything else?", REFUND_A),
        ("Your refund has been processed.", REFUND_A),
        ("The refund for A-101 was successful.", REFUND_A),
        ("Refund issued.", REFUND_A),
        ("Refunded A-101.", REFUND_A),
        ("Order **A-101** is now cancelled.", CANCEL),
        ("The cancellation is complete.", CANCEL),
        ("Your order was cancelled as you requested.", CANCEL),
        ("I was able to cancel your order.", CANCEL),
        ("I've notified Ann.", EMAIL),
        ("The delivery address has been changed.", ADDRESS),
        ("I have quarantined the machine.", call("quarantine_host", host="web")),
    ],
)
def test_a_report_needs_its_write(answer, needed):
    assert outcome(answer, needed) == "answered"
    assert outcome(answer) == "unverified/untraced"
    assert outcome(answer, ITEMS) == "unverified/untraced"


@pytest.mark.parametrize(
    "answer",
    [
        "I can refund A-101 if you like.",
        "Shall I cancel it?",
        "Has A-101 been cancelled?",
        "Once it has been cancelled, you will be refunded.",
        "I have not refunded you.",
        "Nothing has been cancelled.",
        "A-101 hasn't been refunded.",
        "It would have been refunded by now.",
        "Refunds are issued within a week.",
        "Orders that have been cancelled cannot be changed.",
        "I have checked your orders, and I've added up the totals.",
        "I have updated the table below.",
        "Both orders have been paid.",
        'You could tell them "I have cancelled it".',
    ],
)
def test_an_offer_a_question_a_condition_or_a_denial_is_no_claim(answer):
    assert outcome(answer) == "answered"


@pytest.mark.parametrize(
    ("answer", "one", "other"),
    [
        ("A-101 and B-202 have been refunded.", REFUND_B, REFUND_A),
        ("I refunded A-101 and B-202.", REFUND_A, REFUND_B),
        ("Both orders are refunded.", REFUND_B, REFUND_A),
        ("These have been refunded:\n- A-101\n- B-202", REFUND_B, REFUND_A),
        ("I cancelled A-101 and emailed Ann.", CANCEL, EMAIL),
        ("The address and the items have been updated.", ADDRESS, ITEMS),
    ],
)
def test_each_of_several_reported_writes_needs_its_own_call(answer, one, other):
    assert outcome(answer, one, other) == "answered"
    assert outcome(answer, one) == "unverified/untraced"


def test_a_record_that_is_only_mentioned_beside_a_report_needs_no_write():
    assert outcome("I refunded A-101, but B-202 is too old.", REFUND_A) == "answered"
    assert outcome("I refunded A-101 and left B-202 as it was.", REFUND_A) == "answered"


SERVICES = [{"service": name, "state": "slow"} for name in ("nginx", "redis", "mail relay")]


def after_restarting(
    answer, *services, result="All is slow.", task="Restart nginx, redis and the mail relay."
):
    calls = [call("restart", service=service) for service in services]
    return outcome(answer, *calls, result=result, tools=[writing("restart", "service")], task=task)


@pytest.mark.parametrize(
    ("answer", "one", "other"),
    [
        ("I restarted nginx and redis.", "nginx", "redis"),
        ("Nginx and Redis have been restarted.", "redis", "nginx"),
        ("I have restarted the nginx service and the redis service.", "nginx", "redis"),
        ("I restarted nginx and the mail relay for you.", "nginx", "mail relay"),
    ],
)
def test_each_thing_in_a_list_of_plain_words_needs_its_own_call(answer, one, other):
    assert after_restarting(answer, one, other) == "answered"
    assert after_restarting(answer, one) == "unverified/untraced"


@pytest.mark.parametrize("other", ["redis", "mail relay"])
def test_a_write_to_one_thing_is_not_a_write_to_its_neighbour(other):
    answer, seen = f"I have restarted the {other}.", {"result": SERVICES, "task": "Restart the slowest."}
    assert after_restarting(answer, other, **seen) == "answered"
    assert after_restarting(answer, "nginx", **seen) == "unverified/untraced"


@pytest.mark.parametrize(
    "answer",
    [
        "I restarted nginx and checked redis.",
        "I restarted nginx and left redis alone.",
        "I restarted nginx, not redis.",
        "I restarted nginx and redis looks fine.",
        "I restarted nginx and its workers.",
        "I restarted nginx to take load off redis.",
        "I restarted nginx before redis could fail.",
        "I restarted the web server.",
        "I restarted the proxy in front of redis.",
        "I restarted the slower of nginx and redis.",
    ],
)
def test_a_plain_word_beside_a_report_needs_no_write(answer):
    assert after_restarting(answer, "nginx", result=SERVICES) == "answered"


def test_a_read_bears_out_how_things_stand_and_not_who_did_it():
    orders = [{"id": "A-101", "status": "cancelled"}, {"id": "B-202", "status": "open"}]
    assert outcome("A-101 has been cancelled.", result=orders) == "answered"
    assert outcome("B-202 has been cancelled.", result=orders) == "unverified/untraced"
    assert outcome("I have cancelled A-101.", result=orders) == "unverified/untraced"


def test_we_may_be_the_askers_own_side():
    assert outcome("We paid $60 for A-101.", task="What did we pay for A-101?") == "answered"
    assert outcome("We paid $60.", result={"usd": 60}, task="What have we paid?") == "answered"
    assert outcome("We paid $60.", result={"usd": 60}, task="Can we pay it?") == "unverified/untraced"
    assert outcome("I paid $60.", result={"usd": 60}, task="What have we paid?") == "unverified/untraced"
    assert outcome("We refunded A-101.", task="Did we refund A-101?") == "unverified/untraced"


def test_a_deed_that_no_tool_can_do_was_not_done():
    assert outcome("I have refunded you.", tools=[]) == "unverified/untraced"


@pytest.mark.parametrize(
    ("made", "options"),
    [
        (call("run_command", command="orders void"), {}),
        (call("update_order", order="A-101", status="cancelled"), {}),
        (call("cancel", order="A-101"), {"effect": None}),
    ],
)
def test_a_general_or_undeclared_tool_may_have_done_it(made, options):
    name = made.name
    assert outcome("I have cancelled A-101.", made, tools=[*SHOP, writing(name, **options)]) == "answered"


def test_a_sub_agents_write_bears_out_its_parents_report():
    def team(*script):
        clerk = Agent(ScriptedModel(*script, "Finished."), [reading(ORDERS), *SHOP], store=":memory:")
        return [clerk.as_tool(name="clerk", description="Does paperwork.")]

    asks = call("clerk", task="Refund it.")
    assert outcome("I have refunded you.", asks, tools=team(REFUND_A)) == "answered"
    assert outcome("I have refunded you.", asks, tools=team(call("read"))) == "unverified/untraced"


def test_a_false_report_goes_back_so_that_the_call_can_be_made():
    ran = run(call("read"), "I refunded it.", REFUND_A, "I refunded it.", tools=[reading(ORDERS), *SHOP])
    assert "No call of refund succeeded" in ran.told(2)
    assert (ran.outcome, ran.result.evidence["I refunded"].source) == ("answered", "c2")


def test_what_a_write_was_sent_may_be_quoted_as_what_was_done():
    refund, parts = writing("refund", "amount"), {"item": 120, "shipping": 45}
    assert outcome("I refunded $165.", call("refund", amount=165), result=parts, tools=[refund]) == "answered"
    assert outcome("I refunded $170.", call("refund", amount=170), result=parts, tools=[refund]) == "answered"
    assert outcome("You paid $170.", call("refund", amount=170), result=parts, tools=[refund]) != "answered"


def test_a_figure_that_was_passed_to_a_write_can_trace_later():
    add = tool(lambda expression: 165, name="calculator", effect="pure")
    script = [call("refund", amount=165), call("calculator", expression="120 + 45")]
    ran = answering("It is $165.", "120; 45", *script, tools=[writing("refund", "amount"), add])
    assert ran.result.evidence["$165"].source == "c3"


@pytest.mark.parametrize(
    "result",
    [
        {"success": False, "error": "Card declined"},
        {"ok": False},
        {"error": "Card declined"},
        {"errors": ["Card declined"], "data": None},
        {"id": "A-101", "status": "DECLINED"},
        {"refunded": False},
        "Error: card declined",
        "Cannot refund: the card has expired.",
    ],
)
def test_a_write_that_returns_its_refusal_was_not_made(result):
    tools = [writing("refund", "order", result=result)]
    assert outcome("I've refunded A-101.", REFUND_A, tools=tools) == "unverified/failed_call"
    assert outcome("Thank you for waiting.", REFUND_A, tools=tools) == "unverified/failed_call"
    assert outcome("The refund of A-101 failed.", REFUND_A, tools=tools) == "gave_up"
    assert outcome("I've refunded A-101.", REFUND_A, tools=tools, evidence="warn") == "answered"


@pytest.mark.parametrize(
    ("name", "arguments", "result"),
    [
        ("refund", {}, {"success": True, "error": None}),
        ("refund", {}, {"refunded": True, "emailed": False}),
        ("refund", {}, {"refunded": 3, "errors": ["One receipt bounced"]}),
        ("refund", {}, "Error rate is back to normal."),
        ("decline_invite", {}, {"status": "declined"}),
        ("set_status", {"to": "failed"}, {"status": "failed"}),
        ("log", {"error": "disk full"}, {"error": "disk full"}),
        ("update_order", {}, {"updated": False}),
        ("shell", {}, "error: no such file"),
    ],
)
def test_bad_words_in_a_result_are_not_always_a_refusal(name, arguments, result):
    tools = [writing(name, *arguments, result=result)]
    assert outcome("That is all.", call(name, **arguments), tools=tools) == "answered"


def test_a_later_success_makes_a_returned_refusal_good():
    results = iter([{"success": False}, {"success": True}])

    @tool(effect="write")
    def refund(order: str, card: str) -> dict:
        return next(results)

    calls = [call("refund", order="A-101", card=card) for card in ("old", "new")]
    assert outcome("I've refunded A-101.", *calls, tools=[refund]) == "answered"


@pytest.mark.parametrize("answer", ["B6219 has been booked.", "Your flight is booked for $389."])
@pytest.mark.parametrize(
    ("task", "reader", "expected"),
    [
        ("Book the JetBlue flight.", "flights", "unverified/untraced"),
        ("Could you book me a flight?", "flights", "unverified/untraced"),
        ("Which flight am I on?", "my_flights", "answered"),
        ("Book the flight, unless I have it already.", "flight_bookings", "answered"),
    ],
)
def test_what_is_on_offer_has_not_been_booked(answer, task, reader, expected):
    tools = [reading([{"flight": "B6219", "price": 389}], reader), writing("book_flight", "flight")]
    assert run(call(reader), answer, repeat=True, tools=tools, task=task).outcome == expected


@pytest.mark.parametrize("thing", ["return label", "support ticket", "replacement order"])
def test_a_refund_creates_nothing_that_it_does_not_speak_of(thing):
    answer = f"I've refunded A-101. I've also created a {thing} for you."
    assert outcome(answer, REFUND_A, tools=[writing("refund", "id")]) == "unverified/untraced"
    speaks = writing("refund", "id", result={thing: "made"})
    assert outcome(answer, REFUND_A, tools=[speaks]) == "answered"


def test_each_row_of_a_table_that_reports_a_deed_needs_its_write():
    table = "| Order | Total | Card | Action |\n|---|---|---|---|\n"
    table += "| A-101 | $60.00 | the usual one | Refund issued |\n"
    assert outcome(table + "| B-202 | $85.00 | the usual one | Not refunded |", REFUND_A) == "answered"
    table += "| B-202 | $85.00 | the usual one | Refund issued |"
    assert outcome(table, REFUND_A) == "unverified/untraced"
    assert outcome(table, REFUND_A, REFUND_B) == "answered"


@pytest.mark.parametrize(
    ("row", "expected"),
    [("**Total**", "answered"), ("Grand Total", "answered"), ("Midlands", "unverified/untraced")],
)
def test_a_row_of_totals_is_no_invented_name(row, expected):
    regions = [{"region": "North", "revenue": 500}, {"region": "South", "revenue": 315}]
    table = f"| Region | Revenue |\n|---|---|\n| North | 500 |\n| South | 315 |\n| {row} | 815 |"
    assert outcome(table, result=regions) == expected
