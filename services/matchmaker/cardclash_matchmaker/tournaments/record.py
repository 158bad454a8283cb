"""A tournament's events, folded."""

from dataclasses import dataclass
from functools import cached_property

from cardclash_engine.tournament.events import Created, Drawn, Event
from cardclash_engine.tournament.state import Tournament, begin, evolve
from cardclash_log import chain
from cardclash_log.tournament.codec import decode
from cardclash_matchmaker.brackets import store
from cardclash_matchmaker.brackets.model import Listing
from cardclash_matchmaker.tournaments import views
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.database.connections import Sql

_MAX_REMEMBERED = 200


@dataclass(frozen=True)
class Record:
    tournament: Tournament
    events: int
    head: bytes
    last_at_ms: int
    started_at_ms: int = 0

    @property
    def ended_at_ms(self) -> int:
        return self.last_at_ms if self.tournament.ending else 0

    @cached_property
    def parts(self) -> dict[str, views.Part]:
        return views.parts(self.tournament)

    @cached_property
    def bracket(self) -> api.GetTournamentResponse:
        return views.bracket(self.tournament, self.parts)

    def brief(self, listing: Listing, player_id: str) -> api.Tournament:
        part = self.parts.get(player_id)
        return views.brief(listing, part.as_message() if part else None)


def extended(record: Record | None, event: Event, at_ms: int, stored: bytes) -> Record:
    if record is None:
        assert isinstance(event, Created)
        return Record(begin(event), 1, chain.link(chain.ORIGIN, stored), at_ms)
    return Record(
        evolve(record.tournament, event, at_ms),
        record.events + 1,
        chain.link(record.head, stored),
        at_ms,
        at_ms if isinstance(event, Drawn) else record.started_at_ms,
    )


# Only a shortcut: what comes of it is used if it has the row's head, and so is that very record.
_remembered: dict[str, Record] = {}


async def load(sql: Sql, listing: Listing) -> Record:
    for record in (_remembered.pop(listing.id, None), None):
        known = record.events if record else 0
        if known < listing.events:
            for stored in await store.events(sql, listing.id, known, listing.events):
                at_ms, event = decode(stored)
                record = extended(record, event, at_ms, stored)
        if record and record.head == listing.head:
            _remembered[listing.id] = record
            if len(_remembered) > _MAX_REMEMBERED:
                del _remembered[next(iter(_remembered))]
            return record
    raise ValueError(f"the events of tournament {listing.id} do not lead to its head")
