"""Reviewing a draft in code, and ending the run with the status that its best draft earned.

A reviewer is a function of the run and the draft. It returns an `Objection`, or None to let the draft stand.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from earnest.core.events import Check, Ended, Reviewed
from earnest.core.result import Reason, Status
from earnest.phases.review.checks import run_check, typed
from earnest.phases.review.claims import claims_of
from earnest.phases.review.reviewers.changed_writes import outdated_report
from earnest.phases.review.reviewers.checks import failed_check, unknown_check
from earnest.phases.review.reviewers.claims import no_evidence, untraced_claim, untraced_prose
from earnest.phases.review.reviewers.failures import unresolved_failure
from earnest.phases.review.reviewers.passages import unsupported_answer
from earnest.phases.review.submission import Objection, Submission
from earnest.provenance.explaining import explain, untraced
from earnest.run.claims import checker_of
from earnest.run.run import Run
from earnest.state.drafts import Draft
from earnest.state.outcome import best_draft
from earnest.support.calling import in_thread
from earnest.support.values import to_json

Reviewer = Callable[[Run, Submission], Objection | None]

# The first objection decides the status.
REVIEWERS: tuple[Reviewer, ...] = (
    failed_check,
    untraced_claim,
    untraced_prose,
    unsupported_answer,
    outdated_report,
    unknown_check,
    unresolved_failure,
    no_evidence,
)


async def review(run: Run) -> None:
    draft = run.state.drafts[-1]
    output, checks = await run_checks(run, draft)
    checker = await in_thread(partial(checker_of, run))
    claims = await claims_of(run, draft, checker)
    submission = Submission(draft.text, tuple(checks), tuple(claims), checker)
    reviewed = await in_thread(partial(verdict, run, draft, submission))
    await run.emit(reviewed.model_copy(update={"output": output}))


async def finish(run: Run) -> None:
    draft = best_draft(run.state)
    assert draft and draft.review
    reviewed = draft.review
    refinement = _refinement_verdicts(draft)
    if draft.is_sound and refinement:
        submission = Submission(draft.text, (*reviewed.checks, *refinement), reviewed.claims, checker_of(run))
        reviewed = await in_thread(partial(verdict, run, draft, submission))
    await run.emit(
        Ended(
            status=reviewed.status,
            reason=reviewed.reason,
            detail=reviewed.detail,
            answer=draft.text,
            output=draft.review.output,
            claims=reviewed.claims,
        )
    )


async def run_checks(run: Run, draft: Draft) -> tuple[Any, list[Check]]:
    """The draft as typed output, if that is wanted, and the verdicts of the user's checks."""
    settings = run.settings
    if not settings.output:
        return None, [await run_check(run, check, draft.text) for check in settings.checks]
    try:
        answer = typed(settings.output, draft.text)
    except Exception as error:
        message = f"The answer is not JSON of the required form: {error}."
        return None, [Check(name="output", verdict="fail", message=message)]
    output = to_json(answer)
    return output, [await run_check(run, check, answer) for check in settings.checks]


def verdict(
    run: Run, draft: Draft, submission: Submission, reviewers: Sequence[Reviewer] = REVIEWERS
) -> Reviewed:
    reviewed = partial(Reviewed, draft=draft.id, claims=submission.claims, checks=submission.checks)
    for reviewer in reviewers:
        objection = reviewer(run, submission)
        if objection:
            may_go_back = _times_sent_back(run, objection.reason) < objection.retries
            return reviewed(
                status=objection.status,
                reason=objection.reason,
                detail=objection.detail,
                feedback=objection.feedback if may_go_back else "",
            )
    status = Status.VERIFIED if submission.is_checked else Status.ANSWERED
    return reviewed(status=status, detail=_why_it_stands(run, submission))


def _times_sent_back(run: Run, reason: Reason | None) -> int:
    """Each round of refinement has its own tries."""
    count = 0
    for draft in run.state.drafts[:-1]:
        if draft.critique:
            count = 0
        elif draft.review and draft.review.reason is reason:
            count += 1
    return count


def _why_it_stands(run: Run, submission: Submission) -> str:
    warning = explain(untraced(submission.claims)) if run.settings.evidence == "warn" else ""
    if submission.is_checked:
        return f"The answer passed every check. {warning}".strip()
    if submission.claims and not warning and run.settings.evidence != "off":
        return "Its claims trace to their sources, but nothing checked that the answer is right."
    return f"Nothing checked that the answer is right. {warning}".strip()


def _refinement_verdicts(draft: Draft) -> list[Check]:
    if draft.validation:
        return [draft.validation]
    if draft.critique and draft.critique.stop == "unknown":
        message = f"The draft could not be judged against the criteria. {' '.join(draft.critique.reasoning)}"
        return [Check(name="refine", verdict="unknown", message=message, in_code=False)]
    return []
