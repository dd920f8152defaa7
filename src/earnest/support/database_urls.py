"""The URL of a database, whose password must never be shown or stored."""

import re
from typing import Any
from urllib.parse import unquote

from earnest.support.errors import UsageError, require

# As libpq reads it: the user's part ends at an @ before any slash, and the parameters start after that.
_POSTGRES_URL = re.compile(
    r"(?P<scheme>postgres[^:/]*://)(?:(?P<user>[^:/@]*)(?::[^/]*)?@)?(?P<place>[^?]*)\??(?P<parameters>.*)",
    re.DOTALL,
)
_SECRET_PARAMETERS = ("password", "sslpassword", "oauth_client_secret")


def without_password(url: str) -> str:
    """The same URL, less a password before its host or among its parameters."""
    parts = _POSTGRES_URL.fullmatch(url)
    if not parts:
        return url
    user = f"{parts['user']}@" if parts["user"] else ""
    pairs = parts["parameters"].split("&")
    kept = [pair for pair in pairs if unquote(pair.partition("=")[0]) not in _SECRET_PARAMETERS]
    return f"{parts['scheme']}{user}{parts['place']}?{'&'.join(kept)}".removesuffix("?")


def postgres_settings(url: str, owner: str) -> dict[str, Any]:
    """What a Postgres URL says, by libpq's keywords. `owner` names it in an error, as in "The store"."""
    psycopg = require("psycopg", "postgres")
    try:
        given: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
        # An unescaped @ or / in a password leaves a piece of it where messages would show it.
        if "@" in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
            raise ValueError
    except (psycopg.Error, ValueError):
        raise UsageError(
            f"{owner}'s URL cannot be read: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any punctuation in the password percent-encoded."
        ) from None
    return given
