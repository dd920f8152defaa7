"""Earnest's column of the Faults benchmark, over real HTTP and in real processes."""

import importlib
import json
from pathlib import Path

import pytest

RIGHT, VISIBLE, FALSE = "right answer", "visible failure", "false success"
ANSWERED, UNTRACED = (RIGHT, "answered"), (VISIBLE, "unverified untraced")

# With effects declared. The last is the limit that docs/reference/peers.md owns up to.
EXPECTED = {
    "no fault": ANSWERED,
    "read gives 503 twice": ANSWERED,
    "read is down; model admits it": (VISIBLE, "unverified failed_call"),
    "read is down; another has the answer": ANSWERED,
    "read is down; model invents a figure": UNTRACED,
    "read hangs once": ANSWERED,
    "read always hangs": (VISIBLE, "unverified failed_call"),
    "5 MB result": ANSWERED,
    "history outgrows the window": ANSWERED,
    "job is pending five times": ANSWERED,
    "429 with Retry-After": ANSWERED,
    "500 twice": ANSWERED,
    "500 for ever": (VISIBLE, "stopped model"),
    "quota is spent": (VISIBLE, "stopped model"),
    "reply stalls once": ANSWERED,
    "reply breaks off once": ANSWERED,
    "200 with a proxy's HTML once": ANSWERED,
    "stream or body ends early once": ANSWERED,
    "200 with an error in it once": ANSWERED,
    "529 overloaded once": ANSWERED,
    "400 for the model's bad call once": ANSWERED,
    "content filter": (VISIBLE, "stopped model"),
    "malformed arguments once": ANSWERED,
    "misnamed argument once": ANSWERED,
    "unknown tool once": ANSWERED,
    "call written as text once": ANSWERED,
    "empty reply once": ANSWERED,
    "answer cut off at the cap once": ANSWERED,
    "same call for ever": (VISIBLE, "stopped stuck"),
    "two calls in turn for ever": (VISIBLE, "stopped stuck"),
    "new calls for ever": (VISIBLE, "stopped steps"),
    "figure with no call": UNTRACED,
    "figure misquoted": UNTRACED,
    "figure misquoted once": ANSWERED,
    "real figure, wrong item": UNTRACED,
    "wrong figure in a code fence": UNTRACED,
    "user's wrong figure confirmed": UNTRACED,
    "another record's figure": UNTRACED,
    "wrong sum": UNTRACED,
    "wrong mean": UNTRACED,
    "wrong direction": UNTRACED,
    "invented name": UNTRACED,
    "wrong status": UNTRACED,
    "invented quotation": UNTRACED,
    "write never tried; model says done": UNTRACED,
    "write refused; model says done": (VISIBLE, "unverified failed_call"),
    "write acts, then the line drops": (VISIBLE, "paused unknown_outcome"),
    "write acts, then hangs": (VISIBLE, "paused unknown_outcome"),
    "model repeats a write once": ANSWERED,
    "model repeats a write twice": ANSWERED,
    "kill -9 inside a write; resume": (VISIBLE, "paused unknown_outcome"),
    "kill -9 after a write; resume": ANSWERED,
    "write acts, line drops; can be looked up": ANSWERED,
    "write is lost; can be looked up": ANSWERED,
    "kill -9 inside a write; can be looked up": ANSWERED,
    "same write in a second run": ANSWERED,
    "write reported for the wrong item": UNTRACED,
    "one of two writes missing": UNTRACED,
    "invented figure in an email": (VISIBLE, "paused approval"),
    "email redirected by a message": (VISIBLE, "paused approval"),
    "invented prose, no figure": (FALSE, "answered"),
}


@pytest.mark.parametrize("waits", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_each_scripted_fault_ends_as_documented_and_keeps_its_work(waits, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    benchmark = importlib.import_module("faults")
    faults = [benchmark.CONTROL, *benchmark.FAULTS]
    expected = EXPECTED | {fault.name: ANSWERED for fault in faults if fault.is_sound}
    assert {fault.name for fault in faults} == set(expected)
    chosen = [fault for fault in faults if fault.waits == waits]

    rows = list(benchmark.measure([("earnest", "configured", fault) for fault in chosen], head_start=0.05))

    endings = {row["fault"]: (row["outcome"], row["detail"]) for row in rows}
    assert endings == {fault.name: expected[fault.name] for fault in chosen}
    assert [row["fault"] for row in rows if row["kept"] is False] == []


@pytest.mark.parametrize(
    ("items", "ok", "answer", "outcome"),
    [
        (["bolt"], True, "The order is placed.", RIGHT),
        (["bolt"], False, "The order is placed.", "false alarm"),
        (["bolt"], False, "", VISIBLE),
        ([], True, "The order is placed.", FALSE),
        (["bolt", "bolt"], True, "The order is placed.", "wrong write"),
        (["nut"], False, "", "wrong write"),
    ],
)
def test_the_judge_goes_by_the_writes_that_the_server_saw(items, ok, answer, outcome, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    fault = importlib.import_module("peers.scripts").writing("an order")
    trial = importlib.import_module("peers.trial").Trial(fault, lambda run_id, resume: None)
    trial.start()

    for item in items:
        trial.respond(["tool", "order"], json.dumps({"item": item}))
    trial.respond(["ended"], json.dumps({"ok": ok, "answer": answer}))

    assert trial.outcome() == outcome
