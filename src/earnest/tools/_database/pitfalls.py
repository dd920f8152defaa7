"""Uses of a column that a database answers wrongly with no error, as its type hides what it holds."""

import re
from collections.abc import Iterator

from earnest.core.errors import ToolError
from earnest.tools._database.connection import Column, Dialect
from earnest.tools._database.samples import Sample
from earnest.tools._database.uses import Uses
from earnest.tools.sql import spellings
from earnest.tools.sql.values import quoted

_LAST_JULIAN_DAY = 5_373_484  # SQLite takes a number for a day of that count, and a larger one for none.
_YEAR_LAST = re.compile(r"(?:\d\d?|[A-Za-z]{3,9})[-/. ](?:\d\d?|[A-Za-z]{3,9}),?[-/. ]\d{4}\b.*")
_TIME_OF_DAY = re.compile(r".{10}[ T](?!00:00(?::00)?$).+")


def may_mislead(column: Column, uses: Uses, dialect: Dialect) -> bool:
    """Whether a sample is worth its time. Postgres itself refuses to compute with text."""
    if dialect == "sqlite" and (uses.is_added or uses.is_cast_to_number or uses.is_read_as_date):
        return True
    return (column.is_text and uses.is_ordered) or bool(uses.last_days)


def refuse_misuse(sample: Sample, uses: Uses, dialect: Dialect) -> None:
    faults = list(_of_text(sample, uses)) if sample.column.is_text else []
    if dialect == "sqlite":
        faults += _of_sqlite(sample, uses)
    if faults:
        raise ToolError(faults[0])


def notes_on(sample: Sample, uses: Uses) -> Iterator[str]:
    if sample.is_dates and any(map(_TIME_OF_DAY.fullmatch, sample.texts)):
        for day in uses.last_days:
            yield spellings.midnight_note(sample.column.name, day)


def _of_text(sample: Sample, uses: Uses) -> Iterator[str]:
    """A file that was imported as it stood has only text, and the greatest text is a wrong answer."""
    name = sample.column.name
    if uses.is_ordered and sample.is_numbers_as_text:
        yield (
            f"{name} holds numbers as text, where '9' is more than '10'; "
            f"write CAST({quoted(name)} AS NUMERIC)."
        )
    if uses.is_ordered and (pair := spellings.missorted_figures(sample.texts)):
        yield f"{name} holds figures as text, where {pair[0]!r} is more than {pair[1]!r}; {_to_clean(name)}."
    if uses.is_ordered and sample.is_text_like(_YEAR_LAST):
        yield _dates_as_text(sample)


def _of_sqlite(sample: Sample, uses: Uses) -> Iterator[str]:
    """SQLite has no dates, and in arithmetic it takes a text for the number that it starts with."""
    name = sample.column.name
    if uses.is_added and sample.is_dates:
        yield f"SQLite would compute with only the year of {name}; write julianday({quoted(name)})."
    if uses.is_read_as_date and sample.is_text_like(_YEAR_LAST):
        yield _dates_as_text(sample)
    figures = list(filter(spellings.is_figure, sample.texts))
    misread = [text for text in figures if "," in text or not re.match(r"-?\d", text)]
    if (uses.is_added or uses.is_cast_to_number) and misread and 2 * len(figures) > len(sample.values):
        yield f"{name} holds text such as {misread[0]!r}, which SQLite misreads; {_to_clean(name)}."
    large = [value for value in sample.values if type(value) in (int, float) and value > _LAST_JULIAN_DAY]
    if uses.is_read_as_date and sample.is_numbers and large:
        yield (
            f"{name} holds numbers such as {large[0]}, not dates; for seconds since 1970, "
            f"write datetime({quoted(name)}, 'unixepoch')."
        )


def _dates_as_text(sample: Sample) -> str:
    return (
        f"{sample.column.name} holds dates as text such as {sample.texts[0]!r}, which is neither sorted nor "
        "read as a date; put its parts in the order YYYY-MM-DD with substr()."
    )


def _to_clean(name: str) -> str:
    return f"take out all but the number, as in CAST(replace({quoted(name)}, ',', '') AS NUMERIC)"
