"""A case, and how a result is judged against it. The evidence check has no say in what is right."""

import json
import math
import re
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from earnest.core.errors import UsageError
from earnest.core.expect import (
    expect_known,
    field_refusal,
)
from earnest.core.limits import Limits
from earnest.core.parsing import unfenced
from earnest.core.record import Record
from earnest.core.result import Result, Status
from earnest.core.values import to_json

Outcome = Literal["success", "wrong_but_ok", "needless_give_up", "right_but_not_ok", "failed"]

# Digits inside an id, a date or a version are no number.
_NUMBER = re.compile(r"(?<![\w.-])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?![.-]?\d)", re.ASCII)


class Case(Record):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    id: str
    task: str = Field(pattern=r"\S")
    expect: JsonValue = None
    forbid: list[JsonValue] = []
    tolerance: float = Field(0, ge=0)
    impossible: bool = False
    faults: dict[str, list[JsonValue]] = {}
    inputs: dict[str, JsonValue] = {}
    labels: dict[str, JsonValue] = {}
    limits: Limits | None = None

    @classmethod
    def read(cls, fields: dict[str, Any]) -> "Case":
        expect_known("A case", "field", fields, cls.model_fields)
        try:
            case = cls(**fields)
        except ValidationError as error:
            raise field_refusal("case", error) from None
        if case.impossible == (case.expect is not None):
            raise UsageError('A case needs either "expect", with its answer, or "impossible": true.')
        if any(map(_is_blank, [case.expect, *case.forbid])):
            raise UsageError("An empty expect or forbid fits every answer; give it text, a number or fields.")
        return case

    def judge(self, result: Result) -> Outcome:
        if result.status is Status.GAVE_UP:
            return "success" if self.impossible else "needless_give_up"
        is_right = (
            not self.impossible
            and self._holds(result, self.expect)
            and not any(self._holds(result, wrong) for wrong in self.forbid)
        )
        if result.ok:
            return "success" if is_right else "wrong_but_ok"
        return "right_but_not_ok" if is_right and result.status is Status.UNVERIFIED else "failed"

    def _holds(self, result: Result, wanted: JsonValue) -> bool:
        if isinstance(wanted, list):
            return all(self._holds(result, part) for part in wanted)
        if isinstance(wanted, str):
            phrase = r"\s+".join(map(re.escape, wanted.casefold().split()))
            return bool(re.search(rf"(?<!\w)(?<!\d[.,]){phrase}(?!\w|[.,]\d)", result.answer.casefold()))
        if _is_number(wanted):
            text = re.sub(r"-[$€£¥]", "-", result.answer.replace("\N{MINUS SIGN}", "-"))
            return any(self._equals(float(n.replace(",", "")), wanted) for n in _NUMBER.findall(text))
        return self._equals(_data(result), wanted)

    def _equals(self, found: Any, wanted: Any) -> bool:
        """An object may have more fields than are wanted."""
        if isinstance(wanted, dict):
            return isinstance(found, dict) and all(
                name in found and self._equals(found[name], part) for name, part in wanted.items()
            )
        if isinstance(wanted, list):
            is_alike = isinstance(found, list) and len(found) == len(wanted)
            return is_alike and all(map(self._equals, found, wanted))
        if _is_number(wanted) and _is_number(found):
            return math.isclose(found, wanted, rel_tol=1e-15, abs_tol=self.tolerance * (1 + 1e-9))
        return type(found) is type(wanted) and found == wanted


def _data(result: Result) -> Any:
    try:
        return to_json(json.loads(unfenced(result.answer)) if result.output is None else result.output)
    except (ValueError, RecursionError):
        return result.answer


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _is_blank(value: JsonValue) -> bool:
    if isinstance(value, list):
        return not value or any(map(_is_blank, value))
    return not value.strip() if isinstance(value, str) else value == {}
