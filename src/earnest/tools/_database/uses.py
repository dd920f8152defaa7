"""What a query does with a column as it is stored, with no function around it to change it first."""

from sqlglot import exp

from earnest.tools._database.dialects import DATE_PARTS
from earnest.tools.sql.spellings import DAY

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Min, exp.Max, exp.Median, exp.Ordered)
_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div)
# These give a value that is spelt as the column's own are.
_PASSED_THROUGH = (exp.Min, exp.Max, exp.Paren, exp.Coalesce, exp.Date)
_DATE_FUNCTIONS = (*DATE_PARTS, exp.Extract, exp.Date, exp.TsOrDsToTimestamp)
_SQLITE_DATE_FUNCTIONS = ("datetime", "julianday", "unixepoch")


class Uses:
    """The places where a query names one column."""

    def __init__(self, places: list[exp.Column]) -> None:
        self._places = places

    def __bool__(self) -> bool:
        return bool(self._places)

    @property
    def is_ordered(self) -> bool:
        return any(isinstance(place.parent, _ORDERINGS) for place in self._places)

    @property
    def is_added(self) -> bool:
        """It is in arithmetic of any kind."""
        return any(isinstance(_user_of(place), _ARITHMETIC) for place in self._places)

    @property
    def is_cast_to_number(self) -> bool:
        casts = [place.parent for place in self._places if isinstance(place.parent, exp.Cast)]
        return any(cast.to.is_type(*exp.DataType.NUMERIC_TYPES) for cast in casts)

    @property
    def is_read_as_date(self) -> bool:
        """It is given to a function of dates with nothing to say how it is spelt, or compared with a day."""
        return any(_is_date_function(place.parent) or _days_beside(place) for place in self._places)

    @property
    def last_days(self) -> list[str]:
        """The days at which a comparison ends, as in `<= '2024-01-31'`, where all of the day is meant."""
        ends = (exp.EQ, exp.NEQ, exp.LTE, exp.GT, exp.Between)
        places = [
            place for place in self._places if isinstance(place.parent, ends) and place.arg_key == "this"
        ]
        return [day for place in places for day in _days_beside(place)[-1:]]


def _user_of(node: exp.Expr) -> exp.Expr | None:
    while isinstance(node.parent, _PASSED_THROUGH):
        node = node.parent
    return node.parent


def _is_date_function(node: exp.Expr | None) -> bool:
    if isinstance(node, exp.Anonymous):
        is_dated = node.name.lower() in _SQLITE_DATE_FUNCTIONS
    elif isinstance(node, exp.Cast):
        is_dated = node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    else:
        is_dated = isinstance(node, _DATE_FUNCTIONS)
    if node is None or not is_dated:
        return False
    return not any(literal.name in ("unixepoch", "auto") for literal in node.find_all(exp.Literal))


def _days_beside(place: exp.Column) -> list[str]:
    if not isinstance(place.parent, exp.Predicate) or isinstance(place.parent, exp.Like):
        return []
    others = place.parent.iter_expressions()
    return [other.name for other in others if other.is_string and DAY.fullmatch(other.name)]
