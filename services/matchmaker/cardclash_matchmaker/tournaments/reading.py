"""Lists tournaments, and shows one: its bracket, and once it has ended its record."""

from typing import NamedTuple

from cardclash_engine.tournament.state import Tournament
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.brackets.model import Listing
from cardclash_matchmaker.tournaments import record, views
from cardclash_matchmaker.tournaments.record import Record
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.errors import ApiError
from cardclash_runtime.paging import Page, PagedRequest


class Seen(NamedTuple):
    listing: Listing
    record: Record

    @property
    def tournament(self) -> Tournament:
        return self.record.tournament

    def brief(self, player_id: str = "") -> api.Tournament:
        return self.record.brief(self.listing, player_id)


async def read(sql: Sql, tournament_id: str) -> Seen:
    if (listing := await store.find(sql, tournament_id)) is None:
        raise model.no_such_tournament()
    return Seen(listing, await record.load(sql, listing))


async def entered_by(sql: Sql, player_id: str) -> list[api.Tournament]:
    return [_brief(*row) for row in await entry_store.entered_by(sql, player_id)]


def _brief(listing: Listing, shown: bytes | None) -> api.Tournament:
    return views.brief(listing, None if shown is None else api.TournamentEntry.FromString(shown))


class Reading:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def visible(
        self, request: api.ListTournamentsRequest, caller: Caller
    ) -> api.ListTournamentsResponse:
        shown, token = await self._page(caller.player_id, request.ended, request)
        return api.ListTournamentsResponse(tournaments=shown, next_page_token=token)

    async def find(
        self, request: api.FindTournamentsRequest, caller: Caller
    ) -> api.FindTournamentsResponse:
        shown, token = await self._page(None, request.ended, request)
        return api.FindTournamentsResponse(tournaments=shown, next_page_token=token)

    async def _page(
        self, player_id: str | None, ended: bool, request: PagedRequest
    ) -> tuple[list[api.Tournament], str]:
        page = Page(request)
        found = await store.listed(self._db, player_id, ended, page)
        rows, token = page.cut(found, lambda row: (row[0].listed_at_ms, row[0].id))
        return [_brief(*row) for row in rows], token

    async def get(
        self, request: api.GetTournamentRequest, caller: Caller
    ) -> api.GetTournamentResponse:
        seen = await read(self._db, request.tournament_id)
        answer = api.GetTournamentResponse(tournament=seen.brief(caller.player_id))
        if request.known_revision != seen.listing.revision:
            answer.MergeFrom(seen.record.bracket)
        return answer

    async def review(
        self, request: api.ReviewTournamentRequest, caller: Caller
    ) -> api.ReviewTournamentResponse:
        seen = await read(self._db, request.tournament_id)
        bracket = seen.record.bracket
        return api.ReviewTournamentResponse(
            tournament=seen.brief(), entrants=bracket.entrants, ties=bracket.ties
        )

    async def log(
        self, request: api.GetTournamentLogRequest, caller: Caller
    ) -> api.GetTournamentLogResponse:
        return api.GetTournamentLogResponse(log=await self._log(request.tournament_id))

    async def record(
        self, request: api.GetTournamentRecordRequest, caller: Caller
    ) -> api.GetTournamentRecordResponse:
        return api.GetTournamentRecordResponse(log=await self._log(request.tournament_id))

    async def _log(self, tournament_id: str) -> api.TournamentLog:
        """As it is stored, and not folded: a damaged record is the one that an auditor wants."""
        if (listing := await store.find(self._db, tournament_id)) is None:
            raise model.no_such_tournament()
        if not views.brief(listing).ended_at_ms:
            raise ApiError(
                "TOURNAMENT_LIVE", "the record holds the seed, so it is shown at the end"
            )
        events = await store.events(self._db, tournament_id, 0, listing.events)
        return api.TournamentLog(tournament_id=tournament_id, events=events, head=listing.head)
