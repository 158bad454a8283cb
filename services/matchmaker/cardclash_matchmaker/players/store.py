"""The statements that span several features' tables."""

from dataclasses import dataclass

from sqlalchemy import Text, delete, exists, func, literal_column, select

from cardclash_matchmaker import tables
from cardclash_matchmaker.activities.store import IS_WAITING, PLAYER_ID
from cardclash_matchmaker.brackets.entries.store import HAS_ENTERED
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.lobbies.store import LOBBY, lobby_of
from cardclash_matchmaker.queue.model import Ticket
from cardclash_matchmaker.queue.store import TICKET, ticket_of
from cardclash_matchmaker.tables import activities, lobbies, pair_xp, relations, tickets
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import Precompiled


@dataclass(frozen=True)
class Whereabouts:
    place: Ticket | Lobby | None
    is_waiting: bool
    friend_request_ids: list[str]
    listed_player_ids: list[str]
    has_entered: bool  # a tournament that has not ended


_ANSWERS = relations.alias("answers")
_ASKING = (
    select(relations.c.player_id.cast(Text))
    .where(relations.c.other_id == PLAYER_ID, ~relations.c.blocked)
    .where(
        ~exists().where(
            _ANSWERS.c.player_id == PLAYER_ID, _ANSWERS.c.other_id == relations.c.player_id
        )
    )
    .limit(literal_column("20"))
)
_LISTED = (
    select(relations.c.other_id.cast(Text))
    .where(relations.c.player_id == PLAYER_ID)
    .limit(literal_column("200"))
)
_OTHERS = select(
    func.array(_ASKING.scalar_subquery()).label("asking"),
    func.array(_LISTED.scalar_subquery()).label("listed"),
    HAS_ENTERED.label("has_entered"),
).subquery("others")
# One statement, since every stream that opens runs it.
_WHEREABOUTS = Precompiled(
    select(*TICKET, *LOBBY, IS_WAITING.label("is_waiting"), _OTHERS)
    .select_from(_OTHERS)
    .outerjoin(activities, activities.c.player_id == PLAYER_ID)
    .outerjoin(tickets, tickets.c.id == activities.c.ticket_id)
    .outerjoin(lobbies, lobbies.c.id == activities.c.lobby_id)
)


async def whereabouts(sql: Sql, player_id: str) -> Whereabouts:
    [row] = await sql.fetch(_WHEREABOUTS, player=player_id)
    place = lobby_of(row) if row.lobby else ticket_of(row) if row.id else None
    is_waiting = place is not None and row.is_waiting
    return Whereabouts(place, is_waiting, row.asking, row.listed, row.has_entered)


_ERASE = [
    delete(column.table).where(column == PLAYER_ID)
    for column in (
        tables.deck_choices.c.player_id,
        tables.decks.c.player_id,
        tables.early_exits.c.player_id,
        tables.invitations.c.player_id,
        tables.lobby_requests.c.player_id,
        tables.pair_coins.c.low_id,
        tables.pair_coins.c.high_id,
        pair_xp.c.low_id,
        pair_xp.c.high_id,
        relations.c.player_id,
        relations.c.other_id,
        tables.spectating_off.c.player_id,
        tickets.c.player_id,
    )
]


async def erase(sql: Sql, player_id: str) -> None:
    for statement in _ERASE:
        await sql.execute(statement, player=player_id)
