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
    result = answering(answer, EVENTS, write, tools=WRITES, task="See to A-17 and K-77.").result
    assert result.ok == is_ok, result.detail


BILLS = {
    "as_of": "2025-06-20",
    "invoices": [
        {"id": "INV-41", "issued": "2025-03-03", "due": "2025-04-02", "amount": 1840.00, "status": "paid"},
        {"id": "INV-77", "issued": "2025-04-07", "due": "2025-05-07", "amount": 2315.50, "status": "overdue"},
        {"id": "INV-18", "issued": "2025-05-05", "due": "2025-06-04", "amount": 960.25, "status": "overdue"},
        {"id": "INV-60", "issued": "2025-06-09", "due": "2025-07-09", "amount": 1422.75, "status": "open"},
    ],
}
SPEND = [{"team": "IT", "spend": 4139.55}, {"team": "Sales", "spend": 548.2}, {"team": "HR", "spend": 350}]
SHARES = "| Team | Share |\n|-|-|\n| IT | 82.2% |\n| Sales | 10.9% |\n{}| **Total** | **100%** |"


def assert_told_apart(result, true, false):
    ran = answering(true, result)
    assert ran.outcome == "answered", ran.result.detail
    assert answering(false, result).outcome == "unverified/untraced"


@pytest.mark.parametrize(
    ("result", "true", "false"),
    [
        (BILLS, "They owe $4,698.50.", "They owe $4,689.50."),
        (BILLS, "$3,275.75 is past due.", "$3,738.25 is past due."),
        (BILLS, "They owe $4,698.50, of which $3,275.75 is overdue.", "The overdue balance is $4,698.50."),
        (BILLS, "They have not paid $4,698.50.", "They have paid $4,698.50."),
        (BILLS, "The invoices total $6,538.50.", "The invoices total $4,698.50."),
        (BILLS, "INV-77 is 44 days overdue.", "INV-77 is 16 days overdue."),
        (EVENTS, "The Design review lasts 45 minutes.", "The Design review lasts 90 minutes."),
        (EVENTS, "The Budget sync takes 1h 30m.", "The Budget sync takes 1h 40m."),
        ({"duration_minutes": 345}, "It takes 5h 45m.", "It takes 5h 55m."),
        (SPEND, "IT spent about 7.6x as much as Sales.", "IT spent about 8.6x as much as Sales."),
        (SPEND, SHARES.format("| HR | 6.9% |\n"), SHARES.format("")),
    ],
)
def test_a_figure_that_follows_from_the_source_is_derived(result, true, false):
    assert_told_apart(result, true, false)


ORDER = {
    "status": "shipped",
    "placed_at": "2025-09-12T14:32:00Z",
    "shipping": 7.95,
    "tax": 19.26,
    "total": 260.7,
    "shipment": {"carrier": "UPS", "shipped_on": "2025-09-14"},
}


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("Shipping was $7.95.", "Shipping was $19.26."),
        ("You paid $7.95 shipping and $19.26 tax.", "You paid $19.26 shipping and $7.95 tax."),
        ("The shipped order cost $260.70.", "The shipping cost $260.70."),
        ("Shipping was $7.95 before tax.", "The tax was $7.95."),
        ("You paid $260.70 including shipping and tax.", "You paid $260.70 for shipping."),
        ("With shipping, it came to $260.70.", "It came with shipping of $260.70."),
        ("It had not shipped on September 12.", "It was shipped on September 12."),
        ("It shipped on September 14.", "It shipped on September 12."),
        ("Your order of September 12 has shipped.", "**Shipped:** Friday, September 12"),
    ],
)
def test_a_status_does_not_hide_the_field_that_shares_its_stem(true, false):
    assert_told_apart(ORDER, true, false)


POLICY = (
    "Full-time employees get 25 days of annual leave. Part-time employees get 15 days. "
    "All employees get 10 days of sick leave. Parental leave is 16 weeks at full pay. "
    "Meals are capped at $60 per day. Hotels are capped at $220 per night. Submit claims within 30 days."
)
REFUND = {"qty": 3, "arrives_in": "5-7 business days"}


@pytest.mark.parametrize(
    ("result", "true", "false"),
    [
        (POLICY, "Parental leave is 16 weeks.", "Parental leave is 16 days."),
        (POLICY, "Parental leave is 112 days.", "Parental leave is 25 weeks."),
        (POLICY, "Claims have a 30-day limit.", "Submit claims within 60 days."),
        (POLICY, "You may spend $60 a day on food.", "You may spend $30 a day on food."),
        (REFUND, "It takes 5 to 7 business days.", "It takes 3-5 business days."),
        (REFUND, "It takes 5–7 days.", "It takes 5–7 weeks."),
        ({"min_days": 3, "note": "at most 5 days"}, "It takes 3-5 days.", "It takes 3-5 hours."),
        ({"price_pounds": 48}, "It costs £48.", "It costs $48."),
        ([{"gbp": 48.2}, {"gbp": 612.15}], "They total £660.35.", "They total $660.35."),
    ],
)
def test_a_unit_that_the_source_states_must_agree(result, true, false):
    assert_told_apart(result, true, false)


@pytest.mark.parametrize(
    ("selected", "answer", "is_ok"),
    [
        ('sum("Amount (£)")', "IT spent £4,139.55.", True),
        ('round(sum("Amount (£)"), 2)', "IT spent $4,139.55.", False),
        ("sum(rate * amount_gbp)", "IT spent $4,139.55.", True),
    ],
)
def test_a_renamed_column_keeps_its_currency(selected, answer, is_ok):
    query = writing("query", "sql", result=SPEND, effect="read")
    asked = call("query", sql=f"SELECT team, {selected} AS spend FROM costs GROUP BY 1")
    assert answering(answer, "", asked, tools=[query]).result.ok == is_ok


@pytest.mark.parametrize(
    ("answer", "is_ok"),
    [
        ("Meals are capped at $220 per day.", False),
        ("Full-time employees get 15 days of annual leave.", False),
        ("Part-time employees get 25 days.", False),
        ("Part-time employees get 15 days of annual leave.", True),
        ("Full-time employees get 10 days of sick leave.", True),
        ("Full-time employees get 10 days off when ill.", True),
        ("Those who are not full-time employees get 15 days.", True),
        ("Unlike meals, lodging is capped at $220.", True),
        ("Meals and hotels are capped at $60 and $220.", True),
    ],
)
def test_a_clause_that_is_repeated_keeps_its_own_figure(answer, is_ok):
    result = answering(answer, POLICY).result
    assert result.ok == is_ok, result.detail


@pytest.mark.parametrize(
    ("result", "answer", "detail"),
    [
        (ORDER, "Shipping was $19.26.", "The shipping is 7.95; 19.26 is the tax."),
        (ORDER | {"id": "A-17"}, "Shipping was $19.26.", "A-17's shipping is 7.95; 19.26 is A-17's tax."),
        (SPEND, "HR spent $548.20.", "HR's spend is 350; 548.2 is Sales's spend."),
        (
            {"hits": [{"source": "costs.md", "body": {"text": POLICY}}]},
            "Meals are capped at $220.",
            'The figure in "Meals are capped at $60 per day" is $60; '
            '$220 is the figure in "Hotels are capped at $220 per night".',
        ),
    ],
)
def test_a_message_calls_a_record_by_what_identifies_it(result, answer, detail):
    assert answering(answer, result).result.detail == detail
