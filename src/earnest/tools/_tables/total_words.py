"""The words with which spreadsheets label totals. They support the arithmetic, which needs none."""

import re

_WORDS = (
    "(?:grand |sub-? ?|sous-)?totals?|totale|totaal|totalt|(?:sub|eind)totaal|totaux|sums?|summe|summa"
    "|suma|soma|(?:gesamt|zwischen|end)summe|(?:gesamt|teil)ergebnis|(?:ins)?gesamt|razem|ogółem|celkem|összesen"
    "|végösszeg|yhteensä|i alt|toplam|jumlah|итого?|всего|разом|σύνολο|المجموع|الإجمالي"
    "|total (?:général|general|geral)|общий итог|(?:grand|hoved|del)total|total(?:sum|summa)|kokku"
    "|kopā|iš viso|ukupno|skupaj|spolu|součet|samtals|общо|укупно|усього|підсумок"
    "|tổng(?: cộng)?|مجموع|סה.כ|कुल"
)
_UNSPACED = "合计|合計|总计|總計|総計|小计|小計|汇总|集計|합계|총계|소계|ผลรวม|รวมทั้งหมด"
_ALONE = re.compile(rf"(?:{_WORDS}|{_UNSPACED})(?: ?\(.*\))? ?[:：]?", re.IGNORECASE)
_WITHIN = re.compile(rf"\b(?:{_WORDS})\b|{_UNSPACED}", re.IGNORECASE)
_EVERYTHING = re.compile(
    r"(?:all|alle|overall|combined|tous|toutes|todos|todas|tutti|все|Σ)\b", re.IGNORECASE
)
SQL_PATTERN = rf"(?:^|\PL)(?:{_WORDS})(?:\PL|$)|{_UNSPACED}"
"""What `names_a_total` looks for, as DuckDB spells it."""


def means_total(label: str) -> bool:
    """Whether a label says "total" and no more, but for a unit in brackets."""
    return bool(_ALONE.fullmatch(label))


def may_mean_total(label: str) -> bool:
    """Whether a label starts as "All regions" does, but also as "All Saints" does."""
    return bool(_EVERYTHING.match(label))


def names_a_total(label: str) -> bool:
    """Whether such a word is in a label, as in "North Total", but also in "Total Recall"."""
    return bool(_WITHIN.search(label))
