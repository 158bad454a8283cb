"""Who is kept off the leaderboards. A trigger notes each suspension and each lifting."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import BigInteger, literal_column, select, update

from cardclash_gateway.tables import board_visibility as visibility
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows


class Visibility(NamedTuple):
    player_id: str
    hidden: bool
    version: int


_UNTOLD = Precompiled(
    select(*visibility.c[Visibility._fields])
    .where(~visibility.c.told)
    .order_by(visibility.c.player_id)
    .limit(literal_column("500"))
)
_SENT = Rows("sent", player_id=ID, version=BigInteger)
# Another gateway may be noting the same rows, in another order.
_FREE = (
    select(visibility.c.player_id)
    .where(visibility.c.player_id == _SENT.c.player_id, visibility.c.version == _SENT.c.version)
    .with_for_update(of=visibility, skip_locked=True)
    .correlate(None)
)
_NOTE_TOLD = update(visibility).where(visibility.c.player_id.in_(_FREE)).values(told=True)
_TELL_AGAIN = update(visibility).where(visibility.c.told).values(told=False)


async def untold(sql: Sql) -> list[Visibility]:
    """Some of what the match service has yet to hear."""
    return [Visibility(*row) for row in await sql.fetch(_UNTOLD)]


async def note_told(sql: Sql, sent: Iterable[Visibility]) -> None:
    await sql.execute(_NOTE_TOLD, **_SENT.bind((one.player_id, one.version) for one in sent))


async def tell_again(sql: Sql) -> None:
    await sql.execute(_TELL_AGAIN)
