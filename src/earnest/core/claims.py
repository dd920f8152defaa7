"""What the claim check reads and what it finds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from earnest.support.record import Record
from earnest.support.schema import LenientGenerator

GIVEN = ("task", "instructions", "inputs")
"""The ids of the sources that a person supplied."""
VALUE_KINDS = ("figure", "date", "id", "path", "url")
"""The kinds of claim that are a value. The others are something that a sentence says."""

ClaimKind = Literal[
    "figure", "date", "id", "path", "url", "action", "name", "quotation", "citation", "statement"
]


@dataclass(frozen=True, slots=True)
class Source:
    """Something that a claim may rest on. The check takes sources in the order in which they arose."""

    id: str
    """`task`, `instructions`, `inputs`, or a call's id."""
    text: str
    """What the model was shown. Empty for a call that failed, whose `fed` still counts."""
    label: str = ""
    """How to name it to a person, such as the call with its arguments."""
    fed: str = ""
    """The arguments that a model chose for the call, as JSON."""
    pure: bool = False
    """It was computed from its arguments alone."""
    after: tuple[str, ...] = ()
    """Ids of the results that were passed to it whole, by a plan or a handle."""
    has_files: bool = False
    """It came with an image or a PDF, which code cannot read."""
    tool: str = ""
    effect: str | None = None
    """The effect that its tool declares."""
    arguments: str = ""
    """All the call's arguments, whoever chose them, as JSON."""
    failed: bool = False
    """The call failed, was denied or has not run."""
    error: str = ""
    """What the tool said when it failed."""


class Location(Record):
    """A value in a source."""

    source: str
    path: str
    text: str
    """The value as the source writes it."""
    start: int | None = None
    """Its offset in the source's text. None for the length of a list, or an argument of the call."""


class Claim(Record):
    """Something that an answer asserts, and where it came from."""

    text: str
    start: int
    end: int
    kind: ClaimKind
    status: Literal["traced", "derived", "untraceable", "untraced"]
    source: str | None = None
    """The id of the source that holds it."""
    via: str = ""
    """The source's label, or the arithmetic of a derived figure."""
    path: str = ""
    """Where the source holds it, such as `orders[0].total`. Empty if the source is prose."""
    working: str = ""
    """How a derived figure was worked out: its arithmetic, or its expression in a program.

    It is empty where a query did all the work, as `via` then has the query.
    """
    locations: tuple[Location, ...] = ()
    """The field that holds a traced value, or the first 50 that a derived one was worked out from.

    For a misplaced value: the field that its sentence names, and then the one that has the value.
    """
    calls: tuple[str, ...] = ()
    """For a figure that a program made: the ids of the calls that it came from."""
    problem: str = ""
    """Why it is untraced, if there is more to say than that no source holds it."""
    within: str = ""
    """The id of the write whose prose makes it. Empty for a claim of the answer."""
    document: str = ""
    """The file and page that hold it, such as `terms.pdf, page 3`. `via` then starts with them."""


def origin_text(claim: Claim) -> str:
    """Where a claim came from, for a person."""
    if claim.status == "untraced":
        return claim.problem or "no source"
    if claim.status == "untraceable":
        return "may be from an image"
    return claim.via


def by_text(claims: Iterable[Claim]) -> dict[str, Claim]:
    """Of claims with the same text, one that is untraced is kept."""
    found: dict[str, Claim] = {}
    for claim in claims:
        if claim.text not in found or found[claim.text].status != "untraced":
            found[claim.text] = claim
    return found


class Judgement:
    """Marks a field of typed output as the model's opinion, which needs no source.

    confidence: Annotated[float, Judgement]
    """

    KEYWORD = "x-judgement"

    class Schema(LenientGenerator):
        """Generates a JSON Schema in which these fields have `KEYWORD`. The one that a model sees has not."""

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        if isinstance(handler.generate_json_schema, cls.Schema):
            return {**schema, cls.KEYWORD: True}
        return schema
