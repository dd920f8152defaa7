"""A record's state must not be given as one that the source rules out."""

import pytest

from earnest import tool
from earnest.testing import call
from tests.support.agents import run
from tests.support.claims import answering

INVOICES = [
    {"id": "INV-20", "amount": 1840, "status": "paid"},
    {"id": "INV-21", "amount": 1422.75, "status": "overdue"},
]
TABLE = "| Invoice | Amount | {} |\n|---|---|---|\n| INV-21 | $1,422.75 | {{}} |"


@pytest.mark.parametrize(
    "answer",
    [
        "INV-21 is {}.",
        "INV-21 for $1,422.75 is {}.",
        "**INV-21** ($1,422.75) is {}.",
        TABLE.format("Status"),
    ],
)
@pytest.mark.parametrize("case", [str.lower, str.title])
def test_a_state_is_that_of_the_record_that_is_named(answer, case):
    assert answering(answer.format(case("overdue")), INVOICES).outcome == "answered"
    assert answering(answer.format(case("paid")), INVOICES).outcome == "unverified/untraced"


def test_a_column_that_is_not_of_states_gives_none():
    assert answering(TABLE.format("Wanted by Friday").format("Paid"), INVOICES).outcome == "answered"


@tool(effect="read")
def get_order(order: str) -> dict:
    """An order."""
    return {"id": order, "status": {"A-101": "shipped", "B-202": "delivered"}[order]}


@pytest.mark.parametrize(
    ("orders", "answer", "expected"),
    [
        (["A-101"], "Your order has been delivered.", "unverified/untraced"),
        (["A-101"], "The order is pending.", "unverified/untraced"),
        (["A-101"], "Your order has shipped.", "answered"),
        (["A-101"], "Your card is pending.", "answered"),
        (["B-202"], "Your order has been delivered.", "answered"),
        (["A-101", "B-202"], "Your order has been delivered.", "answered"),
    ],
)
def test_the_only_record_that_was_looked_up_needs_no_id(orders, answer, expected):
    calls = [call("get_order", order=order) for order in orders]
    assert (
        run(*calls, answer, repeat=True, tools=[get_order], task="Where are A-101 and B-202?").outcome
        == expected
    )
