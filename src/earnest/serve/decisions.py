"""A client's decision on a waiting call: checking it, and recording it at most once."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from earnest.core.events import Decided
from earnest.core.redaction import Redactor
from earnest.core.store import RunKey, Store
from earnest.journal import DECISIONS
from earnest.run.writer import Writer, read_events
from earnest.serve.clients import Client
from earnest.serve.view import RunView, WaitingCall
from earnest.support.values import to_json

_NEEDS = {
    "approval": "needs to be allowed or denied",
    "question": "is a question, and needs an answer or a denial",
    "unknown_outcome": "may have happened already, and needs its result, a rerun or not_made",
}


class Decision(BaseModel):
    """As the arguments of `Journal.decide`. It cannot change a call's own arguments."""

    model_config = ConfigDict(extra="forbid", strict=True)

    allow: bool | None = None
    result: Any = None
    rerun: bool = False
    not_made: bool = False
    note: str = ""

    @property
    def chosen(self) -> list[Any]:
        given = {
            "allow": self.allow is True,
            "deny": self.allow is False,
            "result": "result" in self.model_fields_set,
            "rerun": self.rerun,
            "not_made": self.not_made,
        }
        return [name for name, is_given in given.items() if is_given]


async def checked(client: Client, waiting: WaitingCall, decision: Decision) -> Decided:
    """The event for a decision that the client may make, and that fits what the call waits for."""
    if not await client.may_decide(waiting):
        raise HTTPException(403, f"You may not decide {waiting.id}; it waits for somebody else.")
    reason, chosen = waiting.call.reason, decision.chosen
    valid, _ = DECISIONS[reason]
    if len(chosen) != 1 or chosen[0] not in valid:
        raise HTTPException(422, f"The call of {waiting.id} {_NEEDS[reason]}.")
    result = to_json(decision.result)
    return Decided(
        call=waiting.call.id,
        path=waiting.path,
        decision=chosen[0],
        result=result,
        by=client.name,
        note=decision.note,
    )


def is_same(key: RunKey, decided: Decided, decision: Decision) -> bool:
    """Whether the journal's decision is this one, as it is when a request is sent again."""
    result = Redactor(key.run_id).hide_in(to_json(decision.result))
    return decision.chosen == [decided.decision] and result == decided.result


def record(store: Store, key: RunKey, decisions: Mapping[str, Decided]) -> bool:
    """Journal the decisions whose waits are still open. False means that the run is held. It blocks."""
    lease = store.claim(key)
    if not lease:
        return False
    try:
        view = RunView(key)
        view.extend(read_events(store, key))
        if not view.has_begun:
            raise HTTPException(404, "The run has been deleted.")
        writer = Writer(store, lease, view.state)
        with writer.clock.stopped():
            for wait, waiting in view.waiting.items():
                if wait in decisions:
                    writer.record(decisions[wait], waiting.path)
        writer.commit_blocking()
    finally:
        store.release(lease)
    return True
