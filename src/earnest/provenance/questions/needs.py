"""What a question's wording calls for in its query.

A need is told to the model with the question, and looked for in the query afterwards. The wording that is
read is English, and a question in another language has only the needs of its values and years.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from earnest.provenance.questions.question import Question
from earnest.provenance.values.units import conversion_between
from earnest.provenance.words import ordered_words, vocabulary, words_of

_QUANTITY = vocabulary("quantity qty units pieces")
_COSTS = vocabulary("cost cogs expense spend spent wholesale purchase buy outgoing debit net")
_MONEY = _COSTS | vocabulary(
    """price fee fare charge amount total revenue sales income takings pay paid payment salary wage rent rate
    value tip bill budget balance credit profit donation premium gross usd eur gbp dollars euros pounds"""
)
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
        yield Need(advice, r"\bgroup\s+by\b")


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
    is_a_column = any("per" in words_of(column.name) or "/" in column.name for column in question.columns)
    if rate and not is_a_column:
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


def _quantity(question: Question) -> Iterator[Need]:
    """Rows are orders, say, and each is for several things."""
    counted = question.has(r"(?:how many|number of) (?:more |fewer )?((?:\w+ ?){1,2})")
    if not counted or question.has("different|distinct|unique"):
        return
    things = {word for _, value in question.values_named for word in ordered_words(value)} | {"unit", "item"}
    for column in question.columns:
        is_rows = words_of(counted[1]) & words_of(column.table) and not question.has(r"number of \w+ \w+ed")
        if words_of(column.name) & _QUANTITY and words_of(counted[1]) & things and not is_rows:
            yield Need(f'The number of things is sum("{column.name}").', re.escape(column.name))
            return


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
    has_currency = any(re.search(r"[$€£¥₹]", column.name) for column in question.columns)
    has_money = has_currency or question.headings & _MONEY
    if unknown & vocabulary("profit margin profitable") and not question.headings & _COSTS:
        yield Need("Profit needs costs, which no column records.", _NO_QUERY)
    elif unknown & vocabulary("earn earned money revenue income cost price paid pay") and not has_money:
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
    _quantity,
    _quarter,
    _age,
    _beyond_the_tables,
)
