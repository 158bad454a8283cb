"""The notes' SQL."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import BigInteger, LargeBinary, Text, any_, func, select
from sqlalchemy.dialects.postgresql import insert

from cardclash_gateway.notes.model import Detail, Key
from cardclash_gateway.tables import seat_notes
from cardclash_proto.v1.history_pb2 import SeatNote
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Rows, array

# So that a page of matches fits in a message.
MAX_READ_PER_SEAT = 60

_NEW = Rows(
    "new_notes",
    match_id=ID,
    player_id=ID,
    reason=Text,
    occasion=BigInteger,
    at_ms=BigInteger,
    command=LargeBinary,
)
_ADD = (
    insert(seat_notes).from_select(seat_notes.c.keys(), select(_NEW.table)).on_conflict_do_nothing()
)
_note = seat_notes.c
_place = func.row_number().over(
    partition_by=(_note.match_id, _note.player_id),
    order_by=(_note.reason != "SUSPENDED", _note.at_ms),
)
_placed = (
    select(seat_notes, _place.label("place"))
    .where(_note.match_id == any_(array("match_ids", ID)))
    .subquery()
)
_READ = select(_placed).where(_placed.c.place <= MAX_READ_PER_SEAT).order_by(_placed.c.at_ms)


async def add(sql: Sql, notes: Mapping[Key, Detail]) -> None:
    # In order, or two gateways could deadlock.
    await sql.execute(_ADD, **_NEW.bind((*key, *notes[key]) for key in sorted(notes)))


async def of_matches(sql: Sql, match_ids: Sequence[str]) -> Mapping[str, list[SeatNote]]:
    found = defaultdict(list)
    for row in await sql.fetch(_READ, match_ids=list(match_ids)):
        note = SeatNote(
            player_id=row.player_id, at_ms=row.at_ms, reason=row.reason, command=row.command
        )
        found[row.match_id].append(note)
    return found
