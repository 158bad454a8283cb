"""Each pair's net coins of the day."""

from collections.abc import Mapping, Sequence

from sqlalchemy import BigInteger, Date, cast, delete, func, literal_column, select
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.social.model import Pair
from cardclash_matchmaker.tables import pair_coins
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Rows

_TODAY = cast(func.timezone(literal_column("'UTC'"), func.now()), Date)

_PAIRS = Rows("pairs", low_id=ID, high_id=ID)
_NETS = select(*pair_coins.c["low_id", "high_id", "net"]).where(
    pair_coins.c.day == _TODAY,
    pair_coins.c.low_id == _PAIRS.c.low_id,
    pair_coins.c.high_id == _PAIRS.c.high_id,
)
_PASSED = Rows("passed", low_id=ID, high_id=ID, net=BigInteger)
_INSERT = insert(pair_coins).from_select(
    ["day", "low_id", "high_id", "net"], select(_TODAY, _PASSED.table)
)
_ADD = _INSERT.on_conflict_do_update(
    constraint=pair_coins.primary_key, set_={"net": pair_coins.c.net + _INSERT.excluded.net}
)
_PURGE = delete(pair_coins).where(pair_coins.c.day < _TODAY)


async def nets_today(sql: Sql, pairs: Sequence[Pair]) -> dict[Pair, int]:
    """Of those pairs that have passed any."""
    return {(r.low_id, r.high_id): r.net for r in await sql.fetch(_NETS, **_PAIRS.bind(pairs))}


async def add(sql: Sql, passed: Mapping[Pair, int]) -> None:
    await sql.execute(_ADD, **_PASSED.bind((*pair, net) for pair, net in passed.items()))


async def purge(sql: Sql) -> None:
    await sql.execute(_PURGE)
