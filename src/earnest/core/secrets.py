"""Keeping secrets out of the journal, and so out of prompts, logs and pages."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from earnest.core.errors import ToolError

MIN_LENGTH = 8
_MOST_INNOCENT, _LONGEST_INNOCENT = 256, 4000
_MARK = "[redacted:"
_PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{6}\]")
_registered: set[str] = set()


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
_SEALED_FIELD = re.compile("signature|encrypted", re.IGNORECASE)


def register_secret(value: str | None) -> None:
    """Hide this value in every run of this process from now on. One too short to be a secret is ignored."""
    if value and len(value := value.strip()) >= MIN_LENGTH:
        _registered.add(value)


class Redactor:
    """Swaps secrets for placeholders that are stable within a run, and swaps them back for its tools."""

    def __init__(self, salt: str) -> None:
        self._salt = salt
        self._hidden: dict[str, str] = {}
        self._spellings: list[tuple[str, str]] = []
        self._sources = (-1, -1)
        self._innocent: set[str] = set()
        """Texts lately found to hold no secret. Field names come back at every step, and a result twice."""

    def hide(self, text: str) -> str:
        """The text without its secrets: the same object if it has none."""
        self._known()
        return self._in_text(text)

    def hide_in(self, data: Any) -> Any:
        """Hide secrets throughout JSON data, except in what a provider signed or encrypted."""
        self._known()
        return self._in_data(data, False)

    def restore(self, data: Any) -> Any:
        """Put the secrets back into JSON data."""
        if isinstance(data, str):
            return _PLACEHOLDER.sub(self._secret, data) if _MARK in data else data
        if isinstance(data, list | tuple):
            return [self.restore(item) for item in data]
        if isinstance(data, dict):
            return {self.restore(name): self.restore(item) for name, item in data.items()}
        return data

    def _in_text(self, given: str) -> str:
        if len(given) < MIN_LENGTH or given in self._innocent:
            return given
        text, innocent = given, self._innocent
        for spelling, secret in self._spellings:
            if spelling in text:
                text = text.replace(spelling, self._placeholder(secret))
        # Hiding one secret can lay bare the start of another that touches it.
        for _ in range(4):
            if not (spans := sorted(_find(text))):
                break
            text = self._cover(text, spans)
        if text is given and len(text) <= _LONGEST_INNOCENT:
            if len(innocent) >= _MOST_INNOCENT:
                innocent.clear()
            innocent.add(text)
        return text

    def _in_data(self, data: Any, native: bool) -> Any:
        if isinstance(data, str):
            return self._in_text(data)
        if isinstance(data, dict):
            if native and (data.get("signature") or data.get("type") == "redacted_thinking"):
                return data
            return {self._in_data(k, False): self._field(str(k), item, native) for k, item in data.items()}
        return [self._in_data(item, native) for item in data] if isinstance(data, (list, tuple)) else data

    def _field(self, name: str, value: Any, native: bool) -> Any:
        if not isinstance(value, str):
            return self._in_data(value, native or name == "native")
        if native and _SEALED_FIELD.search(name):
            return value
        value = self._in_text(value)
        if len(value) >= MIN_LENGTH and _is_secret(name[-60:], value, quoted=True):
            return self._placeholder(value)
        return value

    def _known(self) -> list[tuple[str, str]]:
        """Each way that a known secret may be written, longest first, with the secret."""
        sources = (len(_registered), len(os.environ))
        if sources != self._sources:
            secrets = {*_registered.copy(), *_from_environment()}
            spellings = {
                (spelling, secret)
                for secret in secrets
                if secret not in _MARK and _MARK not in secret
                for spelling in (
                    secret,
                    json.dumps(secret)[1:-1],
                    json.dumps(secret, ensure_ascii=False)[1:-1],
                )
            }
            self._spellings = sorted(spellings, key=lambda pair: (-len(pair[0]), pair))
            self._innocent, self._sources = set(), sources
        return self._spellings

    def _cover(self, text: str, spans: list[tuple[int, int]]) -> str:
        pieces, done = [], 0
        for start, end in spans:
            if end > done:
                pieces += [text[done:start], self._placeholder(text[max(start, done) : end])]
                done = end
        return "".join([*pieces, text[done:]])

    def _placeholder(self, secret: str) -> str:
        digest = f"{self._salt}\0{secret}".encode(errors="replace")
        while True:
            digest = hashlib.sha256(digest).digest()
            placeholder = f"{_MARK}{digest.hex()[:6]}]"
            if self._hidden.setdefault(placeholder, secret) == secret:
                return placeholder

    def _secret(self, placeholder: re.Match[str]) -> str:
        if placeholder[0] not in self._hidden:
            # An earlier process may have hidden a value that this one knows too.
            for _, secret in self._known():
                self._placeholder(secret)
        if placeholder[0] not in self._hidden:
            raise ToolError(
                f"{placeholder[0]} stands for a secret that is no longer known: fetch the value again."
            )
        return self._hidden[placeholder[0]]


def _from_environment() -> Iterator[str]:
    for name in os.environ:
        upper = name.upper()
        if (
            not _SECRET_VARIABLE.search(upper)
            or _ABOUT_A_SECRET.search(upper)
            or _HARMLESS_NAME.search(upper)
        ):
            continue
        value = os.environ.get(name, "").strip()
        # Hiding a password such as "postgres" would blot out that word wherever it appears.
        is_word = (
            len(value) < 12 and value.replace("_", "").isalpha() and (value.islower() or value.isupper())
        )
        if len(value) >= MIN_LENGTH and not is_word and not _PATH_OR_NUMBER.fullmatch(value):
            yield value


def _find(text: str) -> Iterator[tuple[int, int]]:
    """Where the text holds what looks like a secret."""
    for clue, shape in _SHAPES:
        if clue in text and shape.search(text):
            yield from (found.span(found.lastindex or 0) for found in shape.finditer(text))
    lower = text.replace("İ", "i").lower()  # The one letter whose lower case is longer.
    for shape in _AUTHORIZATIONS:
        for found in shape.finditer(lower):
            if _is_random(text[found.start(1) : found.end(1)]):
                yield found.span(1)
    if "=" in text or ":" in text:
        for shape in _ASSIGNMENTS:
            for found in shape.finditer(lower):
                start, end = found.span("quoted" if found["quoted"] else "bare")
                name = _name_at(text, found.start())
                if not found["code"] and _is_secret(name, text[start:end], quoted=bool(found["quoted"])):
                    yield start, end


def _name_at(text: str, position: int) -> str:
    before = re.split(r"\\[nrt]|[^\w-]", text[max(position - 40, 0) : position])[-1]
    return before + re.split(r"\W", text[position : position + 10])[0]


def _is_secret(name: str, value: str, *, quoted: bool) -> bool:
    """Whether a value that is given this name is a credential, and not code, a reference or an id."""
    if not _SECRET_NAME.search(name) or _HARMLESS_NAME.search(name) or _MARK in value:
        return False
    if value.startswith(("$", "{", "<", "%", "*", "=")) or _PATH_OR_NUMBER.fullmatch(value) or " " in value:
        return False
    if name.lower().endswith(("password", "passwd")) and (quoted or name.isupper()):
        return not re.fullmatch(r"[A-Za-z_.]+", value) or _is_random(value)
    if name.isupper() and not quoted:
        return not _IDENTIFIER.fullmatch(value) or _is_random(value) or value.isalnum() != value.isalpha()
    return len(value) >= 12 and _is_random(value)


def _is_random(value: str) -> bool:
    """Keys mix letters with digits, or one case with the other, far more than words and names do."""
    sample = value[:200]
    numbers = re.findall(r"\d+", sample)
    return (
        len(numbers) > 1
        or any(len(number) > 3 for number in numbers)
        or (bool(numbers) and not _IDENTIFIER.fullmatch(sample))
        or len(re.findall(r"[a-z][A-Z]", sample)) * 5 > len(sample)
    )
