"""A run that is to be done by a worker."""

import json
import secrets
from typing import Any

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from earnest.agent import _expect_name
from earnest.core.errors import UsageError, choices
from earnest.core.limits import Limits
from earnest.core.record import Record
from earnest.core.store import RunKey

# Temporal refuses a payload of 2 MB.
MAX_BYTES = 1_000_000


class Job(Record):
    """The arguments of `Agent.run`, as JSON. A worker's agent builds `deps` from the scope and labels."""

    model_config = ConfigDict(allow_inf_nan=False)

    task: str = Field(pattern=r"\S")
    inputs: dict[str, JsonValue] = {}
    scope: str | None = None
    labels: dict[str, JsonValue] = {}
    run_id: str = Field(default_factory=lambda: secrets.token_hex(6))
    conversation: str | None = None
    limits: Limits | None = None

    def __init__(self, task: str = "", **fields: Any) -> None:
        for name in fields.keys() - Job.model_fields.keys():
            raise UsageError(f"A job has no field called {name}; use {choices(name, Job.model_fields)}.")
        try:
            super().__init__(**fields | {"task": task})
            size = len(self.to_json().encode())
        except ValidationError as error:
            fault = error.errors()[0]
            if isinstance(cause := fault.get("ctx", {}).get("error"), UsageError):
                raise cause from None
            why = "it must have some text" if fault["type"] == "string_pattern_mismatch" else fault["msg"]
            raise UsageError(f"The job's {fault['loc'][0]} cannot be used: {why.lower()}.") from None
        except ValueError:
            raise UsageError("The job cannot be written as JSON: give it valid Unicode text.") from None
        for name in ("run_id", "scope", "conversation"):
            _expect_name(name, getattr(self, name))
        if size > MAX_BYTES:
            raise UsageError(f"The job takes {size:,} bytes, over {MAX_BYTES:,}: pass large data by name.")

    @property
    def key(self) -> RunKey:
        return RunKey(self.scope or "", self.run_id)

    def to_json(self) -> str:
        """Limits that were not named stay out, so that the agent's own apply."""
        named = self.model_dump(mode="json", exclude_unset=True)
        return json.dumps(named | {"run_id": self.run_id}, ensure_ascii=False)
