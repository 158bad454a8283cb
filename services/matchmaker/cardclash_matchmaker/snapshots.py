"""What a player is in the middle of."""

from cardclash_matchmaker import presence
from cardclash_matchmaker.queue import tickets
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetActivity, GetStanding, Standing
from cardclash_proto.v1.lobby_pb2 import INVITATION_STATE_PENDING, Lobby
from cardclash_proto.v1.play_pb2 import Snapshot
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import unix_ms

_MAX_INVITATIONS = 20


class Snapshots:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def activity(self, request: GetActivity, caller: Caller) -> Snapshot:
        snapshot = Snapshot()
        row = await self._db.fetch_one(
            f"""
            SELECT {tickets.TICKET}, l.lobby, a.match_id IS NULL AS is_waiting
            FROM matchmaker.activities a
            LEFT JOIN matchmaker.tickets t ON t.id = a.ticket_id
            LEFT JOIN matchmaker.lobbies l ON l.id = a.lobby_id WHERE a.player_id = $1""",
            caller.player_id,
        )
        if row and row["lobby"]:
            snapshot.lobby.MergeFromString(row["lobby"])
        elif row:
            snapshot.ticket.CopyFrom(tickets.as_message(row))
        if row and row["is_waiting"]:
            await presence.mark(self._db, {caller.player_id: True})
        for lobby, rematch_of in await self._db.fetch(
            "SELECT lobby, rematch_of FROM matchmaker.invitations "
            "JOIN matchmaker.lobbies ON id = lobby_id WHERE player_id = $1 AND pending "
            f"ORDER BY lobby_id DESC LIMIT {_MAX_INVITATIONS}",
            caller.player_id,
        ):
            snapshot.invitations.add(
                lobby=Lobby.FromString(lobby),
                player_id=caller.player_id,
                state=INVITATION_STATE_PENDING,
                rematch_of=rematch_of,
            )
        return snapshot

    async def standing(self, request: GetStanding, caller: Caller) -> Standing:
        [(ticket_id, lobby_id, match_id, cooldown_ends_at)] = await self._db.fetch(
            """
            SELECT ticket_id, lobby_id, match_id, ends_at FROM (
                SELECT max(cooldown_ends_at) FROM matchmaker.early_exits
                WHERE player_id = $1 AND cooldown_ends_at > now()
            ) cooldown (ends_at) LEFT JOIN matchmaker.activities ON player_id = $1""",
            request.player_id,
        )
        return Standing(
            ticket_id=ticket_id,
            lobby_id=lobby_id,
            match_id=match_id,
            cooldown_ends_at_ms=unix_ms(cooldown_ends_at) if cooldown_ends_at else 0,
        )
