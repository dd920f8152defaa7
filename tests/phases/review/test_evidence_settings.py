"""Opinions in typed output, `evidence="warn"`, and answers that need no call."""

from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from earnest import Judgement
from tests.support.agents import run
from tests.support.claims import ORDERS, answering

TRIAGE = '{"ticket": "T-88", "priority": 3, "confidence": 0.85}'


class Judged(BaseModel):
    ticket: str
    priority: Annotated[int, Judgement]
    confidence: Annotated[float, Judgement] | None


class Bounded(BaseModel):
    ticket: str
    priority: Literal[1, 2, 3]
    confidence: float = Field(ge=0, le=1)


class Unmarked(BaseModel):
    ticket: str
    priority: int
    confidence: float


class Bill(BaseModel):
    total: float


@pytest.mark.parametrize("output", [Judged, Bounded])
@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```", "Here it is: {}"])
def test_an_opinion_is_no_claim(output, form):
    ran = answering(form.format(TRIAGE), {"id": "T-88"}, output=output)
    assert (ran.outcome, list(ran.result.evidence)) == ("answered", ["T-88"])
    assert "judgement" not in ran.model.requests[0].system


def test_the_fields_beside_an_opinion_are_still_claims():
    assert answering(TRIAGE, {"id": "T-99"}, output=Judged).outcome == "unverified/untraced"


def test_the_rejection_of_an_unmarked_opinion_names_judgement():
    assert "Judgement" in answering(TRIAGE, {"id": "T-88"}, output=Unmarked).result.detail


def test_a_whole_output_may_be_an_opinion():
    assert answering("7", {"id": "T-88"}, output=Annotated[int, Judgement]).result.output == 7


@pytest.mark.parametrize(("total", "is_ok"), [(165, True), (175, False)])
def test_typed_output_need_not_show_its_working(total, is_ok):
    assert answering(f'{{"total": {total}}}', {"item": 120, "shipping": 45}, output=Bill).result.ok == is_ok


def test_warn_marks_claims_and_leaves_the_status():
    ran = answering("A-101 is $85. I have refunded it.", ORDERS, evidence="warn")
    untraced = [text for text, claim in ran.result.evidence.items() if claim.status == "untraced"]
    assert (ran.outcome, untraced, len(ran.model.requests)) == ("answered", ["$85", "I have refunded"], 2)
    assert "85 is B-202's" in ran.result.detail


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("Hello! How can I help?", "answered"),
        ("You're welcome, Ann. Have a great day!", "answered"),
        ("I can help with that. Please provide your order number.", "answered"),
        ("Sure. Which order do you mean?", "answered"),
        ("You have 30 days to return it.", "answered"),
        ("Gift cards cannot be returned.", "answered"),
        ("Hello! Your order has shipped. Anything else?", "unverified/no_evidence"),
        ("The wait is 30 days.", "unverified/no_evidence"),
        ("The fee is $30.", "unverified/untraced"),
        ("It is cheap.", "unverified/no_evidence"),
        ("Yes.", "unverified/no_evidence"),
        ("I will look that up.", "unverified/no_evidence"),
    ],
)
def test_an_answer_that_claims_nothing_needs_no_call(answer, outcome):
    instructions = (
        "Returns are allowed for 30 days. Gift cards cannot be returned. Say when an order has shipped."
    )
    assert run(answer, repeat=True, task="Hi there.", instructions=instructions).outcome == outcome
