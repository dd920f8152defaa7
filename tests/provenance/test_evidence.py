import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.core.claims import Source
from earnest.provenance.check import trace


def statuses(draft, *sources):
    sources = [Source(f"c{n}", s) if isinstance(s, str) else s for n, s in enumerate(sources)]
    return {claim.text: claim.status for claim in trace(draft, sources)}


def untraced(draft, *sources):
    return [text for text, status in statuses(draft, *sources).items() if status == "untraced"]


def call(result, *, id="call", pure=False, after=(), **arguments):
    return Source(id, result, fed=json.dumps(arguments), pure=pure, after=after)


@pytest.mark.parametrize(
    ("draft", "source"),
    [
        ("$1,234.50", '{"total": 1234.5}'),
        ("127.83", "127.830002"),
        ("128", "127.83"),
        ("2.68", "2.675"),
        ("about 1,200", "1234"),
        ("fell 3.2%", '{"change": -3.2}'),
        ("−3.2", "-3.2"),
        ("1.2 million", "1234567"),
        ("$1.2M", "1234567"),
        ("1,200,000", "1.2 million"),
        ("$1.2 million", '{"revenue_millions": 1.2}'),
        ("$12.57", '{"amount_cents": 1257}'),
        ("37%", "0.37"),
        ("0.37", "37 percent"),
        ("1.234,56 €", "1234.56"),
        ("1.234 €", "1234"),
        ("3,5", "3.5"),
        ("1 234 567", "1234567"),
        ("200", "100 200 300"),
        ("12,34,567", "1234567"),
        ("0.000012", "1.2e-05"),
        ("1.2 × 10^6", "1200000"),
        ("3", "Buy three."),
        ("two million", "2000000"),
        ("three hundred and twenty-five", "325"),
        ("half a million", "500000"),
        ("١٢٣٫٥", "123.5"),
        ("价格是１２８元", "128"),
        ("共120万人", "1200000"),
        ("5kg over a 30-day term", "5 and 30"),
        ("10-20", "from 10 to 20"),
        ("USD100", "100"),
        ("200", "a,b\n100,200"),
        ("128.88", "Date,Open,High\n2015-02-17,127,128.88"),
        ("1234", 'name,total\nAda,"1,234"'),
        ("200", '{"a":[100,200],"b":"cut sho'),
        ("42", '{"text": "first\\n42 left"}'),
        ("February 17, 2015", "2015-02-17"),
        ("63,152,400 on Apr 28,2015", "134.54,2015-04-28,63152400"),
        ("17 Feb", "2015-02-17T09:30:00Z"),
        ("the 17th of February 2015", "2/17/2015"),
        ("2015-02-17", "17.02.2015"),
        ("2015年2月17日", "2015-02-17"),
        ("in 2015", "2015-02-17"),
        ("February 2015", "2015-02-17"),
        ("on the 17th", "2015-02-17"),
        ("May 20-22", "2024-05-20 to 2024-05-22"),
        ("May 20, 2024", "Fly on May 20th."),
        ("2:30 PM", "2015-02-17T14:30:00+01:00"),
        ("12 a.m.", "00:00:00"),
        ("ord-1234", '{"id": "ORD-1234"}'),
        ("order 1234", "ORD-1234"),
        ("#12", '{"number": 12}'),
        ("issue 12", "Created #12"),
        ("ending in 1486", "credit_card_4421486"),
        ("HAT170", "flight,seats\nHAT170,3"),
        ("123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000"),
        ("Write to ada@example.com.", '"Ada@example.com"'),
        ("v3.11.4", "Python 3.11.4"),
        ("[docs](https://example.com/a_(b)).", "http://www.example.com/a_(b)/?x=1"),
        ("`src/app.py`", "/repo/src/app.py:12: error"),
        ("C:\\data\\a.csv", json.dumps({"path": "C:\\data\\a.csv"})),
        ("3 orders", '{"orders": [{}, {}, {}]}'),
        ("2 rows", "name,city\nAda,Rome\nBo,Oslo"),
        ("3 lines", "a\nb\nc"),
    ],
)
def test_a_claim_traces_across_spellings(draft, source):
    assert set(statuses(draft, source).values()) == {"traced"}


@pytest.mark.parametrize(
    ("draft", "source"),
    [
        ("127.84", "127.83"),
        ("130", "127.83"),
        ("1,200", "1234"),
        ("1 million", "1400000"),
        ("0", "0.3"),
        ("1.3M", "1234567"),
        ("38%", "0.37"),
        ("234", "It was 1,234 in all."),
        ("83", "127.83"),
        ("17", "2015-02-17"),
        ("$2015", "2015-02-17"),
        ("30", "14:30"),
        ("1234 items", "ORD-1234"),
        ("170", "HAT170"),
        ("4567", "123e4567-e89b-12d3-a456-426614174000"),
        ("404", "https://example.com/404"),
        ("12345678901234567891", "12345678901234567890"),
        ("three million", "2000000"),
        ("February 18, 2015", "2015-02-17"),
        ("February 17, 2016", "Asked about Feb 17. It was 2015-02-17, not 2016."),
        ("2:30 AM", "14:30"),
        ("ORD-123", "ORD-1234"),
        ("#13", "#12"),
        ("bo@example.com", "ada@example.com"),
        ("https://example.com/b", "https://example.com/a"),
        ("lib/app.py", "src/app.py"),
        ("$3", "[{}, {}, {}]"),
        ("42. That is the answer", "nothing"),
        ("rated 7/10", "nothing"),
        ("* 12 apples", "nothing"),
        ("```\nnever closed 55", "nothing"),
    ],
)
def test_a_near_miss_or_a_fragment_is_untraced(draft, source):
    assert set(statuses(draft, source).values()) == {"untraced"}


@pytest.mark.parametrize(
    "draft",
    [
        "1. Pack\n2. Go\n3) Rest",
        "### Option 1: fly\n### Option 2: drive",
        "```python\nx = 4217\n```",
        "One of the two may be faster and/or cheaper in km/h, e.g. with Node.js in Q3.",
        '{"address1": null, "ok": true}',
    ],
)
def test_numbering_code_and_ordinary_words_are_no_claims(draft):
    assert statuses(draft, "nothing") == {}


def test_claims_come_in_order_with_kind_span_and_source():
    draft = "ORD-7 cost $12.50 on 3 May; see a/b.txt and https://example.com."
    claims = trace(draft, [Source("c1", draft, label="find()")])
    assert [(draft[c.start : c.end], c.kind) for c in claims] == [
        ("ORD-7", "id"),
        ("$12.50", "figure"),
        ("3 May", "date"),
        ("a/b.txt", "path"),
        ("https://example.com", "url"),
    ]
    assert {(c.source, c.via) for c in claims} == {("c1", "find()")}


def test_json_and_table_drafts_are_read_value_by_value():
    assert untraced('{"a":[100,200],"note":"x\\n77","when":"2015-02-17"}', "100; 200; 2015-02-17") == ["77"]
    assert untraced("| item | usd |\n|---|---|\n| pen | 4.50 |\n| ink | 9.10 |", "4.5") == ["9.10"]


def test_an_exact_match_beats_a_rounding_and_a_result_beats_the_task():
    sources = [Source("task", "Is it 128 or 64?"), Source("c1", "127.9 and 64")]
    assert [claim.source for claim in trace("128, 64", sources)] == ["task", "c1"]


def test_what_may_come_from_an_image_is_untraceable():
    assert statuses("5 and 91", Source("inputs", "5", has_files=True)) == {"5": "traced", "91": "untraceable"}


@pytest.mark.parametrize(
    ("draft", "via"),
    [
        ("$120 and $45 make $165", "$120 + $45"),
        ("It is $75 more: $120 against $45", "$120 - $45"),
        ("3 at $45 is $135", "3 × $45"),
        ("$45, $120 and $18 come to $183", "$45 + $120 + $18"),
        ("The mean of $45, $120 and $18 is $61", "($45 + $120 + $18) / 3"),
        ("From $45 to $120 is up 166.7%", "($120 - $45) / $45"),
        ("8% of $120 is $9.60", "$120 × 8%"),
        ("45 * 60 = 2700", "45 * 60"),
        ("($120 - $45) × 3 seats = $225", "($120 - $45) × 3"),
        ("(120 - 45) / 120 * 100 = 62.5%", "(120 - 45) / 120 * 100"),
        ("(45 + 120 + 18 + 3) / 4 = 46.5", "(45 + 120 + 18 + 3) / 4"),
        ("I found 2:\n- tea\n- jam", "the items listed"),
    ],
)
def test_arithmetic_over_shown_figures_is_derived(draft, via):
    claims = trace(draft, [Source("c1", "120; 45; 18; 3; 8%")])
    assert [(c.status, c.via) for c in claims if c.status != "traced"] == [("derived", via)]


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("The total is $175.", ["$175"]),
        ("$120 + $45 = $166", ["$166"]),
        ("$120 + $46 = $166", ["$46", "$166"]),
        ("120 / 16 = 7.5", ["16", "7.5"]),
        ("12 * 100 = 1200", ["12", "100", "1200"]),
        ("120 / (45 - 45) = 9", ["9"]),
    ],
)
def test_hidden_wrong_or_ungrounded_arithmetic_is_untraced(draft, expected):
    assert untraced(draft, "120; 45") == expected


def test_a_total_is_derived_only_over_the_records_that_are_named():
    orders = json.dumps([{"id": f"ORD-{n}", "usd": usd} for n, usd in enumerate([30, 41, 58], 1)])
    assert statuses("ORD-1 and ORD-2 come to $71", orders)["$71"] == "derived"
    assert untraced("ORD-1 and ORD-3 come to $71", orders) == ["$71"]


def test_writing_and_rereading_does_not_vouch():
    write, read = call("saved", text="Revenue was 4217 on 2031-01-05"), call("$4,217.00; Jan 5, 2031; 88")
    assert untraced("4217, 2031-01-05, 88", write, read) == ["4217", "2031-01-05"]


def test_a_failed_call_still_taints():
    assert untraced("4217", call("", value=4217), call("4217")) == ["4217"]


def test_a_figure_known_before_it_was_fed_stays_traced():
    assert untraced("4217", "4217", call("4217", value=4217)) == []


def test_the_user_can_confirm_what_the_model_guessed():
    assert untraced("4217", call("saved", value=4217), Source("task", "Yes, 4217.")) == []


@pytest.mark.parametrize(
    ("expression", "is_vouched"),
    [
        ("120 * 45", True),
        ("120-45-18", True),
        ("max(120,450)", False),
        ("(120 + 45) / 2", True),
        ("(120 + 45 + 18) / 3", True),
        ("round(45 / 120 * 100, 4)", True),
        ("120 * 1.08", True),
        ("120 * (1 + 0.08) ** 2", True),
        ("120 * 46", False),
        ("120 + 100", False),
        ("12 * 100", False),
    ],
)
def test_a_pure_result_is_only_as_traced_as_its_arguments(expression, is_vouched):
    result = call("777.7", pure=True, expression=expression)
    assert untraced("777.7", "120; 45; 18; 8%", result) == ([] if is_vouched else ["777.7"])


def test_taint_follows_results_that_are_passed_on():
    first, second = call("[92]", id="a", pure=True, x=46), call("93", id="b", after=("a",))
    assert untraced("92, 93, 94", first, second, call("94", after=("b",))) == ["92", "93", "94"]


def test_a_guess_in_a_pure_call_does_not_void_a_later_look_up():
    assert untraced("46", call("92", pure=True, expression="46 * 2"), call("46")) == []


@pytest.mark.parametrize(
    ("draft", "source"),
    [
        ("$5", call('[{"price": 5}]', limit=5)),
        ("$5", call('[{"price": 5}]', sql="SELECT price FROM t LIMIT 5")),
        ("It is in src/app.py.", call("print()", path="src/app.py")),
        ("3.03 in 2023", call("In 2023 it was 3.03.", query="France GDP 2023")),
        ("ORD-7 is $12", call('{"usd": 12, "items": 4}', order_id="ORD-7")),
        ("$12 on May 24", call('{"usd": 12, "seats": 4}', date="2024-05-24")),
    ],
)
def test_an_innocent_argument_voids_nothing(draft, source):
    assert set(statuses(draft, source).values()) == {"traced"}


@pytest.mark.parametrize(
    ("draft", "source"),
    [
        ("4217", call("4217", query="SELECT 4217")),
        ("in 2023", call("Nothing found for France GDP 2023", query="France GDP 2023")),
        ("ORD-7", call("404: there is no ORD-7", order_id="ORD-7")),
        ("src/app.py", call("", path="src/app.py")),
        ("https://example.com/x", call("https://example.com/x", text="https://example.com/x")),
        ("$75", call('{"refunded": 75, "fee": 2, "left": 31}', usd=75)),
    ],
)
def test_an_echo_vouches_for_nothing(draft, source):
    assert set(statuses(draft, source).values()) == {"untraced"}


@pytest.mark.sweep
@pytest.mark.parametrize("piece", ["7", "1,", "1.", "1 ", "a-1", "a/", "[", '"\\', "```\n", "1e999 ", "ten "])
def test_long_runs_of_one_piece_are_read(piece):
    text = piece * 5000 if len(piece) == 1 else piece * 1500
    assert untraced(text, text) == []


cents = st.integers(100, 10**11)
fragments = st.sampled_from(
    [*'0179 .,:-/+*=()[]{}%$#"\\\n|ex٣万', "May", "two", "million", "```", "pm", "\\u12"]
)
noise = st.text() | st.lists(fragments, max_size=40).map("".join)


@pytest.mark.slow
@given(noise, noise, noise, st.booleans())
def test_any_text_gives_ordered_spans_that_do_not_overlap(draft, result, fed, pure):
    end = 0
    for claim in trace(draft, [Source("c", result, fed=fed, pure=pure)]):
        assert end <= claim.start < claim.end
        assert claim.text == draft[claim.start : claim.end]
        end = claim.end


@given(noise)
def test_nothing_traces_without_a_source(draft):
    assert all(claim.status != "traced" for claim in trace(draft, []))


@given(cents, st.sampled_from(["{:,.2f}", "${:.2f}", "{:.3e}", "{:,.1f}"]))
def test_a_figure_traces_in_any_format(amount, form):
    assert list(statuses(form.format(amount / 100), json.dumps([amount / 100])).values()) == ["traced"]


@given(cents, cents)
def test_an_amount_traces_only_to_itself(said, real):
    assert (untraced(f"${said / 100:,.2f}", json.dumps({"usd": real / 100})) == []) == (said == real)


days = st.dates(date(1970, 1, 1), date(2060, 1, 1))
spellings = st.sampled_from(["%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%Y/%m/%d", "%d-%b-%Y"])


@given(days, days, spellings, spellings)
def test_a_date_traces_only_to_the_same_day(day, other, said, shown):
    assert list(statuses(day.strftime(said), day.strftime(shown)).values()) == ["traced"]
    assert (untraced(day.strftime(said), other.strftime(shown)) == []) == (day == other)


@given(cents, st.booleans(), st.integers(1, 4))
def test_no_chain_of_echoes_vouches_for_an_invented_figure(amount, pure, length):
    said = f"{amount / 100:,.2f}"
    echoes = [call(f"Noted ${said}", id=f"c{n}", pure=pure, value=amount / 100) for n in range(length)]
    assert untraced(said, *echoes) == [said]


@given(st.lists(cents, min_size=2, max_size=10))
def test_the_total_of_shown_amounts_is_never_untraced(amounts):
    lines = [f"- ${amount / 100:,.2f}" for amount in amounts]
    draft = "\n".join([*lines, f"Total: ${sum(amounts) / 100:,.2f}"])
    assert untraced(draft, json.dumps([amount / 100 for amount in amounts])) == []
