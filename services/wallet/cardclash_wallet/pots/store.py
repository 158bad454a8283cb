"""Keeps each pot's answer and its settlement under the match's id, which makes both final."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Date,
    Float,
    Interval,
    LargeBinary,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    true,
)

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.events_pb2 import Pairing, PotRefused
from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array
from cardclash_runtime.errors import as_released, reason_name, reason_number
from cardclash_wallet.ledger.model import Books
from cardclash_wallet.ledger.store import Save
from cardclash_wallet.pots.model import Answer, Pot, Settlement
from cardclash_wallet.tables import accounts, open_pots, pots, settlements

# LATERAL with a limit holds the planner to an index look-up for each, whatever its statistics say.
_settlement = (
    select(*settlements.c["head", "shares"])
    .where(settlements.c.match_id == pots.c.match_id)
    .limit(literal_column("1"))
    .lateral("settlement")
)
_day = pots.c.at.cast(Date).label("day")
_FIND = Precompiled(
    select(*pots.c["match_id", "fee", "payers", "refusal"], _day, _settlement)
    .outerjoin_from(pots, _settlement, true())
    .where(pots.c.match_id == any_(array("match_ids", ID)))
)


async def find_answers(sql: Sql, match_ids: Iterable[str]) -> dict[str, Answer]:
    rows = await sql.fetch(_FIND, match_ids=list(match_ids))
    return {row.match_id: _answer(row) for row in rows}


def _answer(row: Row) -> Answer:
    refusal = PotRefused.FromString(row.refusal or b"")
    reasons = {**refusal.reasons, **refusal.stops}
    return Answer(
        Pot(row.match_id, row.fee, tuple(row.payers)),
        {name: reason_name(number) for name, number in reasons.items()},
        Settlement(row.head, tuple(row.shares)) if row.shares else None,
        row.day,
    )


def refusal_of(answer: Answer) -> PotRefused:
    """As it is both stored and announced."""
    refusal = PotRefused(match_id=answer.pot.match_id)
    for name, reason in answer.refusals.items():
        refusal.reasons[name] = reason_number(as_released(reason))
        if as_released(reason) != reason:
            refusal.stops[name] = reason_number(reason)
    return refusal


# Payers and shares are bound joined by commas, since an array's rows cannot differ in length.
_ANSWERS = Rows(
    "answers", match_id=ID, fee=BigInteger, payers=Text, refusal=LargeBinary, pairing=LargeBinary
)
_payers = func.string_to_array(_ANSWERS.c.payers, ",")
_save_with_answers = Save(
    insert(pots)
    .from_select(
        ["match_id", "fee", "payers", "refusal", "at"],
        # The transaction's time, which also gave the accounts their day. The default is later.
        select(_ANSWERS.c.match_id, _ANSWERS.c.fee, _payers, _ANSWERS.c.refusal, func.now()),
    )
    .cte("answered"),
    insert(open_pots)
    .from_select(
        ["match_id", "coins", "pairing"],
        select(
            _ANSWERS.c.match_id, _ANSWERS.c.fee * func.cardinality(_payers), _ANSWERS.c.pairing
        ).where(_ANSWERS.c.refusal.is_(None)),
    )
    .cte("opened"),
)


async def save_answers(
    sql: Connection, books: Books, answers: Iterable[tuple[Answer, Pairing]]
) -> None:
    """Raises UniqueViolation if one of the matches has an answer already."""
    rows = (
        (
            answer.pot.match_id,
            answer.pot.fee,
            ",".join(answer.pot.payers),
            refusal_of(answer).SerializeToString() if answer.refusals else None,
            pairing.SerializeToString(),
        )
        for answer, pairing in answers
    )
    await _save_with_answers(sql, books, **_ANSWERS.bind(rows))


_SETTLED = Rows("settled", match_id=ID, head=LargeBinary, shares=Text)
_shares = func.string_to_array(_SETTLED.c.shares, ",").cast(ARRAY(BigInteger))
_save_with_settlements = Save(
    insert(settlements)
    .from_select(["match_id", "head", "shares"], select(*_SETTLED.c["match_id", "head"], _shares))
    .cte("recorded"),
    delete(open_pots)
    .where(open_pots.c.match_id == any_(_SETTLED.arrays["match_id"]))
    .cte("closed"),
)


async def save_settlements(
    sql: Connection, books: Books, settled: Mapping[str, Settlement]
) -> None:
    """Raises UniqueViolation if one of the matches is settled already."""
    rows = ((match_id, s.head, ",".join(map(str, s.shares))) for match_id, s in settled.items())
    await _save_with_settlements(sql, books, **_SETTLED.bind(rows))


_OPEN_LONGER_THAN = (
    select(*open_pots.c["match_id", "at"])
    .where(open_pots.c.at <= func.now() - bindparam("age", type_=Interval))
    .order_by(open_pots.c.at)
)
_OPEN_PAIRINGS = select(open_pots.c.pairing).where(
    open_pots.c.match_id == any_(array("match_ids", ID))
)


async def open_longer_than(sql: Sql, age_s: float) -> dict[str, datetime]:
    """When each of those pots was opened, oldest first."""
    rows = await sql.fetch(_OPEN_LONGER_THAN, age=timedelta(seconds=age_s))
    return {row.match_id: row.at for row in rows}


async def open_pairings(sql: Sql, match_ids: list[str]) -> list[Pairing]:
    rows = await sql.fetch(_OPEN_PAIRINGS, match_ids=match_ids)
    return [Pairing.FromString(row.pairing) for row in rows]


@dataclass(frozen=True, slots=True)
class Totals:
    open_pots: int
    coins_in_pots: int
    oldest_pot_s: float
    house_balance: int


_house_balance = select(accounts.c.balance).where(accounts.c.account == HOUSE_ACCOUNT)
_oldest_s = func.extract("epoch", func.now() - func.min(open_pots.c.at))
_TOTALS = select(
    func.count().label("pots"),
    func.sum(open_pots.c.coins).cast(BigInteger).label("coins"),
    _oldest_s.cast(Float).label("oldest_s"),
    _house_balance.scalar_subquery().label("house"),
)


async def totals(sql: Sql) -> Totals:
    [row] = await sql.fetch(_TOTALS)
    return Totals(row.pots, row.coins or 0, row.oldest_s or 0, row.house or 0)
