"""Terms: the stems, ids, years and months by which a sentence can name a record or a field."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from earnest.provenance.mentions.dates import MONTH_NAME, month_number
from earnest.provenance.mentions.mention import Mention
from earnest.support.similarity import stem

Terms = frozenset[str]

_WORD = re.compile(r"[A-Z]{2,}s\b|[A-Z]+(?![^\W\d_A-Z])|[^\W\d_][^\W\d_A-Z]*")
_MONTH = re.compile(MONTH_NAME)
_LONGEST_WORD = 40
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about also an and any are as at be been being but by can could d did do does for from had has
        have he her here his how i if in into is it its ll m me my of on or our re s she should so t than that
        the their them then there these they this those to us ve was we were what when where which who whom
        whose why will with would you your""",
    )
)

NEGATION = re.compile(r"\b(?:not|no|never|none|neither|nor|nothing|cannot|without)\b|n['’]t\b|\bnon-", re.I)
CONDITION = re.compile(
    r"\b(?:if|unless|whether|once|when|whenever|until|after|before|assuming|suppose|in case|as soon as)\b",
    re.I,
)
FAILURE = re.compile(
    r"""\b(?:fail\w*|declin\w+|denied|refus\w+|reject\w+|unable|unsuccessful|cannot|errors?|unfortunately
           |insufficient|invalid|unavailable|blocked|timed\ out
           |(?:an?|some)\ (?:\w+\ )?(?:issue|problem)|not)\b
        |n['’]t\b""",
    re.IGNORECASE | re.VERBOSE,
)
QUOTED = re.compile(r"(?<![\w\"])[\"“](?P<words>[^\"“”\n]{1,1000}+)[\"”]")
CLAUSE_BREAK = re.compile(r"[,;](?=\s)|\s(?=(?:and|but|while|whereas|so|against|versus|vs)\b)|\s[-–—]\s|—")
SENTENCE_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:[Mm]r|Ms|Dr|St|vs|No))(?<!\.[a-z])[.!?][\"”’)*]*+\s++(?![a-z]++\s)|[。！？\n]"
)


def ordered_words(text: str) -> list[str]:
    """The stems of a text's words, less the commonest. `unitPrice` and `unit_price` are two words each."""
    return [term for term in map(_term, _WORD.findall(text)) if term]


def words_of(text: str) -> Terms:
    return frozenset(ordered_words(text))


@lru_cache(maxsize=16384)
def _term(word: str) -> str:
    if len(word) == 1 and word.isupper() and word != "I":  # As in "Plan A".
        return word
    if word.lower() in _STOP_WORDS or len(word) > _LONGEST_WORD:
        return ""
    if _MONTH.fullmatch(word):
        return f"month:{month_number(word)}"
    return stem(word.lower())


def vocabulary(words: str) -> Terms:
    """The stems of a list of words, for comparing with a sentence's terms."""
    return frozenset(stem(word) for word in words.split())


def shape_of(value: str) -> str:
    """What ids of one sort have in common: A-101 and b-202 are both `a-999`."""
    return re.sub(r"\d", "9", re.sub("[a-z]", "a", value.lower().lstrip("#")))


def terms_of(mentions: Iterable[Mention]) -> Terms:
    """The terms by which these mentions may name a record. An amount of money or a percentage names none."""
    return frozenset(term for mention in mentions for term in _terms(mention))


def _terms(mention: Mention) -> Iterator[str]:
    if mention.is_year:
        yield f"year:{mention.integer}"
    elif mention.day:
        year, month, day = mention.day
        if year:
            yield f"year:{year}"
        if month:
            yield f"month:{month}"
        if day:
            yield f"day:{month}-{day}"
    elif mention.integer and not mention.minor:
        yield f"id:#{mention.integer}"
    elif mention.kind != "figure":
        yield mention.needs[0]


def is_period(term: str) -> bool:
    return term.startswith(("year:", "month:", "day:")) or term in ("id:q1", "id:q2", "id:q3", "id:q4")
