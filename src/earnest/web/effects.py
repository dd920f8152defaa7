"""What a run has done to the world, and what it may have."""

from dataclasses import dataclass

from earnest.core.events import Reconciled
from earnest.core.tool import WRITES
from earnest.state.calls import CallState
from earnest.web.attempts import Attempt, attempts_of
from earnest.web.story import Story


@dataclass(frozen=True)
class Effects:
    """A run's declared writes, by how they stand."""

    standing: list[CallState]
    """Made, and not taken back."""
    undone: list[CallState]
    reconciled: set[str]
    """The ids of the calls that gave no result, and that their tool's `reconcile` found to have happened."""
    in_doubt: list[Attempt]
    """Each attempt that is under way or may have happened, even if a later one did."""
    ruled_out: list[Attempt]
    """Those that were in doubt until they were found not to have happened."""
    undeclared_tools: list[str]
    """Tools that ran without saying whether they write."""


def effects_of(story: Story) -> Effects:
    state = story.state
    delegations = state.delegations()
    attempts = [each for each in attempts_of(state, story.events) if each.call.id not in delegations]
    writes = [each for each in attempts if each.call.effect in WRITES]
    calls = {call.id: call for call in state.all_calls()}
    return Effects(
        standing=[calls[effect.id] for effect in state.ledger.effects],
        undone=[call for call in calls.values() if call.is_undone],
        reconciled={event.call for event in story.events if isinstance(event, Reconciled) and event.happened},
        in_doubt=[each for each in writes if each.happened is None and not _is_moot(each)],
        ruled_out=[each for each in writes if each.verdict and each.happened is False],
        undeclared_tools=list(dict.fromkeys(each.call.tool for each in attempts if not each.call.effect)),
    )


def _is_moot(attempt: Attempt) -> bool:
    """An idempotent write that has been made is the same however often it was."""
    return attempt.call.effect == "idempotent" and attempt.call.succeeded
