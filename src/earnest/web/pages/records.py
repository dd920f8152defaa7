"""The pages that look across runs."""

from typing import get_args

from starlette.requests import Request
from starlette.responses import Response

from earnest.core.budget import Per, Period
from earnest.journal import store_of
from earnest.stores import overview
from earnest.support.expect import expect_one_of
from earnest.web.site import Site
from earnest.web.tools import COLUMNS, in_order, survey

MOST_ENTRIES = 1000
MOST_BUDGETS = 200


def tools(site: Site, request: Request) -> Response:
    sort, order = request.query_params.get("sort", "calls"), request.query_params.get("order", "descending")
    expect_one_of("sort", sort, tuple(COLUMNS))
    expect_one_of("order", order, ("ascending", "descending"))
    records, runs = survey(site.journal, site.scope)
    records = in_order(records, sort, descending=order == "descending")
    return site.page(request, "tools", records=records, runs=runs, sort=sort, order=order)


def spending(site: Site, request: Request) -> Response:
    """A viewer of one scope shows only that. One with no scope is the operator's, and shows them all."""
    current = {per: Period.current(per) for per in get_args(Per)}
    periods = {period.name: (per, period) for per, period in current.items()}
    rows = overview.spending(store_of(site.journal), site.scope, list(periods))
    rows.sort(key=lambda row: row.share or 0, reverse=True)
    left_out = len(rows[MOST_BUDGETS:])
    return site.page(request, "budgets", rows=rows[:MOST_BUDGETS], periods=periods, left_out=left_out)


def memory(site: Site, request: Request) -> Response:
    entries = site.memory.entries(scope=site.scope, limit=MOST_ENTRIES + 1)
    is_cut = len(entries) > MOST_ENTRIES
    return site.page(request, "memory", entries=entries[:MOST_ENTRIES], is_cut=is_cut)
