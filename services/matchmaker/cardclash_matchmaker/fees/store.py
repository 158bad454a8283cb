"""The fees that an operator has set, and who is still queued at others."""

from collections.abc import Sequence

from sqlalchemy import ARRAY, BigInteger, all_, bindparam, delete, select, true
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.activities.store import IS_WAITING, ONE
from cardclash_matchmaker.fees.model import Offer
from cardclash_matchmaker.tables import activities, fee_offer, tickets
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import Precompiled

_FEES = bindparam("offered", type_=ARRAY(BigInteger))
_READ = Precompiled(select(fee_offer.c.fees))
_SAVE = (
    insert(fee_offer)
    .values(fees=_FEES)
    .on_conflict_do_update(constraint=fee_offer.primary_key, set_={"fees": _FEES})
)
_CLEAR = delete(fee_offer)


async def operators_fees(sql: Sql) -> list[int] | None:
    row = await sql.fetch_one(_READ)
    return row.fees if row else None


async def save(sql: Sql, fees: Sequence[int]) -> None:
    await sql.execute(_SAVE, offered=list(fees))


async def clear(sql: Sql) -> None:
    await sql.execute(_CLEAR)


# A lateral with a limit keeps the planner to the index.
_HELD = select(tickets.c.fee).where(tickets.c.id == activities.c.ticket_id).limit(ONE).lateral()
_QUEUED = (
    select(activities.c.player_id)
    .select_from(activities.join(_HELD, true()))
    .where(IS_WAITING, _HELD.c.fee != all_(_FEES))
    .limit(bindparam("most"))
)
_LOCK_QUEUED = _QUEUED.with_for_update(of=activities, skip_locked=True)


async def any_queued_outside(sql: Sql, offer: Offer) -> bool:
    return bool(await sql.fetch(_QUEUED, offered=[0, *offer.fees], most=1))


async def lock_queued_outside(sql: Sql, offer: Offer, most: int) -> list[str]:
    """The players queued at a withdrawn fee, but not those whom another replica has locked."""
    rows = await sql.fetch(_LOCK_QUEUED, offered=[0, *offer.fees], most=most)
    return [row.player_id for row in rows]
