"""Finding what needs a person, in Chromium: the first page, search, tools and spending."""

import time

import pytest
from playwright.sync_api import expect

from earnest import Agent, Budget, Journal, ToolError
from earnest.stores import open_store
from earnest.testing import ScriptedModel, call, faulty
from tests.support.stores import add_run
from tests.web import samples
from tests.web.viewing import viewing

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A night's runs, in which a write was retried, cut off and denied, and two tenants spent."""
    store = tmp_path_factory.mktemp("night") / "journal.db"
    for make in samples.EVERY_KIND:
        make(store)
    busy = ToolError("The mailbox is locked.", retry=True, retry_after=0.001)
    email = call("send_email", to="buyer@example.com", body="Hello.")
    samples.agent(store, email, "Done.", tools=[faulty(samples.send_email, busy)]).run(
        "Write.", run_id="late"
    )
    samples.needs_approval(store, "denied")
    Journal(store).decide("denied", "c1", False)
    samples.agent(store, "I could not.").resume("denied")
    add_run(open_store(store), "old", status="stopped", reason="cost", started=time.time() - 3 * 86_400)
    add_run(open_store(store), "died", status="running")

    model = ScriptedModel("Hello.", repeat=True, price=(10, 50))
    greeter = Agent(model, store=store, budget=Budget(tokens=2000, per="month"))
    greeter.run("Greet me.", scope="acme")
    while greeter.run("Greet me.", scope="zenith").ok:
        pass
    with viewing(store) as viewer:
        yield viewer


def listed(page):
    return page.locator("tbody small code")


def test_the_first_page_counts_what_needs_a_person_by_cause(night, page):
    page.goto(night.url)
    expect(page.locator(".group")).to_have_text(
        [
            "3 paused Needs approval 1 Asks a question 1 A write may have happened 1",
            "1 crashed Outside any write 1",
            "1 unverified A claim does not trace 1",
            "2 stopped Cost limit 1 Step limit 1",
            "2 gave up",
        ]
    )
    page.get_by_role("link", name="Step limit").press("Enter")
    expect(listed(page)).to_have_text(["stopped"])
    page.get_by_role("link", name="Outside any write").click()
    expect(listed(page)).to_have_text(["died"])


def test_a_period_leaves_out_old_endings_but_never_a_run_that_waits(night, page):
    page.goto(night.url)
    page.get_by_role("link", name="Last 24 hours").click()
    expect(page.locator("#group-stopped")).to_have_text("1 stopped Step limit 1")
    page.get_by_role("link", name="1 crashed").click()
    expect(listed(page)).to_have_text(["died"])


def test_search_covers_reasons_tools_and_errors(night, page):
    page.goto(night.url)
    found_by = {
        "unknown outcome": ["unknown"],
        "step limit": ["stopped"],
        "A write may have happened": ["unknown"],
        "analyst": ["delegated"],
        "MAILBOX is locked": ["late"],
        "no order B-7": ["gave-up"],
    }
    for words, runs in found_by.items():
        page.get_by_label("Search").fill(words)
        page.keyboard.press("Enter")
        expect(listed(page)).to_have_text(runs)


def test_tools_counts_every_failed_attempt_and_no_denial_and_can_be_sorted(night, page):
    page.goto(night.url + "tools")
    email, refund = (page.locator(f"tr:has(.name:text-is('{name}'))") for name in ("send_email", "refund"))
    expect(email.locator("[data-label=Succeeded]")).to_contain_text("33% 1 of 3")
    expect(refund.locator("[data-label=Succeeded]")).to_have_text("100% 1 of 1")
    expect(refund.locator("[data-label=Approved]")).to_have_text("50% 1 of 2")
    expect(refund).not_to_contain_text("Last failure")

    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Succeeded").press("Enter")
    expect(page.locator(".name").first).to_have_text("send_email")
    expect(page.locator("th[aria-sort=ascending]")).to_have_text("Succeeded")
    page.get_by_role("link", name="Succeeded").press("Enter")
    expect(page.locator("[data-label=Succeeded]").first).to_contain_text("100%")


def test_each_tenants_spending_is_shown_against_its_budget(night, page):
    page.goto(night.url)
    page.get_by_role("link", name="Spending").click()
    spent = [Journal(night.store).spent("month", scope=name).tokens for name in ("zenith", "acme")]
    expect(page.locator(".name")).to_have_text(["zenith", "acme"])
    expect(page.locator("[data-label=Tokens]")).to_have_text([f"{tokens:,} of 2,000" for tokens in spent])
    expect(page.locator("[data-label=Used]")).to_have_text([f"{tokens // 20}%" for tokens in spent])
    expect(page.locator("[data-label=Cost]").first).to_contain_text("no cap")
    expect(page.locator("tr:has-text('1 run stopped for want of budget') .name")).to_have_text(["zenith"])
