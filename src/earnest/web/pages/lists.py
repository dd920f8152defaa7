"""The lists of runs."""

import math
import time
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from earnest.core.store import RunSummary
from earnest.journal import STATUSES, store_of
from earnest.stores import overview
from earnest.stores.search import gather_details
from earnest.support.errors import UsageError
from earnest.support.expect import expect_one_of
from earnest.web import causes
from earnest.web.site import Site

PAGE = 50
PERIODS = {"day": 86_400, "week": 7 * 86_400}
_GATHERING_SECONDS = 1.0
"""A search reads new runs for this long, and then shows what it has. The open page soon asks again."""


def runs(site: Site, request: Request) -> Response:
    chosen = {
        name: request.query_params.get(name, "").strip() for name in ("status", "reason", "search", "period")
    }
    status, reason, search, period = chosen.values()
    expect_one_of("status", status, ("", *STATUSES))
    expect_one_of("period", period, ("", *PERIODS))
    since = time.time() - PERIODS[period] if period else None
    store, scope = store_of(site.journal), site.scope or ""
    unread = gather_details(store.database, scope, _GATHERING_SECONDS) if search else 0
    return site.page(
        request,
        "runs",
        chosen=chosen,
        statuses=STATUSES,
        groups=causes.grouped(overview.count_by_cause(store, scope, since)),
        in_words=causes.in_words,
        unread=unread,
        other_scopes=_other_scopes(site, since),
        **_listed(site, request, status=status, reason=reason, search=search, since=since),
    )


def inbox(site: Site, request: Request) -> Response:
    listed = _listed(site, request, status="paused")
    crashed: list[RunSummary] = []
    if listed["is_first"]:
        store, scope = store_of(site.journal), site.scope or ""
        crashed = overview.find(store, scope, status="crashed", reason=overview.IN_A_WRITE, limit=PAGE + 1)
    stories = []
    for run in (*crashed[:PAGE], *listed["runs"]):
        with suppress(UsageError):  # It was deleted just now.
            stories.append((site.story(run.run_id), site.resumer.way(run)))
    return site.page(
        request,
        "inbox",
        stories=stories,
        more_crashed=len(crashed) > PAGE,
        other_scopes=_other_scopes(
            site, since=time.time()
        ),  # No run is so new, which leaves those that wait.
        **listed,
    )


def _other_scopes(site: Site, since: float | None) -> list[tuple[str, dict[str, int]]]:
    """What needs a person where this viewer does not look. One with a scope learns nothing of the others."""
    if site.scope:
        return []
    return causes.by_urgency(overview.count_in_named_scopes(store_of(site.journal), since))


def _listed(site: Site, request: Request, **filters: Any) -> dict[str, Any]:
    """A page of runs, and the time at which the next page starts."""
    try:
        before = float(request.query_params.get("before") or math.inf)
    except ValueError:
        raise UsageError("before must be a Unix time; start again from the newest runs.") from None
    is_first = not math.isfinite(before)
    found = overview.find(
        store_of(site.journal),
        site.scope or "",
        before=None if is_first else before,
        limit=PAGE + 1,
        **filters,
    )
    if len(found) <= PAGE:
        return {"runs": found, "older": None, "is_first": is_first}
    # Runs that started at one instant stay together, as the next page starts before a time.
    runs = [run for run in found if run.started > found[-1].started] or found
    return {"runs": runs, "older": runs[-1].started, "is_first": is_first}
