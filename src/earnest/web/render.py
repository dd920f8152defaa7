"""Filling in the templates. Whatever they print is escaped, and what cannot be seen is spelled out."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from earnest.core.display import call_text
from earnest.support.errors import require
from earnest.support.text import clip, counted, visible
from earnest.web import marks, report, wording
from earnest.web.attempts import cause_of
from earnest.web.effects import effects_of
from earnest.web.formats import ago, dollars, duration, moment, percent, pretty, short, thousands
from earnest.web.proofs import given_to, program_anchor
from earnest.web.story import Story

if TYPE_CHECKING:
    from jinja2 import Environment

_HERE = Path(__file__).parent


def render(template: str, **context: Any) -> str:
    return environment().get_template(template).render(context)


def standalone(story: Story) -> str:
    return render("run.html", story=story, served=False, policy=policy(served=False))


@cache
def policy(*, served: bool) -> str:
    """The Content Security Policy: our own style sheet and script, each by its hash, and nothing else."""
    style, script = (
        base64.b64encode(hashlib.sha256(_bundle(kind).encode()).digest()).decode() for kind in ("css", "js")
    )
    always = f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'"
    if served:
        reach = "connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    else:
        reach = "form-action 'none'"
    return f"{always}; img-src data:; {reach}"


@cache
def environment() -> "Environment":
    require("jinja2", "ui")
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    made = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (ago, clip, counted, dollars, duration, moment, percent, pretty, quote, short, thousands)
    made.filters |= {function.__name__: function for function in filters}
    helpers = (call_text, cause_of, effects_of, given_to, link, program_anchor)
    made.globals |= {function.__name__: function for function in helpers}
    made.globals |= {"marks": marks, "report": report, "wording": wording}
    made.globals |= {"style": Markup(_bundle("css")), "script": Markup(_bundle("js"))}
    return made


def link(page: str, **query: Any) -> str:
    """Every page is in one folder, whose name is the token, so links are relative."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"./{page}?{given}".removesuffix("?")


def _visible(value: Any) -> Any:
    if type(value) is not str:  # Markup is a subclass, and is our own.
        return value
    return visible(value)


@cache
def _bundle(kind: str) -> str:
    """Every style sheet, or every script, as one. They go by name, so base.css is first."""
    files = sorted((_HERE / "static").glob(f"*.{kind}"))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
