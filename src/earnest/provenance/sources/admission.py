"""What the sources vouch for, once what the model itself fed into them is taken out.

A result must not vouch for the model's own invention. A value in a call's arguments that no earlier source
holds is a guess, and a result that only gives a guess back is an echo.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice

from earnest.core.claims import GIVEN, Location, Source
from earnest.core.tool import READS, WRITES
from earnest.provenance.mentions.figures import factor_key
from earnest.provenance.mentions.mention import Mention
from earnest.provenance.mentions.operators import is_factor
from earnest.provenance.outgoing import edits_code
from earnest.provenance.sources.arguments import Argument, query_operands, read_arguments
from earnest.provenance.sources.backlog import Backlog
from earnest.provenance.sources.catalogue import put_in_order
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
        """The records of the results and the inputs, in the order in which they have been read."""
        self.backlog = Backlog()
        """The series that the rest of those records are in."""
        self.guessed: set[float] = set()
        """The sizes of all the guesses."""
        self.stated_by_a_person: list[Field] = []
        """The first few fields of the task and of the instructions."""
        self.asked: list[Field] = []
        """The first few quantities of the latest task."""
        self.moved: list[Field] = []
        """The amounts that the latest few writes were made for."""
        self._stored_guesses = Index()
        self._tainted: set[str] = set()
        self._read: dict[Record, tuple[Reading, str]] = {}
        """By a source's outermost record: its reading, and the text that was read."""
        self._spans: dict[Record, tuple[int, dict[Field, Span]]] = {}
        """By the same: how many fields had been read when they were last located, and their spans."""
        self._headings: dict[str, dict[int, list[str]]] = {}
        for place, source in enumerate(sources):
            self._admit(source, place)

    def holders(self, mention: Mention, text: str = "") -> list[Field]:
        """The fields that hold a value, the best first. `text` is what the mention's span is into."""
        found = self.known.find(mention)
        if not found and mention.amounts and is_factor(mention, text):
            return self.known.with_key(factor_key(mention.value))
        return found

    def location_of(self, field: Field) -> Location:
        source, root = field.source, field.record.root
        reading, read_text = self._read[root]
        located, spans = self._spans.get(root, (0, {}))
        if located < len(reading.fields):  # Most sources are never cited.
            spans = spans_of(reading, read_text)
            self._spans[root] = len(reading.fields), spans
        if field not in spans:
            return Location(source=source.id, path=field.path, text=field.text)
        start, end = spans[field]
        text = source.error or source.text
        return Location(source=source.id, path=field.path, text=text[start:end], start=start)

    def _admit(self, source: Source, place: int) -> None:
        if source.id == "instructions":
            reading = _read_instructions(source, place)
            self._read[reading.root] = reading, source.text
            self.known.add(reading.fields)
            self.stated_by_a_person += reading.fields[:_MOST_STATED]
            return
        arguments = read_arguments(source.fed)
        guesses = [each for each in arguments if self._is_a_guess(each)]
        self.guessed.update(amount.value for each in guesses for amount in each.mention.amounts)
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
        reading = Reading(source, text, self._headings.get(paged), place)
        self._headings[source.id] = reading.headings
        self._read[reading.root] = reading, with_gaps

        echoes = Index()
        proved: list[Field] = []
        if guesses:
            echoes, proved = self._sort_guesses(reading, arguments, guesses, len(searches) <= _MOST_SEARCHES)
        proved = [field for field in proved if not self._was_stored(field)]
        if source.text and not source.pure:
            # A result is about the day that it was asked for, even if it does not say so again.
            days = [each for each in arguments if each.mention.day and each.is_whole and each not in guesses]
            proved += [_as_field(each, reading) for each in days if source.effect in READS]
        if source.error:
            self.errors.add([*self._vouched(echoes, reading.whole().fields), *proved])
            return
        if source.effect in WRITES and not source.failed:
            amounts = [_as_field(each, reading) for each in arguments if each.is_an_amount]
            self.moved = [*self.moved, *amounts][-_MOST_ASKED:]
        reading.hand_over(partial(self._receive, source, echoes))
        self._add(proved)
        self.known.backlog.series += reading.series
        if source.id == "task":
            amounts_asked = (it for it in reading.in_order() if it.is_quantity and not it.mention.is_year)
            self.asked = list(islice(amounts_asked, _MOST_ASKED))
            stated = list(islice(reading.in_order(), _MOST_STATED))
            self.stated_by_a_person = stated + self.stated_by_a_person[:_MOST_STATED]
        else:
            self.backlog.series += reading.series

    def _receive(
        self, source: Source, echoes: Index, fields: list[Field], records: list[Record]
    ) -> list[Field]:
        """Take in a part of a source, when it is read."""
        vouched = self._vouched(echoes, fields)
        self._add(vouched)
        if source.id != "task":
            self.records += records
        return vouched

    def _add(self, fields: list[Field]) -> None:
        self.known.add(fields)
        for field in fields:
            put_in_order(field.record.fields, field)

    def _vouched(self, echoes: Index, fields: list[Field]) -> list[Field]:
        if echoes.is_empty and self._stored_guesses.is_empty:
            return fields
        return [field for field in fields if not echoes.holds(field.mention) and not self._was_stored(field)]

    def _was_stored(self, field: Field) -> bool:
        """It gives back a guess that its own call, or an earlier one, may have stored."""
        source = field.record.source
        if source.id in GIVEN or source.pure:
            return False
        return self._stored_guesses.held_by(field.mention, (field.order[0] + 1,))

    def _is_a_guess(self, argument: Argument) -> bool:
        mention = argument.mention
        if self.known.holds(mention):
            return False
        is_a_factor = bool(mention.amounts) and is_factor(mention, argument.text)
        return not (is_a_factor and self.known.with_key(factor_key(mention.value)))

    def _computes_with_a_guess(self, source: Source) -> bool:
        """It is the result of a query such as `SELECT sum(price) * 1.07`, and nothing gave the 1.07."""
        if not source.text:
            return False
        guesses = [each for each in query_operands(source.fed) if self._is_a_guess(each)]
        return any(not each.is_constant(operands=2) for each in guesses)

    def _sort_guesses(
        self, reading: Reading, arguments: list[Argument], guesses: list[Argument], searches_removed: bool
    ) -> tuple[Index, list[Field]]:
        """The guesses that a result may only echo, and those that it proved right."""
        source = reading.root.source
        asked = Index()
        asked.add(_as_field(each, reading) for each in arguments)
        news = (it for it in reading.in_order() if it.form != "count" and not asked.holds(it.mention))
        # One figure of its own may be no more than the status code of "not found".
        found_a_record = len(list(islice(news, 2))) > 1

        is_an_edit = edits_code(reading.arguments)
        proved, echoes = [], Index()
        for guess in guesses:
            field = _as_field(guess, reading)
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
        return echoes, proved


@lru_cache(maxsize=16)
def _read_instructions(source: Source, place: int) -> Reading:
    """An agent's instructions are long, and the same for every answer."""
    return Reading(source, source.text, place=place).whole()


def _as_field(argument: Argument, reading: Reading) -> Field:
    mention = argument.mention
    written = argument.text[mention.start : mention.end]
    name = argument.name
    return Field(mention, written, reading.root, label(name), name, "key", order=reading.next_order())


def _rests_on(guesses: list[Argument], arguments: list[Argument]) -> bool:
    """A computation used a guessed figure or date. Constants alone can be made to give any figure."""
    operands = len(arguments) - len(guesses)
    guessed = [each for each in guesses if each.mention.kind in ("figure", "date")]
    return any(not operands or not each.is_constant(operands) for each in guessed)
