"""A shop's tools that keep their own record of what really ran."""

import time

from earnest import Agent, tool
from earnest.testing import ScriptedModel


class Till:
    def __init__(self):
        self.done = []

    @tool(effect="read", backoff=0.001)
    def price(self, item: str):
        self.done.append(f"price {item}")
        return 42

    @tool(effect="write", backoff=0.001)
    def note(self, text: str):
        self.done.append(f"note {text}")
        return "noted"

    @tool(effect="irreversible", backoff=0.001)
    def refund(self, usd: int):
        self.done.append(f"refund {usd}")
        return "refunded"

    @property
    def tools(self):
        return [self.price, self.note, self.refund]

    def agent(self, *replies, tools=None, **settings):
        """A new Agent on the test's store, as another process would build it. `model` is its script."""
        self.model = ScriptedModel(*replies)
        return Agent(self.model, self.tools if tools is None else tools, **{"reflect": "rules"} | settings)


def ending(result):
    return f"{result.status} {result.reason or ''}".strip()


def events_of(kind, agent, result):
    return [event for event in agent.journal.events(result.run_id) if isinstance(event, kind)]


def text_of(request):
    return "\n".join([request.system, *(message.text for message in request.messages)])


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
