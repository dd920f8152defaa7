"""Reading a run in Chromium. The tests are in one module so that they share one browser."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from earnest import Journal, Memory
from tests.web import ledgers, readings, samples
from tests.web.viewing import ROOT, run_url

pytestmark = pytest.mark.heavy
AXE = "axe-core@4.14.1"
DESK, PHONE = {"width": 1200, "height": 600}, {"width": 360, "height": 700}


def opened(page, figure):
    figure.click()
    return page.get_by_role("dialog")


def proof_of(page, text):
    return opened(page, page.locator(".report").get_by_role("link", name=text, exact=True).last)


def test_a_report_is_rendered_at_full_length_and_its_markup_is_inert(library, page):
    page.goto(run_url(library, "report"))
    report = page.locator(".report")
    expect(report.get_by_role("heading")).to_have_text(
        ["Third-quarter sales", "By region", "What to do next"]
    )
    expect(report.get_by_role("row").last.get_by_role("cell")).to_have_text(["East", "312", "21", "$51,940"])
    assert report.evaluate("it => it.scrollHeight == it.clientHeight && it.clientHeight > innerHeight")
    expect(report).to_contain_text("[the dashboard](javascript:alert) and ![a chart](chart), or <img src=x")
    expect(report.locator("img, b, a:not(.claim)")).to_have_count(0)


@pytest.mark.parametrize("seed", [1, 14, 16])
def test_a_click_marks_the_very_cell(viewer, page, seed):
    run_id, figures = ledgers.ledger_run(viewer.store, seed)
    page.goto(run_url(viewer, run_id))
    where = """mark => {
        const before = new Range();
        before.setStart(mark.parentNode, 0);
        before.setEndBefore(mark);
        return [mark.closest("details").id, before.toString().length, mark.textContent];
    }"""
    for link, figure in list(zip(page.locator(".report strong a").all(), figures, strict=True))[-3:]:
        marked = []
        for number in range(len(figure.places)):
            opened(page, link).get_by_role("link", name="Show in place").nth(number).click()
            expect(page.locator("mark:target")).to_be_in_viewport()
            marked.append(tuple(page.locator("mark:target").evaluate(where)))
        assert sorted(marked) == sorted(figure.places)


def test_a_derived_figure_shows_its_working_and_each_operand(library, page):
    page.goto(run_url(library, "report"))
    proof = proof_of(page, "$139,268.95")
    expect(proof.locator(".working")).to_have_text("48210.75 + 39118.2 + 51940.0")
    expect(proof.locator("mark")).to_have_text(["48210.75", "39118.2", "51940.0"])
    expect(proof_of(page, "312").locator(".where code")).to_have_text("[2].orders")


def test_a_querys_figure_shows_the_whole_query(library, page):
    page.goto(run_url(library, "queried"))
    proof = proof_of(page, "$51,940")
    expect(proof.locator(".query")).to_have_text(f"sql: {readings.QUERY}")
    expect(proof.locator("mark")).to_have_text("51940.0")
    expect(proof).to_contain_text("query, over 312 rows")


def test_a_program_has_each_call_at_its_line_and_its_figure_shows_the_expression(library, page):
    page.goto(run_url(library, "programmed"))
    calls = [line.locator("summary b").all_inner_texts() for line in page.locator(".code > li").all()]
    assert calls == [[], ["regions"], ["returns"] * 3, []]
    proof = proof_of(page, "49")
    expect(proof.locator(".working")).to_contain_text("total += returns(region=row['region'])['returns']")
    proof.get_by_role("link", name="Show in place").last.click()
    expect(page.locator("#c4 .result")).to_be_in_viewport()


def test_claims_that_are_misplaced_or_not_done_are_told_apart(library, page):
    page.goto(run_url(library, "doubtful"))
    expect(page.locator("#problems .tag")).to_have_text(["misplaced", "not done", "no source"])
    expect(proof_of(page, "21").locator(".where code")).to_have_text(["[1].returns", "[2].returns"])
    expect(proof_of(page, "I have refunded")).to_contain_text("no call of refund succeeded")


def test_what_a_reader_left_out_is_beside_the_answer(library, page):
    page.goto(run_url(library, "noted"))
    (note,) = Journal(library.store).get("noted").notes
    expect(page.locator("#answer").get_by_role("note")).to_contain_text(note)
    assert proof_of(page, "639").inner_text().count("SELECT") == 1


def test_what_hooks_changed_is_shown_and_a_denial_is_no_failure(library, page):
    page.goto(run_url(library, "hooked"))
    expect(page.locator("#refusals .tag")).to_have_text(["refused", "denied"])
    expect(page.locator("#failures, .fault, .failed")).to_have_count(0)
    page.locator("#hooked a").click()
    expect(page.locator("#c1 .changes dd > *")).to_have_text(['"a-1042"', '"A-1042"'])
    expect(page.get_by_text("A hook gave this in place of the tool's result.")).to_be_visible()


@pytest.mark.parametrize(
    ("run_id", "for_a_person", "for_the_model"),
    [
        ("hooked", "support-lead denied it. It was refunded in May.", ["refused this call", "was not made"]),
        ("troubled", "find_order is down", ["Use another", "Do not repeat", "leave it out", "Its handle is"]),
    ],
)
def test_wording_meant_for_the_model_is_folded_away(library, page, run_id, for_a_person, for_the_model):
    told = " ".join(event.model_dump_json() for event in Journal(library.store).events(run_id))
    page.goto(run_url(library, run_id))
    page.evaluate("document.querySelectorAll('details:not(.told)').forEach(it => it.open = true)")
    seen = page.locator("main").inner_text()
    assert for_a_person in seen
    assert [(words in told, words in seen) for words in for_the_model] == [(True, False)] * len(for_the_model)


def test_a_conversation_is_one_thread_whose_figures_lead_to_their_turns(library, page):
    page.goto(run_url(library, "orders-2"))
    page.get_by_role("link", name="Conversation").click()
    expect(page.locator(".asked")).to_have_text(
        ["How many orders had the North?", "And the East?", "Thanks."]
    )
    proof = proof_of(page, "312")
    expect(proof.locator(".where code")).to_have_text("[2].orders")
    proof.get_by_role("link", name="Open that turn").click()
    expect(page.locator("#c1 .result")).to_be_in_viewport()


def test_two_runs_are_side_by_side_with_the_first_difference_marked(library, page):
    page.goto(run_url(library, "monday"))
    page.get_by_role("link", name="Compare").click()
    page.get_by_role("link", name="same task").click()
    expect(page.locator("#steps li").nth(1)).to_have_id("first")
    old, new = page.locator("#first a del"), page.locator("#first a ins")
    assert (old.inner_text(), new.inner_text()) == ("East", "South")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]


def test_a_saved_run_replays_and_its_case_is_passed(library, page, tmp_path):
    page.goto(run_url(library, "report"))
    page.get_by_role("link", name="Save as a test").click()
    for name in ("Download the recording", "Download the case"):
        with page.expect_download() as download:
            page.get_by_text(name).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)

    test = page.locator("#recording pre").inner_text().replace("from app import agent", "")
    names = {"agent": readings.reporter(":memory:"), "__file__": tmp_path / "test_report.py"}
    exec(test, names)
    names["test_report"]()
    names["agent"] = names["agent"].replace(instructions="Be brief.")
    with pytest.raises(AssertionError, match="first differs"):
        names["test_report"]()

    _, command, cases, flag, _ = page.locator("#case pre").inner_text().split()
    arguments = [command, tmp_path / cases, flag, "tests.web.readings:analyst", "--json"]
    scores = subprocess.check_output([sys.executable, "-m", "earnest", *arguments], cwd=ROOT)
    assert json.loads((tmp_path / cases).read_text())["expect"][:2] == [139268.95, 51940]
    assert re.search(rb'"success": \{\s*"value": 1\.0', scores)


def test_a_figure_is_checked_from_the_keyboard(library, page):
    page.goto(run_url(library, "invented"))
    figure = page.locator(".report a", has_text="312")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    samples.until(lambda: page.keyboard.press("Tab") or figure.evaluate("it => it.matches(':focus')"), 20)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_focused()
    page.keyboard.press("Escape")
    expect(figure).to_be_focused()
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#c1 .result")).to_be_focused()
    expect(page.locator("mark:target")).to_have_text("312")


def test_on_a_phone_a_proof_does_not_cover_its_figure(library, page):
    page.set_viewport_size(PHONE)
    page.goto(run_url(library, "report"))
    proof, figure = proof_of(page, "21").bounding_box(), page.locator("[aria-expanded]").bounding_box()
    assert 52 < figure["y"] < proof["y"] - figure["height"]
    assert proof["width"] == PHONE["width"]


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.fail("This test needs npm on PATH.")
    folder = tmp_path_factory.mktemp("axe")
    flags = ["--prefix", folder, "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", AXE, *flags], check=True, timeout=300)
    return (folder / "node_modules/axe-core/axe.min.js").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("scheme", "size"), [("light", DESK), ("dark", PHONE)], ids=["light desk", "dark phone"]
)
def test_every_page_fits_and_axe_finds_no_serious_fault(library, page, axe, scheme, size):
    Memory(library.store, embeddings=False).add("Refund an order.", "Look it up first.")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(size)
    page.goto(library.url)
    assert (page.evaluate("getComputedStyle(document.body).color") == "rgb(23, 26, 33)") == (
        scheme == "light"
    )
    tabs = [tab.get_attribute("href") for tab in page.locator(".bar nav a").all()]
    runs = ["refunded", "replanned", "unknown", "report", "noted", "doubtful", "programmed", "hooked"]
    runs += ["guarded", "reserved", "no-such-run"]
    others = [
        "compare?id=monday",
        "compare?id=monday&with=refunded",
        "conversation?id=orders-1",
        "save?id=refunded",
    ]
    check = """async () => {
        document.querySelectorAll("details").forEach(it => it.open = true);
        const isWide = document.documentElement.scrollWidth > innerWidth;
        const faults = (await axe.run({ resultTypes: ["violations"] })).violations;
        document.querySelector("a.claim")?.click();
        const proof = document.querySelector(":popover-open");
        if (proof) faults.push(...(await axe.run(proof)).violations);
        const serious = faults.filter(it => ["serious", "critical"].includes(it.impact));
        const found = serious.flatMap(it => it.nodes.map(node => node.html + node.failureSummary));
        return isWide ? ["too wide", ...found] : found;
    }"""
    faults = []
    for address in (*tabs, *(f"run?id={run_id}" for run_id in runs), *others):
        page.goto(library.url + address)
        page.evaluate(axe)
        faults += [f"{address} {fault}" for fault in page.evaluate(check)]
    assert not faults, "\n".join(faults)
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert page.evaluate(check), "A button with no name must be found."
