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
    store = store_of(site.journal)
    found = overview.spending(store, site.scope, list(periods))
    found.sort(key=lambda row: row.share or 0, reverse=True)
    rows = []
    for row in found[:MOST_BUDGETS]:
        per, period = periods[row.period]
        # A call needs room for its worst case, so runs are stopped well before the whole budget is used.
        stopped = overview.count_stopped_by_budget(store, row.scope, period.begins.timestamp())
        rows.append((row, per, period, stopped))
    return site.page(request, "spending", rows=rows, left_out=len(found) - len(rows))


def memory(site: Site, request: Request) -> Response:
    entries = site.memory.entries(scope=site.scope, limit=MOST_ENTRIES + 1)
    is_cut = len(entries) > MOST_ENTRIES
    return site.page(request, "memory", entries=entries[:MOST_ENTRIES], is_cut=is_cut)
