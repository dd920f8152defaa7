"""Grouping a page's words into rows of cells. A PDF records only where each word is drawn.

A line of prose is a row of one cell. Distances are measured in heights of a line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

_WIDEST_SPACE = 0.65
_WIDEST_LEADING = 0.5
_WIDEST_LEADING_IN_A_CELL = 1.2
_MOST_CELLS = 2000
_LIST_MARK = re.compile(r"[^\w\s#%]|\(?(?:\d{1,2}|[a-z])[.)]")
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")


class Piece(NamedTuple):
    """Some text and the box around it."""

    text: str
    left: float
    right: float
    top: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def gap_to(self, other: "Piece") -> float:
        """The distance across the page. It is negative if one is above the other."""
        return max(other.left - self.right, self.left - other.right)


class Gap(Enum):
    """What a file shows of the gap between two words on a line."""

    NONE = auto()
    """They touch, and are one word."""
    SPACE = auto()
    """One space, however far justified text has stretched it."""
    JUMP = auto()
    """No space, in a file that writes its spaces."""
    RULE = auto()
    UNKNOWN = auto()


Word = tuple[Gap, Piece]
Row = list[Piece]


def joined(pieces: Sequence[Piece], between: str = " ") -> Piece:
    texts, lefts, rights, tops, bottoms = zip(*pieces, strict=True)
    return Piece(between.join(texts), min(lefts), max(rights), min(tops), max(bottoms))


def is_figure(piece: Piece) -> bool:
    return bool(_FIGURE.fullmatch(piece.text))


def rows_of(words: Iterable[Word]) -> list[Row]:
    rows: list[Row] = []
    cells: list[list[Piece]] = []  # Those of the current row, each as its lines.
    for phrase in _across_columns(_phrases(words)):
        if cells and _is_next_cell(phrase, cells):
            cells.append([phrase])
        elif cells and _is_next_line(phrase, cells):
            cells[-1].append(phrase)
        else:
            rows += _finished(cells, rows[-1] if rows else [])
            cells = [[phrase]]
    return rows + _finished(cells, rows[-1] if rows else [])


def _phrases(words: Iterable[Word]) -> Iterator[Piece]:
    """Runs of words on one line, with no more than a space between them."""
    phrase: list[Piece] = []
    starts_line = True
    for gap, word in words:
        if phrase:
            last = phrase[-1]
            is_level = last.top < word.middle < last.bottom or word.top < last.middle < word.bottom
            is_near = last.gap_to(word) < _WIDEST_SPACE * max(last.height, word.height)
            follows_mark = starts_line and len(phrase) == 1 and _LIST_MARK.fullmatch(last.text)
            is_space = gap is Gap.SPACE or (gap is Gap.UNKNOWN and is_near)
            if is_level and gap is Gap.NONE:
                word = joined([phrase.pop(), word], "")
            elif not is_level or gap is Gap.RULE or not (is_space or follows_mark):
                yield joined(phrase)
                phrase, starts_line = [], not is_level
        phrase.append(word)
    if phrase:
        yield joined(phrase)


def _across_columns(phrases: Iterable[Piece]) -> list[Piece]:
    """Some files draw a table column by column. Each figure is moved to follow the text on its left."""
    stacks: list[list[Piece]] = []
    for phrase in phrases:
        if stacks and phrase.middle > stacks[-1][-1].bottom and phrase.gap_to(stacks[-1][-1]) < 0:
            stacks[-1].append(phrase)
        else:
            stacks.append([phrase])
    blocks: list[list[Piece]] = []
    for stack in stacks:
        if blocks and _is_column_beside(stack, blocks[-1]):
            blocks[-1] = _interleaved(blocks[-1], stack)
        else:
            blocks.append(stack)
    return [phrase for block in blocks for phrase in block]


def _is_column_beside(stack: list[Piece], block: list[Piece]) -> bool:
    if sum(map(is_figure, stack)) < max(2, len(stack) / 2) or len(block) > _MOST_CELLS:
        return False
    return all(any(_is_beside(cell, other) for other in block) for cell in stack)


def _is_beside(cell: Piece, other: Piece) -> bool:
    return other.top < cell.middle < other.bottom and other.right < cell.left


def _interleaved(block: list[Piece], stack: list[Piece]) -> list[Piece]:
    merged = list(block)
    for cell in stack:
        last = max(place for place, other in enumerate(merged) if _is_beside(cell, other))
        merged.insert(last + 1, cell)
    return merged


def _is_next_cell(phrase: Piece, cells: list[list[Piece]]) -> bool:
    last = cells[-1][-1]
    bottom = max(cell[-1].bottom for cell in cells)
    return phrase.left > last.right - 1 and phrase.top < bottom - phrase.height / 4


def _is_next_line(phrase: Piece, cells: list[list[Piece]]) -> bool:
    """Whether it continues the last cell, whose text has wrapped."""
    last = cells[-1][-1]
    leading = _WIDEST_LEADING_IN_A_CELL if len(cells) > 1 else _WIDEST_LEADING
    is_just_below = phrase.middle > last.bottom and phrase.top - last.bottom < leading * last.height
    stays_in_column = last.gap_to(phrase) < 0 and (len(cells) == 1 or phrase.left > cells[-2][-1].right)
    return is_just_below and stays_in_column and not (is_figure(last) and is_figure(phrase))


def _finished(cells: list[list[Piece]], above: Row) -> list[Row]:
    """A row, after any lines of prose that stood directly above its first cell."""
    if len(cells) < 2:
        return [[line] for cell in cells for line in cell]
    first, others = cells[0], [joined(cell) for cell in cells[1:]]
    rest = joined(others)
    if len(above) > 1 and len(first) > 1 and joined(first).right < rest.left:
        # Within a table, the lines of one cell are closer together than the rows are.
        leading = max(lower.top - upper.bottom for upper, lower in pairwise(first))
        if leading + first[0].height / 8 < first[0].top - joined(above).bottom < 2 * first[0].height:
            return [[joined(first), *others]]
    # Where cells are centred, the first reaches as far above the others as below them.
    top = rest.top - max(0, first[-1].bottom - rest.bottom)
    prose = [line for line in first[:-1] if line.middle < top]
    return [*([line] for line in prose), [joined(first[len(prose) :]), *others]]
