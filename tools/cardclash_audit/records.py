"""Fetches stored matches through the API, a page at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from cardclash import NotFoundError, PermissionDeniedError, paged
from cardclash_audit import tournaments
from cardclash_audit.connection import Admin
from cardclash_audit.progress import Progress, silent
from cardclash_cards.textfile import InputError
from cardclash_log.export import match_lines
from cardclash_log.export_parts import Note
from cardclash_log.review.pots import ledger_of
from cardclash_log.review.times import iso
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1 import history_pb2
from cardclash_proto.v1.history_pb2_grpc import HistoryServiceStub
from cardclash_proto.v1.tournaments_pb2 import TournamentLog

_IDS_PER_CALL = 100


def lines_of(record: api.MatchRecord, receipt: str = "") -> str:
    """The match as it is exported."""
    ledger, head = ledger_of(record), record.result.head
    notes = [Note(n.player_id, n.at_ms, n.reason, n.command.hex()) for n in record.notes]
    return match_lines(record.match_id, record.events, ledger, head, receipt, notes)


async def _whole(admin: Admin, record: api.MatchRecord) -> api.MatchRecord:
    while record.has_more_events:
        request = api.GetMatchRecordsRequest(
            match_ids=[record.match_id], skip_events=len(record.events)
        )
        [rest] = (await admin.call(lambda stub: stub.GetMatchRecords, request)).records
        record.events.extend(rest.events)
        record.has_more_events = rest.has_more_events
    return record


async def by_id(admin: Admin, match_ids: Sequence[str]) -> AsyncIterator[api.MatchRecord]:
    done = 0
    while done < len(match_ids):
        request = api.GetMatchRecordsRequest(match_ids=match_ids[done : done + _IDS_PER_CALL])
        for record in (await admin.call(lambda stub: stub.GetMatchRecords, request)).records:
            done += 1
            yield await _whole(admin, record)


async def finished(admin: Admin, match_id: str) -> api.MatchRecord:
    """Any match for staff, and for a player one of its own, without the ledger."""
    try:
        [record] = [found async for found in by_id(admin, [match_id])]
    except PermissionDeniedError as error:
        if error.reason != "FORBIDDEN":
            raise
        return await _own(admin, match_id)
    if record.live:
        raise InputError(f"match {match_id} is live; its log stays secret until it has ended")
    if not record.HasField("result"):
        opened = record.pot.entries
        pot = f", though its pot was opened at {iso(opened[0].at_ms)}" if opened else ""
        raise InputError(f"there is no finished match {match_id}{pot}")
    return record


async def match_or_tournament(
    admin: Admin, either_id: str
) -> api.MatchRecord | tuple[TournamentLog, bool]:
    """A finished match, or else what `tournaments.log_for_anyone` gives."""
    try:
        return await finished(admin, either_id)
    except (InputError, NotFoundError):
        if found := await tournaments.log_for_anyone(admin, either_id):
            return found
        raise


async def own_among(
    admin: Admin, match_ids: Sequence[str], since_ms: int
) -> AsyncIterator[api.MatchRecord]:
    """By the caller's history, since asking for each would run into a player's rate limit."""
    async for summary in _own_summaries(admin):
        if summary.ending.ended_at_ms < since_ms:
            return
        if summary.id in match_ids:
            yield await _own(admin, summary.id)


def _own_summaries(admin: Admin) -> AsyncIterator[history_pb2.MatchSummary]:
    """Newest first."""

    async def fetch(token: str) -> history_pb2.ListMatchesResponse:
        request = history_pb2.ListMatchesRequest(page_size=_IDS_PER_CALL, page_token=token)
        return await admin.client.call(HistoryServiceStub, lambda stub: stub.ListMatches, request)

    return paged(fetch, lambda page: page.matches)


async def _own(admin: Admin, match_id: str) -> api.MatchRecord:
    log = await admin.client.history.match_log(match_id)
    return api.MatchRecord(match_id=match_id, events=log.events, notes=log.notes)


async def own_in(
    admin: Admin, period: api.Period, progress: Progress = silent
) -> AsyncIterator[api.MatchRecord]:
    """The caller's own matches, newest first."""
    done = 0
    async for summary in _own_summaries(admin):
        if summary.ending.ended_at_ms < period.from_ms:
            return
        if not period.HasField("to_ms") or summary.ending.ended_at_ms < period.to_ms:
            yield await _own(admin, summary.id)
            done += 1
            progress(f"{done:,} matches", None)


async def ended_in(
    admin: Admin, period: api.Period, progress: Progress = silent
) -> AsyncIterator[api.MatchRecord]:
    """Oldest first. The server reads the next page while the caller works on this one."""

    async def fetch(token: str) -> api.ExportMatchesResponse:
        request = api.ExportMatchesRequest(period=period, page_token=token)
        return await admin.call(lambda stub: stub.ExportMatches, request)

    page = await fetch("")
    total, done = max(1, page.total), 0
    while page.next_page_token:
        coming = asyncio.create_task(fetch(page.next_page_token))
        try:
            for record in page.records:
                await asyncio.sleep(0)
                yield await _whole(admin, record)
            done += len(page.records)
            progress(f"{done:,} matches", done / total)
            page = await coming
        finally:
            coming.cancel()
    for record in page.records:
        yield await _whole(admin, record)
