"""Keeps orders, and what each API key has moved in a day."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import any_, bindparam, func, select
from sqlalchemy.dialects.postgresql import insert

from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import ID, array
from cardclash_wallet.orders.model import Order, OrderKind
from cardclash_wallet.tables import filled_orders, key_days

_RECORD = insert(filled_orders)


async def record(sql: Connection, order: Order, transfer_id: int, placed_by: str) -> None:
    await sql.execute(_RECORD, order_id=order.id, transfer_id=transfer_id, placed_by=placed_by)


_first = insert(key_days).values(
    key_id=bindparam("key"), kind=bindparam("way"), coins=bindparam("more")
)
_COUNT = _first.on_conflict_do_update(
    index_elements=key_days.primary_key, set_={"coins": key_days.c.coins + _first.excluded.coins}
).returning(key_days.c.coins)


async def count_for_key(sql: Connection, key_id: str, order: Order) -> int:
    """Returns what the key had moved today before it. Its next order waits for this transaction."""
    total: int = await sql.value(_COUNT, key=key_id, way=order.kind.value, more=order.coins)
    return total - order.coins


@dataclass(frozen=True, slots=True)
class Usage:
    key_id: str
    kind: OrderKind
    coins: int


_TODAY = select(key_days).where(
    key_days.c.key_id == any_(array("key_ids", ID)), key_days.c.day == func.current_date()
)


async def usage_today(sql: Sql, key_ids: Iterable[str]) -> list[Usage]:
    rows = await sql.fetch(_TODAY, key_ids=list(key_ids))
    return [Usage(row.key_id, OrderKind(row.kind), row.coins) for row in rows]
