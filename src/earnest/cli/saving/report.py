"""What a saved answer holds, whatever its format, as the journal has it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from earnest.cli.saving.tables import Query, Table, answer_as_rows, table_of
from earnest.core.claims import Claim, origin_text
from earnest.core.result import Result
from earnest.journal import Journal
from earnest.state.state import State
from earnest.support.charts.data import Chart, Undrawable, chart_of
from earnest.support.text import counted

_MOST_CLAIMS_NAMED = 12
_MOST_OTHER_CALLS = 30


class Source(NamedTuple):
    """Something that the answer rests on, and the claims that it bears out."""

    claims: str
    origin: str


class Figure(NamedTuple):
    """A chart, and the query that it is drawn from."""

    chart: Chart
    origin: str


@dataclass
class Report:
    """A run's answer, with all that a reader needs in order to judge it."""

    task: str
    labels: dict[str, Any]
    result: Result
    claims: tuple[Claim, ...]
    sources: list[Source]
    table: Table | None
    """The rows that the answer gives or rests on."""
    is_only_a_table: bool
    """The answer's text is those rows as JSON."""
    figures: list[Figure] = field(default_factory=list)
    why_no_chart: str = ""

    @property
    def verdict(self) -> str:
        result = self.result
        status = result.status + (f" ({result.reason})" if result.reason else "")
        return status if result.ok else f"Not to be relied on: {status}"


def report_of(journal: Journal, result: Result, scope: str | None, *, wants_chart: bool) -> Report:
    state = State.fold(journal.events(result.run_id, scope=scope))
    queries = []
    for call in state.all_calls():
        if call.takes_sql and call.succeeded:
            value = journal.value(result.run_id, call.id, scope=scope)
            if isinstance(value, dict) and "rows" in value:  # A hook may have put anything there.
                queries.append(Query(call.id, call.citation, value))
    report = Report(
        task=state.started.task,
        labels=state.started.labels,
        result=result,
        claims=state.ended.claims if state.ended else (),
        sources=_sources(state, result),
        table=table_of(result, queries),
        is_only_a_table=bool(answer_as_rows(result)),
    )
    was_offered = any(name == "chart" or name.startswith("chart_") for name in state.calls.tools)
    try:
        report.figures = _figures(report, queries, by_default=wants_chart or (was_offered and bool(queries)))
    except Undrawable as error:
        report.why_no_chart = str(error)
    return report


def _figures(report: Report, queries: list[Query], *, by_default: bool) -> list[Figure]:
    """The charts that the model asked for, or else one of the query that is the answer."""
    asked = {(query.citation, query.result["chart"]): query for query in queries if "chart" in query.result}
    if asked or not by_default:
        return [Figure(chart_of(query.result["rows"], kind), cited) for (cited, kind), query in asked.items()]
    if not report.result.ok or any(claim.status == "untraced" for claim in report.claims):
        raise Undrawable("the answer is not borne out")
    if not report.table or not report.table.query:
        raise Undrawable("the answer is not the result of one query")
    if report.table.is_cut_short:
        raise Undrawable("the query gives too many rows")
    return [Figure(chart_of(report.table.rows), report.table.query.citation)]


def _sources(state: State, result: Result) -> list[Source]:
    """The claims by their origin, and then the calls that no claim names."""
    texts: dict[str, list[str]] = {}
    for claim in result.evidence.values():
        doubt = "Untraced: " if claim.status == "untraced" else ""
        texts.setdefault(doubt + origin_text(claim), []).append(claim.text)
    sources = [Source(_listed(claims), origin) for origin, claims in texts.items()]
    cited = {call for claim in result.evidence.values() for call in (claim.source, *claim.calls)}
    others = [call.citation for call in state.all_calls() if call.succeeded and call.id not in cited]
    sources += [Source("", citation) for citation in others[:_MOST_OTHER_CALLS]]
    if len(others) > _MOST_OTHER_CALLS:
        sources.append(Source("", f"and {counted(len(others) - _MOST_OTHER_CALLS, 'more call')}"))
    return sources


def _listed(claims: list[str]) -> str:
    listed = "; ".join(claims[:_MOST_CLAIMS_NAMED])
    if len(claims) > _MOST_CLAIMS_NAMED:
        listed += f"; and {len(claims) - _MOST_CLAIMS_NAMED:,} more"
    return listed
