"""The statements that span several features' tables."""

from dataclasses import dataclass

from sqlalchemy import delete, select

from cardclash_matchmaker import tables
from cardclash_matchmaker.activities.store import IS_WAITING, PLAYER_ID
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.lobbies.store import LOBBY, lobby_of
from cardclash_matchmaker.queue.model import Ticket
from cardclash_matchmaker.queue.store import TICKET, ticket_of
from cardclash_matchmaker.tables import activities, lobbies, pair_xp, relations, tickets
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import Precompiled


@dataclass(frozen=True)
class Whereabouts:
    place: Ticket | Lobby
    is_waiting: bool


_WHEREABOUTS = Precompiled(
    select(*TICKET, *LOBBY, IS_WAITING.label("is_waiting"))
    .select_from(activities)
    .outerjoin(tickets, tickets.c.id == activities.c.ticket_id)
    .outerjoin(lobbies, lobbies.c.id == activities.c.lobby_id)
    .where(activities.c.player_id == PLAYER_ID)
)


async def whereabouts(sql: Sql, player_id: str) -> Whereabouts | None:
    if (row := await sql.fetch_one(_WHEREABOUTS, player=player_id)) is None:
        return None
    return Whereabouts(lobby_of(row) if row.lobby else ticket_of(row), row.is_waiting)


_ERASE = [
    delete(column.table).where(column == PLAYER_ID)
    for column in (
        tables.decks.c.player_id,
        tables.early_exits.c.player_id,
        tables.invitations.c.player_id,
        tables.lobby_requests.c.player_id,
        pair_xp.c.low_id,
        pair_xp.c.high_id,
        relations.c.player_id,
        relations.c.other_id,
        tickets.c.player_id,
    )
]


async def erase(sql: Sql, player_id: str) -> None:
    for statement in _ERASE:
        await sql.execute(statement, player=player_id)
