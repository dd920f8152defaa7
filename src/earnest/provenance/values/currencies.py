"""The currency that a source gives a figure in."""

import re

from earnest.provenance.drafts.draft import Place
from earnest.provenance.queries import is_query
from earnest.provenance.sources.arguments import strings_in
from earnest.provenance.sources.reading import parse_json
from earnest.provenance.sources.records import Field

_CURRENCIES = {
    sign: re.compile(rf"[{sign}]|(?<![a-z])(?:{names})(?![a-z])", re.IGNORECASE)
    for sign, names in {
        "$": "usd|cad|aud|dollars?",
        "€": "eur|euros?",
        "£": "gbp|pounds|sterling",
        "¥": "jpy",
        "₹": "inr",
    }.items()
}


def is_another_currency(place: Place, holder: Field) -> bool:
    """The source gives its figure a currency: beside it, in its name or its record, or in its query."""
    said = _currencies(f"{place.text} {place.after[:8]}")
    stated = [label.text for key, label in holder.record.labels.items() if "currency" in key.lower()]
    name = holder.name.text if holder.form == "data" else ""
    texts = (f"{holder.text} {holder.unit_text}", " ".join([name, *stated]), _column_behind(holder))
    held = next(filter(None, map(_currencies, texts)), None)
    return bool(said and held and said.isdisjoint(held))


def _column_behind(field: Field) -> str:
    """For the `spend` of `SELECT sum(amount_gbp) AS spend`, the column that it stands for."""
    queries = (text for _, text in strings_in(parse_json(field.source.arguments)) if is_query(text))
    query = next(queries, "")
    if not query:
        return ""
    alias = re.escape(field.path.rpartition(".")[2])
    selected = rf"""(?:,|\bselect)\s*+(?:\w++\()*+(?P<column>"[^"]++"|[\w.]++)[\d\s,)]*+as\s++"?{alias}\b"""
    found = re.search(selected, query, re.IGNORECASE)
    return found["column"] if found else ""


def _currencies(text: str) -> set[str]:
    return {sign for sign, pattern in _CURRENCIES.items() if pattern.search(text)}
