import base64
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from earnest import Agent, File, Journal, Plan, tool
from earnest.cli import main
from earnest.testing import ScriptedModel, call, faulty, outage
from tests.support.agents import outbox, price, verdict

SCHEMA = Path(__file__).parents[2] / "docs" / "events.schema.json"
ACME, ANSWER = call("price", symbol="ACME"), "It is 41.5."
LONG, PNG = "entry " * 5000 + "\x1b[2J\u2028 total", b"\x89PNG\r\n\x1a\n" + bytes(20)
CHECKS = [lambda answer: "41.5" in answer or "Give the price."]


@tool(effect="read")
def ledger() -> str:
    return LONG


def run(run_id, *replies, tools=(price,), given=None, **settings):
    agent = Agent(ScriptedModel(*replies), tools, **{"reflect": "rules"} | settings)
    agent.run("Find the price.", run_id=run_id, **given or {})
    return agent


def export(*arguments):
    return CliRunner().invoke(main, ["export", *arguments])


def lines(*arguments):
    done = export(*arguments)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_committed_schema_is_current():
    assert export("--schema").stdout == SCHEMA.read_text(), (
        "Run: earnest export --schema > docs/events.schema.json"
    )


def test_real_exports_fit_the_schema_and_spoiled_ones_do_not():
    Draft202012Validator.check_schema(schema := json.loads(export("--schema").stdout))
    send, _ = outbox(approval=True)
    agent = run(
        "a",
        outage("parameter"),
        "",
        call("send", text="x"),
        "Sent.",
        {"confidence": 9},
        tools=[send],
        refine=True,
    )
    agent.journal.decide("a", "c1", allow=True)
    agent.resume("a")
    retry, flaky = verdict("retry", arguments={"symbol": "ACME"}), faulty(price, TimeoutError)
    run("b", retry, tools=[flaky], plan=Plan.parse("price('?')"), reflect="trouble")
    run("c", call("ledger"), "Read.", tools=[ledger], given={"inputs": {"scan": File(PNG)}})

    validator, exported = Draft202012Validator(schema), lines("--all", "--whole")
    assert len({line["type"] for line in exported}) >= 19
    for line in exported:
        validator.validate(line)
    for spoiled in ({"run": None}, {"type": "other"}, {"seq": "1"}, {"task": 5}):
        assert not validator.is_valid(exported[0] | spoiled)


def test_each_line_is_an_event_and_names_its_run():
    for run_id in "ab":
        run(run_id, ACME, ANSWER, given={"scope": "acme"})
    assert lines("b", "a", "b", "--scope", "acme") == [
        {"run": run_id, "scope": "acme", **event.model_dump(mode="json")}
        for run_id in "ba"
        for event in Journal().events(run_id, scope="acme")
    ]
    assert export("a").exit_code == 2


def test_large_results_and_files_come_whole_when_asked_for():
    run("a", call("ledger"), "Read.", tools=[ledger], given={"inputs": {"scan": File(PNG)}})
    assert not any(line.keys() & {"whole", "file_data"} for line in lines("a"))
    whole = lines("a", "--whole")
    assert [line["whole"] for line in whole if "whole" in line] == [LONG]
    assert [base64.b64decode(data) for data in whole[0]["file_data"].values()] == [PNG]
    assert lines("a", "--whole", "--format", "trace")[0]["steps"][0]["text"] == LONG
    assert export("a", "--whole").stdout.replace("\n", "").isprintable()


def test_runs_are_chosen_by_status_oldest_first():
    run("a", ACME, ANSWER), run("b", call("give_up", reason="No.")), run("c", ACME, ANSWER)
    assert [line["run"] for line in lines("--status", "answered", "--format", "trace")] == ["a", "c"]
    assert export("--status", "paused").output == "There are no such runs.\n"


@pytest.mark.parametrize("arguments", [[], ["a", "--all"], ["a", "missing"]])
def test_a_mistake_exports_nothing(arguments):
    run("a", ACME, ANSWER)
    done = export(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_the_trace_has_steps_confidence_and_revision_notes():
    weak = {"reasoning": ["No name."], "notes": ["Name the share."], "confidence": 4}
    run("a", ACME, "It is 97.", ANSWER, weak, "ACME is 41.5.", {"confidence": 9}, refine=True)
    (trace,) = lines("a", "--format", "trace")
    assert (trace["status"], trace["answer"], trace["confidence"]) == ("answered", "ACME is 41.5.", 9)
    assert trace["revision_notes"] == ["No result or input holds 97.", "Name the share."]
    assert " ".join(step["kind"] for step in trace["steps"]) == (
        "call draft review draft review critique draft review critique end"
    )
    assert (
        trace["steps"][0].items()
        >= {"tool": "price", "arguments": {"symbol": "ACME"}, "text": "41.5"}.items()
    )
    assert trace["steps"][5].items() >= weak.items()
    assert list(trace["evidence"]) == ["41.5"]


def test_the_trace_shows_a_waiting_call_and_who_decided_on_it():
    agent = run("a", call("send", text="x"), tools=[outbox(approval=True)[0]])
    agent.journal.decide("a", "c1", allow=False, by="ops", note="Not now.")
    wait, _, decision = lines("a", "--format", "trace")[0]["steps"]
    assert wait["detail"] == 'send(text="x") needs approval.'
    assert decision.items() >= {"decision": "deny", "by": "ops", "note": "Not now."}.items()


def test_a_chat_leaves_out_wrong_drafts_and_invalid_calls():
    replies = "No idea.", "", call("prise"), [call("price"), ACME], "It is cheap.", ANSWER
    run("a", *replies, checks=CHECKS, instructions="Be brief.", given={"inputs": {"share": "ACME"}})
    (example,) = lines("a", "--format", "chat")
    function = {"name": "price", "arguments": '{"symbol": "ACME"}'}
    assert example["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Find the price.\n\nInputs:\nshare: ACME"},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c3", "type": "function", "function": function}],
        },
        {"role": "tool", "content": "41.5", "tool_call_id": "c3"},
        {"role": "assistant", "content": ANSWER},
    ]
    assert example["tools"] == [{"type": "function", "function": price.spec.model_dump()}]


def test_a_chat_export_says_which_runs_it_left_out_and_why():
    run("good", ACME, ANSWER, checks=CHECKS)
    run("unchecked", ACME, ANSWER)
    run("planned", plan=Plan.parse("price('ACME')"), checks=CHECKS)
    run("scanned", ACME, ANSWER, checks=CHECKS, given={"inputs": {"scan": File(PNG)}})
    done = export("--all", "--format", "chat")
    assert done.stdout.count("\n") == 1
    assert done.stderr.splitlines() == [
        "Left out unchecked: it is answered, not verified.",
        "Left out planned: a plan made its calls, not turns of a model.",
        "Left out scanned: it rests on an image or a PDF.",
        "Exported 1 of 4.",
    ]


def test_the_trace_shows_model_failures_and_unusable_replies():
    run("a", outage("parameter"), "", ACME, ANSWER)
    failure, unusable, *_ = lines("a", "--format", "trace")[0]["steps"]
    assert (failure["kind"], failure["message"]) == ("model_failure", "The scripted model is parameter.")
    assert (unusable["kind"], unusable["purpose"]) == ("unusable_reply", "think")


def test_a_chat_never_teaches_a_figure_with_no_source_in_sight():
    for name, first in (("said", ANSWER), ("unsaid", "I have it.")):
        run(f"{name}-1", ACME, first, given={"conversation": name})
        run(f"{name}-2", ANSWER, checks=CHECKS, given={"conversation": name})
    (example,) = lines("said-2", "unsaid-2", "--format", "chat")
    answers = [message for message in example["messages"] if message["role"] == "assistant"]
    assert [(message["content"], message.get("weight")) for message in answers] == [
        (ANSWER, 0),
        (ANSWER, None),
    ]
    assert "a result of an earlier turn" in export("unsaid-2", "--format", "chat").stderr
