"""Telling the literals that a program was given from those that its author made up."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from earnest.core.claims import Source
from earnest.provenance.code import is_code
from earnest.provenance.lookup import Lookup, mentions_in
from earnest.provenance.mentions.operators import is_factor
from earnest.provenance.programs.constants import Constants, is_power_of_ten
from earnest.provenance.programs.graph import Literal, Origins
from earnest.provenance.programs.idioms import Roles
from earnest.provenance.queries import bounds_and_operands, is_query
from earnest.support.lazy import lazy

_FORMAT_FIELD = re.compile(r"\{[^{}]{0,40}\}|%[-+0#]?\d{0,2}(?:\.\d{1,2})?[dfseg]")
_START_OR_END_OF_A_MONTH = re.compile(r"(\d{4})-\d\d(?:-(?:01|28|29|30|31))?")


@dataclass(frozen=True)
class Invented:
    """A figure, date, id or URL in a program that comes from nowhere."""

    text: str
    line: int

    def __str__(self) -> str:
        return f"{self.text} (line {self.line})"


class Literals:
    """Judges a program's literals by what its author knew.

    `known` are the sources from before the program was written. `results` are those of its own calls, which
    its author had not seen. `vocabulary` is other text that may name units, such as the tools' descriptions.
    """

    def __init__(self, known: Sequence[Source], results: Sequence[Source], vocabulary: str) -> None:
        self._known, self._results = known, results
        self._given = "\n".join(source.text for source in known if source.id in ("task", "instructions"))
        self._given_digits = set(re.findall(r"(?<![\d.])0*(\d{1,15})(?!\.?\d)", self._given))
        self._asked = Constants(self._given)
        self._vocabulary = vocabulary
        self._roles: dict[ast.Module, tuple[Roles, Constants]] = {}

    def invented(self, origins: Origins) -> list[Invented]:
        """What is made up among the literals that flow into a value."""
        found: list[Invented] = []
        for literal in origins.literals:
            value = literal.node.value
            if isinstance(value, int | float):
                is_honest = self._is_known(literal, value) or self._is_idiom(literal, value, origins)
                texts = [] if is_honest else [str(value)]
            else:
                texts = self._invented_in_text(literal, str(value))
            found += [Invented(text, literal.node.lineno) for text in texts]
        return list(dict.fromkeys(found))

    @lazy
    def _before(self) -> Lookup:
        return Lookup(self._known)

    @lazy
    def _after(self) -> Lookup:
        return Lookup([*self._known, *self._results])

    def _context(self, literal: Literal) -> tuple[Roles, Constants]:
        tree = literal.tree
        if tree not in self._roles:
            words = Constants(f"{self._given} {self._vocabulary} {ast.unparse(tree).replace('%', ' ')}")
            self._roles[tree] = Roles(tree), words
        return self._roles[tree]

    def _lookup_for(self, literal: Literal) -> Lookup:
        """A guess that a record is equal to something is borne out by the record, if it is right."""
        roles, _ = self._context(literal)
        return self._after if roles.is_matched(literal.node) else self._before

    def _is_known(self, literal: Literal, number: float) -> bool:
        if str(number) in self._given_digits:
            return True
        if number >= 1e30:
            return False
        lookup = self._lookup_for(literal)
        if _holds(lookup, number):
            return True
        roles, _ = self._context(literal)
        if not roles.is_factor(literal.node):
            return False
        # A rate of 19% may be written as 0.19, or with the whole as 1.19, 0.81 or 119.
        if lookup.source_of_factor(number) or (number > 2 and lookup.source_of_factor(number / 100)):
            return True
        return number < 2 and not float(number).is_integer() and _holds(lookup, abs(1 - number))

    def _is_idiom(self, literal: Literal, number: float, origins: Origins) -> bool:
        # Idioms alone can be made to give any figure.
        if not (origins.has_data or self._given_digits):
            return False
        roles, words = self._context(literal)
        if roles.is_part_of_a_formula(literal.node) or self._asked.names(number):
            return True
        if number in (0, 1):
            return False
        if self._asked.restates(number):
            return True
        if roles.is_factor(literal.node):
            return is_power_of_ten(number) or words.converts(number) or _halves_a_length(roles, literal)
        return self._asked.converts(number) and not isinstance(roles.parent(literal.node), ast.Assign)

    def _invented_in_text(self, literal: Literal, text: str) -> list[str]:
        roles, words = self._context(literal)
        if is_query(text):
            text = bounds_and_operands(text)
        elif is_code(text) or (roles.is_dict_key(literal.node) and text.isidentifier()):
            return []
        if self._bounds_a_given_year(text):
            return []
        text = _FORMAT_FIELD.sub(" ", text)
        invented = []
        for mention in mentions_in(text):
            written = text[mention.start : mention.end]
            if mention.minor or mention.kind == "path" or self._lookup_for(literal).source_of(mention):
                continue
            if mention.kind == "figure":
                number = mention.amounts[0].value
                if is_factor(mention, text) and self._is_a_rate_or_a_unit(number, words):
                    continue
                if self._asked.names(number) or self._asked.restates(number):
                    continue
                if number in (0, 1) or written.lstrip("0") in self._given_digits:
                    continue
            invented.append(written)
        return invented

    def _is_a_rate_or_a_unit(self, factor: float, words: Constants) -> bool:
        return bool(
            is_power_of_ten(factor) or words.converts(factor) or self._before.source_of_factor(factor)
        )

    def _bounds_a_given_year(self, text: str) -> bool:
        """A year or a month in the task is often written as its first and last days."""
        bound = _START_OR_END_OF_A_MONTH.fullmatch(text)
        return bound is not None and bool({bound[1], str(int(bound[1]) - 1)} & self._given_digits)


def _holds(lookup: Lookup, number: float) -> bool:
    # So many places leave no room for a figure that only rounds to this one.
    return any(lookup.source_of(mention) for mention in mentions_in(f"{number:.9f}"))


def _halves_a_length(roles: Roles, literal: Literal) -> bool:
    parent = roles.parent(literal.node)
    return literal.node.value == 2 and parent is not None and "len(" in ast.unparse(parent)
