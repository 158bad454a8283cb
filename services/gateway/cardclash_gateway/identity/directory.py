"""Players' names. The logs and the ledger know players only by id, so names are added here."""

from collections.abc import Iterable, Iterator

from google.protobuf.message import Message

from cardclash_gateway.identity import names, store
from cardclash_gateway.identity.model import no_such_player
from cardclash_proto.v1.common_pb2 import Player
from cardclash_runtime.database.connections import Database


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
            found = await store.names_by_id(self._db, {player.id for player in players})
            for player in players:
                player.name = found.get(player.id, "")

    async def suspended_among(self, player_ids: Iterable[str]) -> set[str]:
        return await store.suspended_among(self._db, player_ids)

    async def find(self, player_id: str = "", username: str = "") -> Player:
        key = names.username_key(username)
        account = await store.unerased_account(self._db, player_id or None, key or None)
        if account is None:
            raise no_such_player()
        return Player(id=account.id, name=account.name)
