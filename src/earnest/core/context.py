"""What tools and checks may know of their run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from earnest.core.result import Finding

Deps = TypeVar("Deps")


@dataclass(frozen=True)
class Context(Generic[Deps]):
    """Given to any tool or check with a parameter of this type. The model never sees it."""

    deps: Deps = field(repr=False)
    inputs: Mapping[str, Any]
    labels: Mapping[str, Any]
    run_id: str
    scope: str | None
    findings: Sequence[Finding]
    key: str
    """An idempotency key: the same for every retry and resume of one call, and for no other."""
