"""Figures are bound to the records and fields that are named, and derived over those."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earnest import tool, verify
from earnest.testing import call
from tests.support.agents import run
from tests.support.claims import ORDERS, answering

SALES = [
    {"month": "January", "sales": 410},
    {"month": "February", "sales": 380},
    {"month": "March", "sales": 530},
]
THOUSANDS = "(in thousands)\n| | 2025 | 2024 |\n|---|---|---|\n| Revenue | 4,820 | 4,100 |"
INVOICE = [{"item": "pen", "price": 4.5, "quantity": 12}, {"item": "ink", "price": 19.9, "quantity": 3}]
REGIONS = [
    {"region": "East", "revenue": 51940, "returns": 31},
    {"region": "West", "revenue": 40210, "returns": 12},
]
RETURNS = {"delivered": "2026-03-01", "return_days": 30}

# A result, an answer that is true of it, and one that is false.
PAIRS = [
    (ORDERS, "Order A-101 came to $60.", "Order A-101 came to $85."),
    (ORDERS, "- A-101: $60\n- B-202: $85", "- A-101: $85\n- B-202: $60"),
    (ORDERS, "A-101 was $60 and B-202 was $85.", "A-101 was $85 and B-202 was $60."),
    (ORDERS, "| order | total |\n|-|-|\n| A-101 | 60 |", "| order | total |\n|-|-|\n| A-101 | 85 |"),
    (ORDERS, "**Order A-101**\n- Total: $60", "**Order A-101**\n- Total: $85"),
    (ORDERS, '{"id": "A-101", "total": 60}', '{"id": "A-101", "total": 85}'),
    (ORDERS, "B-202 cost $25 more than A-101.", "B-202 cost $25 less than A-101."),
    (ORDERS, "Your orders come to $145.", "Your orders come to $155."),
    ("id,total\nA-101,60\nB-202,85", "A-101 is 60.", "A-101 is 85."),
    ("order: A-101\ntotal: 60\n\norder: B-202\ntotal: 85", "A-101 is 60.", "A-101 is 85."),
    ("Order A-101 is 60, and B-202 is 85.", "Order A-101 came to $60.", "Order A-101 came to $85."),
    ({"A-101": 60, "B-202": 85}, "Order A-101 came to $60.", "Order A-101 came to $85."),
    ({"Oslo": 14, "Rome": 27}, "It is 14 degrees in Oslo.", "It is 27 degrees in Oslo."),
    ({"price": 120, "shipping": 45}, "Shipping is $45.", "Shipping is $120."),
    ({"type": "double"}, "The column is an IEEE 754 double.", "The column has 754 doubles."),
    ("Support is always open.", "Support is available 24/7.", "Support has 24 staff."),
    ({"fiscal_year": 2026, "budget": 900}, "The FY26 budget is $900.", "The FY25 budget is $900."),
    ({"duration_minutes": 150}, "It takes 2.5 hours.", "It takes 3.5 hours."),
    ({"duration_minutes": 150}, "It takes 2 hours 30 minutes.", "It takes 2 hours 40 minutes."),
    ({"duration_minutes": 150}, "It takes 150 minutes.", "It takes 150 hours."),
    ({"size_bytes": 5_200_000}, "It is 5.2 MB.", "It is 5.2 GB."),
    (
        {"price": 120, "discount": 45, "seats": 3},
        "You pay $225, which is ($120 - $45) × 3.",
        "You pay $235, which is ($120 - $45) × 3.",
    ),
    ([14, 23, 38], "The mean is 25: (14 + 23 + 38) / 3.", "The mean is 26: (14 + 23 + 38) / 3."),
    (SALES, "Sales came to 1,320.", "Sales came to 1,330."),
    (SALES, "The monthly average was 440.", "The monthly average was 460."),
    (SALES, "Sales grew 39.5% in March.", "Sales grew 35.9% in March."),
    (SALES, "Sales grew 39.5% in March.", "Sales fell 39.5% in March."),
    (SALES, "Sales rose to 530 in March.", "Sales fell to 530 in March."),
    ({"monthly_sales": [410, 380, 530]}, "Sales came to 1,320.", "Sales came to 1,420."),
    ({"jan": 410, "feb": 380, "mar": 530}, "Sales grew 39.5% in March.", "Sales grew 44.5% in March."),
    ({"jan": 410, "feb": 380, "mar": 530}, "The monthly average was 440.", "The monthly average was 470."),
    (INVOICE, "The invoice comes to $113.70.", "The invoice comes to $117.30."),
    (
        RETURNS,
        "Return it by 2026-03-31, 30 days after 2026-03-01.",
        "Return it by 2026-04-02, 30 days after 2026-03-01.",
    ),
    (RETURNS, "Return it by March 31.", "Return it by March 29."),
    ([3.1, 2.4], "The gap is 3.1-2.4 = 0.7.", "The gap is 3.1-2.4 = 0.9."),
    (
        "| item | $'000 |\n|---|---|\n| Revenue | 4,820 |",
        "Revenue was $4.82 million.",
        "Revenue was $4.82 billion.",
    ),
    ({"unit": "thousands", "revenue": 4820}, "Revenue was $4.82 million.", "Revenue was $48.2 million."),
    (
        THOUSANDS,
        "Revenue rose by 4,820 - 4,100 = $720 thousand.",
        "Revenue rose by 4,820 - 4,100 = $720 million.",
    ),
    (THOUSANDS, "Revenue was 4,100 in 2024.", "Revenue was 4,820 in 2024."),
    ({"rating": 4.5}, "It is rated 4.5 out of 5.", "It is rated 4.7 out of 5."),
    ({"opens": "9:0"}, "It opens at 9:00.", "It opens at 9:30."),
    ({"revenue": 4100}, '```json\n{"revenue": 4100}\n```', '```json\n{"revenue": 4700}\n```'),
    ({"revenue": 4100}, "```python\ntimeout = 4700\n```", "```\nRevenue: 4700\n```"),
    ({"passed": 18, "total": 40, "skipped": 12}, "18 of 40 passed, or 45%.", "18 of 40 passed, or 12%."),
    ("18 passed of 40, and 12 skipped", "18 of 40 passed, or 45%.", "18 of 40 passed, or 12%."),
    ({"before": 200, "after": 210, "change_percent": 5}, "Sales rose 5%.", "Sales fell 5%."),
    ({"before": 210, "after": 199.5, "change_percent": -5}, "Sales fell 5%.", "Sales were up 5%."),
    ({"before": 200, "after": 190, "change_percent": 5}, "Sales fell 5%.", "Sales rose 5%."),
    ({"before": 200, "after": 210}, "Sales rose 5%.", "Sales fell 5%."),
    ({"balance": -250}, "You are $250 overdrawn.", "You are $250 in credit."),
    ({"balance": -250}, "Your balance is -$250.", "Your balance is $250."),
    ({"owner": "Maria Okafor"}, "The owner is Maria Okafor.", "The owner is James Whitfield."),
    ({"owner": "Maria Okafor"}, "Owner: Ask her first.", "Owner: James"),
    ({"seats": 7, "units": 12, "price": 9}, "The seats cost $63 in all.", "The seats cost $84 in all."),
    ({"owner": "Maria Okafor"}, "It is owned by Maria.", "It is owned by Maria Whitfield."),
    ("The owner is Maria Okafor.", "Maria Okafor is the owner.", "James Whitfield is the owner."),
    (
        [{"id": "T-10", "owner": "Maria Okafor"}, {"id": "T-20", "owner": "Jo Berg"}],
        "The owner of T-10 is Maria Okafor.",
        "The owner of T-10 is Jo Berg.",
    ),
    (
        {"review": "Delivery was slow. The tea is good."},
        'The customer wrote, "delivery was slow ... the tea is good".',
        'The customer wrote, "I will never order again."',
    ),
    ({"review": "Delivery was slow."}, "“Delivery was slow,” she said.", "“Delivery was awful,” she said."),
    ({"id": "A-101", "refundable": False}, "A-101 is not refundable.", "A-101 is refundable."),
    ({"sku": "K-77", "in_stock": True}, "It is in stock.", "It is out of stock."),
    (
        [{"id": "R-11", "available": True}, {"id": "R-12", "available": False}],
        "R-11 is available, but R-12 is unavailable.",
        "R-12 is available.",
    ),
]
PURCHASES = [
    {"id": "P-11", "crates": 4, "usd": 130, "status": "delivered"},
    {"id": "P-22", "crates": 6, "usd": 244, "status": "pending"},
]
PAIRS += [
    (PURCHASES, "P-11 has been delivered.", "P-22 has been delivered."),
    (PURCHASES, "P-11 was shipped.", "P-22 was shipped."),
    (PURCHASES, "P-22 has not been delivered.", "Yes, P-22 has already shipped."),
    ([{"id": "T-10", "state": "open"}], "T-10 was closed, and then reopened.", "T-10 was closed."),
    (PURCHASES, "They cost $37.40 a crate.", "They cost $38.40 a crate."),
    (PURCHASES, "The cost per crate was $37.40.", "P-11 cost $37.40 per crate."),
    (PURCHASES, "P-11 and P-22 cost $37.40/crate.", "P-11 and P-22 cost $34.70/crate."),
]
TEAS = [
    "Green tea has 30 mg of caffeine.",
    "Black tea is oxidised.",
    "Rooibos has no caffeine.",
    "Mate is bitter.",
]
PAIRS += [
    (TEAS, "Rooibos has no caffeine [3].", "Rooibos has no caffeine [2]."),
    (TEAS, "Rooibos has no caffeine [1][3].", "Rooibos has no caffeine [7]."),
    (TEAS, "A cup has 30 mg [1].", "A cup has 30 mg [4]."),
    (
        {"passages": [{"source": f"{n}.md", "text": text} for n, text in zip("abcd", TEAS, strict=True)]},
        "Rooibos has no caffeine (c.md).",
        "Rooibos has no caffeine (d.md).",
    ),
]


@pytest.mark.parametrize(("result", "true", "false"), PAIRS, ids=[false for _, _, false in PAIRS])
def test_ok_follows_the_truth(result, true, false):
    ran = answering(true, result)
    assert ran.outcome == "answered", ran.result.detail
    assert answering(false, result).outcome == "unverified/untraced"


@pytest.mark.parametrize(
    "sentence",
    [
        "The East led with {}, and also had the most returns.",
        "The East led with {} and had the most returns.",
        "The East led with {} and recorded the most returns.",
        "The East led with {}, and its returns were high.",
        "The East led with {}, but returns were high.",
        "The East led with {} despite many returns.",
        "The East led with {}; returns were high.",
        "The East led with {}, while the West had the fewest returns.",
        "The East had the most returns, but led with {}.",
        "The East had the most returns and still brought in {}.",
    ],
)
def test_another_statement_in_the_sentence_does_not_say_what_a_figure_is(sentence):
    ran = answering(sentence.format("$51,940"), REGIONS)
    assert ran.outcome == "answered", ran.result.detail
    assert answering(sentence.format("$40,210"), REGIONS).outcome == "unverified/untraced"


@pytest.mark.parametrize(
    "false",
    [
        "The East had 51,940 returns, and also led.",
        "The East had the most returns, at 51,940.",
        "The East had 51,940 exchanges and returns.",
        "The East had the most returns, and they came to 51,940.",
        "The West made $40,210, and also had the most returns.",
    ],
)
def test_a_joined_statement_hides_no_wrong_field_or_ranking(false):
    assert answering(false, REGIONS).outcome == "unverified/untraced"


def test_a_claim_gives_its_path_or_its_working():
    evidence = answering("B-202 is $85, and both come to $145.", {"orders": ORDERS}).result.evidence
    assert (evidence["$85"].path, evidence["$85"].via) == ("orders[1].total", "read()")
    assert (evidence["$145"].status, evidence["$145"].working) == ("derived", "85 + 60")


def test_a_rejection_says_what_the_source_holds():
    assert "A-101's total is 60; 85 is B-202's total" in answering("A-101 is $85.", ORDERS).told()


def test_evidence_keeps_the_untraced_one_of_two_alike():
    assert answering("A-101 is $85. B-202 is $85.", ORDERS).result.evidence["$85"].status == "untraced"


@pytest.mark.parametrize(
    ("answer", "is_ok"),
    [
        ("Yes, your balance is $500.", False),
        ("No, your balance is $320, not $500.", True),
        ("Your balance is $320, which is $180 less than the $500 you expected.", True),
    ],
)
def test_the_users_figure_does_not_outweigh_the_tools(answer, is_ok):
    assert answering(answer, {"balance": 320}, task="My balance is $500, right?").result.ok == is_ok


def test_the_mark_of_a_redacted_secret_is_no_claim():
    assert answering(
        "Set the address in this form: postgres://user:password@host/db", "See the guide."
    ).result.ok


def verdict(answer, result):
    return verify(
        [
            {"role": "user", "content": "List them."},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": result}]},
            {"role": "assistant", "content": answer},
        ]
    )


LAYOUTS = [
    lambda rows: json.dumps([{"id": name, "total": total} for name, total in rows]),
    lambda rows: json.dumps({name: {"total": total} for name, total in rows}),
    lambda rows: "id,total\n" + "\n".join(f"{name},{total}" for name, total in rows),
    lambda rows: "| id | total |\n|---|---|\n" + "\n".join(f"| {name} | {total} |" for name, total in rows),
    lambda rows: "\n\n".join(f"id: {name}\ntotal: {total}" for name, total in rows),
]
WORDINGS = [
    "Order {} came to {}.",
    "- {}: {}",
    "The total of {} is **{}**.",
    "| id | total |\n|-|-|\n| {} | {} |",
]
FORMATS = ["{:.2f}", "${:,.2f}", "USD {:.2f}", "{:,.2f} dollars"]
tables = st.lists(st.integers(100, 10**8), min_size=2, max_size=8, unique=True).map(
    lambda cents: [(f"ORD-{100 + n}", amount / 100) for n, amount in enumerate(cents)]
)


@settings(derandomize=True)
@given(tables, st.sampled_from(LAYOUTS), st.sampled_from(WORDINGS), st.sampled_from(FORMATS))
def test_a_figure_that_is_moved_to_another_record_is_flagged(rows, layout, wording, form):
    (name, own), (_, others) = rows[:2]
    assert verdict(wording.format(name, form.format(own)), layout(rows)).ok
    assert not verdict(wording.format(name, form.format(others)), layout(rows)).ok


@settings(derandomize=True)
@given(tables, st.sampled_from(LAYOUTS), st.sampled_from(WORDINGS), st.data())
def test_the_format_of_a_figure_never_changes_the_verdict(rows, layout, wording, data):
    totals = [total for _, total in rows]
    said = data.draw(st.sampled_from([*totals, sum(totals), totals[0] * 1.1]))
    assert (
        len({verdict(wording.format(rows[0][0], form.format(said)), layout(rows)).ok for form in FORMATS})
        == 1
    )


def after_looking_up(task, arguments, result, answer):
    def look_up(item: str = "", order: str = "", table: str = "", ticker: str = ""):
        return result

    return run(
        call("look_up", **arguments), answer, repeat=True, tools=[tool(look_up, effect="read")], task=task
    )


@pytest.mark.parametrize(
    ("task", "arguments", "result", "answer"),
    [
        ("How many pears are there?", {"item": "plum"}, "plum count: 64", "There are 64 pears."),
        ("How many pears are there?", {"item": "plum"}, {"item": "plum", "quantity": 64}, "Pears: 64"),
        ("Give me the number of batteries.", {"item": "fuse"}, 64, "The battery count is 64."),
        ("What did A-101 cost?", {"order": "B-202"}, {"total": 85}, "A-101 came to $85."),
    ],
)
def test_a_figure_that_was_looked_up_for_one_thing_is_not_anothers(task, arguments, result, answer):
    ran = after_looking_up(task, arguments, result, answer)
    assert ran.outcome == "unverified/untraced"
    assert "no result is about" in ran.result.detail


@pytest.mark.parametrize(
    ("task", "arguments", "result", "answer"),
    [
        ("How many batteries are there?", {"item": "battery"}, 64, "There are 64 batteries."),
        ("How many pears are there?", {"item": "plum"}, 64, "I found no pears, but 64 plums."),
        ("How many aubergines are there?", {"item": "eggplant"}, 64, "64 aubergines (listed as eggplant)."),
        ("How many bottles of merlot are there?", {"item": "merlot"}, 64, "There are 64 bottles."),
        ("How many units of the usual?", {"item": "plum"}, 64, "There are 64 units."),
        ("How many calories in my breakfast?", {"item": "egg"}, {"kcal": 78}, "It has 78 calories."),
        ("How many customers are there?", {"table": "users"}, 64, "There are 64 customers."),
        ("Combien de poires ?", {"item": "pear"}, 64, "Il y a 64 poires."),
        (
            "What did A-101 cost?",
            {"order": "B-202"},
            {"total": 85},
            "I found no A-101; your other one was $85.",
        ),
        ("What does Apple cost?", {"ticker": "AAPL"}, 190, "Apple costs $190."),
        (
            "What did A-101 cost?",
            {"order": "B-202"},
            {"total": 85, "replaces": "A-101"},
            "A-101 came to $85.",
        ),
    ],
)
def test_a_thing_may_be_looked_up_by_another_name(task, arguments, result, answer):
    ran = after_looking_up(task, arguments, result, answer)
    assert ran.outcome == "answered", ran.result.detail
