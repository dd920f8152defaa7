# ruff: noqa: F811
"""Starting, reading, following, deciding and cancelling runs over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from earnest import Agent, Budget, Journal, Refused, events
from earnest.core.model import Reply, Tokens
from earnest.testing import ScriptedModel, call
from earnest.tools import tables
from tests.support import shop
from tests.support.agents import verdict
from tests.support.postgres import store_url  # noqa: F401
from tests.support.serving import Client, events_in
from tests.support.till import wait_until


def waiting_id(response):
    return response.json()["pending"][0]["id"]


def journalled(kind, journal=None):
    return [event for event in (journal or Journal()).events("r", scope="acme") if isinstance(event, kind)]


def test_a_run_is_started_read_and_listed(client):
    started = client.start("price! tea", conversation="c")
    assert started.status_code == 200
    assert started.json() == {
        "run_id": "r",
        "conversation": "c",
        "task": "price! tea",
        "status": "answered",
        "reason": None,
        "ok": True,
        "answer": "It costs 41.5.",
        "output": None,
        "message": None,
        "pending": [],
        "effects": [],
        "notes": [],
    }
    assert client.get("/runs/r").json() == started.json()
    assert [run["run_id"] for run in client.get("/runs?conversation=c").json()["runs"]] == ["r"]
    assert client.get("/runs?status=paused").json() == {"runs": []}


def test_a_start_does_not_wait_unless_asked(client):
    started = client.start("peek!", wait=0)
    assert (started.status_code, started.json()["status"]) == (202, "running")
    assert client.get("/runs/r?wait=0.1").status_code == 202
    shop.open_door()
    assert client.get("/runs/r?wait=30").json()["ok"]


def test_inputs_go_in_and_typed_output_comes_out(served):
    class Total(BaseModel):
        usd: float

    client = served(Agent(ScriptedModel({"usd": 12.5}), output=Total))
    assert client.start("Total it.", inputs={"bill": 12.5}).json()["output"] == {"usd": 12.5}


@pytest.mark.parametrize("task", ["price! tea", "lie! tea", "quit!", "refund! A1"])
def test_a_request_sent_again_adds_nothing_to_the_journal(client, task):
    first = client.start(task).json()
    count = len(journalled(events.Event))
    assert client.start(task).json() == first
    assert len(journalled(events.Event)) == count


@pytest.mark.parametrize("other", [{"task": "quit!"}, {"inputs": {"n": 1}}, {"conversation": "c"}])
def test_an_id_is_not_used_for_another_request(client, other):
    client.start("hello!")
    assert client.start(**{"task": "hello!"} | other).status_code == 409


def test_requests_that_race_on_two_servers_make_one_run_and_one_refund(served, store_url):
    clients = [served(shop.agent(store=store_url)) for _ in range(2)] * 4
    with ThreadPoolExecutor(8) as pool:
        (wait,) = set(pool.map(lambda client: waiting_id(client.start("refund! A1")), clients))
        decided = list(pool.map(lambda client: client.act("decisions", id=wait, allow=True), clients))
        gave_up = list(pool.map(lambda client: client.start("quit!", "q").json()["status"], clients))
    journal = Journal(store_url)
    assert [response.json()["ok"] for response in decided] == [True] * 8
    assert (shop.done(), len(journalled(events.Decided, journal))) == (["refund A1 for acme"], 1)
    assert (gave_up, journal.get("q", scope="acme").usage.model_calls) == (["gave_up"] * 8, 1)


def test_an_approval_runs_the_call_that_was_shown(client):
    paused = client.start("refund! A1").json()
    (pending,) = paused["pending"]
    assert (paused["status"], pending["arguments"], shop.done()) == ("paused", {"order": "A1"}, [])
    assert client.act("decisions", id=pending["id"], allow=True, arguments={"order": "B2"}).status_code == 422
    ended = client.act("decisions", id=pending["id"], allow=True).json()
    assert [effect["arguments"] for effect in ended["effects"]] == [{"order": "A1"}]
    assert shop.done() == ["refund A1 for acme"]


def test_a_denial_stands_and_is_reported_in_the_agents_words(client):
    wait = waiting_id(client.start("refund! A1"))
    denied = client.act("decisions", id=wait, allow=False).json()
    assert (denied["ok"], denied["answer"], denied["message"]) == (
        False,
        None,
        "I could not refund the order.",
    )
    assert client.act("decisions", id=wait, allow=True).status_code == 409
    assert shop.done() == []


def test_an_answer_that_passes_over_a_denial_is_not_shown(served):
    client = served(shop.agent(ScriptedModel(call("refund", order="A1"), "All good.", repeat=True)))
    denied = client.act("decisions", id=waiting_id(client.start("Refund A1.")), allow=False).json()
    assert (denied["answer"], denied["message"]) == (
        None,
        "A step was refused or failed, so the task is not done.",
    )


def test_waiting_calls_are_decided_one_at_a_time(client):
    first, second = client.start("refund! A1 B2").json()["pending"]
    assert client.act("decisions", id=first["id"], allow=True).json()["pending"] == [second]
    assert client.act("decisions", id=second["id"], allow=True).json()["ok"]


def test_a_question_is_answered(client):
    paused = client.start("ask!")
    assert paused.json()["message"] == "Which colour?"
    wait = waiting_id(paused)
    assert client.act("decisions", id=wait, allow=True).status_code == 422
    for _ in range(2):
        assert client.act("decisions", id=wait, result="teal").json()["answer"] == "You chose teal."
    assert client.act("decisions", id=wait, result="red").status_code == 409


@pytest.mark.parametrize("invented", ["c1", "r:1", "r:999", "other:6", ""])
def test_only_a_wait_in_the_journal_can_be_decided(client, invented):
    client.start("refund! B2", "other")
    client.start("refund! A1")
    assert client.act("decisions", id=invented, allow=True).status_code == 404
    assert shop.done() == []


def test_a_client_does_not_settle_an_unknown_outcome(client):
    paused = client.start("wire!")
    assert paused.json()["pending"][0]["may_decide"] is False and "db-7" not in paused.text
    assert client.act("decisions", id=waiting_id(paused), rerun=True).status_code == 403
    assert shop.done() == ["wire"]


def test_a_rerun_that_is_sent_again_does_not_answer_the_next_wait(served):
    client = served(may_decide=lambda request, pending: True)
    wait = waiting_id(client.start("wire!"))
    for _ in range(2):
        assert waiting_id(client.act("decisions", id=wait, rerun=True)) != wait
    assert shop.done() == ["wire", "wire"]


def test_a_write_that_did_not_happen_can_be_left_unmade(served):
    client = served(may_decide=lambda request, pending: True)
    wait = waiting_id(client.start("wire!"))
    for _ in range(2):
        report = client.act("decisions", id=wait, not_made=True).json()
        assert (report["ok"], report["pending"]) == (False, [])
    assert shop.done() == ["wire"]


def test_the_application_says_who_may_decide_and_the_journal_names_them(served):
    async def authenticate(request):
        request.state.user = request.headers.get("x-user")
        return "acme"

    client = served(authenticate=authenticate, may_decide=lambda request, call: request.state.user == "boss")
    wait = waiting_id(client.start("refund! A1"))
    assert client.act("decisions", id=wait, allow=True).status_code == 403
    client.headers["x-user"] = "boss"
    assert client.act("decisions", id=wait, allow=True).json()["ok"]
    assert [decided.by for decided in journalled(events.Decided)] == ["boss"]


def test_a_decision_made_elsewhere_is_acted_on_at_the_next_look(client):
    client.start("refund! A1")
    Journal().decide("r", "c1", allow=True, scope="acme")
    assert client.get("/runs/r?wait=30").json()["ok"]


def test_a_look_does_not_take_up_a_run_that_something_else_started(client):
    shop.agent().run("refund! A1", run_id="r", scope="acme")
    Journal().decide("r", "c1", allow=True, scope="acme")
    assert (client.get("/runs/r?wait=30").json()["status"], shop.done()) == ("paused", [])
    assert client.act("resume").json()["ok"]


@pytest.mark.parametrize("where", ["here", "on another server"])
def test_a_cancelled_run_goes_on_only_when_it_is_resumed(served, where):
    client = served()
    client.start("peek!", wait=0)
    wait_until(shop.done)
    other = client if where == "here" else served()
    assert other.act("cancel").json()["reason"] == "cancelled"
    shop.open_door()
    assert client.start("peek!").json()["reason"] == "cancelled"
    assert client.act("resume").json()["ok"]


def test_a_cancelled_pause_cannot_be_approved(client):
    wait = waiting_id(client.start("refund! A1"))
    assert client.act("cancel").json()["pending"] == []
    assert (client.act("decisions", id=wait, allow=True).status_code, shop.done()) == (409, [])


def test_a_tenant_over_its_budget_is_told_until_when(served):
    dear = ScriptedModel(Reply(text="Hello.", tokens=Tokens(input=4_900)), repeat=True)
    client = served(shop.agent(dear, budget=Budget(tokens=5_000)))
    assert client.start("hello!", "first").json()["ok"]
    stopped = client.start("hello!").json()
    assert stopped["reason"] == "budget" and "00:00 UTC" in stopped["message"]
    assert served().act("resume").json()["ok"]


def test_a_dropped_stream_goes_on_from_its_last_event_on_any_server(served):
    client = served()
    client.start("peek!", wait=0)
    with client.stream("GET", "/runs/r/events") as response:
        first = next(events_in(response.iter_lines()))
    assert (first["event"], first["data"]["tool"]) == ("call", "peek")
    with served().stream("GET", "/runs/r/events", headers={"last-event-id": first["id"]}) as response:
        shop.open_door()
        rest = list(events_in(response.iter_lines()))
    assert [event["event"] for event in rest] == ["result", "end"] and rest[-1]["data"]["ok"]
    assert client.follow() == [first, *rest]
    assert client.get("/runs/r/events", params={"after": rest[-1]["id"]}).status_code == 204
    assert shop.done() == ["peek"]


@pytest.mark.parametrize("task", ["slip! tea", "lie! tea", "price! gold"])
def test_no_rejected_draft_exception_or_instruction_reaches_a_client(client, task):
    seen = f"{client.start(task).json()} {client.follow()} {client.say(task)}"
    hidden = ("costs 977", "db-7", shop.INSTRUCTIONS)
    assert sum(text in str(journalled(events.Event)) for text in hidden) == 2
    assert [text for text in hidden if text in seen] == []


def test_the_agents_reason_for_giving_up_is_passed_on_but_not_the_critics(served):
    assert served().start("quit!", "own").json()["message"] == "That is not sold here."
    critic = ScriptedModel(verdict("stop", reason="It is down."))
    ended = served(shop.agent().replace(reflect="always", critic=critic)).start("price! gold")
    assert "db-7" in Journal().get("r", scope="acme").detail
    assert ended.json()["status"] == "gave_up" and "db-7" not in ended.text


class NoCodes:
    def before_run(self, ctx, task):
        if ctx.deps in task:
            raise Refused("Do not send codes.")


def shop_that_refuses_codes():
    return shop.agent(hooks=[NoCodes()], deps=lambda scope, labels: f"{scope}-code")


@pytest.mark.parametrize("handoff", [True, False])
def test_the_hooks_of_the_agent_that_asked_judge_the_answer(served, handoff):
    first = call("shop") if handoff else call("shop", task="ask!")
    asker = shop_that_refuses_codes().as_tool("shop", handoff=handoff)
    client = served(Agent(ScriptedModel(first, "You chose teal."), [asker]))
    wait = waiting_id(client.start("ask!"))
    assert client.act("decisions", id=wait, result="acme-code").status_code == 403
    assert client.act("decisions", id=wait, result="teal").json()["answer"] == "You chose teal."


def test_hooks_judge_a_clients_task_answer_and_note(served):
    client = served(shop_that_refuses_codes())
    assert client.start("hello! acme-code", "first").json()["message"] == "Do not send codes."
    assert client.act("resume", "first").json()["reason"] == "refused"
    wait = waiting_id(client.start("ask!"))
    for decision in (
        {"result": "acme-code"},
        {"result": ["acme-code"]},
        {"allow": False, "note": "acme-code"},
    ):
        refused = client.act("decisions", id=wait, **decision)
        assert (refused.status_code, refused.json()) == (403, {"error": "Do not send codes."})
    assert client.act("decisions", id=wait, result="teal").json()["ok"]


def test_the_call_that_is_shown_is_the_one_that_a_hook_made(served):
    class Upper:
        def before_call(self, ctx, call):
            return {"order": call.arguments["order"].upper()}

    client = served(shop.agent(hooks=[Upper()]))
    assert client.start("refund! a1").json()["pending"][0]["arguments"] == {"order": "A1"}
    assert [each["data"]["arguments"] for each in client.follow()[:-1]] == [{"order": "A1"}]


def test_what_a_reader_left_out_is_sent_with_the_answer(served, tmp_path):
    (tmp_path / "sales.csv").write_text("shop,usd\nNorth,2.5\nEast,n/a\nSouth,4\nWest,7\n")
    model = ScriptedModel(call("query", sql="SELECT sum(usd) FROM sales"), "13.5")
    client = served(Agent(model, tables(tmp_path / "sales.csv")))
    assert client.start("Total it.").json()["notes"] == [
        "1 row (line 3) with no value: usd is not a number ('n/a')."
    ]


def test_calls_can_be_kept_from_clients(served):
    client = served(show_calls=False, may_decide=lambda request, call: call.arguments["order"] == "A1")
    mine, theirs = client.start("refund! A1 B2").json()["pending"]
    assert mine["arguments"] == {"order": "A1"} and "B2" not in str(theirs)
    assert {"effects", "notes"}.isdisjoint(client.act("decisions", id=mine["id"], allow=True).json())
    assert [event["event"] for event in client.follow()] == ["end"]


def test_a_sub_agents_call_is_approved_too(served):
    helper = shop.agent().as_tool("helper")
    client = served(Agent(ScriptedModel(call("helper", task="refund! A1"), "That is all."), [helper]))
    assert client.act("decisions", id=waiting_id(client.start("Go.")), allow=True).json()["ok"]
    assert shop.done() == ["refund A1 for acme"]


def front_desk(**settings):
    model = ScriptedModel(call("shop"), repeat=True)
    return Agent(model, [shop.agent().as_tool("shop", handoff=True)], **settings)


def test_a_handoffs_answer_is_shown_only_once_it_has_passed_every_check(served):
    assert served(front_desk()).start("price! tea", "good").json()["answer"] == "It costs 41.5."
    client = served(front_desk(checks=[lambda answer: "costs" not in answer]))
    assert client.start("price! tea").json()["reason"] == "check_failed"
    assert "It costs" not in str(client.follow())


def test_an_agent_that_was_handed_off_to_pauses_and_spends_as_its_parent_would(served):
    client = served(front_desk(budget=Budget(per="month")))
    denied = client.act("decisions", id=waiting_id(client.start("refund! A1")), allow=False).json()
    assert denied["message"] == "I could not refund the order."
    usage = Journal().get("r", scope="acme").usage
    assert Journal().spent("month", scope="acme").tokens == usage.input_tokens + usage.output_tokens


def test_another_tenant_finds_nothing(client):
    wait = waiting_id(client.start("refund! A1", conversation="c"))
    with Client(client.base_url, "globex") as other:
        responses = [
            *(other.get(path) for path in ("/runs/r", "/runs/r/events", "/runs/r?scope=acme")),
            *(other.act(action) for action in ("cancel", "resume")),
            other.act("decisions", id=wait, allow=True),
        ]
        assert {(each.status_code, each.text) for each in responses} == {
            (404, '{"error":"There is no run r."}')
        }
        assert other.get("/runs?conversation=c").json() == {"runs": []}
        assert other.start("hello!").json()["answer"] == "Hello."
    assert (client.get("/runs/r").json()["status"], shop.done()) == ("paused", [])
