"""The events that make up a run. They are the stored format: a field may be added, never changed."""

from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, model_validator

from earnest.core.arguments import storage_fault
from earnest.core.claims import Claim, Source
from earnest.core.entry import Entry
from earnest.core.limits import Limits
from earnest.core.model import Action, ModelFault, Purpose, Reply, ToolSpec
from earnest.core.once import FirstWrite, OnceRef
from earnest.core.result import Reason, Status, ToolFault, Wait
from earnest.core.tool import Effect
from earnest.support.files import StoredFile
from earnest.support.record import Record

Author = Literal["model", "user", "planner", "critic", "memory"]
Verdict = Literal["pass", "fail", "unknown"]
EarlierOutcome = Literal["succeeded", "failed", "denied", "unknown", "waiting", "undone"]
IMPORTED = "history:"
"""What stands for a run's id in a turn that came from `history=`, before the turn's number."""


class Event(Record):
    type: str
    seq: int = 0
    at: float = 0.0
    """Unix time."""
    elapsed: float = 0.0
    """Seconds on the run's own clock, which stands still while it is paused or loading a model."""
    path: str = ""
    """Empty for the run's own agent; for a sub-agent, the ids of the calls that led to it, as `/c2/c5`."""


class Offer(ToolSpec):
    effect: Effect | None = None


class EarlierCall(Record):
    """A call in another run of the same conversation, as it stood when this run read it."""

    id: str
    """Its run's id and its own, as `run/c3`."""
    tool: str
    arguments: dict[str, Any]
    effect: Effect | None
    outcome: EarlierOutcome
    text: str
    """Its result or its error."""
    note: str = ""
    """What a person decided, or how it stands if it has not ended."""
    signature: str = ""
    """For a write that began: what a repeat of it would have."""
    request: str = ""

    @property
    def run_id(self) -> str:
        return self.id.rpartition("/")[0]

    @property
    def told(self) -> str:
        """What a model is shown as its outcome."""
        if self.note:
            return f"{self.text}\n[{self.note}]".strip()
        return self.text or "(empty)"


class EarlierTurn(Record):
    """An earlier run of the same conversation, cut down as it ages."""

    run_id: str
    """Empty for the turn that only has the effects of those that are left out. See `IMPORTED` too."""
    task: str
    answer: str
    status: str
    sources: tuple[Source, ...] = ()
    """What of it a claim may rest on."""
    calls: tuple[EarlierCall, ...] = ()
    """What a model is shown of its calls."""
    vouched: str = ""
    """The claims in its answer that traced."""
    program: str = ""
    """The program that made its answer, if one did."""
    handed_to: tuple[str, ...] = ()
    """The handoffs that lead to the agent who keeps the conversation."""

    @property
    def inputs(self) -> str:
        return next((source.text for source in self.sources if source.id == f"{self.run_id}/inputs"), "")

    @property
    def request(self) -> str:
        """What the user said. Format 1 has no `calls`, and showed their results here."""
        inputs = [f"Inputs:\n{self.inputs}"] if self.inputs else []
        shown = {f"{self.run_id}/inputs"}
        results = [
            f"Result of {source.label}: {source.text}"
            for source in self.sources
            if source.text and source.id not in shown and not self.calls
        ]
        return "\n\n".join([self.task, *inputs, *results])


class Started(Event):
    """The task, and what the agent was given to do it."""

    type: Literal["started"] = "started"
    task: str
    inputs: dict[str, Any] = {}
    files: dict[str, tuple[StoredFile, ...]] = {}
    lossy_inputs: tuple[str, ...] = ()
    """Inputs that their JSON does not rebuild."""
    labels: dict[str, Any] = {}
    conversation: str | None = None
    history: tuple[dict[str, Any], ...] = ()
    """The messages that the caller brought, whole, in Chat Completions form."""
    earlier: tuple[EarlierTurn, ...] = ()
    earlier_effects: tuple[EarlierCall, ...] = ()
    """Every write and decision of the conversation, in brief, however much of `earlier` is left out."""
    turns_read: dict[str, float] = {}
    """The conversation's other runs, each with when it had last changed."""
    batch: str | None = None
    instructions: str = ""
    system_prompt: str | None = None
    """What stands in the place of the runtime's own rules, if anything does."""
    model: str
    tools: tuple[Offer, ...] = ()
    action: Action = "calls"
    is_handoff: bool = False
    """It is a sub-agent whose answer is its parent's too."""
    limits: Limits
    nonce: str = ""
    """Keeps idempotency keys apart when a run id is used again after a delete, or in another store."""


class Resumed(Event):
    """A process took the run up again. `tools` is set if they have changed."""

    type: Literal["resumed"] = "resumed"
    limits: Limits
    tools: tuple[Offer, ...] | None = None
    batch: str | None = None
    """The batch whose cap it now spends from, if it was submitted again."""
    earlier_effects: tuple[EarlierCall, ...] = ()
    """The writes of the conversation's other turns that were made, settled or undone since it last ran."""


class Instructed(Event):
    """An agent goes on with other instructions than it had."""

    type: Literal["instructed"] = "instructed"
    instructions: str
    by_function: bool = False
    """Its `instructions` function has worked them out, and is not called again."""


class Offered(Event):
    """The tools that a model is shown from here on, in order. Until the first of these, it is shown all."""

    type: Literal["offered"] = "offered"
    shown: tuple[str, ...]
    disabled: tuple[str, ...] = ()
    searchable: bool = False
    """There are too many to show, so it can search the rest."""


class Admitted(Event):
    """Every `before_run` hook has let the task through."""

    type: Literal["admitted"] = "admitted"


class Recalled(Event):
    """What memory offered: at the start, or when `call` failed. `text` is shown to the model."""

    type: Literal["recalled"] = "recalled"
    entries: tuple[str, ...] = ()
    text: str = ""
    call: str | None = None
    adapt: Entry | None = None
    """Only in format 1: a recipe whose blanks the model was asked to fill."""
    subject: str = ""
    """Only in format 1: what the model said that the task asks for."""


class Asked(Event):
    """A model call is about to be made. Its worst case counts as spent until it is settled."""

    type: Literal["asked"] = "asked"
    id: str
    purpose: Purpose
    model: str
    slot: int = 0
    """The model's place in its fallback order."""
    input_tokens: int
    output_tokens: int
    usd: float | None
    window: dict[str, int] = {}
    """Estimated input tokens by part: system, tools, memory, history and results."""
    context: int | None = None


class Replied(Event):
    """A model call is settled. What the reply means is committed with it, in the events that follow."""

    type: Literal["replied"] = "replied"
    id: str
    reply: Reply
    usd: float | None
    estimated: bool = False
    raised_cap: int | None = None
    """Reasoning used up the output cap, so the reply is set aside and the model is asked again with this."""


class AskFailed(Event):
    """A model call failed. Any text that it had streamed is void."""

    type: Literal["ask_failed"] = "ask_failed"
    id: str
    model: str
    slot: int = 0
    """The model's place in its fallback order."""
    kind: ModelFault
    message: str
    wait: float | None = None
    """Seconds until the same model is tried again; None if it is given up on."""
    window: int | None = None
    last: bool = False
    """No model is left to try."""
    billed: bool = False
    """Output may have been generated, so its worst case stays spent. So does that of any `broken` call."""


class Call(Record):
    id: str
    tool: str
    arguments: dict[str, Any] = {}
    by: Author = "model"
    step: str | None = None
    """The plan step that it carries out."""
    program: str | None = None
    """The program that made it."""
    line: int = 0
    """Its line in that program."""
    wire_id: str = ""
    native: dict[str, Any] = {}
    fault: str | None = None
    """Why its arguments could not be read."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_stand_ins(cls, fields: Any) -> Any:
        """A tool is passed the arguments as the journal has them, so those must be what was sent."""
        if isinstance(fields, dict) and not fields.get("fault"):
            return fields | {"fault": storage_fault(fields.get("arguments"))}
        return fields


class Thought(Event):
    """A turn of the model that chose calls, gave up, or else chose to write the answer next."""

    type: Literal["thought"] = "thought"
    ask: str
    text: str = ""
    calls: tuple[Call, ...] = ()
    polling: bool = False
    gives_up: bool = False


class Programmed(Event):
    """A program is to be run: the model's, or a recipe's."""

    type: Literal["programmed"] = "programmed"
    id: str
    code: str
    by: Author = "model"
    ask: str = ""
    text: str = ""
    """The model's reply, up to the end of the program."""
    clock: str = Field(default_factory=lambda: datetime.now().astimezone().isoformat())
    """The date and time that the program sees, on every run of it, in ISO form."""


class ProgramEnded(Event):
    """How a program ended. `text` is what the model is shown: its results, its output and its error."""

    type: Literal["program_ended"] = "program_ended"
    program: str
    text: str
    printed: str = ""
    printed_is_traced: bool = False
    """Nothing made up flowed into what it printed, so an answer may quote that."""
    error: str = ""
    has_answer: bool = False
    keeps_variables: bool = True
    """False if it was refused or stopped, and so the next program starts where this one did."""


class Misspoke(Event):
    """A reply could not be used, and the model is told why."""

    type: Literal["misspoke"] = "misspoke"
    ask: str
    purpose: Purpose
    correction: str


class Planned(Event):
    """The plan from here on, as a script. The results of the `redo` steps no longer stand."""

    type: Literal["planned"] = "planned"
    script: str
    by: Author
    redo: tuple[str, ...] = ()
    why: str = ""


class Abandoned(Event):
    """A plan from memory did not work or did not fit, and the model takes over."""

    type: Literal["abandoned"] = "abandoned"
    why: str


class Proposed(Event):
    """Calls from a plan, a program or the critic. An id that is proposed again loses its approval."""

    type: Literal["proposed"] = "proposed"
    calls: tuple[Call, ...]


class Hooked(Event):
    """What the `before_call` hooks made of a call. From here on its arguments are those that they left."""

    type: Literal["hooked"] = "hooked"
    call: str
    changed: dict[str, Any] = {}
    removed: tuple[str, ...] = ()
    refusal: str = ""

    def apply(self, arguments: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in arguments.items() if name not in self.removed}
        return kept | self.changed


class Concern(Record):
    """Why a call needs approval whatever its tool asks for, in a sentence for the person."""

    text: str
    value: str = ""
    """The guarded value that has no trusted origin."""
    source: str = ""
    """The call of this run whose result the value may have come from."""


class Awaiting(Event):
    """A call waits for a person."""

    type: Literal["awaiting"] = "awaiting"
    call: str
    reason: Wait
    detail: str
    once: OnceRef | None = None
    """For a `once` write, the attempt whose outcome is unknown. A decision is about that one alone."""
    concerns: tuple[Concern, ...] = ()
    """`detail` has their text too."""


class Decided(Event):
    """A decision on one waiting call, with the arguments that it had then."""

    type: Literal["decided"] = "decided"
    call: str
    decision: Literal["allow", "deny", "result", "rerun", "not_made"]
    result: Any = None
    by: str
    note: str = ""


class Invoked(Event):
    """The intent to run a tool, committed before it runs."""

    type: Literal["invoked"] = "invoked"
    call: str
    effect: Effect | None = None
    untrusted: bool = False
    request: str = ""
    """For a declared write, the `Context.key` that it is given."""
    once: OnceRef | None = None


class Reconciled(Event):
    """A tool's `reconcile` has said whether a write with an unknown outcome happened."""

    type: Literal["reconciled"] = "reconciled"
    call: str
    happened: bool
    error: str = ""
    """What the attempt raised, if this process saw that."""
    once: OnceRef | None = None


class Retrying(Event):
    """An attempt failed for a passing reason, and another follows in `wait` seconds."""

    type: Literal["retrying"] = "retrying"
    call: str
    error: str
    wait: float
    traceback: str = ""


class Observed(Event):
    """How a call ended. `text` is what a model is shown: the result, its summary, or the error."""

    type: Literal["observed"] = "observed"
    call: str
    text: str
    fault: ToolFault | None = None
    is_json: bool = False
    """The whole result is JSON, not plain text."""
    blob: str | None = None
    """Where the whole result is, if `text` is a summary."""
    lossy: bool = False
    """The stored form does not rebuild the Python value."""
    empty: bool = False
    files: tuple[StoredFile, ...] = ()
    cool_off: float = 0.0
    seconds: float = 0.0
    traceback: str = ""
    may_have_happened: bool = False
    """It failed in a way that does not rule out its effect."""
    repeat_of: FirstWrite | None = None
    """It did not run, and has the result of this `once` write."""
    trusted: bool = False
    """A person gave the result, or a tool that is not `untrusted` did."""
    by_hook: bool = False
    """An `after_call` hook put this in the place of what the tool returned."""
    notes: tuple[str, ...] = ()
    """What a built-in reader left out or guessed."""


class Undoing(Event):
    """The intent to take a write back, committed before its `undo` runs."""

    type: Literal["undoing"] = "undoing"
    call: str


class Undone(Event):
    """How an `undo` ended. With `unknown`, or with no such event, it may or may not have worked."""

    type: Literal["undone"] = "undone"
    call: str
    outcome: Literal["undone", "failed", "unknown"]
    error: str = ""
    by: str = ""
    """The person who said so, if it was unknown."""


class Reflected(Event):
    """What the rules or the critic made of the last turn. `on_track` is None if the critic broke."""

    type: Literal["reflected"] = "reflected"
    by: Literal["rules", "critic"]
    call: str
    on_track: bool | None
    root_cause: str = ""
    critique: str = ""
    hint: str = ""
    escalation: str = ""
    command: dict[str, Any] = {}
    awaits_arguments: bool = False
    """It chose to retry but changed nothing, so it is asked for the arguments alone."""
    delay: float = 0.0
    """Seconds before the next call."""


class Drafted(Event):
    """A candidate answer. Its id is that of the model call, the tool call or the program that made it."""

    type: Literal["drafted"] = "drafted"
    id: str
    text: str


class Check(Record):
    name: str
    verdict: Verdict
    message: str = ""
    in_code: bool = True


class Reviewed(Event):
    """The status that a draft has earned. With `feedback` it is rejected, and goes back to the model."""

    type: Literal["reviewed"] = "reviewed"
    draft: str
    status: Status
    reason: Reason | None = None
    detail: str
    claims: tuple[Claim, ...] = ()
    checks: tuple[Check, ...] = ()
    output: Any = None
    feedback: str = ""


class Critiqued(Event):
    """A round of refinement. With `feedback` the draft is rejected; otherwise `stop` says why it ends."""

    type: Literal["critiqued"] = "critiqued"
    draft: str
    reasoning: tuple[str, ...] = ()
    confidence: float | None = None
    notes: tuple[str, ...] = ()
    stop: Literal["confidence", "validator", "convergence", "rounds", "unknown"] | None = None
    feedback: str = ""


class Validated(Event):
    """The verdict of a refinement's validator on a draft."""

    type: Literal["validated"] = "validated"
    draft: str
    check: Check


class Compacted(Event):
    """From now on the first `dropped` turns are only counted, and results before turn `masked` are hidden."""

    type: Literal["compacted"] = "compacted"
    dropped: int
    masked: int
    tally: str = ""
    summary: str = ""
    result_chars: int | None = None
    """How short the results still shown must be cut to fit."""


class Noted(Event):
    """Something said once: to the developer, or at the tail of the model's next request."""

    type: Literal["noted"] = "noted"
    topic: str
    message: str
    to: Literal["developer", "model"] = "developer"


class Ended(Event):
    """The run's status, until it is resumed."""

    type: Literal["ended"] = "ended"
    status: Status
    reason: Reason | None = None
    detail: str
    answer: str = ""
    output: Any = None
    claims: tuple[Claim, ...] = ()


class TextDelta(Event):
    """Part of a draft as it is written. It is streamed and never stored, so `seq` is the last stored one."""

    type: Literal["text_delta"] = "text_delta"
    draft: str
    text: str


StoredEvent = Annotated[
    Started
    | Resumed
    | Instructed
    | Offered
    | Admitted
    | Recalled
    | Asked
    | Replied
    | AskFailed
    | Thought
    | Programmed
    | ProgramEnded
    | Misspoke
    | Planned
    | Abandoned
    | Proposed
    | Hooked
    | Awaiting
    | Decided
    | Invoked
    | Reconciled
    | Retrying
    | Observed
    | Undoing
    | Undone
    | Reflected
    | Drafted
    | Reviewed
    | Validated
    | Critiqued
    | Compacted
    | Noted
    | Ended,
    Field(discriminator="type"),
]


@cache
def stored_events() -> TypeAdapter[Event]:
    return TypeAdapter(StoredEvent)
