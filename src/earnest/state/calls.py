"""An agent's tool calls, each from its proposal to its outcome."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from earnest.core import events as e
from earnest.core.display import call_text
from earnest.core.once import OnceRef
from earnest.core.result import Finding
from earnest.core.tool import READS, SQL, UNREPEATABLE, WRITES, Effect
from earnest.plan.plan import script_name
from earnest.plan.script import VALUE, Step
from earnest.state.ledger import Doubt, Ledger
from earnest.support.text import clip
from earnest.support.values import dumps

LONGEST_CALL = 100
"""Past this, the values that earlier steps pass on crowd out the rest, and a step's own line says more."""
_ABRIDGED = re.compile(r"sha256 [0-9a-f]{16}>")

_LONGEST_QUERY = 1000
_RESTS_ON = re.compile(r'"rests_on": "([\d and]{1,100} rows?)"')


def signature(tool: str, arguments: dict[str, Any]) -> str:
    """A hash that is the same for calls that ask for the same thing, whether they say 5 or 5.0."""
    plain = json.loads(dumps(arguments), parse_float=lambda text: text.removesuffix(".0"), parse_int=str)
    return hashlib.sha256(dumps([tool, plain], canonical=True).encode()).hexdigest()[:32]


def signature_with_defaults(tool: e.Offer, arguments: dict[str, Any]) -> str:
    defaults = {
        name: schema["default"]
        for name, schema in tool.parameters.get("properties", {}).items()
        if isinstance(schema, dict) and "default" in schema
    }
    return signature(tool.name, defaults | arguments)


def _takes_sql(tool: e.Offer) -> bool:
    schema = tool.parameters.get("properties", {}).get("sql")
    return isinstance(schema, dict) and schema.get("contentMediaType") == SQL


@dataclass
class CallState:
    """One call, and all that has happened to it."""

    proposal: e.Call
    """The call as its author made it."""
    signature: str
    """Of the call as its author made it."""
    effect: Effect | None
    takes_sql: bool = False
    """Its tool has a parameter that takes a query."""
    turn: int = 0
    step: Step | None = None
    """The plan step that it carries out."""
    after: tuple[str, ...] = ()
    """The calls whose whole results were passed to it."""
    handles: dict[str, str] = field(default_factory=dict)
    """By parameter, the call whose result an argument such as "@c3" stands for."""
    hooked: e.Hooked | None = None
    """The verdict of the `before_call` hooks."""
    hooked_signature: str = ""
    """Of the call as they left it, if they changed it."""
    attempts: int = 0
    began: float = 0.0
    """When it was first attempted, in Unix time."""
    is_untrusted: bool = False
    request: str = ""
    """The idempotency key of a write's latest attempt."""
    once: OnceRef | None = None
    """The latest attempt at its `once` write that it made or asked about."""
    was_reconciled: bool = False
    in_flight: bool = False
    """Its intent is journalled, and its outcome is not."""
    retry_at: float = 0.0
    last_error: str = ""
    """What its latest attempt raised, if another is to follow."""
    awaiting: e.Awaiting | None = None
    decision: e.Decided | None = None
    outcome: e.Observed | None = None
    undo: e.Undoing | e.Undone | None = None
    """The latest word on taking it back."""
    reflection: e.Reflected | None = None
    """The critic's verdict on it."""

    @property
    def id(self) -> str:
        return self.proposal.id

    @property
    def tool(self) -> str:
        return self.proposal.tool

    @property
    def arguments(self) -> dict[str, Any]:
        """What is approved and run: the author's arguments, with any change that a hook made."""
        if not self.hooked or not self.hooked_signature:
            return self.proposal.arguments
        return self.hooked.apply(self.proposal.arguments)

    @property
    def signatures(self) -> list[str]:
        """Two calls are the same if they were proposed alike, or if hooks have made them so."""
        return list(filter(None, (self.signature, self.hooked_signature)))

    @property
    def author(self) -> e.Author:
        return self.proposal.by

    @property
    def follows_its_step(self) -> bool:
        """It is a plan's step, and not a question that stands in for one."""
        return self.step is not None and self.step.tool == script_name(self.tool)

    @property
    def keeps_the_conversation(self) -> bool:
        """It is a handoff that nobody chose in this turn: its agent had the turn before."""
        return self.author == "user" and self.step is None

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and self.outcome.fault is None

    @property
    def fault(self) -> str | None:
        return self.outcome.fault if self.outcome else None

    @property
    def shown(self) -> str:
        """What a model is shown of its outcome."""
        return self.outcome.text if self.outcome else ""

    @property
    def told(self) -> str:
        """As `shown`, with a warning if that is not the result of the call as its author made it."""
        first = self.outcome.repeat_of if self.outcome else None
        if first:
            made = call_text(self.tool, first.arguments)
            return f"{self.shown}\n[Not made again: {made} was already made, and this is its result.]"
        if self.hooked_signature:
            changed = call_text(self.tool, self.arguments)
            return f"{self.shown}\n[The application changed this call to {changed}.]"
        return self.shown

    @property
    def is_abridged(self) -> bool:
        """It is a plan's step, and the journal has a hash in place of some of what it was passed."""
        return self.step is not None and _ABRIDGED.search(dumps(self.arguments)) is not None

    @property
    def asks_the_user(self) -> bool:
        """It waits for the user's answer. A question for a step's lost value is for an operator instead."""
        if not self.awaiting or self.awaiting.reason != "question":
            return False
        return self.step is None or self.follows_its_step

    @property
    def made_a_write(self) -> bool:
        """It is a declared write that succeeded, and no repeat that only got the first one's result."""
        return self.effect in WRITES and self.succeeded and not (self.outcome and self.outcome.repeat_of)

    @property
    def may_rerun(self) -> bool:
        """A person has said to run it again, and it has not been since."""
        return self.decision is not None and self.decision.decision == "rerun" and not self.in_flight

    @property
    def is_ruled_out(self) -> bool:
        """Its outcome was unknown, and a person has said that it did not happen and must not run."""
        return self.decision is not None and self.decision.decision == "not_made"

    @property
    def is_undone(self) -> bool:
        return isinstance(self.undo, e.Undone) and self.undo.outcome == "undone"

    @property
    def may_be_undone(self) -> bool:
        """Its `undo` began, and is not known to have worked or failed."""
        if isinstance(self.undo, e.Undone):
            return self.undo.outcome == "unknown"
        return self.undo is not None

    def __str__(self) -> str:
        text = call_text(self.tool, self.arguments)
        if self.step and (self.step.tool == VALUE or len(text) > LONGEST_CALL):
            return self.step.action
        return text

    @property
    def citation(self) -> str:
        """The call as evidence names it. A query is given as written, with the rows that it rests on."""
        sql = self.arguments.get("sql")
        named = (
            clip(" ".join(sql.split()), _LONGEST_QUERY) if self.takes_sql and isinstance(sql, str) else self
        )
        return f"{named}, over {self.rests_on}" if self.rests_on else str(named)

    @property
    def rests_on(self) -> str:
        """For a query, how many rows its result was worked out from, such as `3 rows`."""
        rows = _RESTS_ON.search(self.shown) if self.succeeded else None
        return rows[1] if rows else ""

    def finding(self) -> Finding:
        assert self.outcome
        result: Any = self.shown
        if self.outcome.is_json and not self.outcome.blob:
            result = json.loads(result)
        return Finding(
            id=self.id,
            tool=self.tool,
            arguments=self.arguments,
            result=result,
            repeat_of=self.outcome.repeat_of,
        )


class Calls(dict[str, CallState]):
    """Every call by its id, and the tools that are on offer."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger
        self.tools: dict[str, e.Offer] = {}
        self.open: dict[str, CallState] = {}
        """Those with no outcome yet."""
        self.findings: list[Finding] = []
        self.wire_ids: set[str] = set()

    def signature(self, tool: str, arguments: dict[str, Any]) -> str:
        """A call's signature, which is the same whether or not a default is spelled out."""
        if tool in self.tools:
            return signature_with_defaults(self.tools[tool], arguments)
        return signature(tool, arguments)

    def on_started(self, event: e.Started) -> None:
        self.tools = {offer.name: offer for offer in event.tools}

    def on_resumed(self, event: e.Resumed) -> None:
        if event.tools is not None:
            self.tools = {offer.name: offer for offer in event.tools}

    def on_thought(self, event: e.Thought) -> None:
        for proposal in event.calls:
            self._add(proposal)

    def on_proposed(self, event: e.Proposed) -> None:
        for proposal in event.calls:
            if proposal.id in self:
                self._replace(proposal)
                continue
            self._add(proposal)
            if proposal.by in ("planner", "critic"):
                self._ledger.steps += 1

    def on_hooked(self, event: e.Hooked) -> None:
        call = self[event.call]
        call.hooked = event
        if event.changed or event.removed:
            call.hooked_signature = self.signature(call.tool, event.apply(call.proposal.arguments))
            call.decision = None  # It was about other arguments.
            for name in (*event.changed, *event.removed):
                call.handles.pop(name, None)

    def on_awaiting(self, event: e.Awaiting) -> None:
        call = self[event.call]
        call.awaiting = event
        call.once = event.once or call.once
        call.decision = None

    def on_decided(self, event: e.Decided) -> None:
        call = self[event.call]
        call.awaiting = None
        call.decision = event
        call.in_flight = False
        if call.is_ruled_out:
            self._find_not_made(call)
            self._ledger.ruled_out.update(call.signatures)

    def on_invoked(self, event: e.Invoked) -> None:
        call = self[event.call]
        call.attempts += 1
        call.in_flight = True
        call.effect = event.effect
        call.began = call.began or event.at
        call.is_untrusted = event.untrusted
        call.request = event.request
        call.once = event.once
        self._ledger.not_made.discard(call.id)
        if event.effect in UNREPEATABLE:
            doubt = Doubt(call.id, event.request, earlier=self._doubted_with(call))
            self._ledger.in_doubt |= dict.fromkeys(call.signatures, doubt)

    def on_reconciled(self, event: e.Reconciled) -> None:
        call = self[event.call]
        call.in_flight = False
        call.was_reconciled = True
        call.once = event.once
        if event.happened:
            self._settle(call)
        else:
            self._find_not_made(call)

    def on_retrying(self, event: e.Retrying) -> None:
        call = self[event.call]
        call.in_flight = False
        call.retry_at = event.at + event.wait
        call.last_error = event.error
        self._settle(call)

    def on_observed(self, event: e.Observed) -> None:
        call = self.open.pop(event.call)
        call.outcome = event
        call.in_flight = False
        call.awaiting = None
        ledger = self._ledger
        if call.succeeded or (call.attempts and not event.may_have_happened):
            self._settle(call)
        if not call.succeeded:
            return
        self.findings.append(call.finding())
        ledger.successes[call.signature] += 1
        if call.effect not in READS:
            for each in call.signatures:
                ledger.made.setdefault(each, call.shown)
        if call.made_a_write:
            ledger.effects.append(self.findings[-1])

    def on_undoing(self, event: e.Undoing) -> None:
        self[event.call].undo = event

    def on_undone(self, event: e.Undone) -> None:
        self[event.call].undo = event
        if event.outcome == "undone":
            self._ledger.effects = [effect for effect in self._ledger.effects if effect.id != event.call]

    def on_reflected(self, event: e.Reflected) -> None:
        if event.by == "critic":
            self[event.call].reflection = event

    def _doubts_over(self, call: CallState) -> list[Doubt]:
        in_doubt = self._ledger.in_doubt
        return [in_doubt[each] for each in call.signatures if each in in_doubt]

    def _doubted_with(self, call: CallState) -> frozenset[str]:
        """The ids of the calls for this same write that are in doubt."""
        return frozenset(name for doubt in self._doubts_over(call) for name in doubt.calls)

    def _find_not_made(self, call: CallState) -> None:
        """That a write is not there clears every call for it that was in doubt."""
        self._ledger.not_made |= self._doubted_with(call)
        self._settle(call)

    def _settle(self, call: CallState) -> None:
        """End the doubt over whether this write happened, under every signature that it has."""
        in_doubt, settled = self._ledger.in_doubt, self._doubts_over(call)
        self._ledger.in_doubt = {each: doubt for each, doubt in in_doubt.items() if doubt not in settled}

    def _add(self, proposal: e.Call) -> None:
        offer = self.tools.get(proposal.tool)
        self[proposal.id] = self.open[proposal.id] = CallState(
            proposal,
            self.signature(proposal.tool, proposal.arguments),
            effect=offer.effect if offer else None,
            takes_sql=offer is not None and _takes_sql(offer),
        )
        self.wire_ids.add(proposal.wire_id)
        self._ledger.calls += 1

    def _replace(self, proposal: e.Call) -> None:
        """Give a call new arguments. What was decided about the old ones no longer holds."""
        call = self[proposal.id]
        call.proposal = proposal
        call.signature = self.signature(proposal.tool, proposal.arguments)
        call.awaiting = call.decision = call.hooked = None
        call.hooked_signature = ""
        call.attempts = 0
        call.retry_at = 0.0
