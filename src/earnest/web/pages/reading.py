"""The pages that show a run."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from earnest.journal import summary_of
from earnest.web.render import pretty
from earnest.web.site import Site, version_of
from earnest.web.story import read_story


def run(site: Site, request: Request) -> Response:
    summary = summary_of(site.journal, request.query_params.get("id", ""), site.scope)
    way = site.resumer.way(summary)
    # A long run is costly to draw, so whether it has changed is settled first.
    version = version_of(repr((summary, way, site.paused())))
    if request.headers.get("if-none-match") == version:
        return Response(status_code=304)
    story = read_story(site.journal, summary.run_id, site.scope)
    return site.page(request, "run", version, story=story, way=way)


def result(site: Site, request: Request) -> Response:
    run_id, call_id = (request.query_params.get(name, "") for name in ("id", "call"))
    value = site.journal.value(run_id, call_id, scope=site.scope)
    if not isinstance(value, str):
        value = pretty(value)
    return PlainTextResponse(value)
