"""The viewer's routes. A page's or a form's address is the name of its function."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from earnest.core.store import StoreError
from earnest.support.errors import UsageError
from earnest.web.pages import forms, keeping, lists, reading, records
from earnest.web.render import environment, render
from earnest.web.site import Form, Site

MAX_FORM_BYTES = 1_000_000
_PAGES = (
    reading.run,
    reading.result,
    reading.conversation,
    reading.compare,
    keeping.save,
    keeping.recording,
    keeping.case,
    lists.inbox,
    records.tools,
    records.spending,
    records.memory,
)
_FORMS = (forms.decide, forms.resume, forms.undo, forms.cancel, forms.forget)


def app(site: Site) -> Starlette:
    for template in environment().list_templates():
        environment().get_template(template)  # So that no page waits for one to compile.
    return Starlette(
        routes=[
            Route("/", partial(lists.runs, site)),
            *(Route(f"/{page.__name__}", partial(page, site)) for page in _PAGES),
            *(_posted(site, action) for action in _FORMS),
        ],
        exception_handlers=dict.fromkeys((UsageError, StoreError, HTTPException), partial(_problem, site)),
        max_body_size=MAX_FORM_BYTES,
    )


def _posted(site: Site, action: Callable[[Site, str, Form], str]) -> Route:
    async def endpoint(request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        subject = request.query_params.get("id", "")
        return RedirectResponse(await run_in_threadpool(action, site, subject, form), 303)

    return Route(f"/{action.__name__}", endpoint, methods=["POST"])


def _problem(site: Site, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code, message = error.status_code, f"{error.detail}."
    elif isinstance(error, UsageError):
        code, message = 400, str(error)
    else:
        code, message = 503, str(error)
    html = render("problem.html", served=True, scope=site.scope, inbox_count=0, message=message)
    return HTMLResponse(html, code)
