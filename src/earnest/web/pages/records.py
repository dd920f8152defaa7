"""The pages that look across runs."""

from starlette.requests import Request
from starlette.responses import Response

from earnest.web.site import Site
from earnest.web.tools import survey

MOST_ENTRIES = 1000


def tools(site: Site, request: Request) -> Response:
    records, runs = survey(site.journal, site.scope)
    return site.page(request, "tools", records=records, runs=runs)


def memory(site: Site, request: Request) -> Response:
    entries = site.memory.entries(scope=site.scope, limit=MOST_ENTRIES + 1)
    is_cut = len(entries) > MOST_ENTRIES
    return site.page(request, "memory", entries=entries[:MOST_ENTRIES], is_cut=is_cut)
