"""One activity a player, from its ticket or lobby seat until its match is refused or ends."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cardclash_cards.card_set import Counts
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_runtime.database.connections import Connection, Row, columns
from cardclash_runtime.errors import ApiError

# A player counts as connected for this long after a gateway last said so.
PRESENT_S = 2.5
JUST_GONE = f"now() - interval '{PRESENT_S} s'"


class Entrant(NamedTuple):
    """A person about to be seated."""

    player_id: str
    name: str
    deck: Counts | None

    @classmethod
    def of(cls, activity: Row) -> "Entrant":
        deck = activity["deck"]
        return cls(activity["player_id"], activity["name"], json.loads(deck) if deck else None)


class Beginning(NamedTuple):
    caller: Caller
    deck: Counts | None
    ticket_id: str | None = None
    lobby_id: str | None = None


async def begin(sql: Connection, beginnings: Sequence[Beginning]) -> set[str]:
    """Returns the ticket or lobby ids of those that began. The other players have an activity."""
    rows = [
        (
            caller.player_id,
            caller.name,
            deck and json.dumps(dict(deck)),
            ticket,
            lobby,
            caller.connected,
        )
        for caller, deck, ticket, lobby in beginnings
    ]
    begun = await sql.fetch(
        f"""
        INSERT INTO matchmaker.activities (player_id, name, deck, ticket_id, lobby_id, seen_at)
        SELECT player_id, name, deck, ticket_id, lobby_id,
            CASE WHEN connected THEN now() ELSE {JUST_GONE} END
        FROM unnest($1::uuid[], $2::text[], $3::text[], $4::uuid[], $5::uuid[], $6::bool[])
            AS new (player_id, name, deck, ticket_id, lobby_id, connected)
        ORDER BY player_id ON CONFLICT DO NOTHING RETURNING coalesce(ticket_id, lobby_id)""",
        *columns(rows, 6),
    )
    return {row[0] for row in begun}


class Retriable(Protocol):
    request_id: str

    def SerializeToString(self, *, deterministic: bool) -> bytes: ...


def digest(request: Retriable) -> int:
    """Tells a retry from another request under the same request_id."""
    content = type(request).__name__.encode() + request.SerializeToString(deterministic=True)
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def request_id_reused() -> ApiError:
    return ApiError("REQUEST_ID_REUSED", "that request_id was used for a different request")
