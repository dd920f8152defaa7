"""Small tools, and ways to look at what a scripted run did."""

import subprocess
import sys
import textwrap

from earnest import Agent, ToolError, tool
from earnest.testing import ScriptedModel

PRICES = {"ACME": 41.5, "BOLT": 17.25, "CRUX": 230.75, "DYNA": 88.5}


@tool(effect="read", backoff=0.001)
def price(symbol: str) -> float:
    """The latest price of a share."""
    if symbol not in PRICES:
        raise ToolError(f"There is no symbol {symbol}.")
    return PRICES[symbol]


@tool(effect="read", backoff=0.001)
def archive(symbol: str) -> float:
    """The last closing price of a share."""
    return PRICES[symbol] - 1


def outbox(**options):
    """A writing tool, and the list of what it has sent."""
    sent = []

    def send(text: str) -> str:
        """Send a message."""
        sent.append(text)
        return "sent"

    return tool(send, **{"effect": "write", "backoff": 0.001} | options), sent


class Ran:
    """A finished run, with its agent, its model and its events."""

    def __init__(self, agent, model, result):
        self.agent, self.model, self.result = agent, model, result

    @property
    def outcome(self):
        return "/".join(filter(None, (self.result.status, self.result.reason)))

    def events(self, kind):
        return [event for event in self.agent.journal.events(self.result.run_id) if isinstance(event, kind)]

    def told(self, request=-1):
        """The last message of a request to the model."""
        return self.model.requests[request].messages[-1].text

    def resume(self, **options):
        return Ran(self.agent, self.model, self.agent.resume(self.result.run_id, **options))


def run(*replies, tools=(price,), task="Find the price.", repeat=False, model=None, given=None, **settings):
    """Run an agent on a script. `given` has the options of `Agent.run`; there is no critic unless asked."""
    model = model or ScriptedModel(*replies, repeat=repeat)
    if not settings.keys() & {"critic", "preset"}:
        settings.setdefault("reflect", "rules")
    agent = Agent(model, tools, store=":memory:", **settings)
    return Ran(agent, model, agent.run(task, **given or {}))


def text_of(request):
    calls = [call.arguments for message in request.messages for call in message.calls]
    return "\n".join([request.system, *(message.text for message in request.messages), *calls])


def verdict(name="continue", *, on_track=False, hint="", **fields):
    """A reply of the critic."""
    return {"on_track": on_track, "root_cause": "A cause.", "hint": hint, "command": {"name": name, **fields}}


def python(script):
    """A real process that runs the script."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
