import threading

import pytest
from playwright.sync_api import expect

from earnest import Journal
from earnest.web import page as standalone
from tests.web import samples
from tests.web.viewing import run_url, viewing

pytestmark = pytest.mark.heavy


def follow_a_figure(page):
    source = page.locator("#c1 mark", has_text="2026-11-03")
    expect(source).to_be_hidden()
    page.locator("#answer").get_by_role("link", name="2026-11-03").click()
    page.get_by_role("link", name="Show in place").click()
    expect(source).to_be_in_viewport()


def test_a_run_is_found_and_opened_and_a_figure_leads_to_its_source(full, page):
    page.goto(full.url)
    page.get_by_label("Search").fill("lamp")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody tr").click()
    expect(page.get_by_role("heading", name="Verified by checks in code")).to_be_in_viewport()
    follow_a_figure(page)


def test_the_standalone_page_works_from_a_file(full, page, tmp_path):
    (file := tmp_path / "run.html").write_text(standalone(Journal(full.store), "refunded"), encoding="utf-8")
    page.goto(file.as_uri())
    follow_a_figure(page)


def test_an_approved_call_runs_and_the_person_sees_the_run_finish(page, tmp_path):
    samples.needs_approval(store := tmp_path / "journal.db")
    with viewing(store, "--agent=tests.web.samples:finisher") as viewer:
        page.goto(viewer.url + "inbox")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#decided")).to_contain_text('Approved: refund(order="A-1042", usd=129.5)')
        page.get_by_role("link", name="Open the run").click()
        expect(page.locator("#answer")).to_contain_text("It is done: the receipt is R-77120.")
        expect(page.locator("#effects")).to_contain_text("approved by")
        expect(page.locator(".count")).to_have_count(0)
    expect(page.get_by_text("no longer updating")).to_be_visible()


def test_markup_in_a_result_is_shown_as_text(full, page):
    page.goto(run_url(full, samples.ODD_ID))
    page.locator("#c1 summary").click()
    expect(page.locator("#c1 pre")).to_have_text(samples.MARKUP)
    expect(page.locator("body img, body script")).to_have_count(0)
    assert page.title().startswith("Answered: </pre><img")


def test_a_live_run_updates_in_place_and_keeps_what_was_opened(viewer, page):
    gate = threading.Event()
    shop = samples.held(viewer.store, gate)
    thread = threading.Thread(target=shop.run, args=("Count them.",), kwargs={"run_id": "watched"})
    thread.start()
    samples.until(lambda: shop.journal.runs(search="watched"))
    page.goto(run_url(viewer, "watched"))
    page.locator("#c1 summary").click()
    expect(page.locator("#c2")).to_contain_text("No result yet")
    gate.set()
    thread.join()
    expect(page.locator("#answer")).to_contain_text("There are 7 in stock.")
    expect(page.locator("#c1 pre")).to_be_visible()
    updated = page.locator("main").text_content().split()
    page.reload()
    assert page.locator("main").text_content().split() == updated


def test_what_was_typed_survives_a_refusal_and_a_new_arrival(viewer, page):
    samples.unsure(viewer.store, "typed")
    page.goto(viewer.url + "inbox")
    card = page.locator("#run-typed")
    card.get_by_label("Its result").fill("{half")
    card.get_by_label("JSON").check()
    card.get_by_role("button", name="It happened").click()
    expect(card.get_by_role("alert")).to_contain_text("not JSON")
    samples.needs_approval(viewer.store, "arrival")
    page.wait_for_selector("#run-arrival button[aria-disabled=true]")
    expect(card.get_by_label("Its result")).to_have_value("{half")
    expect(card.get_by_role("button", name="It happened")).to_be_enabled()


def test_no_page_is_wider_than_a_phone(full, page):
    page.set_viewport_size({"width": 360, "height": 700})
    runs = [run_url(full, run_id) for run_id in ("refunded", "delegated", "replanned", samples.ODD_ID)]
    for url in [full.url + name for name in ("", "inbox", "tools", "spending", "memory")] + runs:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
