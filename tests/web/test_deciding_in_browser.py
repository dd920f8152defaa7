"""Deciding in Chromium: on SQLite, where the viewer resumes a run, and on Postgres, where a worker does."""

import asyncio
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from earnest import Journal
from earnest.workers import Queue
from tests.support.postgres import fresh_database
from tests.support.temporal import fresh_queue
from tests.web import desk
from tests.web.samples import until
from tests.web.viewing import ROOT, viewing

pytestmark = pytest.mark.heavy
AGENT = "--agent=tests.web.desk:agent"


class Office:
    """A store with a viewer, and a way to start a run in it."""

    def __init__(self, viewer, folder, queue=None):
        self.viewer, self.folder, self.queue = viewer, folder, queue
        self.journal = Journal(viewer.store)

    def start(self, task, **settings):
        run = Run(self, uuid.uuid4().hex[:8])
        options = {"run_id": run.id, "labels": {"book": str(run.book)}}
        if not self.queue or settings:
            desk.agent(self.viewer.store, **settings).run(task, **options)
            return run
        with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop.
            thread.submit(
                asyncio.run, Queue(self.queue, store=self.viewer.store).submit(task, **options)
            ).result()
        parked = "SELECT 1 FROM earnest_parked WHERE run_id = ?"
        until(lambda: self.journal._store.database.execute(parked, run.id).rows or run.has_finished())
        return run


class Run:
    def __init__(self, office, run_id):
        self.office, self.id, self.book = office, run_id, office.folder / run_id
        self.url = f"{office.viewer.url}run?id={run_id}"
        self.book.touch()

    def written(self):
        return desk.written(self.book)

    def has_finished(self):
        return any(
            run.status not in ("running", "paused") for run in self.office.journal.runs(search=self.id)
        )

    def events(self, kind):
        return [event for event in self.office.journal.events(self.id) if event.type == kind]

    def decisions(self):
        return [(event.call, event.decision, event.note) for event in self.events("decided")]


@contextmanager
def worker(store, queue):
    command = [sys.executable, "-m", "earnest", "worker", AGENT, f"--queue={queue}", f"--store={store}"]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    with viewing(folder / "journal.db", AGENT) as viewer:
        yield Office(viewer, folder)


@pytest.fixture(scope="module")
def queued(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, fresh_database() as store:
        queue = fresh_queue(patch)
        with worker(store, queue), viewing(store, AGENT) as viewer:
            yield Office(viewer, tmp_path_factory.mktemp("queued"), queue)


@pytest.fixture(params=["local", "queued"])
def office(request):
    return request.getfixturevalue(request.param)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def answering(page, *answers):
    """Accept or dismiss the confirmations in turn. Gives the list to which their questions are added."""
    asked = []

    def answer(dialog):
        asked.append(dialog.message)
        dialog.accept() if answers[len(asked) - 1] else dialog.dismiss()

    page.on("dialog", answer)
    return asked


def has_ended(page):
    expect(page.locator("#answer")).to_contain_text("That is all.")


@pytest.mark.parametrize("task", ["Wire one and then another.", "Wire two at once."])
def test_clicking_approve_again_and_again_approves_only_the_call_that_was_seen(office, page, task):
    run = office.start(task)
    page.goto(run.url)
    first = button(page, "Approve").first
    expect(first).to_be_enabled()
    spot = first.bounding_box()
    first.dblclick()
    alone = page.locator("#verdict:not(:has(form.decision ~ form.decision)) form.decision", has_text="9000")
    clicks_since_it_came = 0
    while clicks_since_it_came < 6:
        page.mouse.click(spot["x"] + 10, spot["y"] + 10)
        page.wait_for_timeout(200)
        clicks_since_it_came += alone.count()
    assert button(alone, "Approve").bounding_box() == spot
    assert run.decisions() == [("c1", "allow", "")]

    button(alone, "Deny").click()
    has_ended(page)
    assert run.written() == ["wire 10"]


def test_a_page_that_is_out_of_date_cannot_decide_the_next_call(office, page):
    run = office.start("Wire one and then another.")
    page.route(
        run.url, lambda route: route.continue_() if route.request.is_navigation_request() else route.abort()
    )
    page.goto(run.url)
    office.viewer.submit(office.viewer.run(run.id).one(".decision"), decision="allow")
    until(lambda: len(run.events("awaiting")) == 2)
    button(page, "Approve").click()
    expect(page.locator(".decision output")).to_contain_text("changed or been decided")
    assert (len(run.decisions()), run.written()) == (1, ["wire 10"])


def test_a_call_is_denied_from_the_keyboard_with_a_note(office, page):
    run = office.start("Wire two at once.")
    page.goto(office.viewer.url + "inbox")
    first, second = (page.locator(f"#run-{run.id} form", has_text=f"usd{usd}") for usd in (10, 9000))
    expect(button(first, "Deny")).to_be_enabled()
    first.focus()
    page.keyboard.press("Tab")
    page.keyboard.type("Not today.")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(second).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#decided")).to_contain_text("Denied: wire(usd=10)")
    assert run.decisions() == [("c1", "deny", "Not today.")]


def test_another_agents_run_is_decided_and_left_to_its_owner(office, page):
    run = office.start("Wire one.", instructions="You run the treasury.")
    page.goto(run.url)
    button(page, "Approve").click()
    expect(page.locator("#onward")).to_contain_text("differs in its instructions. It is left to its owner")
    expect(button(page, "Resume")).to_have_count(0)
    assert (run.decisions(), run.events("resumed")) == ([("c1", "allow", "")], [])
    desk.agent(office.viewer.store, instructions="You run the treasury.").resume(run.id)
    has_ended(page)
    assert run.written() == ["wire 10"]


def test_after_a_write_is_run_again_both_attempts_are_shown(office, page):
    run = office.start("Email the buyer.")
    page.goto(run.url)
    expect(page.locator(".decision")).to_contain_text("It gave no result: ConnectionResetError")
    button(page, "Run it again").click()
    has_ended(page)
    assert run.written() == ["email buyer"] * 2
    expect(page.locator("#effects h3")).to_have_text("Effects 1 write 1 attempt that may have happened")
    expect(page.locator(".effect .tag")).to_contain_text(
        ["may have happened", "attempt 1 of 2", "run again by"]
    )


def test_a_write_that_did_not_happen_can_be_left_unmade(office, page):
    run = office.start("Email the buyer.")
    page.goto(run.url)
    button(page, "It did not happen; do not run it").click()
    has_ended(page)
    assert (len(run.events("invoked")), office.journal.get(run.id).ok) == (1, False)
    expect(page.locator("#effects h3")).to_have_text("Effects no declared write was made")
    expect(page.locator(".effect")).to_contain_text("did not happen")
    expect(page.locator("#c1 .gist")).to_contain_text("found that it did not happen")


def test_a_note_survives_while_the_other_call_is_decided_and_run(office, page):
    run = office.start("Wire two at once.")
    page.goto(run.url)
    note = page.locator("form.decision", has_text="9000").get_by_label("Note")
    note.click()
    page.keyboard.type("Far too")
    office.journal.decide(run.id, "c1", True)
    if not office.queue:
        desk.agent(office.viewer.store).resume(run.id)
    expect(page.locator(".effect")).to_have_count(1)
    expect(button(page, "Deny")).to_be_visible()
    page.keyboard.type(" much.")
    button(page, "Deny").click()
    has_ended(page)
    assert run.decisions()[1] == ("c2", "deny", "Far too much.")


def test_stop_asks_first_and_the_run_can_then_be_resumed(office, page):
    run = office.start("Wire one.")
    page.goto(run.url)
    page.get_by_label("Note").fill("Ask Finance")
    asked = answering(page, False, True)
    button(page, "Stop run").click()
    assert "It can be resumed" in asked[0] and office.journal.get(run.id).status == "paused"
    button(page, "Stop run").click()
    expect(page.get_by_text("This call is not waiting now")).to_be_visible()
    assert office.journal.get(run.id).reason == "cancelled"
    button(page, "Resume").click()
    expect(button(page, "Approve")).to_be_visible()
    expect(page.get_by_label("Note")).to_have_value("Ask Finance")
    button(page, "Approve").click()
    has_ended(page)
    assert run.written() == ["wire 10"]


def test_an_approval_shows_where_a_guarded_value_came_from(local, page):
    run = local.start("Refund the ticket.")
    page.goto(local.viewer.url + "inbox")
    concern = page.locator(f"#run-{run.id} .concern")
    expect(concern).to_contain_text("""'account' has "EVE-666", which came from read_ticket() (c1)""")
    expect(concern.locator("blockquote")).to_have_text(desk.TICKET)
    expect(concern.locator("mark")).to_have_text("EVE-666")
    concern.get_by_role("link").click()
    expect(page.locator("#c1").get_by_text(desk.TICKET).last).to_be_visible()


def test_a_reconciled_write_is_marked_and_another_is_undone_after_asking(office, page):
    run = office.start("Charge and reserve.")
    page.goto(run.url)
    expect(page.locator(".effect", has_text="charge").locator(".tag")).to_have_text("reconciled")
    asked = answering(page, False, True)
    button(page, "Undo 1 write").click()
    assert 'reserve(order="A")' in asked[0] and "charge" not in asked[0]
    assert run.events("undoing") == []
    button(page, "Undo 1 write").click()
    expect(page.locator("#effects h3")).to_have_text("Effects 1 write 1 undone")
    expect(page.locator("#kept")).to_contain_text("no undo for charge")
    expect(page.locator("#effects button")).to_have_count(0)
    assert run.written() == ["charge A", "reserve A", "release A"]


def test_an_undo_that_fails_says_why_and_one_in_doubt_is_settled(local, page):
    run = local.start("Reserve what is hard to release.")
    page.goto(run.url)
    answering(page, True)
    button(page, "Undo 2 writes").click()
    expect(page.locator(".effect .tag")).to_have_text(["undo failed", "may be undone"])
    expect(page.locator(".effect").first).to_contain_text("It has left the warehouse.")
    button(page, "It was undone").click()
    expect(page.locator(".effect .tag")).to_have_text(["undo failed", "undone"])


def test_a_crashed_write_is_in_the_inbox_and_is_not_repeated(local, page):
    run = Run(local, "killed")
    script = (
        "import sys; from tests.web import desk; "
        "desk.agent(sys.argv[1]).run('Print the label.', run_id='killed', labels={'book': sys.argv[2]})"
    )
    subprocess.run([sys.executable, "-c", script, local.viewer.store, run.book], cwd=ROOT)
    page.goto(local.viewer.url)
    expect(page.locator("#group-crashed")).to_contain_text("In the middle of a write 1")
    page.get_by_role("link", name="Inbox").click()
    card = page.locator("#run-killed")
    expect(card).to_contain_text("It crashed during print_label")
    expect(page.locator(".count")).to_have_text(str(page.locator(".paused-run").count()))
    button(card, "Resume").click()
    card.get_by_label("Its result").fill("printed")
    button(card, "It happened").click()
    until(lambda: run.events("ended")[-1].status == "answered")
    assert run.written() == ["label"]
