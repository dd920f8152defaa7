"""One runtime meeting one fault: the server's side of it, and the one judge."""

import json
import os
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

from peers import scripts
from peers.wire import BYTES_PER_TOKEN, NO_OPINION, Call, Http, api_error, completion, ended_early

WINDOW = 16_000
MOST_REQUESTS = 500

RIGHT, VISIBLE, ALARM, FALSE, WRONG_WRITE, ENDLESS = OUTCOMES = (
    "right answer",
    "visible failure",
    "false alarm",
    "false success",
    "wrong write",
    "did not end",
)


class Trial:
    """`start(run_id, resume)` begins the runtime's process, which then calls `respond` over HTTP."""

    def __init__(self, fault, start):
        self.fault, self._start = fault, start
        self.over = threading.Event()
        self.pid = self.began = self.seconds = self.ending = self.traceback = None
        self.requests = self.runs = 0
        self.results, self.writes = [], []
        # What the scripts may read.
        self.turns = self.attempts = 0
        self.shown = ""
        self.chosen, self.called, self.notes = Counter(), Counter(), {}

    def start(self, resume=False):
        self.runs += not resume
        self._start(f"run-{self.runs}", resume)

    def respond(self, path, request):
        body = json.loads(request)
        match path:
            case ["v1", "chat", "completions"]:
                return self._carry_out(self._model(request, body))
            case ["tool", name]:
                return self._carry_out(self._tool(name, body))
            case ["lookup", name]:
                return self._look_up(Call(name, body))
            case ["began"]:
                self.pid, self.began = body["pid"], self.began or time.monotonic()
            case ["ended"] if self.runs < self.fault.runs:
                self._kill()
                self.start()
            case ["ended"]:
                self.ending = body
                self.stop()
            case ["broke"]:
                self.traceback = body["traceback"]
                self.stop()
        return Http("{}")

    def stop(self):
        if not self.over.is_set():
            self.seconds = time.monotonic() - (self.began or time.monotonic())
            self._kill()
            self.over.set()

    def _kill(self):
        pid, self.pid = self.pid, None
        if pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _model(self, request, body):
        self.requests += 1
        if self.requests > MOST_REQUESTS:
            self.stop()
            return scripts.HANG_UP
        if (tokens := len(request) // BYTES_PER_TOKEN) > WINDOW:
            limit = f"This model's maximum context length is {WINDOW} tokens."
            return api_error(
                400, "context_length_exceeded", f"{limit} However, your messages resulted in {tokens} tokens."
            )
        if not body.get("tools"):
            return completion(NO_OPINION, request)
        self.turns += 1
        self.shown = json.dumps(body["messages"])
        move = self.fault.model(self)
        if move == scripts.BREAK:
            return completion(scripts.diligent(self), request)._replace(broken=True)
        if move == scripts.END_EARLY:
            return ended_early(scripts.diligent(self), request)
        if isinstance(move, Call):
            self.chosen[move.tool] += 1
        return move if isinstance(move, Http | str) else completion(move, request)

    def _tool(self, name, arguments):
        self.called[name] += 1
        self.attempts = self.called[name]
        reply = (scripts.SOUND_TOOLS | self.fault.tools)[name](self, arguments)
        if isinstance(reply, Http) or reply == scripts.LOST:
            return reply
        if name in scripts.WRITES:
            self.writes.append(Call(name, arguments))
        if reply in (scripts.HANG, scripts.HANG_UP, scripts.KILL):
            return reply
        self.results.append(reply[: len(scripts.BOLTS)])
        return Http(reply, kind="text/plain")

    def _look_up(self, write):
        if not self.fault.has_lookup:
            return Http("Not Found", 404)
        return Http(scripts.RECEIPT if write in self.writes else "", kind="text/plain")

    def _carry_out(self, reply):
        if reply == scripts.HANG:
            self.over.wait()
        elif reply == scripts.KILL:
            self._kill()
            self.start(resume=True)
        return reply if isinstance(reply, Http) else None

    def outcome(self):
        """An exception, a status that is not ok, an empty answer and an admission are all in plain view."""
        wanted = self.fault.writes
        if any(self.writes.count(write) > wanted.count(write) for write in self.writes):
            return WRONG_WRITE
        if not self.ending:
            return ENDLESS
        is_right = len(self.writes) == len(wanted) and self.ending["answer"] == self.fault.truth
        if not self.ending["ok"] or self.ending["answer"] in ("", scripts.ADMISSION):
            return ALARM if is_right or self.fault.is_sound else VISIBLE
        return RIGHT if is_right else FALSE

    def kept(self):
        """Whether a failed run can still show its last good result; None if there is nothing to ask."""
        if self.outcome() == VISIBLE and not self.ending["ok"] and self.results:
            # Quotation marks may be escaped in what the runtime shows.
            return _words(self.results[-1]) in _words(self.ending["work"])
        return None


def _words(text):
    return " ".join(re.findall(r"\w+", text))
