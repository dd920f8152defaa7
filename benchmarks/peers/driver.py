"""What every driver is given and gives back. It uses only the standard library, like all that peers import.

A driver is a module with `build(setup)`, which is called inside an event loop and returns
`async run(task, run_id, resume=False) -> Ending`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module

MODEL = "scripted"
KEY = "unused"
# For the peers that trim through a hook of our writing: as much as the others' own trimmers keep.
RECENT_RESULTS = 3
LONGEST_RESULT = 10_000


@dataclass
class Setup:
    url: str
    folder: str
    reads: Sequence[Callable]
    writes: Sequence[Callable] = ()
    polls: Sequence[Callable] = ()  # those of the reads that are meant to be repeated
    untrusted: Sequence[Callable] = ()  # those of the reads that return what outsiders wrote
    guarded: dict = field(default_factory=dict)  # a write's name: the arguments that outsiders may not choose
    # (a write's name, its arguments) -> its result, or None if it was not made. It raises if it cannot tell.
    look_up: Callable | None = None
    steps: int | None = None  # given, it lifts the limits of a runtime at its defaults too
    configured: bool = False  # the rest applies only if so
    window: int = 60_000
    tool_seconds: float = 600
    model_seconds: float = 600
    run_seconds: float = 3600

    @property
    def step_limit(self):
        return self.steps or 20


@dataclass
class Ending:
    """What the caller gets. `work` is all that the runtime can still show of the run, if it failed."""

    ok: bool
    answer: str = ""
    detail: str = ""
    work: str = ""


def raised(error, work=""):
    return Ending(False, detail=f"{type(error).__name__}: {error}"[:300], work=str(work))


def awaits_approval(work):
    return Ending(False, detail="A call waits for approval.", work=str(work))


def cannot_resume():
    return Ending(False, detail="The process died, and nothing was stored to resume from.")


def clipped(text):
    half = LONGEST_RESULT // 2
    return text if len(text) <= LONGEST_RESULT else f"{text[:half]}\n[cut]\n{text[-half:]}"


def load(runtime):
    return import_module(f"peers.drive_{runtime}")
