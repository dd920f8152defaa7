"""A write whose result says that it was not made, as a wrapper of an API returns where it might raise."""

import re
from typing import Any

from earnest.provenance.actions import verbs
from earnest.provenance.actions.writes import Write
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.words import Terms, vocabulary, words_of

_LONGEST = 2000
_VERDICTS = ("success", "successful", "succeeded", "ok")
_BAD_STATES = vocabulary("error failed failure declined denied rejected refused")
_OPENS_WITH_A_REFUSAL = re.compile(
    r"\W*(?:error\b(?! \w)|fail(?:ed|ure)(?::| to\b)|(?:cannot|can['’]t|could not|couldn['’]t|unable to) )",
    re.IGNORECASE,
)


def was_refused(write: Write) -> bool:
    """What a shell or the like prints is about its command, and says nothing of the call."""
    text = write.source.text
    if not write.tool.surely_writes or write.tool.is_all_purpose or len(text) > _LONGEST:
        return False
    # To `decline_invite`, or to `set_status(status="failed")`, such a word is the good news.
    asked = write.tool.name_words | words_of(write.source.arguments)
    result = parse_json(text)
    if isinstance(result, dict):
        return _has_bad_news(result, write.tool.verb, asked)
    opening = _OPENS_WITH_A_REFUSAL.match(text)
    return opening is not None and not words_of(opening[0]) & asked


def _has_bad_news(result: dict[str, Any], verb: str, asked: Terms) -> bool:
    verdicts = [result[name] for name in _VERDICTS if isinstance(result.get(name), bool)]
    if verdicts:
        return not all(verdicts)
    has_only_errors = result.get("errors") and not any(result[name] for name in result if name != "errors")
    if (result.get("error") or has_only_errors) and "error" not in asked:
        return True
    state = words_of(str(result.get("status", "")))
    if state and state <= _BAD_STATES - asked:
        return True
    if verb in verbs.CHANGING | verbs.LIGHT:  # {"updated": false} may say that there was no need.
        return False
    # As in {"cancelled": false}, from `cancel_order`.
    return any(value is False and verbs.verb_of(name) == verb for name, value in result.items())
