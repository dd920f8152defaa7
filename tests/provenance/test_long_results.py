"""A long result is read only where a draft concerns it. The verdict must be that of reading it all."""

import csv
import io
import json
import random

import pytest

from earnest.core.claims import Source
from earnest.provenance.check import trace
from earnest.provenance.sources import gathering, skimming

seeded = random.Random(0)
ORDERS = [
    {
        "id": f"A-{100 + n}",
        "usd": seeded.randrange(1000, 10**6) / 100,
        "city": "Graz" if n == 70 else seeded.choice(["Oslo", "Bergen"]),
        "owner": {60: "Ann Lee", 61: "Bo Berg"}.get(n, "Cleo Diaz"),
        "paid": n % 3 == 0,
        "placed": f"2024-{1 + n % 12:02}-{1 + n % 28:02}",
    }
    for n in range(91)
]
USD = [order["usd"] for order in ORDERS]
IN_OSLO = [order["usd"] for order in ORDERS if order["city"] == "Oslo"]


def as_csv(orders):
    text = io.StringIO()
    csv.writer(text).writerows([orders[0], *(order.values() for order in orders)])
    return text.getvalue()


def as_prose(orders, between):
    return between.join(f"Order {it['id']} came to ${it['usd']:,.2f} in {it['city']}." for it in orders)


RECORDS = {
    "list": json.dumps(ORDERS),
    "keyed": json.dumps({order["id"]: order for order in ORDERS}),
    "rows": json.dumps({"columns": list(ORDERS[0]), "rows": [list(order.values()) for order in ORDERS]}),
    "csv": as_csv(ORDERS),
    "pairs": "\n\n".join("\n".join(f"{key}: {it}" for key, it in order.items()) for order in ORDERS),
}
LAYOUTS = RECORDS | {"lines": as_prose(ORDERS, "\n"), "one line": as_prose(ORDERS, " ")}
ABOUT_AMOUNTS = [
    (f"Order A-170 came to ${USD[70]:,.2f}.", f"Order A-170 came to ${USD[71]:,.2f}."),
    (f"Order A-170 came to ${USD[70]:,.0f}.", f"Order A-170 came to ${USD[70] + 2:,.0f}."),
    (f"The total in usd is ${sum(USD):,.2f}.", f"The total in usd is ${sum(USD[:-1]):,.2f}."),
    (f"The average usd is ${sum(USD) / 91:,.2f}.", f"The average usd is ${sum(USD) / 90:,.2f}."),
    ("See A-190.", "See A-191."),
]
ABOUT_FIELDS = [
    ("Order A-170 was placed on November 15, 2024.", "Order A-170 was placed on December 16, 2024."),
    ("The owner of A-160 is Ann Lee.", "The owner of A-160 is Bo Berg."),
    ("Order A-175 is paid.", "Order A-176 is paid."),
    (f"Oslo's total in usd is ${sum(IN_OSLO):,.2f}.", f"Oslo's total in usd is ${sum(IN_OSLO) + 9:,.2f}."),
    (f"Oslo has {len(IN_OSLO)} orders.", f"Oslo has {len(IN_OSLO) + 1} orders."),
]
CASES = [(layout, *drafts) for layout in LAYOUTS for drafts in ABOUT_AMOUNTS]
CASES += [(layout, *drafts) for layout in RECORDS for drafts in ABOUT_FIELDS]


def is_sound(claims):
    return all(claim.status != "untraced" for claim in claims)


@pytest.mark.parametrize(("layout", "true", "false"), CASES)
def test_a_long_result_is_judged_as_if_it_were_read_whole(layout, true, false, monkeypatch):
    sources = [Source("c1", LAYOUTS[layout], tool="orders")]
    skimmed = [trace(draft, sources) for draft in (true, false)]
    assert list(map(is_sound, skimmed)) == [True, False]
    for module in (gathering, skimming):
        monkeypatch.setattr(module, "SHORTEST_SERIES", 10**6)
    assert skimmed == [trace(draft, sources) for draft in (true, false)]


@pytest.mark.parametrize(
    ("held", "said"),
    [
        ("$1.7M", "1,700,000"),
        ("1.234,56 €", "1234.56"),
        ("0,125", "0.125"),
        ("37%", "0.37"),
        ("4.2e-05", "0.000042"),
        ("forty-two", "42"),
        ("٤٥٦", "456"),
        ("300 700", "$700"),
        ("45:30", "45"),
        ("17 Feb 2015", "2015-02-17"),
        ("2/17/15", "February 17, 2015"),
        ("14:05", "2:05 pm"),
        ("ORD-7312", "order 7312"),
        ("C:\\data\\x9.csv", "data/x9.csv"),
        ("https://www.Shop.example/a?b=1", "https://shop.example/a"),
    ],
)
def test_a_value_deep_in_a_list_is_found_however_it_is_spelled(held, said):
    alike = held.translate(str.maketrans("23456789", "1" * 8))
    result = json.dumps([{"value": value} for value in [alike] * 30 + [held] + [alike] * 30])
    claims = trace(f"It is {said}.", [Source("c1", result)])
    assert claims and is_sound(claims)


@pytest.mark.parametrize(
    ("held", "said"),
    [
        ("about half a million", "500,000"),
        ("two hundred and six", "$206"),
        ("3.5 per cent", "0.035"),
        ("4 x 10^3", "$4,000"),
        ('"only 1,234," they said, and no more', "$1,234"),
        ("1.234 €", "€1,234"),
        ("12 345 678", "$12,345,678"),
    ],
)
def test_a_figure_of_several_words_is_found_deep_in_prose(held, said):
    lines = ["Nothing was sold in 1990."] * 30
    result = "\n".join([*lines, f"They sold {held} that year.", *lines])
    (claim,) = trace(f"It is {said}.", [Source("c1", result)])
    assert claim.status == "traced"


@pytest.mark.parametrize(
    "odd",
    [
        json.dumps("\r".join(f"step {n}.75" for n in range(30))),
        json.dumps([*range(30), 21.75]),
        '{"usd": 21.75, "a": ' * 600 + "1" + "}" * 600,
    ],
    ids=["lines", "list", "deep"],
)
def test_an_item_with_a_layout_of_its_own_is_read(odd):
    result = "[" + '{"usd": 1}, ' * 20 + f'{{"log": {odd}}}]'
    assert is_sound(trace("It is 21.75.", [Source("c1", result)]))


def test_a_value_is_located_past_unread_items_that_are_spelled_alike():
    result = json.dumps([{"id": f"A-{n}", "note": "é\x1b", "usd": 19.5} for n in range(100, 300)])
    *_, claim = trace("A-200 cost $19.50.", [Source("c1", result)])
    assert claim.locations[0].start == result.index("19.5", result.index("A-200"))


def test_a_median_cites_the_middle_of_a_long_column():
    result = json.dumps([{"usd": n * 10.02} for n in range(100)])
    (claim,) = trace("The median usd is $495.99.", [Source("c1", result)])
    assert [location.path for location in claim.locations] == ["[49].usd", "[50].usd"]


def test_an_echo_deep_in_a_long_result_vouches_for_nothing():
    echoing = Source("c1", RECORDS["list"], fed=json.dumps({"at_least": USD[70]}), effect="read")
    assert not is_sound(trace(f"Order A-170 came to ${USD[70]:,.2f}.", [echoing]))


def test_a_guess_that_is_stored_later_does_not_spoil_an_earlier_result():
    earlier = Source("c1", json.dumps([{"id": f"A-{n}", "usd": 100 + n} for n in range(100, 200)]))
    write = Source("c2", "ok", fed=json.dumps({"note": "about 250.3"}), tool="note", effect="write")
    assert is_sound(trace("A-150 came to $250.", [earlier, write]))
