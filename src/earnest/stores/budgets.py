"""The tables of budgets. `core.store.Store` says what each function promises.

A period's total includes its open reservations, so one conditional update holds the cap. Each reservation
has a row as well, which makes reserving and settling safe to repeat.
"""

import math

from earnest.core.budget import Amount, Balance, Reservation
from earnest.stores.database import Database

_ROUNDING_USD = 1e-9
_PERIOD = "scope = ? AND period = ?"
_CAPS = "usd_cap = ?, tokens_cap = ?"
"""These are only for people to read. Each call is held to the cap that its own agent gives."""


def reserve(
    database: Database, scope: str, holder: tuple[int, int], reservation: Reservation, cap: Amount
) -> bool:
    """`holder` is the run's row id and its count of claims."""
    name, period, (usd, tokens) = reservation
    with database.transaction():
        # On Postgres, this waits for an earlier try that is still being committed.
        is_new = database.execute(
            "INSERT INTO earnest_reservations VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *(name, scope, period, *holder, usd, tokens),
        ).changed
        if not is_new or _add_within(database, scope, reservation, cap):
            return True
        _open_period(database, scope, period)
        if _add_within(database, scope, reservation, cap):
            return True
        database.execute("DELETE FROM earnest_reservations WHERE id = ?", name)
        database.execute(f"UPDATE earnest_budgets SET {_CAPS} WHERE {_PERIOD}", *_stored(cap), scope, period)
        return False


def settle(database: Database, scope: str, reservation: Reservation, cost: Amount) -> None:
    with database.transaction():
        if database.execute("DELETE FROM earnest_reservations WHERE id = ?", reservation.id).changed:
            database.execute(
                f"UPDATE earnest_budgets SET usd = usd + ?, tokens = tokens + ? WHERE {_PERIOD}",
                *(*cost.minus(reservation.amount), scope, reservation.period),
            )


def balance(database: Database, scope: str, period: str) -> Balance:
    # One statement, so that the total and the reservations are of the same moment.
    rows = database.execute(
        "SELECT total.usd, total.tokens, held.usd, held.tokens FROM earnest_budgets AS total "
        "LEFT JOIN earnest_reservations AS held "
        f"ON held.scope = total.scope AND held.period = total.period AND {_is_live(database, 'held')} "
        "WHERE total.scope = ? AND total.period = ?",
        *(scope, period),
    ).rows
    if not rows:
        return Balance(Amount(), Amount())
    total = Amount(*rows[0][:2])
    held = [Amount(usd, tokens) for _, _, usd, tokens in rows if tokens is not None]
    reserved = Amount(sum(each.usd for each in held), sum(each.tokens for each in held))
    spent = total.minus(reserved)
    return Balance(Amount(max(0.0, round(spent.usd, 10)), spent.tokens), reserved)


def _add_within(database: Database, scope: str, reservation: Reservation, cap: Amount) -> bool:
    usd, tokens = reservation.amount
    room = cap.minus(reservation.amount)
    if not usd:  # A free model may go on where the money is more than spent.
        room = room._replace(usd=math.inf)
    return bool(
        database.execute(
            f"UPDATE earnest_budgets SET usd = usd + ?, tokens = tokens + ?, {_CAPS} "
            f"WHERE {_PERIOD} AND usd <= ? AND tokens <= ?",
            *(usd, tokens, *_stored(cap), scope, reservation.period, room.usd + _ROUNDING_USD, room.tokens),
        ).changed
    )


def _stored(cap: Amount) -> list[float | None]:
    return [None if part == math.inf else part for part in cap]


def _open_period(database: Database, scope: str, period: str) -> None:
    """Give a period its row, if it has none. Earlier reservations that nobody will settle go then."""
    insert = "INSERT INTO earnest_budgets VALUES (?, ?, 0, 0, NULL, NULL) ON CONFLICT DO NOTHING"
    if not database.execute(insert, scope, period).changed:
        return
    database.execute(
        "DELETE FROM earnest_reservations "
        f"WHERE scope = ? AND period <> ? AND NOT {_is_live(database, 'earnest_reservations')}",
        *(scope, period),
    )


def _is_live(database: Database, table: str) -> str:
    """SQL for whether the lease under which a reservation was made still holds."""
    return (
        "EXISTS (SELECT 1 FROM earnest_runs AS runs "
        f"WHERE runs.id = {table}.run AND runs.claims = {table}.claims AND runs.expires > {database.now})"
    )
