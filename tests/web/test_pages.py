import json
import threading

import pytest

from earnest import Agent, Journal, Limits, Memory, Plan, UsageError, tool
from earnest.core.store import Row, RunKey, RunSummary
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call
from earnest.web import page
from tests.web import samples
from tests.web.viewing import parse, viewing


def listed(viewer, address="", **query):
    return viewer.page(address, **query).texts(".runs", "small", "code")


def cells(row):
    return [cell.text for cell in row.all("td")]


def standalone(result):
    return parse(page(Journal(), result.run_id))


def test_runs_are_listed_newest_first_with_status_and_cost(full):
    first = full.page().all(".runs", "tbody", "tr")[0]
    usage = Journal(full.store).get("refunded").usage
    assert (cells(first)[0], cells(first)[2], cells(first)[4]) == ("Verified", "4", f"${usage.usd:.4f}")
    assert len(listed(full)) == len(samples.EVERY_KIND)


def test_runs_are_filtered_and_searched(full):
    assert listed(full, status="paused") == ["approval", "question", "unknown"]
    assert listed(full, search="NORTH") == ["invented"]
    assert listed(full, status="paused", search="refund") == ["approval", "question", "unknown"]
    assert full.page(search="R%d").texts("#empty", "h2") == ["No runs match"]


def test_paging_shows_every_run_once_even_if_some_started_together(viewer):
    store = open_store(viewer.store)
    for n in range(120):
        lease = store.claim(RunKey("", f"paged-{n}"))
        line = RunSummary(run_id=f"paged-{n}", task="Page.", status="answered", started=n // 7, updated=n)
        store.append(lease, [], {}, line, sync=False)
        store.release(lease)
    seen, addresses = [], ["./?search=paged-"]
    while addresses:
        seen += listed(viewer, addresses[0])
        addresses = [a["href"] for a in viewer.page(addresses[0]).all(".pager", "a") if "Older" in a.text]
    assert seen == [f"paged-{n}" for n in reversed(range(120))]


def test_a_run_opens_with_its_status_answer_and_effects(full):
    verdict = full.run("refunded").all("section")[0]
    assert verdict.texts("header") == ["Verified by checks in code The answer passed every check."]
    assert (
        full.run("refunded").one("#answer", ".report").raw_text == Journal(full.store).get("refunded").answer
    )
    assert 'refund(order="A-1042", usd=129.5) approved by support-lead' in verdict.one(".effect").text


def test_figures_link_to_their_sources_and_untraced_ones_are_marked(full):
    run = full.run("invented")
    figures = [(a.text, a["class"], run.texts(a["href"], "mark")) for a in run.all(".report", "a")]
    assert figures == [
        ("$48,211", "claim traced", ["48210.75"]),
        ("312", "claim traced", ["312"]),
        ("4.2%", "claim traced", ["0.042"]),
        ("18%", "claim untraced", []),
    ]
    assert run.texts("#c1", "mark") == ["48210.75", "312", "0.042"]


def test_a_figure_from_an_earlier_turn_links_to_that_run(viewer):
    replies = (call("sales", region="west"), "It went well.", "There were 312 orders.")
    shop = samples.agent(viewer.store, *replies)
    shop.run("How is the west?", conversation="talk", run_id="turn-1")
    shop.run("How many orders?", conversation="talk", run_id="turn-2")
    assert viewer.run("turn-2").one(".proof", "a")["href"] == "./run?id=turn-1#c1"


def test_every_link_within_a_page_has_a_target(full):
    for summary in Journal(full.store).runs():
        run = full.run(summary.run_id)
        assert all(len(run.all(a["href"])) == 1 for a in run.all("a") if a["href"].startswith("#"))


def test_drafts_show_their_differences_and_why_they_were_sent_back(full):
    drafts = full.run("refunded").one("#drafts")
    assert (drafts.texts("del"), drafts.texts("ins")) == (["14"], ["5"])
    assert "Sent back No result or input holds 14." in drafts.text


def test_a_plan_shows_its_revision_and_the_critic_that_made_it(full):
    run = full.run("replanned")
    assert run.texts("#plan", "del") == ["order = find_order(order='1042')"]
    assert run.texts("#plan", "ins") == ["order = find_order(order='A-1042')"]
    assert "off track The order's id lacks its prefix." in run.one(".reflection").text


def test_a_sub_agents_steps_are_under_its_call(full):
    below = full.run("delegated").one("#timeline", "li", ".timeline")
    assert below.one("#c2", "summary", "code").text == 'sales(region="south")'
    assert below.texts(".claim") == below.texts("#c2", "mark") == ["312"]


def test_spending_is_shown_by_purpose_against_the_budget_and_in_the_window(full):
    run = full.run("delegated")
    purposes = [cells(row)[:2] for row in run.all("#cost", "tbody", "tr")]
    assert purposes == [["Think", "4"], ["Refine", "3"], ["Total", "7"]]
    assert run.texts(".allowance")[0] == "Steps 15 left of 20"
    sizes = [sum(e.window.values()) for e in Journal(full.store).events("delegated") if e.type == "asked"]
    heights = [sum(float(block["height"]) for block in bar.all("rect")) for bar in run.all(".chart", "g")]
    assert heights == pytest.approx([100 * size / max(sizes) for size in sizes], abs=0.05)


def test_writes_that_may_have_happened_are_not_passed_over(full):
    assert full.run("unknown").texts("#effects", "h3") == ["Effects 1 attempt that may have happened"]
    assert "may have happened" in full.run("unknown").one(".effect").text

    def tidy():
        return "tidied"

    result = samples.agent(None, call("tidy"), "Done.", tools=[tidy]).run("Tidy up.")
    assert "may have written too: tidy" in standalone(result).one("#effects").text


def test_a_running_page_is_sent_again_only_when_it_has_changed(viewer):
    gate = threading.Event()
    shop = samples.held(viewer.store, gate)
    thread = threading.Thread(target=shop.run, args=("Count the lamps.",), kwargs={"run_id": "ongoing"})
    thread.start()
    samples.until(lambda: shop.journal.runs(search="ongoing"))
    samples.until(lambda: sum(event.type == "invoked" for event in shop.journal.events("ongoing")) == 2)
    running = viewer.get("run", id="ongoing")
    known = {"If-None-Match": running.headers["ETag"]}
    assert parse(running.text).texts("#verdict", "h2") == ["Running"]
    assert viewer.get("run", known, id="ongoing").status_code == 304
    gate.set()
    thread.join()
    assert parse(viewer.get("run", known, id="ongoing").text).texts(".report", "a") == ["7"]


def test_a_large_result_can_be_opened_whole_as_plain_text(viewer):
    @tool(effect="read")
    def dump() -> str:
        return samples.MARKUP * 2000

    samples.agent(viewer.store, call("dump"), "It is long.", tools=[dump]).run("Dump.", run_id="large")
    whole = viewer.get(viewer.run("large").one("#c1", "a")["href"])
    assert (whole.text, whole.headers["content-type"]) == (dump(), "text/plain; charset=utf-8")


def test_an_event_from_a_newer_version_is_named_and_does_no_harm(viewer):
    samples.agent(viewer.store, "Hello.", tools=[]).run("Greet.", run_id="newer")
    store, key = open_store(viewer.store), RunKey("", "newer")
    seq, lease = len(store.events(key)) + 1, store.claim(key)
    body = json.dumps({"type": "dreamed", "seq": seq, "of": samples.MARKUP})
    store.append(lease, [Row(seq, "dreamed", body)], {}, store.summary(key), sync=False)
    store.release(lease)
    run = viewer.run("newer")
    assert run.texts("#timeline", "li", "b")[-1] == "Unreadable event: dreamed"
    assert run.texts("#answer", ".report") == ["Hello."]


def test_tools_show_success_retries_and_approvals_over_a_stated_span(full):
    tools = full.page("tools")
    rows = {row.one(".name").text: cells(row) for row in tools.all("tbody", "tr")}
    assert rows["find_order"][1:3] == ["4", "50% 2 of 4"]
    assert (rows["refund_policy"][5], rows["refund"][6]) == ("1", "100% 1 of 1")
    assert "1 with an unknown outcome" in rows["send_email"][2]
    assert "Over the latest 10 runs" in tools.one(".heading").text


def test_memory_shows_wins_and_losses_and_forgets(viewer):
    memory, task = Memory(viewer.store, embeddings=False), "Find the price of the desk lamp."
    entry = memory.add(task, samples.MARKUP)
    replies = (call("find_order", order="A-1042"), "It cost $129.50.")
    samples.agent(viewer.store, *replies, memory=memory, checks=[lambda answer: True]).run(
        task, run_id="recall"
    )
    assert entry.id in viewer.run("recall").one(".is-recalled").text
    row = viewer.page("memory").one(f"#entry-{entry.id}")
    assert (row.one(".prose").text, row.one(".rate").text) == (samples.MARKUP, "1 won, 0 lost")
    assert viewer.submit(row.one("form")).status_code == 303
    assert entry.id not in [other.id for other in memory.entries()]


def test_a_viewer_sees_only_its_own_scope(full):
    with viewing(full.store, "--scope", "other") as other:
        assert all(other.page(name).all("#empty") for name in ("", "inbox", "tools", "memory"))
        assert other.get("run", id="refunded").status_code == 400


@pytest.mark.parametrize(
    ("address", "code", "says"),
    [
        ("run?id=nothing", 400, "There is no run nothing"),
        ("result?id=refunded&call=c99", 400, "no finished call c99"),
        ("?status=fine", 400, "status is 'fine'"),
        ("?before=soon", 400, "Unix time"),
        ("nowhere", 404, "Not Found"),
        ("decide?id=approval", 405, "Not Allowed"),
    ],
)
def test_a_wrong_address_gets_a_sentence(full, address, code, says):
    response = full.get(address)
    assert response.status_code == code
    assert says in parse(response.text).one("#problem").text


def test_the_standalone_page_refers_to_nothing_outside_itself_and_has_no_forms(full):
    journal = Journal(full.store)
    for summary in journal.runs():
        html = page(journal, summary.run_id)
        document = parse(html)
        assert all(a["href"].startswith(("#", "data:")) for a in document.all("a") + document.all("link"))
        assert not document.all("form")
        assert "default-src 'none'" in document.all("meta")[1]["content"]
    assert parse(page(journal, "approval")).texts(".decision", "dd") == ["A-1042", "129.5"]


def test_the_standalone_page_finds_a_run_by_its_scope():
    samples.refunded(None, scope="acme")
    assert "R-77120" in page(Journal(), "refunded", scope="acme")
    with pytest.raises(UsageError, match="no run refunded"):
        page(Journal(), "refunded")


def test_runs_with_no_model_call_no_budget_or_no_price_are_shown():
    planned = samples.agent(None, plan=Plan.parse('answer = sales(region="north")')).run("Report.")
    assert "No model was called." in standalone(planned).one("#cost").text
    broke = samples.agent(None, "Hi.", limits=Limits(steps=0, usd=None)).run("Greet.")
    assert standalone(broke).texts(".allowance")[0] == "Steps 0 left of 0"
    unpriced = samples.Agent(samples.ScriptedModel("Hi.", price=None)).run("Greet.")
    assert standalone(unpriced).texts(".allowance")[2] == "Cost no price"


def test_a_follow_up_shows_the_turns_that_it_was_given():
    agent = Agent(ScriptedModel("Hello.", "Bye."), store=":memory:")
    first, second = (
        parse(page(agent.journal, agent.run(task, conversation="c").run_id)) for task in ("Greet.", "Leave.")
    )
    assert (first.texts("#earlier"), second.texts("#earlier")) == ([], ["1 earlier turn Greet. Hello."])


def test_an_unusable_reply_is_shown_as_the_model_gave_it():
    agent = Agent(
        ScriptedModel({"acton": "<i>"}, "Hello.", tool_mode="json"), [samples.refund], store=":memory:"
    )
    shown = parse(page(agent.journal, agent.run("Greet.").run_id))
    assert shown.texts(".unusable", "pre")[0] == '{"acton": "<i>"}'


def test_a_step_that_takes_a_large_result_is_shown_as_its_plan_has_it():
    load = tool(lambda: "row " * 100, name="load", effect="read")
    pick = tool(lambda rows, column: "done", name="pick", effect="read")
    plan = Plan.parse("rows = load()\nanswer = pick(rows, column='close')")
    agent = Agent(ScriptedModel(), [load, pick], plan=plan, store=":memory:")
    shown = parse(page(agent.journal, agent.run("Pick.").run_id))
    assert shown.texts(".timeline", "summary", "code")[-1] == "answer = pick(rows, column='close')"
