"""What the sources vouch for, once what the model itself fed into them is taken out.

A result must not vouch for the model's own invention. A value in a call's arguments that no earlier source
holds is a guess, and a result that only gives a guess back is an echo.
"""

from collections.abc import Sequence
from functools import lru_cache

from earnest.core.claims import GIVEN, Location, Source
from earnest.core.tool import READS, WRITES
from earnest.provenance.mentions.figures import factor_key
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.operators import is_factor
from earnest.provenance.outgoing import edits_code
from earnest.provenance.sources.arguments import Argument, query_operands, read_arguments
from earnest.provenance.sources.index import Index
from earnest.provenance.sources.reading import Reading
from earnest.provenance.sources.records import Field, Record, label
from earnest.provenance.sources.spans import Span, spans_of

_MOST_SEARCHES = 8
_MOST_STATED = 100
_MOST_ASKED = 4


class Admitted:
    """The fields and records of some sources, which are read in order."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.known = Index()
        self.sent = Index()
        """Guesses that a successful write was given, outside prose. They may be quoted as what was done."""
        self.errors = Index()
        """What the errors of failed calls hold."""
        self.records: list[Record] = []
        """The records of the results and the inputs."""
        self.stated_by_a_person: list[Field] = []
        """The first few fields of the task and of the instructions."""
        self.asked: list[Field] = []
        """The first few quantities of the latest task."""
        self.moved: list[Field] = []
        """The amounts that the latest few writes were made for."""
        self._stored_guesses = Index()
        self._tainted: set[str] = set()
        self._read: dict[Record, tuple[list[Field], str]] = {}
        """By a source's outermost record: all its fields, and the text that they are in."""
        self._spans: dict[Record, dict[Field, Span]] = {}
        self._headings: dict[str, dict[int, list[str]]] = {}
        for source in sources:
            self._admit(source)

    def holders(self, mention: Mention, text: str = "") -> list[Field]:
        """The fields that hold a value, the best first. `text` is what the mention's span is into."""
        found = self.known.find(mention)
        if not found and mention.amounts and is_factor(mention, text):
            return self.known.with_key(factor_key(mention.value))
        return found

    def location_of(self, field: Field) -> Location:
        source, root = field.source, field.record.root
        if root not in self._spans:  # Most sources are never cited.
            self._spans[root] = spans_of(*self._read[root])
        if field not in self._spans[root]:
            return Location(source=source.id, path=field.path, text=field.text)
        start, end = self._spans[root][field]
        text = source.error or source.text
        return Location(source=source.id, path=field.path, text=text[start:end], start=start)

    def _admit(self, source: Source) -> None:
        if source.id == "instructions":
            reading = _read_instructions(source)
            self._read[reading.root] = reading.fields, source.text
            self.known.add(reading.fields)
            self.stated_by_a_person += reading.fields[:_MOST_STATED]
            return
        arguments = read_arguments(source.fed)
        guesses = [each for each in arguments if not self.holders(each.mention, each.text)]
        text = source.error or source.text
        is_invented = (source.pure and _rests_on(guesses, arguments)) or self._computes_with_a_guess(source)
        if is_invented or self._tainted.intersection(source.after):
            self._tainted.add(source.id)
            text = ""
        searches = list(dict.fromkeys(each.value for each in guesses if each.role == "search word"))
        with_gaps = text
        for search in searches[:_MOST_SEARCHES]:
            text = text.replace(search, " ")
            with_gaps = with_gaps.replace(search, " " * len(search))  # So that offsets still hold.
        paged = source.after[0] if source.tool == "read_result" and source.after else ""
        reading = Reading(source, text, self._headings.get(paged))
        self._headings[source.id] = reading.headings
        self._read[reading.root] = reading.fields, with_gaps

        fields = reading.fields
        if guesses:
            fields = self._without_echoes(reading, arguments, guesses, len(searches) <= _MOST_SEARCHES)
        if source.id not in GIVEN and not source.pure:
            fields = [field for field in fields if not self._stored_guesses.holds(field.mention)]
        if source.text and not source.pure:
            # A result is about the day that it was asked for, even if it does not say so again.
            days = [each for each in arguments if each.mention.day and each.is_whole and each not in guesses]
            fields = fields + [_as_field(each, reading.root) for each in days if source.effect in READS]
        if source.error:
            self.errors.add(fields)
            return
        if source.effect in WRITES and not source.failed:
            amounts = [_as_field(each, reading.root) for each in arguments if each.is_an_amount]
            self.moved = [*self.moved, *amounts][-_MOST_ASKED:]
        self.known.add(fields)
        for field in fields:
            field.record.fields.append(field)
        if source.id == "task":
            self.asked = [field for field in fields if field.is_quantity and not field.mention.is_year][
                :_MOST_ASKED
            ]
            self.stated_by_a_person = fields[:_MOST_STATED] + self.stated_by_a_person[:_MOST_STATED]
        else:
            self.records += reading.records()

    def _computes_with_a_guess(self, source: Source) -> bool:
        """It is the result of a query such as `SELECT sum(price) * 1.07`, and nothing gave the 1.07."""
        if not source.text:
            return False
        guesses = [each for each in query_operands(source.fed) if not self.holders(each.mention, each.text)]
        return any(not each.is_constant(operands=2) for each in guesses)

    def _without_echoes(
        self, reading: Reading, arguments: list[Argument], guesses: list[Argument], searches_removed: bool
    ) -> list[Field]:
        """A result's fields less its echoes, and with the guesses that it proved right."""
        source = reading.root.source
        asked = Index()
        asked.add(_as_field(each, reading.root) for each in arguments)
        news = [each for each in reading.fields if each.form != "count" and not asked.holds(each.mention)]
        # One figure of its own may be no more than the status code of "not found".
        found_a_record = len(news) > 1

        is_an_edit = edits_code(reading.arguments)
        proved, echoes = [], Index()
        for guess in guesses:
            field = _as_field(guess, reading.root)
            role = "statement" if source.pure else guess.role
            if source.text and (role == "address" or (role == "key" and found_a_record)):
                proved.append(field)
            elif role == "statement" and not source.pure:
                # The call may have stored it, so it can come back in any later result.
                self._stored_guesses.add([field], whole_only=True)
            elif role != "search word" or not searches_removed:
                echoes.add([field], whole_only=True)
            if (
                (guess.is_bare or is_an_edit)
                and source.tool
                and source.effect not in READS
                and not source.failed
            ):
                self.sent.add([field])
        return [field for field in reading.fields if not echoes.holds(field.mention)] + proved


@lru_cache(maxsize=16)
def _read_instructions(source: Source) -> Reading:
    """An agent's instructions are long, and the same for every answer."""
    return Reading(source, source.text)


def _as_field(argument: Argument, record: Record) -> Field:
    mention = argument.mention
    written = argument.text[mention.start : mention.end]
    return Field(mention, written, record, label(argument.name), argument.name, "key")


def _rests_on(guesses: list[Argument], arguments: list[Argument]) -> bool:
    """A computation used a guessed figure or date. Constants alone can be made to give any figure."""
    operands = len(arguments) - len(guesses)
    guessed = [each for each in guesses if each.mention.kind in ("figure", "date")]
    return any(not operands or not each.is_constant(operands) for each in guessed)
