"""Signs that a query, though it ran, answers another question; and advice on one that did not run."""

import re
from collections.abc import Iterator
from typing import Any

from earnest.provenance.questions.joins import from_clause
from earnest.provenance.questions.needs import needs_of
from earnest.provenance.questions.question import FLAGS, Question
from earnest.provenance.words import words_of

_ONLY_A_LITERAL = re.compile(r"\s*select\s+(?:'[^']*'|[\d.]+)\s+(?:as\s+\S+\s+)?from\b", re.IGNORECASE)
_RANKED_BY_NAME = re.compile(r'(?is)\s*select\s+[\w." ]+\sfrom\b.*\bgroup by\b.*\border by 1\b')
_ONE_FIGURE = (
    r"^(?:by )?(?:how (?:much|many|far|long)|what(?: is| was|'s) the (?:total|average|mean|median|sum)"
    r"|what (?:percentage|share|proportion))"
)
_SEVERAL = r"each|every|per|by \w+|and|which|list|daily|weekly|monthly|yearly|annual|breakdown"
_AVERAGE = r"average[ds]?|avg|mean|typical(?:ly)?|usual(?:ly)?"
_MAY_BE_AN_AVERAGE = rf"{_AVERAGE}|per|rate|rated|percent\w*|share|proportion|\w+est|best|worst|\w+er"


def faults_of(question: Question, sql: str, answer: Any) -> Iterator[str]:
    """What makes an answer wrong, whatever its author says."""
    if _ONLY_A_LITERAL.match(sql):
        yield "The query selects a value that it spells out itself. Select a column."
    is_several = question.has(rf"(?<!^)(?:{_SEVERAL})")
    if question.has(_ONE_FIGURE) and not is_several and isinstance(answer, list) and len(answer) > 1:
        yield "The task asks for one figure, and the query gives many rows. Use sum, count or avg."
    if not answer:
        yield from _years_not_held(question, sql)


def doubts_about(question: Question, sql: str) -> Iterator[str]:
    """What is probably wrong. Each has innocent causes too, such as a synonym."""
    for need in needs_of(question):
        if not need.is_met_by(sql):
            yield f"The query did not heed this: {need.advice}"
    for year in re.findall(r"\b(?:19|20)\d\d\b", question.text):
        spans = [column.years for column in question.columns if column.years]
        is_a_bound = question.has(f"(?:after|before|since|until) {year}")
        if year not in sql and not is_a_bound and any(len(span) > 1 for span in spans):
            yield f"The query leaves out {year}, which the task names."
    for column in question.columns:
        is_ranked = re.search(rf'\b(?:max|min)\((?:\w+\.)?"{re.escape(column.name)}"\)', sql, re.IGNORECASE)
        if is_ranked and column.values and not question.has(r"alphabet\w*|latest|earliest|first|last"):
            yield f'"{column.name}" is text, so it has no max or min. Use GROUP BY, ORDER BY and LIMIT 1.'
    for name in question.unknown_names:
        if any(column.values for column in question.columns) and not words_of(name) & words_of(sql):
            yield f"The query does not pick out {name}, which the task names."
    if _RANKED_BY_NAME.match(sql) and question.has(r"most(?! recent)|least|fewest|top"):
        yield "ORDER BY 1 ranks the names. Order by the figure that the task ranks."
    yield from _unread_columns(question, sql)
    yield from _days_cut_short(question, sql)
    yield from _unasked_values(question, sql)
    yield from _other_operation(question, sql)


def advice_on(question: Question, sql: str) -> Iterator[str]:
    """What a query that failed should do instead, where the database's message does not say."""
    words = set(re.findall(r"\w+", sql.lower()))
    yield from _tables_to_join(question, sql, words)
    if re.search(r"'\d{4}(?:-\d\d)?'", sql):
        yield "For a month or a year, write month(...) = and year(...) =."
    if len(re.findall(r"\bfrom\b", sql, re.IGNORECASE)) > len(re.findall(r"\bselect\b", sql, re.IGNORECASE)):
        yield "For a difference, give each side its own FILTER, and write FROM once."
    if re.search(r"\bwhere\b[^()]*\bjoin\b", sql, re.IGNORECASE):
        yield "JOIN goes before WHERE."
    if "group" in words:
        yield "Select the very column that is in GROUP BY, and put sum() or avg() around any other."
    if "filter" in words and "-" not in re.sub(r"'[^']*'", "", sql):
        yield "Put the conditions in one WHERE, and use no FILTER."
    if re.search(r"\b(?:max|min)\s*\(\s*(?:sum|avg|count)\s*\(", sql, re.IGNORECASE):
        yield "For the highest or lowest group, use GROUP BY, ORDER BY and LIMIT 1."


def _tables_to_join(question: Question, sql: str, words: set[str]) -> Iterator[str]:
    """The tables that it reads, and those that have a column which it names and they lack."""
    read = [column for column in question.columns if column.table.strip('"').lower() in words]
    at_hand = {column.name.lower() for column in read}
    lacking = [
        column
        for column in question.columns
        if f'"{column.name}"' in sql and column.name.lower() not in at_hand
    ]
    named = {
        column.name
        for column in question.columns
        if f'"{column.name}"' in sql or column.name.lower() in words
    }
    for table in dict.fromkeys(column.table for column in lacking):
        if named <= {column.name for column in question.columns if column.table == table}:
            yield f"All of those columns are in {table}, so select FROM {table} alone."
            return
    tables = list(dict.fromkeys(column.table for column in (*read, *lacking)))
    clause = from_clause(question.columns, tables) if len(tables) > 1 else None
    if clause:
        yield f"Join the tables like this: {clause}"
        return
    for column in lacking:
        yield f'"{column.name}" is in {column.table}, so JOIN {column.table}.'


def _years_not_held(question: Question, sql: str) -> Iterator[str]:
    """Nothing was found in a year that the tables do not cover, which is not to say that nothing happened."""
    spans = [column.years for column in question.columns if column.years and column.name in sql]
    for year in re.findall(r"\b(?:19|20)\d\d\b", question.text):
        if spans and year in sql and not any(int(year) in span for span in spans):
            yield f"The tables have no dates in {year}, so they do not record it. Give up."


def _unread_columns(question: Question, sql: str) -> Iterator[str]:
    """The question names a column of figures in full, and the query does without it."""
    if re.search(r"\bselect\s+\*", sql, re.IGNORECASE):
        return
    for column in question.columns:
        is_named = column.is_a_number and not column.is_a_key and question.names_heading(column)
        if is_named and column.name.lower() not in sql.lower():
            yield f'The task names "{column.name}", and the query does not use it.'


def _days_cut_short(question: Question, sql: str) -> Iterator[str]:
    """A bare date is that day's midnight, so the rest of the day is past it."""
    for column in question.columns:
        up_to_a_day = rf"\b{re.escape(column.name)}\"?\s*(?:between\s+'[^']*'\s+and|<?=|>)\s*'[\d-]{{10}}'"
        if column.has_times and re.search(up_to_a_day, sql, re.IGNORECASE):
            yield f'"{column.name}" has times of day, so compare date("{column.name}") with a day.'


def _unasked_values(question: Question, sql: str) -> Iterator[str]:
    for column in question.columns:
        is_asked_about = words_of(column.name) & question.words or question.unknown_words
        is_narrowed = any(named is column for named, _ in question.values_named)
        for value in () if is_asked_about or is_narrowed else column.values:
            if f"= '{value}'" in sql and value.lower() not in FLAGS and not words_of(value) & question.words:
                yield f"The query keeps only '{value}', which the task does not ask for."


def _other_operation(question: Question, sql: str) -> Iterator[str]:
    functions = set(re.findall(r"(\w+)\s*\(", sql.lower()))
    if question.has(_AVERAGE) and not question.headings & words_of("average avg mean"):
        if not functions & {"avg", "mean", "median"} and "/" not in sql:
            yield "The task asks for an average, and the query has no avg."
    elif "avg" in functions and question.is_english and not question.has(_MAY_BE_AN_AVERAGE):
        yield "The task asks for no average. Use sum or count."
