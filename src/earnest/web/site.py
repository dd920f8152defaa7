"""What every page needs: the journal, and the frame around its own part."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from earnest.core.store import RunSummary
from earnest.journal import Journal, store_of, summary_of
from earnest.memory import Memory
from earnest.stores.overview import count_for_inbox
from earnest.support.files import digest
from earnest.web import decisions
from earnest.web.render import render
from earnest.web.resuming import Resumer
from earnest.web.story import Story, read_story

Form = Mapping[str, str]


@dataclass
class Site:
    """One scope of a journal, as the viewer shows it."""

    journal: Journal
    memory: Memory
    scope: str | None
    resumer: Resumer

    def summary(self, run_id: str) -> RunSummary:
        return summary_of(self.journal, run_id, self.scope)

    def story(self, run_id: str) -> Story:
        return read_story(self.journal, run_id, self.scope)

    def inbox_count(self) -> int:
        return count_for_inbox(store_of(self.journal), self.scope or "")

    def page(self, request: Request, name: str, version: str = "", **context: Any) -> Response:
        context |= {
            "inbox_count": self.inbox_count(),
            "hint": self.resumer.hint,
            "fingerprint": decisions.fingerprint,
        }
        html = render(f"{name}.html", served=True, scope=self.scope, version=version, **context)
        version = version or version_of(html)
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        return HTMLResponse(html, headers={"ETag": version})


def version_of(text: str) -> str:
    return f'"{digest(text.encode())[:24]}"'


def run_id_in(request: Request) -> str:
    return request.query_params.get("id", "")
