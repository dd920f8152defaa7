"""A case, and how a result is judged against it. The evidence check has no say in what is right."""

from difflib import get_close_matches
from typing import Any, Literal

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from earnest.core.limits import Limits
from earnest.core.result import Result, Status
from earnest.evals.matching import Answer
from earnest.support.errors import UsageError
from earnest.support.expect import expect_known, field_refusal
from earnest.support.record import Record

Outcome = Literal["success", "wrong_but_ok", "needless_give_up", "right_but_not_ok", "failed"]


class Case(Record):
    """A task, and what a right result of it holds."""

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
        expects_nothing = not case.impossible and _is_blank(case.expect)
        if expects_nothing or any(map(_is_blank, case.forbid)):
            raise UsageError("An empty expect or forbid fits every answer; give it text, a number or fields.")
        if any(map(Answer("", [case.expect], case.tolerance).holds, case.forbid)):
            raise UsageError("Its expect holds something in its forbid, so no answer can pass; change one.")
        return case

    def judge(self, result: Result) -> Outcome:
        if result.status is Status.GAVE_UP and self.impossible:
            return "success"
        if result.status is Status.GAVE_UP:
            return "needless_give_up"
        answer = Answer(result.answer, result.output, self.tolerance)
        is_right = (
            not self.impossible and answer.holds(self.expect) and not any(map(answer.holds, self.forbid))
        )
        if result.ok and is_right:
            return "success"
        if result.ok:
            return "wrong_but_ok"
        if is_right and result.status is Status.UNVERIFIED:
            return "right_but_not_ok"
        return "failed"


def own_keys(given: dict[str, Any]) -> list[str]:
    """The keys that the user keeps for themselves. A near miss of a field that is absent is not one."""
    absent = [field for field in Case.model_fields if field not in given and field != "id"]
    others = [key for key in given if key not in Case.model_fields]
    return [key for key in others if not get_close_matches(key.strip().lower(), absent, cutoff=0.8)]


def _is_blank(value: JsonValue) -> bool:
    if isinstance(value, list):
        return not value or any(map(_is_blank, value))
    if isinstance(value, str):
        return not value.strip()
    return value in ({}, None)
