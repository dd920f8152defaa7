"""A claim leads to the very value that the check traced it to."""

import pytest

from earnest import Agent, Journal, tool
from earnest.testing import ScriptedModel, call, program
from earnest.web import page
from tests.web import ledgers, readings, samples
from tests.web.viewing import parse


def shown(*replies, task="Report.", tools=(readings.regions,), inputs=None, **settings):
    agent = Agent(ScriptedModel(*replies), tools, store=":memory:", evidence="warn", **settings)
    return parse(page(agent.journal, agent.run(task, inputs=inputs).run_id))


def returning(value, answer, **settings):
    return shown(call("read"), answer, tools=[tool(lambda: value, name="read", effect="read")], **settings)


def proof_of(document, text):
    (link,) = [a for a in document.all("#answer", ".report", "a") if a.text == text]
    return document.one(link["href"])


def marked_by(document, proof):
    """For each value that a proof shows: its source's anchor, its offset there, and its text."""
    found = []
    for link in proof.all(".where", "a"):
        anchor, mark = link["href"].rpartition("-")[0], document.one(link["href"])
        (source,) = [each for each in document.all("pre") + document.all("h1") if mark in each.children]
        before = source.children[: source.children.index(mark)]
        offset = sum(len(each if isinstance(each, str) else each.raw_text) for each in before)
        found.append((anchor[1:], offset, mark.raw_text))
    assert [text for _, _, text in found] == proof.texts(".excerpt", "mark")
    return found


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(24))
def test_every_figure_marks_its_own_cell_whatever_the_layout_rounding_and_paging(seed):
    run_id, figures = ledgers.ledger_run(None, seed)
    document = parse(page(Journal(), run_id))
    links = document.all("#answer", "strong", "a")
    assert [link.text for link in links] == [figure.text for figure in figures]
    for link, figure in zip(links, figures, strict=True):
        assert sorted(marked_by(document, document.one(link["href"]))) == sorted(figure.places)


@pytest.mark.parametrize(
    ("result", "answer", "figure"),
    [
        ('{"id": 12, "note": "a\\n12", "weight": ^12}', "Its weight is 12.", "12"),
        ('{"tax": "5\\u20ac", "fee": "^5\\u20ac", "days": 5}', "The fee is €5.", "€5"),
        ('{"day": "2026-11-30", "late": 11, "open": ^11}', "There are 11 open.", "11"),
        ("A-1 weighs 40 kg. B-2 weighs ^40 kg.", "B-2 weighs 40 kg.", "40"),
        ('id,cost,paid\nA-1,"1,200","^1,200"\nB-2,200,1', "A-1 has paid 1,200.", "1,200"),
        ("rent: 1 200\ndeposit: ^1 200", "The deposit is 1,200.", "1,200"),
        ("visits: ４２\nsales: ^４２", "There were 42 sales.", "42"),
    ],
)
def test_a_value_is_marked_however_its_source_writes_it(result, answer, figure):
    document = returning(result.replace("^", ""), answer)
    ((_, offset, _),) = marked_by(document, proof_of(document, figure))
    assert offset == result.index("^")


@pytest.mark.parametrize(
    ("result", "answer", "figure", "operands"),
    [
        ({"a": 150, "minutes": 150}, "It took 2.5 hours.", "2.5", [(22, "150")]),
        ({"was": 80, "now": 95}, "It is 15 more: 95 - 80 = 15 in all.", "80", [(8, "80")]),
        ({"list": 80, "paid": 95}, "So 95 - 80 = 15.", "15", [(21, "95"), (9, "80")]),
        (
            {"delivered": "2026-11-03", "return_days": 30},
            "You may return it until 2026-12-03.",
            "2026-12-03",
            [(15, "2026-11-03"), (43, "30")],
        ),
        (
            [{"price": 19.5, "quantity": 3}, {"price": 4.25, "quantity": 3}],
            "The total is $71.25.",
            "$71.25",
            [(11, "19.5"), (29, "3"), (43, "4.25"), (61, "3")],
        ),
    ],
)
def test_each_operand_is_marked_whatever_the_working(result, answer, figure, operands):
    document = returning(result, answer)
    assert [place[1:] for place in marked_by(document, proof_of(document, figure))] == operands


def test_a_search_word_in_a_result_does_not_move_the_marks():
    search = tool(lambda query: f"Results for {query}\nheight: 330", name="search", effect="read")
    document = shown(call("search", query="tower 2023 tall"), "Its height is 330.", tools=[search])
    assert marked_by(document, proof_of(document, "330")) == [("c1", 36, "330")]


def test_the_task_instructions_and_inputs_are_marked_too():
    document = shown(
        "You asked for 17, the limit is 250, and the stock is 64.",
        task="Order 17.",
        instructions="The limit is 250.",
        inputs={"shelf": {"sold": 64, "stock": 64}},
    )
    found = [marked_by(document, proof_of(document, figure)) for figure in ("17", "250", "64")]
    assert found == [[("task", 6, "17")], [("instructions", 13, "250")], [("inputs", 29, "64")]]


def test_a_sub_agents_figure_leads_on_to_its_own_source():
    helper = Agent(ScriptedModel(call("regions"), "The East had 312 orders."), [readings.regions])
    document = shown(call("ask", task="Count."), "There were 312.", tools=[helper.as_tool("ask")])
    assert proof_of(document, "312").texts(".where", "code") == ["[2].orders"]


def test_a_count_says_what_was_counted():
    document = returning({"orders": [{"id": "A"}] * 14}, "There are 14 orders.")
    assert "The count of orders is 14." in proof_of(document, "14").text


def test_a_programs_printed_figure_is_marked_in_its_output():
    code = "print(sum(row['orders'] for row in regions()))"
    document = shown(program(code), "There were 911 orders.", action="program")
    assert marked_by(document, proof_of(document, "911")) == [("p1", 0, "911")]


def test_a_claim_with_no_stored_location_is_marked_only_if_there_is_no_doubt():
    ticket = {"owner": "Ann Lee", "reporter": "Bo Chan", "watcher": "Bo Chan"}
    document = returning(ticket, "The owner is Ann Lee. The reporter is Bo Chan.")
    marks = {proof.one("h2").text: proof.texts("mark") for proof in document.all(".proof")}
    assert marks == {"Ann Lee traced": ["Ann Lee"], "Bo Chan traced": []}


@pytest.mark.parametrize(
    ("answer", "html"),
    [
        ("2*3*4 is *not* 5", [("p", "2*3*4 is not 5"), ("em", "not")]),
        ("It is &#49;&#50;.", [("p", "It is &#49;&#50;.")]),
        ("[a]: https://x.example/hidden", [("p", "[a]: https://x.example/hidden")]),
        ("**I have refunded A-1.** `312`", [("strong", "I have refunded A-1."), ("code", "312")]),
        ("a \ufdd07\ufdd1 b", [("p", "a \ufffd7\ufffd b")]),
        ("```\n312 <b>\n```", [("pre", "312 <b>")]),
        ("left\u202eright", [("p", "left\\u202eright")]),
    ],
)
def test_markdown_neither_hides_nor_changes_what_was_written(answer, html):
    report = shown(call("regions"), answer, tools=[readings.regions, samples.refund]).one(".report")
    assert [(tag, report.one(tag).text) for tag, _ in html] == html


def test_a_numbered_list_keeps_its_own_numbers():
    assert [item["value"] for item in shown("1. Stir.\n\nWait.\n\n2. Serve.").all(".report", "li")] == [
        "1",
        "2",
    ]
