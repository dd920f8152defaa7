"""Recognising credentials: by their shape, by the name that they are given, and in the environment."""

import re
from collections.abc import Iterator

MIN_LENGTH = 8
MARK = "[redacted:"
"""What starts the placeholder of a secret that has been hidden."""
Span = tuple[int, int]

_PIECE = 500_000
"""A search holds Python's global lock to its end, so a long text is searched a piece at a time."""
_BEFORE, _AFTER = 4000, 64_000
"""How much of the text around a piece is searched with it, for a secret's name and for its end."""


def _word(start: str, rest: str) -> re.Pattern[str]:
    """Match at the start of a word, or after a JSON escape. A literal comes first, as `re` seeks it fast."""
    return re.compile(rf"{start}(?:(?<![\w-]{start})|(?<=\\[nrt]{start})){rest}", re.ASCII)


_BREAK = r"(?:\s|\\{1,2}[rn])"
_RANDOM = r"(?=[\w-]{0,60}?[A-Z0-9][a-z]*+[A-Z0-9])"
# Each shape is sought only in text that has its clue. The secret is the last group, or else the whole match.
_SHAPES = [
    ("-", _word("sk-", _RANDOM + r"[\w-]{20,}")),
    ("-", _word("nvapi-", r"[\w-]{20,}")),
    ("-", _word("tvly-", r"[\w-]{20,}")),
    ("-", _word("glpat-", r"[\w-]{20,}")),
    ("x", _word("xox", r"[abeprs]-\d[\w-]{10,}")),
    ("_", _word("gh", r"[opsur]_[A-Za-z0-9]{30,}")),
    ("_", _word("github_pat_", r"\w{30,}")),
    ("_", _word("hf_", r"[A-Za-z0-9]{30,}")),
    ("_", _word("gsk_", r"[A-Za-z0-9]{30,}")),
    ("_", _word("npm_", r"[A-Za-z0-9]{36,}")),
    ("_", _word("sk_", r"(?:live|test)_[A-Za-z0-9]{16,}")),
    ("I", _word("A", r"(?:[KS]IA[A-Z0-9]{16}\b|Iza[\w-]{35,})")),
    ("J", _word("eyJ", r"[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]*")),
    ("@", re.compile(r"""://[^\s:/@"'\\\[]{0,200}+:(?![$<{*%]\D)([^\s/"\\\[]{1,200})@(?=[\w\[])""")),
    (
        "Y",
        re.compile(
            rf"PRIVATE KEY(?: BLOCK)?-----{_BREAK}*+"
            rf"((?:[\w-]{{1,20}}: [\w ,.-]{{1,80}}+{_BREAK}++){{0,3}}+"
            rf"[A-Za-z0-9+/=]{{16,}}+(?:{_BREAK}++(?:[A-Za-z0-9+/=]{{16,}}+|[A-Za-z0-9+/=]++(?={_BREAK}*+-----)))*+)"
        ),
    ),
]

# These are sought in lower case, and what they find is judged by the name in front of it.
_ASSIGNED = (
    r"""(?:\\{0,3}["'])?\]?[ \t]{0,8}(?::=|=>|=|:)[ \t]{0,8}"""
    r"""(?:\\{0,3}["'](?![,:\]}])(?P<quoted>[^\s"'\\]{8,}+)|(?P<bare>[^\s"'`\\,;&<>(){}\[\]]{8,}+)(?P<code>[(\[])?)"""
)
_ASSIGNMENTS = [re.compile(name + _ASSIGNED) for name in ("key", "token", "secret", "passw(?:or)?d")]
_AUTHORIZATIONS = [
    _word("bearer ", r"([\w.~+/-]{16,}+=*)"),
    re.compile(r"""authorization[\\"']{0,4}[:=] ?[\\"']{0,4}(?:basic|token) ([\w+/-]{12,}+=*)""", re.ASCII),
]
_SECRET_NAME = re.compile(
    r"(?:(?:api|access|secret|private|auth|account|license|signing|encryption|subscription|master)[_-]?key"
    r"|(?-i:[A-Z0-9]_KEY)|token|secret|passw(?:or)?d)$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"page|next|prev|cursor|continuation|sync|idempotency|public|publishable|cache|primary|partition|sort|gpg",
    re.IGNORECASE,
)
_SECRET_VARIABLE = re.compile(r"(?:(?:^|_|API)KEYS?|TOKEN|SECRETS?|PASSW(?:OR)?D|PASSPHRASE|_PASS)(?:_|\d*$)")
_ABOUT_A_SECRET = re.compile(r"_(?:FILE|PATH|DIR|NAME|ID|URL|URI|ENDPOINT|HEADER|TYPE|PREFIX|ENV|MODEL)$")
_PATH_OR_NUMBER = re.compile(r"[~.]{0,2}/(?:[a-z._-]+/.*|[a-z._-]*)|[A-Za-z]:\\.*|\w+://.*|[-+\d.eE]+")
_IDENTIFIER = re.compile(r"[A-Za-z_.]++\d{0,3}+[A-Za-z_.]*+")


def is_secret_variable(name: str, value: str) -> bool:
    """Whether an environment variable holds a secret."""
    name = name.upper()
    if not _SECRET_VARIABLE.search(name) or _ABOUT_A_SECRET.search(name) or _HARMLESS_NAME.search(name):
        return False
    return not is_plain_word(value) and not _PATH_OR_NUMBER.fullmatch(value)


def is_plain_word(value: str) -> bool:
    """Whether it is like the password "postgres", which if hidden would blot out that word everywhere."""
    is_one_case = value.islower() or value.isupper()
    return len(value) < 12 and value.replace("_", "").isalpha() and is_one_case


def find(text: str) -> Iterator[Span]:
    """Where the text holds what looks like a secret."""
    if len(text) <= _PIECE:
        return _find(text)
    return (span for start in range(0, len(text), _PIECE) for span in _find_in_piece(text, start))


def _find_in_piece(text: str, start: int) -> list[Span]:
    """The secrets that start in it."""
    first, last = max(0, start - _BEFORE), start + _PIECE + _AFTER
    while True:
        spans = [(first + begin, first + end) for begin, end in _find(text[first:last])]
        spans = [span for span in spans if start <= span[0] < start + _PIECE]
        if last >= len(text) or all(end < last - _BEFORE for _, end in spans):
            return spans
        last += last - first  # One may go on further.


def _find(text: str) -> Iterator[Span]:
    for clue, shape in _SHAPES:
        if clue in text and shape.search(text):
            yield from (found.span(found.lastindex or 0) for found in shape.finditer(text))
    lower = text.replace("İ", "i").lower()  # The one letter whose lower case is longer.
    for shape in _AUTHORIZATIONS:
        for found in shape.finditer(lower):
            if _is_random(text[found.start(1) : found.end(1)]):
                yield found.span(1)
    if "=" in text or ":" in text:
        yield from _assigned_secrets(text, lower)


def _assigned_secrets(text: str, lower: str) -> Iterator[Span]:
    """Where a secret follows its name, as in `api_key = ...`."""
    for shape in _ASSIGNMENTS:
        for found in shape.finditer(lower):
            if found["code"]:
                continue
            is_quoted = bool(found["quoted"])
            start, end = found.span("quoted" if is_quoted else "bare")
            if is_secret(_name_at(text, found.start()), text[start:end], quoted=is_quoted):
                yield start, end


def _name_at(text: str, position: int) -> str:
    """The whole name, of which a word such as `key` starts at `position`."""
    before = re.split(r"\\[nrt]|[^\w-]", text[max(position - 40, 0) : position])[-1]
    return before + re.split(r"\W", text[position : position + 10])[0]


def is_secret(name: str, value: str, *, quoted: bool) -> bool:
    """Whether a value that is given this name is a credential, and not code, a reference or an id."""
    if not _SECRET_NAME.search(name) or _HARMLESS_NAME.search(name) or MARK in value:
        return False
    if value.startswith(("$", "{", "<", "%", "*", "=")) or _PATH_OR_NUMBER.fullmatch(value) or " " in value:
        return False
    if name.lower().endswith(("password", "passwd")) and (quoted or name.isupper()):
        return not re.fullmatch(r"[A-Za-z_.]+", value) or _is_random(value)
    if name.isupper() and not quoted:
        return not _IDENTIFIER.fullmatch(value) or _is_random(value) or value.isalnum() != value.isalpha()
    return len(value) >= 12 and _is_random(value)


def _is_random(value: str) -> bool:
    """Whether a value mixes letters with digits, or one case with the other, as keys do and words do not."""
    sample = value[:200]
    numbers = re.findall(r"\d+", sample)
    return (
        len(numbers) > 1
        or any(len(number) > 3 for number in numbers)
        or (bool(numbers) and not _IDENTIFIER.fullmatch(sample))
        or len(re.findall(r"[a-z][A-Z]", sample)) * 5 > len(sample)
    )
