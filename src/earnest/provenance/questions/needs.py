"""What a question's wording calls for in its query.

A need is told to the model with the question, and looked for in the query afterwards. The wording that is
read is English, and a question in another language has only the needs of its values and years.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from earnest.provenance.questions.question import COSTS, Question
from earnest.provenance.values.units import conversion_between
from earnest.provenance.words import ordered_words, vocabulary, words_of

_QUANTITY = vocabulary("quantity qty units pieces")
_GOODS = vocabulary("sales items products parts units goods stock tickets")
_PLANS = vocabulary("forecast predicted planned plan due expected scheduled expiry renewal")
_NO_QUERY = r"(?!)"
_RISES = r"change[ds]?|increased?|rise|rose|grow|grew|growth|go up|went up|improved?"
_FALLS = r"decreased?|fall|fell|drop(?:ped)?|declined?|go down|went down|shrink|shrank"
_SPAN = r".*?\b(?:from|between) (?P<first>.{1,40}?) (?:to|and) (?P<second>[^?,.]{1,40})"


@dataclass(frozen=True)
class Need:
    advice: str
    sign: str = ""
    """A pattern that a query which heeds the advice has. Without one, any query will do."""

    def is_met_by(self, sql: str) -> bool:
        return re.search(self.sign, sql, re.IGNORECASE | re.DOTALL) is not None


def needs_of(question: Question) -> list[Need]:
    return [need for read in _READERS for need in read(question)]


def _values(question: Question) -> Iterator[Need]:
    for column, value in {value.lower(): (column, value) for column, value in question.values_named}.values():
        # A query that ranks the values of the column need not spell them out, nor one that keeps the rest.
        is_optional = _is_a_choice(question) or question.has(r"not|other than|except|excluding|\w+n't")
        sign = "" if is_optional else re.escape(value.replace("'", "''"))
        yield Need(f"'{value}' is in \"{column.name}\" of {column.table}.", sign)


def _ranking(question: Question) -> Iterator[Need]:
    if _is_a_choice(question):
        yield Need("Select the name of the one that wins: group by it, order and take the first.")
        return
    asks_which = re.match(r"(?:(?:on|in|at|for|from) )?(?:which|who|what|where)\b", question.text, re.I)
    is_of_groups = question.has(r"(?<!at )(?:most|least)(?! (?:recent|expensive))|fewest")
    is_of_groups = is_of_groups or question.has(
        r"(?:\w+est|best|worst) (?:\w+ )?(?:total|average|overall|mean)"
    )
    if asks_which and is_of_groups and not question.has(r"single|individual|^what(?: is|'s| was) the"):
        advice = "Use GROUP BY, then ORDER BY each group's sum, count or avg, and LIMIT 1."
        yield Need(advice, r"\A(?=.*\bgroup\s+by\b).*\b(?:sum|count|avg|median)\s*\(")


def _is_a_choice(question: Question) -> bool:
    """As in "Do members or guests spend more?"."""
    is_either = question.has(r"^(?:do|does|did|is|are|was|were|which|who)\b.* or")
    return bool(is_either and question.has(r"more|less|fewer|better|worse|\w{3,}er"))


def _change(question: Question) -> Iterator[Need]:
    rise, fall = question.has(rf"(?:{_RISES})\b{_SPAN}"), question.has(rf"(?:{_FALLS})\b{_SPAN}")
    span = rise or fall
    if not span:
        return
    first, second = f"({span['first']})", f"({span['second']})"
    change = f"{second} - {first}" if rise else f"{first} - {second}"
    if question.has(r"percent\w*") or "%" in question.text:
        yield Need(f"Compute 100 * ({change}) / {first}, each with its own FILTER.", "/")
    else:
        yield Need(f"Compute {change}, in that order, each with its own FILTER.", "-")


def _rate(question: Question) -> Iterator[Need]:
    rate = question.has(r"(\w+) per (\w+)")
    if not rate:
        return
    # A column may be that rate already, as a "monthly fee" is.
    says_a_rate = re.compile(
        rf"/|(?i:(?<![a-z])per(?![a-z])|{re.escape(rate[2])}ly|daily|annual)|[a-z]Per[A-Z]"
    )
    if not any(says_a_rate.search(column.name) for column in question.columns):
        yield Need(f'"{rate[0]}" is one divided by the other.', r"/|\bavg\s*\(|\bgroup\s+by\b")


def _unit(question: Question) -> Iterator[Need]:
    asked = question.has(r"(?:how many(?: more| fewer| total)?|in) (\w+)")
    if not asked or any(words_of(asked[1]) & words_of(column.name) for column in question.columns):
        return
    for column in question.columns:
        for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column.name)[-1:]:
            step = conversion_between(word.lower(), asked[1].lower())
            if step:
                name = re.escape(column.name)
                yield Need(f'In {asked[1]}, it is "{column.name}" {step}.', rf"[*/]|\A(?!.*{name})")


def _shortfall(question: Question) -> Iterator[Need]:
    compared = question.has(r"how (?:many|much) (?:fewer|less|lower|cheaper)\b.* than ([^?,.]{1,40})")
    if compared:
        yield Need(f"Start from ({compared[1]}), and subtract the other.", "-")


def _what_is_counted(question: Question) -> Iterator[Need]:
    """It is a column's figures, the things of which a row has several, or else the rows."""
    counted = question.has(r"(?:how many|number of) (?:more |fewer )?(\w+)")
    if not counted or question.has("different|distinct|unique"):
        return
    noun = words_of(counted[1])
    numbers = [column for column in question.columns if column.is_a_number and not column.is_a_key]
    same = [column for column in numbers if column.name.lower() == counted[1].lower()]
    quantities = [column for column in numbers if words_of(column.name) & _QUANTITY]
    things = {word for _, value in question.values_named for word in ordered_words(value)} | {"unit", "item"}
    is_a_table = any(noun & words_of(column.table) for column in question.columns)
    # The rows of a table of sales may each be for several.
    is_a_figure = any(noun & words_of(column.name) for column in numbers) or (quantities and noun & _GOODS)
    if same:
        yield Need(
            f'The {counted[1]} are in "{same[0].name}", so do not count rows.', re.escape(same[0].name)
        )
    elif len(quantities) == 1 and noun & things and not is_a_table:
        yield Need(f'The number of things is sum("{quantities[0].name}").', re.escape(quantities[0].name))
    elif is_a_table and not is_a_figure:
        yield Need(f"The number of {counted[1]} is a count.", r"\bcount\s*\(|\bsum\s*\((?:1|case\b)")


def _quarter(question: Question) -> Iterator[Need]:
    ordinals = ["first", "second", "third", "fourth"]
    named = re.findall(rf"\bQ([1-4])\b|\b({'|'.join(ordinals)}) quarter\b", question.text, re.IGNORECASE)
    if any(column.years for column in question.columns):
        for digit, ordinal in named:
            quarter = int(digit) if digit else ordinals.index(ordinal.lower()) + 1
            yield Need(f"Quarter {quarter} is months {3 * quarter - 2} to {3 * quarter}.")


def _age(question: Question) -> Iterator[Need]:
    for column in question.columns:
        if question.has("youngest|oldest") and words_of(column.name) & vocabulary("born birth birthday dob"):
            yield Need(f'The youngest has the latest "{column.name}", and the oldest the earliest.')


def _beyond_the_tables(question: Question) -> Iterator[Need]:
    """What is most often asked of tables that cannot tell, and then answered with a column that is near."""
    unknown = words_of(" ".join(question.unknown_words))
    if unknown & vocabulary("profit margin profitable") and not question.headings & COSTS:
        yield Need("Profit needs costs, which no column records.", _NO_QUERY)
    elif (
        unknown & vocabulary("earn earned money revenue income cost price paid pay")
        and not question.has_money
    ):
        yield Need("No column seems to record money.", _NO_QUERY)
    if question.has("^why") and not question.headings & vocabulary("reason cause note comment why"):
        yield Need("No column records a reason.", _NO_QUERY)
    if question.has(r"forecast|predict|will\b.*\bnext") and not question.headings & _PLANS:
        yield Need("The tables record only what has happened.", _NO_QUERY)


_READERS: tuple[Callable[[Question], Iterator[Need]], ...] = (
    _values,
    _ranking,
    _change,
    _rate,
    _unit,
    _shortfall,
    _what_is_counted,
    _quarter,
    _age,
    _beyond_the_tables,
)
