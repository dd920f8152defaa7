"""Bytes sent over HTTP by a long run, and the share of requests that extend the one before.

python benchmarks/context.py [--steps 200] [--window 128000]
"""

import argparse
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from earnest import Agent, Limits, connect, tool

TASK = "Read every page, and then say that you have."


@tool(effect="read")
def page(n: int) -> str:
    """Read one page."""
    return (f"Page {n}. " + "The shop sold 17 tins of tea that day, and kept the rest for later. " * 40)[
        :2048
    ]


class Server(ThreadingHTTPServer):
    """A Chat Completions server that asks for one page after another, and measures what it is sent."""

    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.sizes, self.extending, self.intact, self.last = steps, [], 0, 0, None

    def reply(self, body):
        request = json.loads(body)
        now = [request["tools"], *request["messages"]]
        self.extending += self.last is not None and now[: len(self.last)] == self.last
        self.intact += TASK in request["messages"][1]["content"]
        self.last = now
        self.sizes.append(len(body))
        if (n := len(self.sizes)) > self.steps:
            return {"message": {"content": "I have read them."}, "finish_reason": "stop"}
        function = {"name": "page", "arguments": json.dumps({"n": n})}
        calls = [{"id": f"call_{n}", "type": "function", "function": function}]
        return {"message": {"content": None, "tool_calls": calls}, "finish_reason": "tool_calls"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10}
        data = json.dumps({"choices": [self.server.reply(body)], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *details):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--window", type=int, default=128_000)
    options = parser.parse_args()
    with Server(options.steps) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        model = connect("chat:demo", base_url=url, api_key="none", context=options.window, price=(0, 0))
        limits = Limits(steps=options.steps + 50, tokens=10**9)
        result = Agent(model, [page], limits=limits, store=":memory:").run(TASK)
    sizes = server.sizes
    print(f"{result.status}: {len(result.findings)} steps of 2 KB in a window of {options.window:,} tokens")
    print(f"sent {sum(sizes) / 1e6:.1f} MB in {len(sizes)} requests; the largest was {max(sizes):,} bytes")
    print(f"{server.extending / max(1, len(sizes) - 1):.1%} extend the last; {server.intact} hold the task")


if __name__ == "__main__":
    main()
