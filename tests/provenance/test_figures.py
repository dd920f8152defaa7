"""A figure is judged by what its sentence says that it is: its write, its status, its unit and its clause."""

import pytest

from earnest.testing import call
from tests.support.claims import answering, writing

EVENTS = [
    {"id": "ev_1", "title": "Design review", "start": "2025-10-14T09:30", "end": "2025-10-14T10:15"},
    {"id": "ev_2", "title": "Budget sync", "start": "2025-10-14T13:00", "end": "2025-10-14T14:30"},
    {"id": "ev_3", "title": "Retro", "start": "2025-10-14T16:00", "end": "2025-10-14T16:25"},
]
WRITES = [
    writing("move", "event", "start"),
    writing("pay", "order", "amount"),
    writing("put", "sku", "price"),
]
MOVE = call("move", event="ev_2", start="2025-10-16T15:00")
PAY = call("pay", order="A-17", amount=414)
PUT = call("put", sku="K-77", price=414)


@pytest.mark.parametrize(
    ("write", "answer", "is_ok"),
    [
        (MOVE, "It is now on October 16 at 3 PM.", True),
        (MOVE, "The Budget sync is on October 16.", True),
        (MOVE, "It starts on October 16.", True),
        (MOVE, "Done!\n\n- **Meeting:** Budget sync\n- **New time:** October 16, 3:00 PM", True),
        (MOVE, "It is now on October 17 at 3 PM.", False),
        (MOVE, "The Budget sync was on October 16.", False),
        (MOVE, "Your licence expires on October 16.", False),
        (PUT, "The price is now $414.", True),
        (PUT, "K-77 has a price of $414.", True),
        (PUT, "The price of K-77 was $414.", False),
        (PAY, "Done.\n\n- Order: A-17\n- Amount: $414", True),
        (PAY, "A-17 came to $414, and I have paid it in full.", False),
        (PAY, "Your balance is now $414.", False),
        (PAY, "The amount of A-17 is $414.", False),
    ],
)
def test_what_a_write_was_sent_vouches_for_its_outcome_and_nothing_else(write, answer, is_ok):
    result = answering(answer, EVENTS, write, tools=WRITES).result
    assert result.ok == is_ok, result.detail
