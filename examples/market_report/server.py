"""A price feed on this machine's loopback address, with faults that can be switched on."""

import csv
import io
import random
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Feed:
    prices: dict[str, str]
    """CSV text by symbol."""
    rate_limit: bool = False
    empty: bool = False
    statuses: list[int] = field(default_factory=list)
    """The status of every reply so far."""
    opens_at: float | None = None

    def reply(self, symbol):
        self.opens_at = self.opens_at or time.monotonic() + 1
        if self.rate_limit and time.monotonic() < self.opens_at:
            return 429, {"Retry-After": "1"}, ""
        if symbol not in self.prices:
            return 404, {}, ""
        if self.empty and 200 not in self.statuses:
            return 200, {}, ""
        return 200, {"Content-Type": "text/csv; charset=utf-8"}, self.prices[symbol]


@contextmanager
def serving(feed):
    """Serve the feed on a free port, and give its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = feed.reply(parse_qs(urlsplit(self.path).query).get("symbol", [""])[0])
            feed.statuses.append(status)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/prices"
        finally:
            server.shutdown()


def made_up_prices():
    """A year of a random walk, the same every time."""
    dice, close = random.Random(1), 100.0
    lines = ["date,open,high,low,close,volume"]
    for day in (date(2025, 1, 1) + timedelta(n) for n in range(365)):
        if day.weekday() < 5:
            start = close * dice.gauss(1, 0.004)
            close = start * dice.gauss(1.0005, 0.015)
            high, low = max(start, close) + dice.random(), min(start, close) - dice.random()
            lines.append(f"{day},{start:.2f},{high:.2f},{low:.2f},{close:.2f},{dice.randint(10**5, 10**6)}")
    return "\n".join(lines) + "\n"


def renamed(prices, old, new):
    """The same CSV text, with one column under another name."""
    rows = list(csv.reader(io.StringIO(prices)))
    if not rows or old not in rows[0]:
        raise ValueError(f"there is no column {old} to rename; name the closing column with --column")
    rows[0][rows[0].index(old)] = new
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
