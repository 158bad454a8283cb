"""Players' names. The logs and the ledger know players only by id, so names are added here."""

from collections.abc import Iterator

from google.protobuf.message import Message

from cardclash_gateway.identity import names
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError


def _players_in(message: Message) -> Iterator[Player]:
    if isinstance(message, Player):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for child in value if field.is_repeated else (value,):
                yield from _players_in(child)


class Directory:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def fill_names(self, message: Message) -> None:
        if players := [player for player in _players_in(message) if player.id]:
            rows = await self._db.fetch(
                "SELECT id, name FROM gateway.accounts WHERE id = ANY($1::uuid[])",
                list({player.id for player in players}),
            )
            found = {row["id"]: row["name"] for row in rows}
            for player in players:
                player.name = found.get(player.id, "")

    async def find(self, player_id: str = "", username: str = "") -> Player:
        row = await self._db.fetch_one(
            "SELECT id, name FROM gateway.accounts "
            "WHERE (id = $1 OR username_key = $2) AND erased_at IS NULL",
            player_id or None,
            names.username_key(username) or None,
        )
        if row is None:
            raise ApiError("NO_SUCH_PLAYER", "there is no such player")
        return Player(id=row["id"], name=row["name"])
