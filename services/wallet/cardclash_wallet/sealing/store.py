"""Reads transfers as they are sealed."""

import re
from collections.abc import Sequence
from itertools import groupby

from sqlalchemy import BigInteger, any_, bindparam, select

from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import Precompiled, array
from cardclash_runtime.periods import floor_ms
from cardclash_runtime.sealing.model import Bounds
from cardclash_runtime.sealing.sealer import Source
from cardclash_runtime.sealing.store import Store
from cardclash_seal.checkpoints import Log
from cardclash_seal.leaves import Entry, Transfer, in_order
from cardclash_wallet.tables import entries, filled_orders, pool_transfers, seals

_ID = entries.c.transfer_id
_ORDER_ID = select(filled_orders.c.order_id).where(filled_orders.c.transfer_id == _ID)
_HEAD = select(pool_transfers.c.head).where(pool_transfers.c.transfer_id == _ID)
# An id is drawn under its accounts' locks, so this is the order of each account's balances.
_READ = Precompiled(
    select(entries, _ORDER_ID.scalar_subquery().label("order_id"))
    .add_columns(_HEAD.scalar_subquery().label("head"))
    .where(entries.c.transfer_id == any_(array("ids", BigInteger)))
    .order_by(_ID)
)
_LOW, _HIGH = (bindparam(name, type_=BigInteger) for name in ("low", "high"))
_NEXT = (
    select(_ID).distinct().where(_ID.between(_LOW, _HIGH)).order_by(_ID).limit(bindparam("limit"))
)
_LARGEST = 2**63 - 1


def _is_id(key: str) -> bool:
    return bool(re.fullmatch("-?[0-9]{1,19}", key)) and -_LARGEST - 1 <= int(key) <= _LARGEST


async def read_transfers(sql: Sql, ids: Sequence[str]) -> list[Transfer]:
    rows = await sql.fetch(_READ, ids=list(map(int, ids)))
    return [_transfer(list(group)) for _, group in groupby(rows, lambda row: row.transfer_id)]


def _transfer(rows: list[Row]) -> Transfer:
    told = {(floor_ms(row.at), row.kind, row.match_id) for row in rows}
    # Only an edit by hand makes them differ, and no one entry may then speak for the others.
    at_ms, kind, match_id = told.pop() if len(told) == 1 else (0, "mixed", None)
    parts = in_order(Entry(row.account, row.amount, row.balance) for row in rows)
    first = rows[0]
    return Transfer(first.transfer_id, at_ms, kind, match_id, parts, first.order_id, first.head)


async def _ids_after(sql: Sql, after: str, limit: int, within: Bounds) -> list[str]:
    low = -_LARGEST - 1 if within.low is None else within.low
    low = max(low, int(after) + 1) if after else low
    high = _LARGEST if within.high is None else within.high - 1
    rows = await sql.fetch(_NEXT, low=low, high=high, limit=limit) if low <= high else []
    return [str(row.transfer_id) for row in rows]


TRANSFERS = Source(Log.LEDGER, Store(seals), read_transfers, _ids_after, _is_id)
