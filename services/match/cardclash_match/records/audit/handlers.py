"""Staff's calls: searching, reading and exporting matches."""

from collections.abc import Iterable
from dataclasses import replace

from cardclash_match.logs.archive import Archive
from cardclash_match.records.access import Access
from cardclash_match.records.audit import model, store
from cardclash_proto.bus.v1.admin_pb2 import DropEnded, MatchIds
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.paging import MAX_PAGE_SIZE, Page
from cardclash_runtime.periods import bounds


class Audit:
    def __init__(self, db: Database, access: Access, archive: Archive) -> None:
        self._db = db
        self._access = access
        self._archive = archive

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.FindMatchesRequest, self.find)
        calls.answer(api.GetMatchRecordsRequest, self.records)
        calls.answer(api.ExportMatchesRequest, self.export)
        calls.answer(DropEnded, self.drop_ended)

    async def find(
        self, request: api.FindMatchesRequest, caller: Caller
    ) -> api.FindMatchesResponse:
        page = Page(request)
        search = model.search_for(request, page)
        if request.player_id:
            async with self._access.turn() as sql:
                found = await store.find_for_player(sql, search, request.player_id)
        else:
            found = await store.find(self._db, search)
        shown, token = page.cut(found, lambda match: (match.ended_at_ms, match.match_id))
        return api.FindMatchesResponse(matches=[m.summary for m in shown], next_page_token=token)

    async def records(
        self, request: api.GetMatchRecordsRequest, caller: Caller
    ) -> api.GetMatchRecordsResponse:
        matches = await self._whole(request.match_ids)
        records = model.records_that_fit(matches, request.skip_events)
        return api.GetMatchRecordsResponse(records=records)

    async def export(
        self, request: api.ExportMatchesRequest, caller: Caller
    ) -> api.ExportMatchesResponse:
        start, end = bounds(request.period)
        answer = api.ExportMatchesResponse()
        if request.page_token:
            after = model.read_export_token(request.page_token)
        else:
            after = model.ExportKey(start)
            answer.total = await store.count_ended(self._db, start, end)
        keys = await store.export_keys(self._db, after, end, MAX_PAGE_SIZE + 1)
        matches = await self._whole(key.match_id for key in keys[:MAX_PAGE_SIZE])
        answer.records.extend(model.records_that_fit(matches))
        if len(answer.records) < len(keys):
            answer.next_page_token = keys[len(answer.records) - 1].token
        return answer

    async def drop_ended(self, request: DropEnded, caller: Caller) -> MatchIds:
        start, end = bounds(request.period)
        return MatchIds(match_ids=await store.not_ended_in(self._db, request.match_ids, start, end))

    async def _whole(self, match_ids: Iterable[str]) -> list[model.StoredMatch]:
        matches = await store.stored_matches(self._db, match_ids)
        logs = await self._archive.whole({m.match_id: m.result.log for m in matches if m.result})
        return [
            replace(m, result=replace(m.result, log=logs[m.match_id])) if m.result else m
            for m in matches
        ]
