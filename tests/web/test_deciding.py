# ruff: noqa: F811
import asyncio
import subprocess
import sys

import pytest

from earnest import Agent, Budget, Journal, Limits, Plan, tool
from earnest.agent import runner_of
from earnest.testing import ScriptedModel, call
from earnest.web.ownership import NamedAgent
from earnest.web.story import read_story
from earnest.workers import work
from tests.support import workers
from tests.support.postgres import postgres_url  # noqa: F401
from tests.support.temporal import queue_name  # noqa: F401
from tests.support.workers import queue  # noqa: F401
from tests.web import desk, samples
from tests.web.samples import until
from tests.web.viewing import parse, viewing

TOOLS = """
from pathlib import Path
from earnest import tool

@tool(effect="write", approval=True)
def stamp(name: str) -> str:
    with Path("stamps").open("a") as file:
        file.write(name)
    return "stamped"
"""


def decisions(viewer, run_id):
    events = Journal(viewer.store).events(run_id)
    return [(e.decision, e.result, e.note) for e in events if e.type == "decided"]


def refusal(response):
    assert response.status_code == 400
    return parse(response.text).one("#problem").text


def start_from_the_command_line(viewer, folder, run_id):
    (folder / "office.py").write_text(TOOLS)
    (folder / "plan").write_text('first = stamp(name="a")')
    flags = ["--tools=office.py", "--plan-file=plan", f"--run-id={run_id}", f"--store={viewer.store}"]
    unused_model = ["--model=chat:unused", f"--base-url={viewer.origin}/v1"]
    command = [sys.executable, "-m", "earnest", "run", "Stamp it.", *flags, *unused_model]
    assert subprocess.run(command, cwd=folder, capture_output=True).returncode == 6


def test_the_inbox_holds_approvals_questions_and_unknown_outcomes(full):
    inbox = full.page("inbox")
    assert [form.texts("button") for form in inbox.all(".decision")] == [
        ["Approve", "Deny"],
        ["Answer", "Decline"],
        ["It happened", "It did not happen; do not run it", "Run it again"],
    ]
    assert inbox.texts(".count") == ["3"]


@pytest.mark.parametrize(
    ("pause", "fields", "recorded"),
    [
        (samples.needs_approval, {"decision": "allow"}, ("allow", None, "")),
        (samples.needs_approval, {"decision": "deny", "note": "Too much."}, ("deny", None, "Too much.")),
        (
            samples.asks,
            {"decision": "result", "result": "Card,\r\nmerci é"},
            ("result", "Card,\nmerci é", ""),
        ),
        (samples.asks, {"decision": "deny"}, ("deny", None, "")),
        (samples.unsure, {"decision": "result", "result": "[7]", "json": "on"}, ("result", [7], "")),
        (samples.unsure, {"decision": "rerun"}, ("rerun", None, "")),
        (samples.unsure, {"decision": "not_made"}, ("not_made", None, "")),
    ],
)
def test_a_decision_is_recorded_and_the_page_says_how_to_resume(viewer, request, pause, fields, recorded):
    run_id = pause(viewer.store, request.node.callspec.id).run_id
    response = viewer.submit(viewer.run(run_id).one(".decision"), **fields)
    assert decisions(viewer, run_id) == [recorded]
    after = viewer.page(response.headers["location"])
    assert not after.all(".decision")
    assert f"earnest resume {run_id} --agent module:name --store {viewer.store}" in after.one("#onward").text


@pytest.mark.parametrize(
    ("run_id", "fields", "says"),
    [
        ("approval", {}, "No decision"),
        ("approval", {"decision": "allow", "shown": ""}, "has changed"),
        ("question", {"decision": "result", "result": " "}, "empty"),
        ("unknown", {"decision": "allow"}, "may have happened"),
        ("unknown", {"decision": "result", "result": "{", "json": "on"}, "not JSON"),
    ],
)
def test_a_decision_that_does_not_fit_records_nothing(full, run_id, fields, says):
    assert says in refusal(full.submit(full.run(run_id).one(".decision"), **fields))
    assert decisions(full, run_id) == []


def test_a_form_counts_once(viewer):
    samples.needs_approval(viewer.store, "twice")
    form = viewer.run("twice").one(".decision")
    viewer.submit(form, decision="deny")
    assert "been decided" in refusal(viewer.submit(form, decision="allow"))
    assert decisions(viewer, "twice") == [("deny", None, "")]


def test_an_approval_does_not_carry_over_to_other_arguments_under_the_same_call_id(viewer):
    class Quote:
        """Has no JSON form, so a resumed plan computes it again."""

        def __init__(self, usd):
            self.usd = usd

    prices = iter([10, 900])

    @tool(effect="read")
    def quote():
        return Quote(next(prices))

    plan = Plan.parse('offer = quote()\nanswer = refund(order="A-1042", usd=offer.usd)')
    shop = samples.agent(viewer.store, tools=[quote, samples.refund], plan=plan)
    (first,) = shop.run("Refund it.", run_id="moved").pending
    stale = viewer.run("moved").one(".decision")
    shop.journal.decide("moved", first.id, True)
    (second,) = shop.resume("moved").pending
    assert (second.id, first.arguments["usd"], second.arguments["usd"]) == (first.id, 10, 900)
    assert "has changed" in refusal(viewer.submit(stale, decision="allow"))
    assert shop.journal.get("moved").pending == [second]


def test_an_approval_does_not_carry_over_to_a_new_run_with_the_same_id(viewer):
    samples.needs_approval(viewer.store, "reused")
    stale = viewer.run("reused").one(".decision")
    Journal(viewer.store).delete("reused")
    samples.needs_approval(viewer.store, "reused")
    assert "has changed" in refusal(viewer.submit(stale, decision="allow"))


def test_a_paused_run_can_be_stopped_and_then_takes_no_decision(viewer):
    samples.needs_approval(viewer.store, "unwanted")
    stale = viewer.run("unwanted").one(".decision")
    viewer.submit(viewer.run("unwanted").one(".heading", "form"))
    assert Journal(viewer.store).get("unwanted").reason == "cancelled"
    assert not viewer.run("unwanted").all(".decision")
    assert "has changed" in refusal(viewer.submit(stale, decision="allow"))


@pytest.mark.slow
def test_a_run_from_the_command_line_is_resumed_and_a_failure_to_is_shown(viewer, tmp_path):
    start_from_the_command_line(viewer, tmp_path, "-cli")
    (tmp_path / "office.py").unlink()
    viewer.submit(viewer.run("-cli").one(".decision"), decision="allow")
    (retry,) = until(lambda: viewer.run("-cli").all("#onward", "form"))
    assert "could not be resumed. There is no Python file office.py" in viewer.run("-cli").one("#onward").text
    (tmp_path / "office.py").write_text(TOOLS)
    viewer.submit(retry)
    viewer.submit(retry)
    assert until(lambda: viewer.run("-cli").texts("#answer", ".report")) == ["stamped"]
    assert (tmp_path / "stamps").read_text() == "a"


@pytest.mark.slow
def test_with_an_agent_a_run_from_python_goes_on_once_every_call_is_decided(tmp_path):
    store, both = tmp_path / "journal.db", [samples.REFUND, call("refund", order="A-1042", usd=5)]
    samples.needs_approval(store, "pair", both, scope="acme")
    with viewing(store, "--scope=acme", "--agent=tests.web.samples:finisher") as viewer:
        first, second = viewer.run("pair").all(".decision")
        viewer.submit(first, decision="allow")
        assert "when every call is decided" in viewer.run("pair").one("#onward").text
        viewer.submit(second, decision="allow")
        until(lambda: viewer.run("pair").all("#answer"))
        assert len(viewer.run("pair").all(".effect")) == 2


@pytest.mark.heavy
def test_a_workers_run_is_left_for_its_worker_to_wake(queue, postgres_url):
    def approve(viewer):
        (form,) = until(lambda: viewer.page("inbox").all(".decision"))
        until(lambda: queue.journal._store.database.execute("SELECT 1 FROM earnest_parked").rows)
        viewer.submit(form, decision="allow")
        return until(lambda: viewer.run("queued").texts("#answer", ".report"))

    async def scenario():
        worker = asyncio.ensure_future(work(workers.shop(), queue.name))
        await queue.submit("Ship it.", run_id="queued", labels={"gated": True})
        try:
            return await asyncio.to_thread(approve, viewer)
        finally:
            worker.cancel()
            await asyncio.gather(worker, return_exceptions=True)

    # Were this agent used, it would refuse the run, as it lacks the tool that waits.
    with viewing(postgres_url, "--agent=tests.web.samples:finisher") as viewer:
        assert workers.run(scenario) == ["It is shipped."]
        assert "Allow" not in viewer.page("inbox").text
    assert workers.written() == ["charge", "ship"]


def test_an_approval_says_what_a_handle_stands_for(viewer):
    letter = tool(lambda: "<b>Dear all</b> " * 2000, name="letter", effect="read")
    post = tool(lambda text: "sent", name="post", effect="irreversible")
    for run_id, text in (("handle", "@c1"), ("no-handle", "It needs approval. @c1 stands for: nothing")):
        model = ScriptedModel(call("letter"), call("post", text=text))
        Agent(model, [letter, post], store=viewer.store).run("Post it.", run_id=run_id)
    inbox = viewer.page("inbox")
    shown = inbox.one("#run-handle", ".handles").text
    assert shown.startswith("@c1 stands for: ")
    assert "<b>Dear all</b>" in shown
    assert not inbox.all("#run-no-handle", ".handles")


@pytest.mark.parametrize(
    ("settings", "differences"),
    [
        ({}, []),
        ({"tools": desk.TOOLS[:1]}, ["tools"]),
        ({"instructions": lambda ctx: "Serve."}, ["instructions"]),
        ({"system_prompt": "Be brief."}, ["system prompt"]),
        ({"model": ScriptedModel(desk.next_reply, name="larger")}, ["model"]),
    ],
)
def test_a_run_is_the_viewers_to_resume_only_if_its_agent_is_the_same(settings, differences):
    owner = desk.agent().replace(**settings)
    owner.run("Wire one.", run_id="r")
    state = read_story(owner.journal, "r", None).state
    assert NamedAgent("", runner_of(desk.agent()).settings).differences("r", state) == differences
    assert NamedAgent("", runner_of(owner).settings).differences("r", state) == []


@pytest.mark.slow
def test_an_undo_is_refused_if_the_run_has_moved_on_and_a_scope_sees_only_its_own_spending(tmp_path):
    store, book = tmp_path / "journal.db", tmp_path / "book"
    agent = desk.agent(store).replace(budget=Budget(tokens=10**6, per="month"))
    task, options = "Reserve what is hard to release.", {"run_id": "r", "labels": {"book": str(book)}}
    for scope in ("acme", "zenith"):
        agent.run(task, limits=Limits(steps=1), scope=scope, **options)
    with viewing(store, "--scope=acme", "--agent=tests.web.desk:agent") as viewer:
        assert viewer.page("spending").texts(".name") == ["acme"]
        assert "resume r --steps N --agent tests.web.desk:agent" in viewer.run("r").one("#onward").text
        stale = viewer.run("r").one("#effects", "form")
        agent.resume("r", scope="acme", limits=Limits(steps=9))
        assert "nothing was undone" in refusal(viewer.submit(stale))
