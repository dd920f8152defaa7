"""A question about tables, read beside the description of those tables that the model is shown."""

import re
from dataclasses import dataclass
from functools import cached_property

from earnest.provenance.words import Terms, ordered_words, vocabulary, words_of

_TABLE = re.compile(r"^Table (.+?) has (.*)$", re.MULTILINE)
_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_COLUMN = re.compile(
    rf'"(?P<name>(?:[^"]|"")++)" ?(?P<type>\w++(?: \w++)*+(?:\([\d, ]++\))?)?'
    rf"""(?: \((?P<held>(?:{_TEXT}|\([^()]*+\)|[^()'"])*+)\))?"""
)
_YEARS = re.compile(r"(\d{4})-\d\d-\d\d[^,]*? to (\d{4})-\d\d-\d\d[\d :.+-]*")
_NUMBER_TYPE = re.compile("DOUBLE|INT(?!ERVAL)|REAL|NUMERIC|DECIMAL|FLOAT", re.IGNORECASE)
_KEY = re.compile(r"(?i:(?:^|[\W_])(?:id|no|number|code|ref|key|sku))$|[a-z](?:I[Dd]|No|Code|Ref)$")
_LONGEST_QUESTION = 1000
FLAGS = ("yes", "no", "y", "n", "true", "false")

# Words that any question may use, whatever its tables are about.
_PLAIN_WORDS = vocabulary(
    """how many much number count total sum altogether overall combined together average mean median typical
    typically maximum minimum max min top bottom most least more less fewer fewest greater higher lower larger
    smaller bigger longer shorter further better worse best worst first last second third fourth percent
    percentage share proportion fraction ratio difference gap range change increase decrease rise rose fall
    fell drop grow grew minus plus subtract add times divide per each every all both either neither only just
    over under above below between before after during since until within through across up down out off
    inclusive include including included exclude excluding not no never ever once twice single different
    distinct unique same other compare compared versus vs day week month quarter year date weekend weekday
    monday tuesday wednesday thursday friday saturday sunday half one two three four five six seven eight nine
    ten hundred thousand million amount value figure row record entry item unit name list show tell give find
    please know want need get got take took taken make made go went gone come came put bring brought place
    second minute hour tonne kilo kilogram gram kilometre kilometer metre meter mile litre liter hectare
    euro dollar pound old young tall short heavy light big large small cheap expensive high low early late
    earlier later recent recently busy popular common frequent fast slow good bad poor people person
    thing something anything everything stuff look log keep kept run ran done doing handle actually really
    someone anyone roughly currently already own
    left far long often usually exactly still happen use file table data sheet column whole entire let"""
)
COSTS = vocabulary("cost cogs expense spend spent wholesale purchase buy outgoing debit net")
_MONEY = COSTS | vocabulary(
    """price fee fare charge amount total revenue sales income takings pay paid payment salary wage rent rate
    value tip bill budget balance credit profit donation premium gross usd eur gbp dollars euros pounds"""
)
_FUNCTION_WORDS = re.compile(r"\b(?:the|what|which|who|how|when|where|why|is|was|of|did)\b", re.IGNORECASE)
_EDGES = re.compile(r"\b(?:start|beginning|end) of\b")
_SHORTEST_PREFIX = 3


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    values: tuple[str, ...]
    """Its commonest texts."""
    years: range | None
    """The years that its dates span, if the description says so of all its rows."""
    has_times: bool
    is_a_number: bool

    @property
    def is_a_key(self) -> bool:
        return _KEY.search(self.name) is not None


class Question:
    def __init__(self, text: str, description: str) -> None:
        self.text = text[:_LONGEST_QUESTION]
        self.columns = [
            _column(table, found)
            for table, columns in _TABLE.findall(description)
            for found in _COLUMN.finditer(columns)
        ]

    def has(self, pattern: str) -> re.Match[str] | None:
        return re.search(rf"\b(?:{pattern})\b", self.text, re.IGNORECASE)

    @property
    def is_english(self) -> bool:
        return _FUNCTION_WORDS.search(self.text) is not None

    @cached_property
    def words(self) -> Terms:
        return words_of(self.text)

    @cached_property
    def values_named(self) -> list[tuple[Column, str]]:
        """The texts in the tables that the question names, as "kettles" names 'Kettle'."""
        listed = [(column, value) for column in self.columns for value in column.values]
        named = [(column, value) for column, value in listed if self.names(value)]
        # "Old Town" names the station, and not also the district 'Town'.
        texts = {value.lower() for _, value in named}
        return [
            (column, value)
            for column, value in named
            if not any(value.lower() in other and value.lower() != other for other in texts)
            and not self._is_a_heading(value)
        ]

    def names(self, value: str) -> bool:
        if value.lower() in FLAGS or len(value) < 2:
            return False
        if any(map(str.isdigit, value)):
            return self.has(re.escape(value)) is not None
        words = " ".join(ordered_words(value))
        return bool(words) and f" {words} " in f" {' '.join(ordered_words(self.text))} "

    def names_heading(self, column: Column) -> bool:
        """A heading such as "total" or "year" is a word of many questions that are not about it."""
        is_a_table = any(words_of(column.name) <= words_of(each.table) for each in self.columns)
        return self.names(column.name) and not is_a_table and not words_of(column.name) <= _PLAIN_WORDS

    def _is_a_heading(self, value: str) -> bool:
        """The word may as well mean a table, a column or an operation, so it need not pick rows."""
        return words_of(value) <= self.headings | _PLAIN_WORDS

    @cached_property
    def unknown_words(self) -> list[str]:
        """Its words that the tables do not have. A name is none: it may be a value that is not listed."""
        if not self.is_english:
            return []  # In another language, every word would be one.
        known = self.headings | words_of(" ".join(value for each in self.columns for value in each.values))
        if self.has_money:
            known |= vocabulary("cost spend spent money worth")
        unknown = []
        for word in re.findall(r"(?<![\w'’])[a-z]{3,}\b(?!['’]t)", _EDGES.sub(" ", self.text)):
            stems = words_of(word) - _PLAIN_WORDS
            if stems and not word.endswith("est") and not any(_is_like(stem, known) for stem in stems):
                unknown.append(word)
        return list(dict.fromkeys(unknown))

    @cached_property
    def unknown_names(self) -> list[str]:
        """Its words with a capital that are in no heading, and in no value that is listed."""
        known = self.headings | words_of(" ".join(value for each in self.columns for value in each.values))
        names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b", self.text) if self.is_english else []
        return [
            name for name in names if not all(_is_like(stem, known) for stem in words_of(name) - _PLAIN_WORDS)
        ]

    @property
    def has_money(self) -> bool:
        has_currency = any(re.search(r"[$€£¥₹]", column.name) for column in self.columns)
        return has_currency or bool(self.headings & _MONEY)

    @cached_property
    def headings(self) -> Terms:
        return words_of(" ".join(f"{column.table} {column.name}" for column in self.columns))


def _is_like(stem: str, known: Terms) -> bool:
    """Whether it is one of these stems, or a longer or shorter form of one, as "temp" is of "temperature"."""
    if stem in known or stem.startswith("month:"):
        return True
    forms = (other for other in known if min(len(other), len(stem)) >= _SHORTEST_PREFIX)
    return any(stem.removeprefix("un").startswith(other) or other.startswith(stem) for other in forms)


def _column(table: str, found: re.Match[str]) -> Column:
    held = found["held"] or ""
    years = _YEARS.fullmatch(held)
    return Column(
        table,
        found["name"].replace('""', '"'),
        values=tuple(text[1:-1] for text in re.findall(_TEXT, held)),
        years=range(int(years[1]), int(years[2]) + 1) if years else None,
        has_times=re.search(r"-\d\d[ T]\d\d:\d\d", held) is not None,
        is_a_number=_NUMBER_TYPE.search(found["type"] or "") is not None,
    )
