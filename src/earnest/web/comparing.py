"""Two runs, step against step. Times, costs and ids are not compared, as they always differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from earnest.core import events as e
from earnest.core.display import call_text
from earnest.web import wording
from earnest.web.proofs import given_to, program_anchor
from earnest.web.story import CallEntry, Entry, ProgramEntry, Story, Version

_MOST_ALIGNED = 2000


@dataclass(frozen=True)
class Step:
    """Something that a run did, and what came of it."""

    title: str
    text: str
    anchor: str
    signature: str = ""
    """A call's, since its title may be cut short."""
    blob: str | None = None
    """The hash of a result of which `text` is only the ends."""

    @property
    def action(self) -> str:
        return self.signature or self.title


@dataclass(frozen=True)
class Row:
    """A step of each run. One is None where only the other run took a step."""

    left: Step | None
    right: Step | None

    @property
    def difference(self) -> str:
        left, right = self.left, self.right
        if not left or not right:
            return "only one run took this step"
        if left.action != right.action:
            return "they took different steps"
        if left.text != right.text and left.signature:
            return "the same call had different outcomes"
        if left.text != right.text:
            return "the texts differ"
        if left.blob != right.blob:
            return "the results differ between their ends"
        return ""


def setups(left: Story, right: Story) -> list[Row]:
    """What the two were given, where that differs."""
    rows = [Row(*pair) for pair in zip(_setup(left), _setup(right), strict=True)]
    return [row for row in rows if row.difference]


def steps(left: Story, right: Story) -> list[Row]:
    """Their steps in order, with those that are alike side by side."""
    old, new = list(_taken(left.timeline)), list(_taken(right.timeline))
    if max(len(old), len(new)) > _MOST_ALIGNED:
        return [Row(*pair) for pair in zip_longest(old, new)]
    # Alignment may pair a repeated call with a later one, so the common start is taken as it stands.
    pairs = enumerate(zip_longest(old, new))
    common = next((at for at, pair in pairs if Row(*pair).difference), len(old))
    rows = [Row(*pair) for pair in zip(old[:common], new[:common], strict=True)]
    old, new = old[common:], new[common:]
    matcher = SequenceMatcher(None, [it.action for it in old], [it.action for it in new], autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        rows += [Row(*pair) for pair in zip_longest(old[old_start:old_end], new[new_start:new_end])]
    return rows


def _setup(story: Story) -> list[Step]:
    started = story.state.started
    parts = given_to(story.state) | {
        "model": started.model,
        "tools": "\n".join(f"{offer.name}: {offer.description}" for offer in started.tools),
        "earlier turns": "\n".join(turn.task for turn in started.earlier),
    }
    return [Step(name.capitalize(), text, "given") for name, text in parts.items()]


def _taken(entries: Sequence[Entry]) -> Iterator[Step]:
    for entry in entries:
        match entry:
            case CallEntry(state=call, below=below):
                title = call_text(call.tool, call.arguments, 1000)
                blob = call.outcome.blob if call.outcome else None
                signature = call.hooked_signature or call.signature
                if below:  # A sub-agent's steps come before its result.
                    yield Step(title, "", call.id, signature)
                    yield from _taken(below)
                else:
                    yield Step(title, wording.outcome(call), call.id, signature, blob)
            case ProgramEntry(state=program, calls=calls):
                yield Step("Program", program.code, program_anchor(program.proposal.path, program.id))
                yield from _taken(calls)
            case Version(event=e.Planned()):
                yield Step("Plan", entry.text, "timeline")
            case Version():
                yield Step("Draft", entry.text, "timeline")
            case e.Ended():
                status = entry.status.replace("_", " ")
                yield Step("End", f"{status}: {wording.without_advice(entry.detail)}", "verdict")
