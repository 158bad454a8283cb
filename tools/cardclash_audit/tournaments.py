"""Fetches tournaments' records and pools through the API."""

from collections.abc import AsyncIterator

from cardclash import CardClashError, PermissionDeniedError, paged
from cardclash_audit.connection import Admin
from cardclash_audit.seals import is_from_before_sealing
from cardclash_log.payments import Ledger
from cardclash_log.review.pots import entries_of
from cardclash_proto.v1 import admin_pb2
from cardclash_proto.v1 import tournaments_pb2 as api
from cardclash_proto.v1.tournaments_pb2_grpc import TournamentServiceStub
from cardclash_runtime.paging import MAX_PAGE_SIZE

UNKNOWN, LIVE = "NO_SUCH_TOURNAMENT", "TOURNAMENT_LIVE"


async def log_of(admin: Admin, tournament_id: str) -> api.TournamentLog:
    """For staff. The API refuses with UNKNOWN or LIVE."""
    request = api.GetTournamentRecordRequest(tournament_id=tournament_id)
    return (await admin.call(lambda stub: stub.GetTournamentRecord, request)).log


async def log_for_anyone(admin: Admin, tournament_id: str) -> tuple[api.TournamentLog, bool] | None:
    """With whether the caller is staff. None if there is no such tournament."""
    try:
        try:
            return await log_of(admin, tournament_id), True
        except PermissionDeniedError as error:
            if error.reason != "FORBIDDEN":
                raise
        request = api.GetTournamentLogRequest(tournament_id=tournament_id)
        answer = await admin.client.call(
            TournamentServiceStub, lambda stub: stub.GetTournamentLog, request
        )
        return answer.log, False
    except CardClashError as error:
        if error.reason != UNKNOWN and not is_from_before_sealing(error):
            raise
        return None


async def pool_of(admin: Admin, tournament_id: str) -> Ledger:
    """If it has a head, it has every entry."""
    request = admin_pb2.GetPoolRequest(tournament_id=tournament_id)
    page = await admin.call(lambda stub: stub.GetPool, request)
    head = page.pool.head if page.pool.HasField("head") else None
    entries = entries_of(page.pool)
    while page.next_page_token:
        request.page_token = page.next_page_token
        page = await admin.call(lambda stub: stub.GetPool, request)
        entries += entries_of(page.pool)
    return Ledger(entries, head)


def listed(admin: Admin, *, ended: bool) -> AsyncIterator[api.Tournament]:
    async def fetch(token: str) -> api.FindTournamentsResponse:
        request = api.FindTournamentsRequest(ended=ended, page_size=MAX_PAGE_SIZE, page_token=token)
        return await admin.call(lambda stub: stub.FindTournaments, request)

    return paged(fetch, lambda page: page.tournaments)


async def ended_since(admin: Admin, from_ms: int) -> AsyncIterator[api.Tournament]:
    """Latest first."""
    async for tournament in listed(admin, ended=True):
        if tournament.ended_at_ms < from_ms:
            return
        yield tournament


async def matches_so_far(admin: Admin, tournament_id: str) -> set[str]:
    request = api.ReviewTournamentRequest(tournament_id=tournament_id)
    ties = (await admin.call(lambda stub: stub.ReviewTournament, request)).ties
    return {match_id for tie in ties for match_id in (*tie.match_ids, tie.live_match_id)}
