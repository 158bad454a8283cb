"""Tickets as rows and as messages, and the ways that one ends without a match."""

from collections.abc import Iterable, Sequence

from cardclash_matchmaker.notices import tell
from cardclash_proto.v1.common_pb2 import Format
from cardclash_proto.v1.play_pb2 import Update
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_CANCELLED, TICKET_STATE_DROPPED, Ticket
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.database.connections import Row
from cardclash_runtime.errors import reason_number
from cardclash_runtime.ids import unix_ms

TICKET = (
    "t.id, t.player_id, t.match_id, t.queued_at, t.fee, t.revision, t.game, t.mode, t.state, "
    "t.reason, t.request_digest, t.request_id"
)


def format_of(row: Row) -> Format:
    return Format(game=row["game"], mode=row["mode"], fee=row["fee"])


def as_message(row: Row) -> Ticket:
    return Ticket(
        id=row["id"],
        revision=row["revision"],
        format=format_of(row),
        state=row["state"],
        match_id=row["match_id"],
        reason=row["reason"],
        queued_at_ms=unix_ms(row["queued_at"]),
    )


def tell_owners(tx: Transaction, rows: Iterable[Row]) -> None:
    tell(tx, ((row["player_id"], Update(ticket=as_message(row))) for row in rows))


async def end(tx: Transaction, player_ids: Sequence[str], reason: str | None) -> list[Row]:
    """Drop these players' tickets, or with no reason cancel them. The caller holds their locks."""
    if not player_ids:
        return []
    rows = await tx.sql.fetch(
        f"""
        WITH freed AS (
            DELETE FROM matchmaker.activities WHERE player_id = ANY($1::uuid[]) RETURNING ticket_id
        )
        UPDATE matchmaker.tickets t
        SET state = $2, reason = $3, match_id = NULL, revision = revision + 1
        WHERE id = ANY(ARRAY(SELECT ticket_id FROM freed)) RETURNING {TICKET}""",
        player_ids,
        TICKET_STATE_DROPPED if reason else TICKET_STATE_CANCELLED,
        reason_number(reason) if reason else 0,
    )
    tell_owners(tx, rows)
    return rows
