"""The one reasoning setting, and keeping a provider's thinking budget under the output cap."""

from typing import Any, Literal, get_args

from earnest.models.faults import Fault
from earnest.models.wire import Json, count, merged, table
from earnest.support.errors import UsageError

Level = Literal["off", "low", "medium", "high"]

ROOM = {"low": 4_000, "medium": 12_000, "high": 24_000}
"""The tokens that a level adds to the cap, and its budget where a provider takes that instead of a level."""
LEAST_BUDGET = 1024
"""Anthropic refuses less."""
_LEAST_ANSWER = 256
_USUAL_ANSWER = 1024
_BUDGET_PLACES = {
    "thinking": "budget_tokens",
    "reasoning": "max_tokens",
    "thinking_config": "thinking_budget",
}


def take_level(settings: Json) -> Level | None:
    """Remove the level from a caller's settings. A dict of that name is the provider's own, and stays."""
    if isinstance(settings.get("reasoning"), dict):
        return None
    level: Any = settings.pop("reasoning", None)
    if level is not None and level not in get_args(Level):
        raise UsageError(f"reasoning is {level!r}; use 'off', 'low', 'medium' or 'high'.")
    return level  # type: ignore[no-any-return]


def effort(level: Level) -> str:
    """A level in OpenAI's words, which most servers have taken up."""
    return "none" if level == "off" else level


def claude_settings(level: Level, *, is_adaptive: bool) -> Json:
    """A level as Claude takes it. Models before 4.6 are not adaptive, and take a budget."""
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    if is_adaptive:
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}
    return {"thinking": {"type": "enabled", "budget_tokens": ROOM[level]}}


def needs_a_budget(fault: Fault, body: Json) -> bool:
    """Whether the model refused this body's level of reasoning, as older Claude and Gemini models do."""
    if table(body.get("thinking")).get("type") == "adaptive":
        return fault.names("adaptive|effort")
    return "thinking_level" in table(body.get("thinking_config")) and fault.names("thinking.level")


def budget_in(settings: Json) -> int:
    """The tokens that these settings set aside for thinking, or zero."""
    named = settings.keys() & _BUDGET_PLACES
    if not named:
        return 0
    return max(count(table(settings[name]).get(_BUDGET_PLACES[name])) for name in named)


def least_cap(settings: Json) -> int:
    """The lowest cap with room for the least thinking and a short answer, or zero if there is no budget."""
    budget = budget_in(settings)
    if not budget:
        return 0
    return min(budget, LEAST_BUDGET) + _LEAST_ANSWER


def with_budget_under(cap: int, body: Json) -> Json:
    """The body with its thinking budget lowered, if that would leave no room for an answer."""
    for name, field in _BUDGET_PLACES.items():
        if name in body and count(table(body[name]).get(field)) > max(LEAST_BUDGET, cap - _LEAST_ANSWER):
            body = merged(body, {name: {field: max(LEAST_BUDGET, cap - _USUAL_ANSWER)}})
    return body
