"""What a run hands back."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import computed_field, field_serializer

from earnest.core.claims import Claim
from earnest.core.once import FirstWrite
from earnest.support.record import Record
from earnest.support.values import to_json


class Status(StrEnum):
    VERIFIED = "verified"
    ANSWERED = "answered"
    UNVERIFIED = "unverified"
    GAVE_UP = "gave_up"
    STOPPED = "stopped"
    PAUSED = "paused"

    @property
    def ok(self) -> bool:
        return self in (Status.VERIFIED, Status.ANSWERED)


class Reason(StrEnum):
    UNTRACED = "untraced"
    NO_EVIDENCE = "no_evidence"
    FAILED_CALL = "failed_call"
    CHECK_FAILED = "check_failed"
    CHECK_UNKNOWN = "check_unknown"
    STEPS = "steps"
    TOKENS = "tokens"
    COST = "cost"
    TIME = "time"
    BUDGET = "budget"
    STUCK = "stuck"
    MODEL = "model"
    CANCELLED = "cancelled"
    REFUSED = "refused"
    JOURNAL = "journal"
    ERROR = "error"
    APPROVAL = "approval"
    QUESTION = "question"
    UNKNOWN_OUTCOME = "unknown_outcome"


Wait = Literal["approval", "question", "unknown_outcome"]

ToolFault = Literal[
    "invalid",  # no such tool, or bad arguments; nothing ran
    "error",  # the tool raised, and trying the same again will not help
    "down",  # a passing fault that retries did not cure
    "cut_off",  # it broke off, or the run ended in it, so its work may have happened
    "agent",  # a sub-agent's result was not ok
    "denied",  # by a person or a hook
    "repeat",  # a write that had already been made was held back
    "untraced",  # a write was sent back for a claim in its prose
]
LASTING: tuple[ToolFault, ...] = ("error", "invalid")
"""The faults that the same call would meet again."""


class Finding(Record):
    """A successful call. A large `result` is the summary that the model saw; see `Journal.value`."""

    id: str
    tool: str
    arguments: dict[str, Any]
    result: Any
    repeat_of: FirstWrite | None = None
    """It did not run, and has the result of this `once` write."""


class Failure(Record):
    """A call that failed, or was not allowed to run."""

    id: str
    tool: str
    arguments: dict[str, Any]
    kind: ToolFault
    error: str
    may_have_happened: bool = False
    """It began, and nothing rules out its effect."""


class Pending(Record):
    """A call that waits for a person."""

    id: str
    tool: str
    arguments: dict[str, Any]
    reason: Wait
    detail: str


class Kept(Record):
    """A write that was not taken back."""

    id: str
    tool: str
    arguments: dict[str, Any]
    why: str


class UndoResult(Record):
    """How a run's declared writes stand after `Agent.undo`, newest first."""

    run_id: str
    undone: list[Finding]
    kept: list[Kept]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.kept


class Spend(Record):
    """What some model calls cost."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    usd: float | None = 0.0
    """None if a model's price is not known."""


class Usage(Spend):
    """What a whole run cost."""

    steps: int = 0
    seconds: float = 0.0
    estimated: bool = False
    """Some tokens were not reported by the server, and were estimated."""
    by_purpose: dict[str, Spend] = {}
    multiplier: float = 1.0
    """All tokens, over those that a single pass with no planner, critic or revision took."""


class Result(Record):
    """How a run ended. Code decides `status`; the model does not."""

    run_id: str
    status: Status
    reason: Reason | None = None
    detail: str
    answer: str
    output: Any = None
    evidence: dict[str, Claim]
    findings: list[Finding]
    effects: list[Finding]
    failures: list[Failure]
    pending: list[Pending]
    usage: Usage
    notes: list[str] = []
    """What the built-in readers of tables, databases, documents and pages left out or guessed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return self.status.ok

    @field_serializer("output", when_used="json")
    def _output_as_json(self, output: Any) -> Any:
        return to_json(output)
