"""Reading and writing JSON for servers that may send anything."""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from earnest.core.model import Finish

Json = dict[str, Any]

_MOST_DOLLARS = 10**6


def encode(value: Any) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:  # half of a surrogate pair, which UTF-8 cannot hold
        return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def decode(text: str) -> Any:
    """The JSON value in the text, or the text itself if it holds none."""
    try:
        return from_json(text)
    except ValueError:
        pass
    try:
        return from_json(encode(json.loads(text, strict=False)))
    except (ValueError, RecursionError):
        return text


def table(value: Any) -> Json:
    """The value if it is a JSON object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Json]:
    """The objects in a list. A lone object counts as a list of one."""
    if not isinstance(value, list):
        value = [value]
    return [item for item in value if isinstance(item, dict)]


def merged(under: Json, over: Json) -> Json:
    """Both objects in one. Where each has an object under a name, the result has the fields of both."""
    both = under | over
    for name in under.keys() & over.keys():
        if isinstance(under[name], dict) and isinstance(over[name], dict):
            both[name] = under[name] | over[name]
    return both


def string(value: Any) -> str:
    """Text as it is, nothing for null, and JSON for the rest."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return encode(value).decode()


def same_text(one: str, other: str) -> bool:
    """Whether two texts differ in no more than outer spaces, or the layout of their JSON."""
    return one.strip() == other.strip() or bool(decode(one) == decode(other))


def count(value: Any) -> int:
    """A number of tokens, or zero if the value is none."""
    try:
        return max(0, int(value or 0))
    except (TypeError, ValueError, OverflowError):
        return 0


def charge_in(usage: Json) -> float | None:
    """What the provider says that the call cost."""
    cost = usage.get("cost")
    usd = _dollars(table(cost).get("total_cost", cost))
    if usd is not None and usage.get("is_byok"):  # OpenRouter's is then only its own fee.
        usd += _dollars(table(usage.get("cost_details")).get("upstream_inference_cost")) or 0.0
    return usd


def _dollars(value: Any) -> float | None:
    """An amount of money, or None if the value is none."""
    if type(value) in (int, float) and 0 <= value < _MOST_DOLLARS:
        return float(value)
    return None


def finish_of(*, is_filtered: bool, is_cut: bool, is_malformed: bool = False) -> Finish:
    """Why a reply ended."""
    if is_filtered:
        return "filtered"
    if is_cut:
        return "length"
    if is_malformed:
        return "malformed"
    return "stop"
