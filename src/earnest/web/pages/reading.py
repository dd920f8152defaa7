"""The pages that show a run."""

import math
from functools import partial

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from earnest.support.errors import UsageError
from earnest.web import comparing
from earnest.web.formats import pretty
from earnest.web.site import Site, run_id_in, version_of

MOST_TURNS = 30
_MOST_OFFERED = 12
_SEARCHED = 200


def run(site: Site, request: Request) -> Response:
    summary = site.summary(run_id_in(request))
    way = site.resumer.way(summary)
    # A long run is costly to draw, so whether it has changed is settled first.
    version = version_of(repr((summary, way, site.inbox_count())))
    if request.headers.get("if-none-match") == version:
        return Response(status_code=304)
    story = site.story(summary.run_id)
    return site.page(request, "run", version, story=story, way=way)


def result(site: Site, request: Request) -> Response:
    run_id, call_id = (request.query_params.get(name, "") for name in ("id", "call"))
    value = site.journal.value(run_id, call_id, scope=site.scope)
    if not isinstance(value, str):
        value = pretty(value)
    return PlainTextResponse(value)


def conversation(site: Site, request: Request) -> Response:
    """The turns of the conversation that a run belongs to: the latest, or else those that lead up to it."""
    chosen = site.summary(run_id_in(request))
    if not chosen.conversation:
        raise UsageError(f"Run {chosen.run_id} is not part of a conversation.")
    latest = partial(
        site.journal.runs, scope=site.scope, conversation=chosen.conversation, limit=MOST_TURNS + 1
    )
    turns = latest()
    has_later = chosen.run_id not in [turn.run_id for turn in turns[:MOST_TURNS]]
    if has_later:
        turns = latest(before=math.nextafter(chosen.started, math.inf))
    stories = [site.story(turn.run_id) for turn in reversed(turns[:MOST_TURNS])]
    earlier = turns[MOST_TURNS] if turns[MOST_TURNS:] else None
    return site.page(
        request, "conversation", stories=stories, chosen=chosen, earlier=earlier, has_later=has_later
    )


def compare(site: Site, request: Request) -> Response:
    """Two runs side by side, or the choice of the second."""
    left = site.story(run_id_in(request))
    other = request.query_params.get("with", "")
    if other:
        right = site.story(other)
        setups, rows = comparing.setups(left, right), comparing.steps(left, right)
        return site.page(request, "compare", left=left, right=right, setups=setups, rows=rows)
    latest = partial(site.journal.runs, scope=site.scope, limit=_MOST_OFFERED)
    alike = [run for run in latest(search=left.summary.task[:_SEARCHED]) if run.task == left.summary.task]
    offered = {run.run_id: run for run in (*alike, *latest()) if run.run_id != left.summary.run_id}
    return site.page(request, "choose", story=left, runs=offered.values())
