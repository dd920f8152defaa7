"""What differs between two results that say the same: times, temporary paths and memory addresses."""

import re

_FIELD = re.compile(
    r"""(?<![\w-])(?P<name>[A-Za-z_][\w-]{0,60}+)\\?["']? ?[:=] ?\\?["']?(?P<value>\d[\d.:TZ+e-]*+)"""
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_MEASURES = {"elapsed", "duration", "took", "latency", "timestamp"}
_UNITS = {"s", "sec", "secs", "seconds", "millis", "milliseconds", "us", "ns", "time", "utc"}
_MOMENTS = {"at", "time", "ts", "date", "now", "created", "updated", "modified", "epoch", "unix", "clock"}
_UNIX_TIME = r"1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)"
_ANY_UNIX_TIME = re.compile(_UNIX_TIME)
_MOMENT = re.compile(rf"{_UNIX_TIME}|\d{{4}}-\d\d-\d\d")
# Each starts with a digit, and only then looks behind it: `re` seeks a first character many times faster.
_TIMES = re.compile(
    r"\d(?:(?<![\d.]\d)\d?:\d\d:\d\d(?:[.,]\d+)?"
    r"|(?<![\w.]\d)\d{0,8}(?:\.\d{1,17})? ?(?:[nµum]?s|secs?|seconds?|milliseconds?)\b)"
)
_FIELD_OR_UNIX_TIME = re.compile(rf"{_FIELD.pattern}|(?<![\w.#-]){_UNIX_TIME}")
_TEMPORARY = re.compile(
    r"(?<=[/\\])(?:tmp[a-z0-9_]{8}|tmp\.\w{10}|pytest-\d+|go-build\d+)\b"  # Python, mktemp, pytest and Go.
    r"|(?:(?<=/tmp/)|(?<=/T/)|(?<=\\Temp\\))[\w.-]{1,40}?[-_.]\w{6,10}(?=[/\\])"  # A folder with a prefix.
    r"|(?<= at )0x[0-9a-fA-F]{6,}"
)


def without_noise(text: str) -> str:
    """A result without the parts that change even when nothing has."""
    if "/" in text or "\\" in text or "0x" in text:  # The conditions only save time.
        text = _TEMPORARY.sub("", text)
    if ":" in text or "=" in text or _ANY_UNIX_TIME.search(text):
        text = _FIELD_OR_UNIX_TIME.sub(_without_its_time, text)
    return _TIMES.sub("", text)


def _without_its_time(found: re.Match[str]) -> str:
    if not found["name"]:
        return ""
    if _holds_a_time(found["name"], found["value"]):
        return found["name"]
    return found[0]


def _holds_a_time(name: str, value: str) -> bool:
    """It goes by whole words: `elapsed_ms` is a time, and `unread_msgs` and `failed_attempts` are not."""
    words = [word.lower() for word in _WORD.findall(name)]
    if _MOMENT.match(value) and _MOMENTS.intersection(words):
        return True
    if len(words) > 1 and words[-1] == "ms":
        return True
    while words and words[-1] in _UNITS:
        words.pop()
    return bool(words) and words[-1] in _MEASURES
