"""Finding the header among the first rows of a file, and naming the columns from it."""

import re
from collections.abc import Container
from itertools import pairwise

from earnest.support.text import clip
from earnest.tools._tables.cells import GAP, Row, is_date, is_year, kind_of, tidy
from earnest.tools._tables.notes import Notes

_LONGEST_PREAMBLE = 15
_NO_VALUE = re.compile(r"-*|\(.*\)|\[.*\]|units?", re.IGNORECASE)


def find_header(
    start: list[Row], after_gaps: set[int], spanning: Container[int], notes: Notes
) -> tuple[int, list[str] | None]:
    """The place of the table's first row, and the names in it if it is a header.

    `after_gaps` has the lines that follow an empty row, and `spanning` those with a merge across columns.
    """
    start = _less_later_table(start, after_gaps)
    rows = [cells for _, cells in start]
    is_set_off = [line in after_gaps for line, _ in start]
    has_figures = _figures_by_row(rows)
    first = _end_of_preamble(rows, has_figures, is_set_off)
    place = first + _likeliest(start[first:], has_figures[first:], is_set_off[first:], notes)
    while _is_over_names(rows[place : place + 3]):
        place += 1
    line, names = start[place]
    is_data = has_figures[place] and _is_data(names, rows[place + 1 : place + 2])
    top = place
    while top and not is_data and not is_set_off[top] and _completes(rows[top - 1], names):
        top -= 1
        names = _joined(rows[top], names, is_merged=start[top][0] in spanning)
    for above in range(top):
        if has_figures[above] and len(_filled(rows[above])) > 1:
            notes.add(start[above][0], "left out: above the header; the header option sets its line")
    if is_data:
        notes.add(line, "read as data, not as names; the header option sets the header's line")
        return place, None
    if _is_count(_figures(rows[place])):
        notes.add(line, "read as names, not as data; header=0 says that there is no header")
    return place, names


def names_of(header: list[str]) -> list[str]:
    """A distinct name on one line for each column."""
    names: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        name = clip(" ".join(tidy(cell).split()), 100) or f"column{place}"
        while name.casefold() in names:
            name += f"_{place}"
        names[name.casefold()] = name
    return list(names.values())


def is_units(cells: list[str], below: list[str]) -> bool:
    """Whether a row gives units: it has words over the figures, and nothing over the words."""
    pairs = list(zip(cells, map(kind_of, below), strict=False))
    return any(cell and kind != "text" for cell, kind in pairs) and all(
        kind_of(cell) == "text" and (kind != "text" or _NO_VALUE.fullmatch(cell)) for cell, kind in pairs
    )


def is_periods(cells: list[str], below: list[str]) -> bool:
    """Whether a row's figures are a run of years, months or dates, over figures of another sort."""
    figures, under = _figures(cells), _figures(below)
    if len(figures) < 2:
        return False
    if all(map(is_date, figures)):
        is_together = _filled(cells)[-len(figures) :] == figures or len(figures) > 2
        return is_together and bool(under) and not any(map(is_date, under))
    has_label = len(figures) < len(_filled(cells))
    if all(map(is_year, figures)):
        years = [int(year) for year in dict.fromkeys(figures)]
        steps = {later - earlier for earlier, later in pairwise(years)}
        is_run = len(steps) == 1 and abs(min(steps)) in (1, 5, 10)
        is_in_order = bool(steps) and (min(steps) > 0 or max(steps) < 0)
        return (is_run or (has_label and is_in_order)) and not (under and all(map(is_year, under)))
    return _is_count(figures) and (has_label or len(figures) > 3) and _steps(under) != {1}


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _figures(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell and kind_of(cell) != "text"]


def _steps(figures: list[str]) -> set[int]:
    """The differences between neighbours, if all are small whole numbers."""
    if not all(cell.isdecimal() and len(cell) < 4 for cell in figures):
        return set()
    return {int(later) - int(earlier) for earlier, later in pairwise(figures)}


def _is_count(figures: list[str]) -> bool:
    """Whether these count up as hours and weeks do, from 0 or 1, or as months do, from any."""
    steps = _steps(figures)
    if len(figures) < 3 or not steps:
        return False
    if max(map(int, figures)) <= 12:
        return steps <= {1, -11}
    return steps == {1} and int(figures[0]) <= 1


def _less_later_table(start: list[Row], after_gaps: set[int]) -> list[Row]:
    """The rows before an empty one, if they are a whole table, and not the details above a larger one."""
    ends = (place for place, (line, _) in enumerate(start) if place > 2 and line in after_gaps)
    end = next(ends, len(start))
    header, *body = [cells for _, cells in start[:end] if len(_filled(cells)) > 1] or [[]]
    later = [cells for _, cells in start[end:] if _figures(cells)]
    if not later or _figures(header) or not _is_table(body) or not _figures(body[0]):
        return start
    is_statement = sum(any(map(is_date, cells)) for cells in later) > len(later) / 2
    if len(header) < len(later[-1]) and (is_statement or len(later) > 2 * len(body)):
        return start
    return start[:end]


def _figures_by_row(rows: list[list[str]]) -> list[bool]:
    """Whether each row has figures. Periods are names instead, until some row has named every column."""
    has_figures = [bool(_figures(cells)) for cells in rows]
    width = max(len(_filled(cells)) for cells in rows)
    for place, (cells, below) in enumerate(pairwise(rows[:_LONGEST_PREAMBLE])):
        if is_periods(cells, below):
            has_figures[place] = False
            break
        is_full = len(set(_filled(cells))) >= width or _spans(cells, width)
        if is_full and not (has_figures[place] and place == 0) and len(set(cells)) >= width:
            break
    return has_figures


def _end_of_preamble(rows: list[list[str]], has_figures: list[bool], is_set_off: list[bool]) -> int:
    """The place of a header that stands below details with figures, such as a statement's period."""
    for place in range(1, min(len(rows) - 1, _LONGEST_PREAMBLE)):
        names = _filled(rows[place])
        if has_figures[place] or not has_figures[place + 1] or not any(has_figures[:place]):
            continue
        if len(names) < 2 or rows[place] in rows[:place] or any(map(GAP.fullmatch, names)):
            continue
        above = [above for above in range(place) if len(_filled(rows[above])) > 1]
        is_wider = all(len(_filled(cells)) < len(names) for cells in rows[:place])
        has_no_header = not above or has_figures[above[0]]
        is_over_others = not _is_table([rows[place - 1], rows[place + 1]]) and len(names) == len(
            rows[place + 1]
        )
        if has_no_header and (
            is_wider or is_set_off[place] or (is_over_others and _is_pairs(rows[place - 1]))
        ):
            return place
        if is_wider and not _is_table([rows[each] for each in above[1:]]):
            return place
    return 0


def _is_pairs(cells: list[str]) -> bool:
    """Whether a row is labels that each have a figure beside them, as in From,2024-01-01,To,2024-01-31."""
    is_text = [kind_of(cell) == "text" for cell in _filled(cells)]
    return is_text == [True, False] * (len(is_text) // 2)


def _is_table(body: list[list[str]]) -> bool:
    """Whether there are several rows, whose cells agree in kind."""
    return len(body) > 1 and len({tuple(map(kind_of, _filled(cells))) for cells in body}) == 1


def _likeliest(start: list[Row], has_figures: list[bool], is_set_off: list[bool], notes: Notes) -> int:
    """The place of the row that is most like the start of a table."""
    filled = [_filled(cells) for _, cells in start]
    # Sparse rows fill fewer cells than the table has, and a broken row fills more.
    width = sorted(map(len, filled))[len(filled) * 3 // 4]
    wide = [
        place
        for place, cells in enumerate(filled)
        if (len(cells) > width / 2 or _spans(start[place][1], width))
        and not (len(cells) <= 2 and re.match(r"# |.*:$", cells[0]))
        and not (len(cells) == 2 < width and has_figures[place] and not all(has_figures[place:]))
    ] or [0]
    named = next((place for place in wide if not has_figures[place]), 0)
    if named and is_set_off[named] and max(map(len, filled[:named])) <= 2:
        wide = wide[wide.index(named) :]  # Pairs such as a label and a date, set off by an empty line.
    data = next((place for place in wide if has_figures[place]), None)
    labels = [place for place in wide if data is not None and place < data][:3]
    if len(labels) > 1 and is_set_off[labels[-1]] and len(filled[labels[-1]]) >= width:
        is_title = all(len(filled[place]) < len(filled[labels[-1]]) for place in labels[:-1])
        if is_title:
            return labels[-1]
    if len(labels) > 1 and not _is_groups(start[labels[0]][1], width):
        line, cells = start[labels[1]]
        if not any(GAP.fullmatch(cell) for cell in cells):
            notes.add(line, "with words only; if it is the header, the header option must say so")
        return labels[0]
    # Of rows of group names, column names and units, the column names are the most varied.
    return max(labels, key=lambda place: len(set(filled[place])), default=wide[0])


def _spans(cells: list[str], width: int) -> bool:
    """Whether a row is wide enough to be the header.

    A header may leave its first cell empty, over the row labels.
    """
    return len(cells) == width > 1 and all(cells[1:])


def _is_groups(cells: list[str], width: int) -> bool:
    """Whether a row names groups of columns. Such names leave gaps, or repeat."""
    return len(set(cells[1:]) - {""}) < max(width, len(cells)) - 1 or cells[0] in cells[1:]


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    figures = _figures(cells)
    if not below or (len(cells) > len(figures) and all(map(is_year, figures))):
        return False  # Years name columns.
    pairs = zip(cells, below[0], strict=False)
    return all(kind_of(cell) == kind_of(under) or GAP.fullmatch(under) for cell, under in pairs if cell)


def _is_over_names(rows: list[list[str]]) -> bool:
    """Whether the first of three rows names groups, the second their columns, and the third has figures."""
    if len(rows) < 3:
        return False
    groups, names, below = rows
    over_figures = [
        place for place, cell in enumerate(below[: len(names)]) if cell and kind_of(cell) == "number"
    ]
    if not over_figures or any(GAP.fullmatch(names[place]) for place in over_figures):
        return False
    if (_figures(names) and not is_periods(names, below)) or not all(map(is_year, _figures(groups))):
        return False
    spread = _spread(groups, len(names))
    named = [spread[place] for place in over_figures]
    return len(set(named)) < len(named)


def _spread(groups: list[str], width: int) -> list[str]:
    """The group of each column. A name stands over its first column, as that of merged cells does."""
    spread = [""]
    for cell in [*groups, *[""] * (width - len(groups))]:
        spread.append(cell or spread[-1])
    return spread[1:]


def _completes(above: list[str], names: list[str]) -> bool:
    """Whether names repeat or are missing, and the row above can tell those columns apart."""
    if not any(above[1:]) or not all(map(is_year, _figures(above))):
        return False
    return len(set(_filled(_joined(above, names)))) > len(set(_filled(names))) and (
        _is_groups(above, len(names))
    )


def _joined(groups: list[str], names: list[str], is_merged: bool = False) -> list[str]:
    """The names with their groups: all of them under merged cells, and otherwise those that need one."""
    width = max(len(groups), len(names))
    names = names + [""] * (width - len(names))
    own = groups + [""] * (width - len(groups))
    has_repeats = len(set(_filled(names))) < len(_filled(names))
    joined = []
    for name, written, group in zip(names, own, _spread(groups, width), strict=True):
        if not name or name == group:
            joined.append(name or written)
        elif is_merged:
            joined.append(f"{written} {name}".strip())
        elif names.count(name) > 1 or (written and has_repeats):
            joined.append(f"{group} {name}".strip())
        else:
            joined.append(name)
    return joined
