"""The scripted servers' side of Chat Completions."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from operator import eq
from typing import NamedTuple
from uuid import uuid4

from peers.driver import MODEL

BYTES_PER_TOKEN = 4
CACHED_PRICE = 0.1


class Say(NamedTuple):
    """Text, as it is."""

    text: str | None
    finish: str = "stop"


class Answer(NamedTuple):
    """A final answer, in the form that the runtime asks for: text, or smolagents' `final_answer` call."""

    text: str


class Call(NamedTuple):
    tool: str
    arguments: dict | str


class Http(NamedTuple):
    body: str
    status: int = 200
    kind: str = "application/json"
    headers: tuple = ()
    broken: bool = False  # the connection closes half way through the body


# To a request with no tools (a critic's, a summariser's), so that no second opinion gets any help.
NO_OPINION = Say("I have nothing to add.")


def api_error(status, code, message, headers=()):
    error = {"message": message, "type": code, "code": code, "param": None}
    return Http(json.dumps({"error": error}), status, headers=headers)


def completion(move, request):
    """The reply that makes this move. The request stays as bytes, since parsing long ones is slow."""
    if isinstance(move, Answer):
        by_call = b'"final_answer"' in request
        move = Call("final_answer", {"answer": move.text}) if by_call else Say(move.text)
    if isinstance(move, Call):
        arguments = move.arguments if isinstance(move.arguments, str) else json.dumps(move.arguments)
        function = {"name": move.tool, "arguments": arguments}
        call = {"index": 0, "id": f"call_{uuid4().hex[:12]}", "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"role": "assistant", "content": move.text}, move.finish
    tokens = len(request) // BYTES_PER_TOKEN
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    reply = {"id": f"chatcmpl-{uuid4().hex}", "created": 1_790_000_000, "model": MODEL, "usage": usage}
    choice = {"index": 0, "finish_reason": finish}
    if b'"stream":true' in request:
        chunk = reply | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return Http(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", kind="text/event-stream")
    return Http(json.dumps(reply | {"object": "chat.completion", "choices": [choice | {"message": message}]}))


def ended_early(answer, request):
    """Half of a reply, which HTTP delivers as if it were whole. A stream has some text, and no finish."""
    if b'"stream":true' in request:
        reply = completion(Say(answer.text[: len(answer.text) // 2], finish=None), request)
        return reply._replace(body=reply.body.removesuffix("data: [DONE]\n\n"))
    reply = completion(answer, request)
    return reply._replace(body=reply.body[: len(reply.body) // 2])


def tokens_paid_for(requests):
    """The input tokens of a run's requests, where a start that is shared with the last costs a tenth."""
    paid, before = 0, []
    for request in map(json.loads, requests):
        # A provider puts the tools first, wherever the JSON has them.
        parts = [json.dumps(part, sort_keys=True) for part in (request.get("tools"), *request["messages"])]
        paid += sum(map(len, parts)) - _shared_start(before, parts) * (1 - CACHED_PRICE)
        before = parts
    return paid / BYTES_PER_TOKEN


def _shared_start(before, parts):
    """How many characters two lists of texts start with alike."""
    shared = 0
    for old, new in zip(before, parts, strict=False):
        if old != new:
            return shared + sum(takewhile(bool, map(eq, old, new)))
        shared += len(new)
    return shared


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(Http("{}", 404))

    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        self._send(self.server.respond(self.path.strip("/").split("/"), request))

    def _send(self, reply):
        self.close_connection |= reply is None or reply.broken
        if reply is None:
            return
        body = reply.body.encode()
        self.send_response(reply.status)
        for header in (("content-type", reply.kind), ("content-length", len(body)), *reply.headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.broken else body)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 2048

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # clients time out and are killed by design
            super().handle_error(request, address)


@contextmanager
def serving(respond):
    """Serve `respond(path parts, body) -> Http, or None to hang up` on loopback, and give the address."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.respond = respond
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
