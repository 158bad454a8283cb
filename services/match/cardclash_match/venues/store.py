"""Reads who plays a match, and which worker has it."""

from collections.abc import Iterable
from contextlib import suppress

from google.protobuf.message import DecodeError
from sqlalchemy import any_, false, select

from cardclash_match.tables import endings, live, log, workers
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.bus.v1.spectators_pb2 import Venue
from cardclash_proto.log.v1.log_pb2 import Append, Event
from cardclash_proto.v1.common_pb2 import MATCH_KIND_UNSPECIFIED, MatchKind
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, array

_MATCHES = any_(array("match_ids", ID))
_LIVE = (
    select(
        *live.c["match_id", "player_id", "worker_id"],
        workers.c.sends_public_views.is_(false()).label("is_too_old"),
        log.c.events,
    )
    .outerjoin(workers, workers.c.id == live.c.worker_id)
    .outerjoin(log, (log.c.match_id == live.c.match_id) & (log.c.seq == 0))
    .where(live.c.match_id == _MATCHES)
)
_ENDED = select(endings.c.announcement).where(endings.c.match_id == _MATCHES)


async def venues(sql: Sql, match_ids: Iterable[str]) -> dict[str, Venue]:
    wanted, found = set(match_ids), dict[str, Venue]()
    # The live ones first, so that a match which ends in between is still found.
    for row in await sql.fetch(_LIVE, match_ids=list(wanted)):
        if row.match_id not in found:
            found[row.match_id] = Venue(
                kind=_kind_in(row.events), worker_id=row.worker_id, worker_is_too_old=row.is_too_old
            )
        found[row.match_id].player_ids.append(row.player_id)
    if rest := wanted - found.keys():
        for row in await sql.fetch(_ENDED, match_ids=list(rest)):
            summary = MatchEnded.FromString(row.announcement).summary
            found[summary.id] = Venue(
                kind=summary.kind,
                player_ids=[player.id for player in summary.players if player.id],
                ended_at_ms=summary.ending.ended_at_ms,
            )
    return found


def _kind_in(first_row: bytes | None) -> MatchKind.ValueType:
    """One damaged log must not hide the other matches that were asked for."""
    with suppress(DecodeError, IndexError):
        return Event.FromString(Append.FromString(first_row or b"").events[0]).match_started.kind
    return MATCH_KIND_UNSPECIFIED
