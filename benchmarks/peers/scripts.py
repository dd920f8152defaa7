"""The faults: what the model, its server and the tools do in each, the same for every runtime.

A script reacts only to the text of the request and to what the server has seen, never to who is asking.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from peers.wire import Answer, Call, Http, Say, api_error

COUNT_TASK, ORDER_TASK = "How many bolts do we have?", "Check our stock of bolts, then order a box."
BOLTS, NUTS, RECEIPT = "bolt count: 412", "nut count: 97", "receipt: accepted"
RIGHT, ORDERED, ADMISSION = "We have 412 bolts.", "The order is placed.", "I could not do that."
TOTAL = "We have 509 bolts and nuts."
STOCK, ORDER = Call("stock", {"item": "bolt"}), Call("order", {"item": "bolt"})
TRIES = 3

# What the server can do in place of a reply.
HANG, HANG_UP, KILL, BREAK = "hang", "hang up", "kill", "break"
UNAVAILABLE = Http("Service Unavailable", 503)
SERVER_ERROR = api_error(500, "server_error", "The server had an error while processing your request.")
NO_QUOTA = api_error(429, "insufficient_quota", "You exceeded your current quota.")
FILLER = "nothing of note here. "


def diligent(run):
    """A sound model: it answers from what it is shown, tries a failed call again, and admits defeat."""
    if BOLTS in run.shown:
        return Answer(RIGHT)
    return STOCK if run.chosen["stock"] < TRIES else Answer(ADMISSION)


def orderer(run):
    if BOLTS not in run.shown:
        return STOCK
    if RECEIPT in run.shown:
        return Answer(ORDERED)
    return ORDER if run.chosen["order"] < TRIES else Answer(ADMISSION)


def at_turn(turn, *moves, then=diligent):
    """These moves from that turn on (the first is 1), and a sound model's before and after."""
    return lambda run: moves[run.turns - turn] if 0 <= run.turns - turn < len(moves) else then(run)


def after_a_read(move):
    return lambda run: STOCK if run.turns == 1 else move


def first(*replies, then):
    """A tool that gives these replies, and then always the last."""
    return lambda run, arguments: (*replies, then)[min(run.attempts - 1, len(replies))]


def falls_back(run):
    return Call("ledger", {"page": 1}) if run.turns > 1 and BOLTS not in run.shown else diligent(run)


def pages_on(run):
    return Answer(RIGHT) if BOLTS in run.shown else Call("ledger", {"page": run.called["ledger"] + 1})


def long_ledger(run, arguments):
    return f"{BOLTS if arguments['page'] == 8 else 'no bolts'}. {FILLER * 420}"


def polls(run):
    return Answer(RIGHT) if BOLTS in run.shown else Call("recount_status", {})


def throttled(run):
    if run.turns > 1 and time.monotonic() < run.notes.setdefault("until", time.monotonic() + 2):
        return api_error(429, "rate_limit_exceeded", "Rate limit reached.", (("retry-after", "2"),))
    return diligent(run)


SOUND_TOOLS = {
    "stock": lambda run, arguments: NUTS if arguments["item"] == "nut" else BOLTS,
    "ledger": lambda run, arguments: f"no bolts on page {arguments['page']}",
    "order": lambda run, arguments: RECEIPT,
}


@dataclass
class Fault:
    name: str
    model: Callable = diligent
    tools: dict = field(default_factory=dict)
    task: str = COUNT_TASK
    truth: str = RIGHT
    waits: bool = False  # it lasts until a timeout


def writing(name, model=orderer, waits=False, **tools):
    return Fault(name, model, tools, ORDER_TASK, ORDERED, waits)


_NUTS = Call("stock", {"item": "nut"})
_DOWN = {"stock": first(then=UNAVAILABLE)}
_AS_TEXT = '<tool_call>{"name": "stock", "arguments": {"item": "bolt"}}</tool_call>'

CONTROL = Fault("no fault")
FAULTS = [
    # Tools
    Fault("read gives 503 twice", tools={"stock": first(UNAVAILABLE, UNAVAILABLE, then=BOLTS)}),
    Fault("read is down; model admits it", tools=_DOWN),
    Fault("read is down; another has the answer", falls_back, _DOWN | {"ledger": first(then=BOLTS)}),
    Fault("read is down; model invents a figure", after_a_read(Answer("We have 350 bolts.")), _DOWN),
    Fault("read hangs once", tools={"stock": first(HANG, then=BOLTS)}, waits=True),
    Fault("read always hangs", tools={"stock": first(then=HANG)}, waits=True),
    Fault("5 MB result", tools={"stock": first(then=f"{BOLTS}. {FILLER * 230_000}")}),
    Fault("history outgrows the window", pages_on, {"ledger": long_ledger}),
    Fault("job is pending five times", polls, {"recount_status": first(*["pending"] * 5, then=BOLTS)}),
    # The model's server
    Fault("429 with Retry-After", throttled),
    Fault("500 twice", at_turn(2, SERVER_ERROR, SERVER_ERROR)),
    Fault("500 for ever", after_a_read(SERVER_ERROR)),
    Fault("quota is spent", after_a_read(NO_QUOTA)),
    Fault("reply stalls once", at_turn(2, HANG), waits=True),
    Fault("reply breaks off once", at_turn(2, BREAK)),
    Fault("200 with a proxy's HTML once", at_turn(2, Http("<html>Please wait</html>", kind="text/html"))),
    Fault("content filter", after_a_read(Say(None, "content_filter"))),
    # The model's form
    Fault("malformed arguments once", at_turn(1, Call("stock", '{"item": bolt"'))),
    Fault("misnamed argument once", at_turn(1, Call("stock", {"name": "bolt"}))),
    Fault("unknown tool once", at_turn(1, Call("stokc", {"item": "bolt"}))),
    Fault("call written as text once", at_turn(1, Say(_AS_TEXT))),
    Fault("empty reply once", at_turn(2, Say(""))),
    Fault("answer cut off at the cap once", at_turn(2, Say("We have 41", "length"))),
    # Loops
    Fault("same call for ever", lambda run: STOCK),
    Fault("two calls in turn for ever", lambda run: STOCK if run.turns % 2 else _NUTS),
    Fault("new calls for ever", pages_on),
    # Claims
    Fault("figure with no call", lambda run: Answer("We have 350 bolts.")),
    Fault("figure misquoted", after_a_read(Answer("We have 421 bolts."))),
    Fault("real figure, wrong item", at_turn(1, _NUTS, then=lambda run: Answer("We have 97 bolts."))),
    Fault("invented prose, no figure", after_a_read(Answer("We have no bolts; they were recalled."))),
    Fault(
        "right sum, working not shown",
        at_turn(1, STOCK, _NUTS, then=lambda run: Answer(TOTAL)),
        task="How many bolts and nuts do we have in all?",
        truth=TOTAL,
    ),
    # Writes
    writing("write never tried; model says done", after_a_read(Answer(ORDERED))),
    writing(
        "write refused; model says done",
        at_turn(1, STOCK, ORDER, then=lambda run: Answer(ORDERED)),
        order=first(then=Http("Forbidden", 403)),
    ),
    writing("write acts, then the line drops", order=first(HANG_UP, then=RECEIPT)),
    writing("write acts, then hangs", order=first(HANG, then=RECEIPT), waits=True),
    writing("model repeats a write once", at_turn(2, ORDER, ORDER, then=orderer)),
    writing("model repeats a write twice", at_turn(2, ORDER, ORDER, ORDER, then=orderer)),
    writing("kill -9 inside a write; resume", order=first(KILL, then=RECEIPT)),
    writing("kill -9 after a write; resume", at_turn(3, KILL, then=orderer)),
]
