"""A run as a case for `earnest eval`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from earnest.core.claims import GIVEN, VALUE_KINDS, Claim
from earnest.evals.cases import Case
from earnest.evals.matching import Answer
from earnest.provenance.lookup import mentions_in
from earnest.support.errors import UsageError
from earnest.web.story import Story

_MOST_EXPECTED = 8
_LONGEST_PHRASE = 200


def file_name(run_id: str) -> str:
    """A run's id as a name that suits a file and a Python function."""
    return re.sub(r"\W+", "_", run_id, flags=re.ASCII).strip("_")[:60] or "run"


def expected(story: Story) -> list[str]:
    """What a right answer would hold, going by this run's, as lines for a person to edit."""
    ended = story.state.ended
    if not ended or not ended.status.ok:
        return []
    if ended.output is not None:
        return [_line(ended.output)]
    answer = Answer(ended.answer, None, 0)
    found = [claim for claim in ended.claims if _is_a_finding(claim)]
    values = [value for claim in found for value in list(filter(answer.holds, _spellings(claim)))[:1]]
    if not values and len(ended.answer) <= _LONGEST_PHRASE:
        values = [" ".join(ended.answer.split()).rstrip(".")]
    return list(dict.fromkeys(map(_line, values)))[:_MOST_EXPECTED]


def case_of(story: Story, lines: str, *, impossible: bool) -> dict[str, Any]:
    """Raises UsageError for one that `earnest eval` would refuse."""
    started = story.state.started
    case: dict[str, Any] = {"id": story.summary.run_id, "task": started.task}
    values = [_value(line.strip()) for line in lines.splitlines() if line.strip()]
    if impossible:
        case["impossible"] = True
    elif values:
        case["expect"] = values[0] if len(values) == 1 else values
    else:
        raise UsageError("Write what a right answer holds, or tick that it cannot be done.")
    labels = {name: value for name, value in started.labels.items() if not name.startswith("earnest.")}
    case |= {name: given for name, given in (("inputs", started.inputs), ("labels", labels)) if given}
    Case.read(case)
    return case


def cautions(story: Story) -> Iterator[str]:
    """How an evaluation of the case would differ from this run."""
    started = story.state.started
    if story.state.ledger.effects:
        yield "This run made writes, and an evaluation makes them again. Point the tools at test data."
    if any(entry.state.decision or entry.state.awaiting for entry in story.calls.values()):
        yield "This run waited for a decision. An evaluation makes none, so give the agent an approve= rule."
    if started.earlier:
        yield "A case has no earlier turns, so its task must make sense alone. Reword it in the file."
    if started.files or started.lossy_inputs:
        yield "A case's inputs are JSON, and some of this run's were not. Replace them in the file."


def _is_a_finding(claim: Claim) -> bool:
    return claim.kind in VALUE_KINDS and claim.status != "untraced" and claim.source not in GIVEN


def _spellings(claim: Claim) -> Iterator[Any]:
    """A number is the better, as it matches however a later answer writes it."""
    for mention in mentions_in(claim.text)[:1]:
        if mention.amounts:
            number = int(mention.value) if float(mention.value).is_integer() else mention.value
            yield from (number, -number)
    yield claim.text


def _line(value: Any) -> str:
    if isinstance(value, str) and value.isprintable() and _value(value) == value:
        return value
    return json.dumps(value, ensure_ascii=False)


def _value(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return line
