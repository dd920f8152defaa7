"""The lists of runs."""

import math
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from earnest.journal import STATUSES
from earnest.support.errors import UsageError
from earnest.web.site import Site
from earnest.web.story import read_story

PAGE = 50


def runs(site: Site, request: Request) -> Response:
    status, search = (request.query_params.get(name, "").strip() for name in ("status", "search"))
    listed = _listed(site, request, status, search)
    return site.page(request, "runs", status=status, search=search, statuses=STATUSES, **listed)


def inbox(site: Site, request: Request) -> Response:
    listed, paused = _listed(site, request, "paused", ""), []
    for run in listed["runs"]:
        with suppress(UsageError):  # It was deleted just now.
            paused.append((read_story(site.journal, run.run_id, site.scope), site.resumer.way(run)))
    return site.page(request, "inbox", stories=paused, **listed)


def _listed(site: Site, request: Request, status: str, search: str) -> dict[str, Any]:
    """A page of runs, and the time at which the next page starts."""
    try:
        before = float(request.query_params.get("before") or math.inf)
    except ValueError:
        raise UsageError("before must be a Unix time; start again from the newest runs.") from None
    is_first = not math.isfinite(before)
    found = site.journal.runs(
        scope=site.scope,
        status=status or None,
        search=search,
        before=None if is_first else before,
        limit=PAGE + 1,
    )
    if len(found) <= PAGE:
        return {"runs": found, "older": None, "is_first": is_first}
    # Runs that started at one instant stay together, as the next page starts before a time.
    runs = [run for run in found if run.started > found[-1].started] or found
    return {"runs": runs, "older": runs[-1].started, "is_first": is_first}
