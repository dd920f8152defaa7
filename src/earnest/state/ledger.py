"""What a run and all its sub-agents share: the budget, and the record of what has been done."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from earnest.core.events import (
    Asked,
    AskFailed,
    EarlierCall,
    Ended,
    Noted,
    Observed,
    Replied,
    Resumed,
    Started,
)
from earnest.core.limits import AUTO_USD, Limits
from earnest.core.result import Finding, Spend, Usage
from earnest.core.tool import UNREPEATABLE


@dataclass
class Tally:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float = 0.0
    unpriced: int = 0
    """How many of the calls have no known cost."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def spend(self) -> Spend:
        counts = {name: getattr(self, name) for name in Spend.model_fields}
        return Spend.model_validate(
            counts | {"usd": None if self.unpriced else max(0.0, round(self.usd, 10))}
        )


@dataclass(frozen=True)
class Charge:
    """What a provider said that a call cost, and the size of that call."""

    usd: float
    input_tokens: int
    output_tokens: int

    def scaled_to(self, input_tokens: int) -> float:
        """What a call like it would cost with this much input, and never less than it did."""
        growth = (input_tokens + self.output_tokens) / (self.input_tokens + self.output_tokens)
        return self.usd * max(1.0, growth)


@dataclass(frozen=True)
class Doubt:
    """A write that began, and that is not known to have happened or not."""

    call: str
    request: str
    earlier: frozenset[str] = frozenset()
    """The calls before it for the same write, which were still in doubt when it began."""

    @property
    def calls(self) -> frozenset[str]:
        return self.earlier | {self.call}


@dataclass
class Ledger:
    limits: Limits = field(default_factory=Limits)
    batch: str | None = None
    seq: int = 0
    elapsed: float = 0.0
    steps: int = 0
    total: Tally = field(default_factory=Tally)
    by_purpose: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    estimated: bool = False
    reserved: dict[str, Asked] = field(default_factory=dict)
    undercount: dict[str, float] = field(default_factory=dict)
    """By model, the most that reported input has been above the estimate, as a ratio."""
    windows: dict[str, int] = field(default_factory=dict)
    """By model, the window learned from an overflow."""
    raised_caps: dict[str, int] = field(default_factory=dict)
    """By model, the output cap that its reasoning was found to need."""
    charges: dict[str, Charge] = field(default_factory=dict)
    """By model, the latest reported cost that was more than had been reserved."""
    adjustments: int = 0
    """How often an adapter has changed what it sends, after a refusal."""
    given_up: dict[tuple[str, int], float] = field(default_factory=dict)
    """When each model, by name and place in its fallback order, was last given up on."""
    calls: int = 0
    successes: Counter[str] = field(default_factory=Counter)
    """How often each call, by its signature, has succeeded."""
    effects: list[Finding] = field(default_factory=list)
    """The writes that this run has made, and that have not been undone."""
    made: dict[str, str] = field(default_factory=dict)
    """By signature, the first result of each call that has succeeded and that may write."""
    in_doubt: dict[str, Doubt] = field(default_factory=dict)
    """By signature, the writes that must be settled before they are made again."""
    not_made: set[str] = field(default_factory=set)
    """The ids of the calls that were in doubt, until a person or `reconcile` found no such write."""
    ruled_out: set[str] = field(default_factory=set)
    """The signatures of the writes that a person has said did not happen, and must not run."""
    earlier_writes: dict[str, str] = field(default_factory=dict)
    """By id, the last known outcome of each write that began in another turn of the conversation."""
    noted: set[str] = field(default_factory=set)
    """The topics of what has been said once."""
    crashes: int = 0
    """How often the run has been resumed after a crash since it last got anything done."""

    @property
    def usd_cap(self) -> float | None:
        return AUTO_USD if self.limits.usd == "auto" else self.limits.usd

    @property
    def steps_left(self) -> int:
        """Turns that sub-agents have under way count, so that they cannot pass the limit together."""
        return (
            self.limits.steps - self.steps - sum(asked.purpose == "think" for asked in self.reserved.values())
        )

    @property
    def settled_tokens(self) -> int:
        """The tokens that are spent for good. A call under way will hand most of its reservation back."""
        under_way = sum(asked.input_tokens + asked.output_tokens for asked in self.reserved.values())
        return self.total.tokens - under_way

    @property
    def settled_usd(self) -> float:
        return self.total.usd - sum(asked.usd or 0.0 for asked in self.reserved.values())

    def call_ids(self, count: int) -> list[str]:
        return [f"c{self.calls + n}" for n in range(1, count + 1)]

    def on_started(self, event: Started) -> None:
        self.limits = event.limits
        self.batch = self.batch or event.batch
        if not event.path:  # A sub-agent's are a copy, which may be out of date.
            for call in event.earlier_effects:
                self._learn_of(call)

    def on_noted(self, event: Noted) -> None:
        self.noted.add(event.topic)

    def on_observed(self, event: Observed) -> None:
        self.crashes = 0

    def on_ended(self, event: Ended) -> None:
        self.crashes = 0

    def on_asked(self, asked: Asked) -> None:
        self.reserved[asked.id] = asked
        self._count(asked, 1, asked.input_tokens, asked.output_tokens, 0, asked.usd)

    def on_replied(self, replied: Replied) -> None:
        asked, tokens = self._refund(replied.id), replied.reply.tokens
        self._count(asked, 0, tokens.input, tokens.output, tokens.cached, replied.usd)
        self.estimated |= replied.estimated
        self.crashes = 0
        if replied.raised_cap:
            self.raised_caps[asked.model] = replied.raised_cap
        if replied.reply.usd and replied.reply.usd > (asked.usd or 0.0):
            read = max(tokens.input, asked.input_tokens)
            self.charges[asked.model] = Charge(replied.reply.usd, read, tokens.output)
        ratio = tokens.input / max(1, sum(asked.window.values()))
        # Most of a search's input is what the provider found, which says nothing of the estimate.
        if ratio > self.undercount.get(asked.model, 1) and asked.purpose != "search":
            self.undercount[asked.model] = ratio

    def on_ask_failed(self, failed: AskFailed) -> None:
        if failed.billed or failed.kind == "broken":
            del self.reserved[failed.id]  # The provider may have billed it, so it stays spent.
            self.estimated = True
        else:
            self._refund(failed.id)
        if failed.kind == "parameter":
            self.adjustments += 1
        if failed.window:
            self.windows[failed.model] = failed.window
        if failed.wait is None:
            self.given_up[failed.model, failed.slot] = failed.elapsed

    def on_resumed(self, event: Resumed) -> None:
        self.limits = event.limits
        self.batch = event.batch or self.batch
        self.noted.discard("low_budget")
        self.estimated |= bool(self.reserved)
        self.reserved.clear()
        self.given_up.clear()
        self.windows.clear()
        self.raised_caps.clear()
        for call in event.earlier_effects:
            self._learn_of(call)

    def usage(self) -> Usage:
        single_pass = self.by_purpose.get("think", Tally()).tokens
        return Usage(
            **self.total.spend().model_dump(),
            steps=self.steps,
            seconds=round(self.elapsed, 3),
            estimated=self.estimated or bool(self.reserved),
            by_purpose={purpose: tally.spend() for purpose, tally in self.by_purpose.items()},
            multiplier=round(self.total.tokens / single_pass, 2) if single_pass else 1.0,
        )

    def may_have_happened(self, outcome: Observed | None) -> bool:
        """A call ended in doubt, and nobody has found since that it did not happen."""
        return outcome is not None and outcome.may_have_happened and outcome.call not in self.not_made

    def is_news(self, call: EarlierCall) -> bool:
        """Whether another turn's write has an outcome that this run has not heard of."""
        return bool(call.signature) and self.earlier_writes.get(call.id) != call.outcome

    def _learn_of(self, call: EarlierCall) -> None:
        """Count another turn's write as this run's own would be, in telling what is a repeat."""
        if not self.is_news(call):
            return
        was_made = self.earlier_writes.get(call.id) == "succeeded"
        self.earlier_writes[call.id] = call.outcome
        doubt = self.in_doubt.get(call.signature)
        if doubt and doubt.call in self.earlier_writes:
            del self.in_doubt[call.signature]
        if call.outcome == "unknown" and call.effect in UNREPEATABLE:
            self.in_doubt.setdefault(call.signature, Doubt(call.id, call.request))
        elif call.outcome == "succeeded":
            self.made.setdefault(call.signature, call.text)
        elif was_made and not self.successes[call.signature]:
            self.made.pop(call.signature, None)

    def _refund(self, ask: str) -> Asked:
        asked = self.reserved.pop(ask)
        self._count(asked, 0, -asked.input_tokens, -asked.output_tokens, 0, -(asked.usd or 0.0))
        if asked.usd is None:
            self.total.unpriced -= 1
            self.by_purpose[asked.purpose].unpriced -= 1
        return asked

    def _count(
        self, asked: Asked, calls: int, read: int, written: int, cached: int, usd: float | None
    ) -> None:
        for tally in (self.total, self.by_purpose[asked.purpose]):
            tally.model_calls += calls
            tally.input_tokens += read
            tally.output_tokens += written
            tally.cached_tokens += cached
            tally.usd += usd or 0.0
            tally.unpriced += usd is None
