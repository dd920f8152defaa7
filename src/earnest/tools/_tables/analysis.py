"""Correlation, trend and t-test. DuckDB reduces the rows to a few sums, and SciPy gives the p-value."""

import math
from typing import Any, Literal

from earnest.support.errors import require
from earnest.tools._tables.columns import Column
from earnest.tools._tables.selection import Selection
from earnest.tools.sql.values import plain

Test = Literal["correlation", "trend", "t_test"]


def correlation(selection: Selection, column: Column, other: Column) -> dict[str, Any]:
    rows, r, _ = _fit(selection, column, other.needs("correlation", "number", "date"))
    return {"value": plain(r, 6), "p_value": _p_of_fit(r, rows), "rows": rows}


def trend(selection: Selection, column: Column, other: Column) -> dict[str, Any]:
    rows, r, slope = _fit(selection, column, other.needs("trend", "number", "date"))
    return {
        "slope": plain(slope, 6),
        "per": "day" if other.kind == "date" else other.name,
        "direction": _direction(slope),
        "r_squared": plain(r * r, 6),
        "p_value": _p_of_fit(r, rows),
        "rows": rows,
    }


def t_test(selection: Selection, column: Column, other: Column) -> dict[str, Any]:
    """Welch's test, between the two groups that `other` makes, or else between the two columns."""
    selection.account(column)
    selection.account(other)
    selection.note_spellings(other)
    summary = "favg(v), var_samp(v), count(v)"
    samples = selection.query(
        f"""SELECT min(label), {summary} FROM (
                SELECT {other.value} AS label, {other.key} AS k, {column.value} AS v FROM {selection.rows}
            ) WHERE k IS NOT NULL AND v IS NOT NULL GROUP BY k ORDER BY k LIMIT 3"""
    )
    if len(samples) > 2 and other.kind == "number":
        samples = [
            (
                each.name,
                *selection.query(f"SELECT {summary} FROM (SELECT {each.value} v FROM {selection.rows})")[0],
            )
            for each in (column, other)
        ]
    if len(samples) != 2:
        found = "more" if len(samples) > 2 else "fewer"
        raise selection.refuse(f"t_test needs two groups, and {other.name} has {found}; pick two with where.")
    (_, mean_a, variance_a, size_a), (_, mean_b, variance_b, size_b) = samples
    if min(size_a, size_b) < 2 or not variance_a + variance_b:
        raise selection.refuse("t_test needs at least 2 values in each group, and values that vary.")
    outcome = require("scipy.stats", "tables").ttest_ind_from_stats(
        mean_a, math.sqrt(variance_a), size_a, mean_b, math.sqrt(variance_b), size_b, equal_var=False
    )
    return {
        "groups": [
            {"group": plain(name), "mean": plain(mean, 10), "rows": size} for name, mean, _, size in samples
        ],
        "t": plain(float(outcome.statistic), 6),
        "p_value": plain(float(outcome.pvalue), 4),
    }


def _direction(slope: float) -> str:
    if slope > 0:
        return "rising"
    if slope < 0:
        return "falling"
    return "flat"


def _fit(selection: Selection, column: Column, other: Column) -> tuple[int, float, float]:
    """The number of complete pairs, Pearson's r, and the least-squares slope."""
    selection.account(column)
    selection.account(other)
    x = other.key
    if other.kind == "date":
        x = f"epoch({x}) / 86400"  # In days.
    [(rows, r, slope)] = selection.query(
        f"""SELECT regr_count(y, x), corr(y, x), regr_slope(y, x)
            FROM (SELECT {column.value} AS y, {x} AS x FROM {selection.rows})"""
    )
    if rows < 3:
        raise selection.refuse(
            f"This needs 3 rows with both {column.name} and {other.name}; there are {rows}."
        )
    if r is None or math.isnan(r):
        raise selection.refuse(f"{column.name} or {other.name} never changes in these rows; pick others.")
    return rows, r, slope


def _p_of_fit(r: float, rows: int) -> Any:
    """The two-sided p-value of a correlation."""
    t = math.inf
    if abs(r) < 1:
        t = abs(r) * math.sqrt((rows - 2) / (1 - r * r))
    return plain(float(2 * require("scipy.special", "tables").stdtr(rows - 2, -t)), 4)
