"""One lobby under its row's lock. Every change is saved and told to its members."""

from dataclasses import dataclass
from typing import Literal, Self

from cardclash_matchmaker.notices import tell
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.errors import ApiError, reason_number


def no_such_lobby() -> ApiError:
    return ApiError("NO_SUCH_LOBBY", "there is no such lobby")


@dataclass
class LockedLobby:
    tx: Transaction
    lobby: api.Lobby
    rematch_of: str | None
    is_overdue: bool = False

    @classmethod
    async def lock(cls, tx: Transaction, column: Literal["id", "code"], value: str) -> Self | None:
        row = await tx.sql.fetchrow(
            "SELECT lobby, rematch_of, expires_at <= now() FROM matchmaker.lobbies "
            f"WHERE {column} = $1 FOR UPDATE",
            value,
        )
        return None if row is None else cls(tx, api.Lobby.FromString(row[0]), row[1], row[2])

    @property
    def member_ids(self) -> list[str]:
        return [member.id for member in self.lobby.members]

    @property
    def host_id(self) -> str:
        return self.lobby.members[0].id

    @property
    def is_open(self) -> bool:
        return self.lobby.state == api.LOBBY_STATE_OPEN

    def require_open(self) -> None:
        if self.lobby.state == api.LOBBY_STATE_EXPIRED or (self.is_open and self.is_overdue):
            raise ApiError("LOBBY_EXPIRED", "the lobby has expired")
        if not self.is_open:
            raise ApiError("LOBBY_CLOSED", "the lobby has started or was cancelled")

    async def save(self, also_tell: str = "") -> None:
        self.lobby.revision += 1
        await self.tx.sql.execute(
            "UPDATE matchmaker.lobbies SET lobby = $2, is_open = $3 WHERE id = $1",
            self.lobby.id,
            self.lobby.SerializeToString(),
            self.is_open,
        )
        told = filter(None, [*self.member_ids, also_tell])
        tell(self.tx, ((player_id, Update(lobby=self.lobby)) for player_id in told))
        ended = await self.tx.sql.fetch(
            "UPDATE matchmaker.invitations SET pending = false "
            "WHERE lobby_id = $1 AND pending AND (NOT $2 OR player_id = ANY($3::uuid[])) "
            "RETURNING player_id",
            self.lobby.id,
            self.is_open,
            self.member_ids,
        )
        tell(self.tx, ((p, self.invitation(p, api.INVITATION_STATE_ENDED)) for (p,) in ended))

    async def close(self, reason: str = "", expired: bool = False) -> None:
        self.lobby.state = api.LOBBY_STATE_EXPIRED if expired else api.LOBBY_STATE_CLOSED
        self.lobby.match_id = ""
        if reason:
            self.lobby.reason = reason_number(reason)
        await self._free(self.member_ids)
        await self.save()

    async def remove(self, guest_id: str) -> None:
        del self.lobby.members[self.member_ids.index(guest_id)]
        if self.lobby.teammate_id == guest_id and not self.rematch_of:
            self.lobby.teammate_id = ""
        await self._free([guest_id])
        await self.save(also_tell=guest_id)

    async def _free(self, player_ids: list[str]) -> None:
        await self.tx.sql.execute(
            "DELETE FROM matchmaker.activities WHERE player_id = ANY($1::uuid[]) AND lobby_id = $2",
            player_ids,
            self.lobby.id,
        )

    async def invite(self, player_id: str) -> None:
        if player_id not in self.member_ids and await self.tx.sql.fetchval(
            "INSERT INTO matchmaker.invitations VALUES ($1, $2) "
            "ON CONFLICT DO NOTHING RETURNING true",
            self.lobby.id,
            player_id,
        ):
            tell(self.tx, [(player_id, self.invitation(player_id, api.INVITATION_STATE_PENDING))])

    def invitation(self, player_id: str, state: api.InvitationState.ValueType) -> Update:
        return Update(
            invitation=api.Invitation(
                lobby=self.lobby, player_id=player_id, state=state, rematch_of=self.rematch_of or ""
            )
        )
