"""Who has turned spectating off, and what friends are playing."""

from collections.abc import Iterable, Sequence

from sqlalchemy import any_, delete, exists, select
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.activities.store import PLAYER_ID
from cardclash_matchmaker.social.store import both_stances, relationship_of
from cardclash_matchmaker.spectating.model import Watched
from cardclash_matchmaker.tables import activities, pairings, spectating_off
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Rows, array

_IS_OFF = select(exists().where(spectating_off.c.player_id == PLAYER_ID))
_TURN_OFF = insert(spectating_off).values(player_id=PLAYER_ID).on_conflict_do_nothing()
_TURN_ON = delete(spectating_off).where(spectating_off.c.player_id == PLAYER_ID)
_PAIRS = Rows("pairs", spectator_id=ID, player_id=ID)
_WATCHED = select(
    _PAIRS.table,
    *both_stances(_PAIRS.c.player_id, me=_PAIRS.c.spectator_id),
    exists().where(spectating_off.c.player_id == _PAIRS.c.player_id).label("is_off"),
)
_PLAYING = (
    select(activities.c.player_id, pairings.c.pairing)
    .join_from(activities, pairings, pairings.c.match_id == activities.c.match_id)
    .where(activities.c.player_id == any_(array("player_ids", ID)))
)


async def is_allowed(sql: Sql, player_id: str) -> bool:
    return not await sql.value(_IS_OFF, player=player_id)


async def allow(sql: Sql, player_id: str, allowed: bool) -> None:
    await sql.execute(_TURN_ON if allowed else _TURN_OFF, player=player_id)


async def watched(sql: Sql, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Watched]:
    """By `(spectator, player)`."""
    return {
        (row.spectator_id, row.player_id): Watched(relationship_of(row), row.is_off)
        for row in await sql.fetch(_WATCHED, **_PAIRS.bind(pairs))
    }


async def matches_of(sql: Sql, player_ids: Sequence[str]) -> dict[str, Pairing]:
    """Of those players who are in one."""
    rows = await sql.fetch(_PLAYING, player_ids=list(player_ids))
    return {row.player_id: Pairing.FromString(row.pairing) for row in rows}
