"""The reads that the staff console needs beyond the command line's."""

import asyncio

from cardclash_gateway.admin import model
from cardclash_gateway.admin.access import NEEDS
from cardclash_gateway.admin.books import Books
from cardclash_gateway.admin.review import review
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.identity.model import no_such_player
from cardclash_gateway.identity.store import account_by_id
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1 import console_pb2 as console
from cardclash_proto.v1 import wallet_pb2 as wallet
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import now_ms

# A match has about a hundred. More would take seconds of a gateway that carries live play.
MAX_REVIEWED_EVENTS = 50_000


class Console:
    def __init__(self, db: Database, bus: Bus, staff: Staff, books: Books) -> None:
        self._db = db
        self._bus = bus
        self._staff = staff
        self._books = books
        self._directory = Directory(db)
        self._reviewing = asyncio.Lock()

    async def rights(
        self, request: console.GetStaffRightsRequest, client: Client
    ) -> console.GetStaffRightsResponse:
        role = await self._staff.role_of(client)
        methods = [
            name for name, need in NEEDS.items() if not model.why_forbidden(need, role, None)
        ]
        return console.GetStaffRightsResponse(role=role.value, methods=methods)

    async def statement(
        self, request: console.GetPlayerStatementRequest, client: Client
    ) -> console.GetPlayerStatementResponse:
        if await account_by_id(self._db, request.player_id) is None:
            raise no_such_player()
        page = await self._bus.call(
            "wallet",
            wallet.GetStatementRequest(page_size=request.page_size, page_token=request.page_token),
            wallet.GetStatementResponse,
            Caller(player_id=request.player_id, trace_id=client.request_id),
        )
        return console.GetPlayerStatementResponse(
            entries=page.entries, next_page_token=page.next_page_token
        )

    async def review(
        self, request: api.ReviewMatchRequest, client: Client
    ) -> api.ReviewMatchResponse:
        record = await self._whole_record(request.match_id, client)
        answer = api.ReviewMatchResponse()
        if record.HasField("result"):
            await self._directory.fill_names(record)
            async with self._reviewing:
                answer.review.CopyFrom(await asyncio.to_thread(review, record, now_ms()))
            await self._directory.fill_names(answer)
        elif not (record.live or record.has_log or record.HasField("pot")):
            raise ApiError("NO_SUCH_MATCH", "no match has this id")
        record.ClearField("events")
        answer.record.CopyFrom(record)
        return answer

    async def _whole_record(self, match_id: str, client: Client) -> api.MatchRecord:
        wanted = api.GetMatchRecordsRequest(match_ids=[match_id])
        [record] = (await self._books.records(wanted, client)).records
        while record.has_more_events and len(record.events) <= MAX_REVIEWED_EVENTS:
            wanted.skip_events = len(record.events)
            [rest] = (await self._bus.call("match", wanted, api.GetMatchRecordsResponse)).records
            record.events.extend(rest.events)
            record.has_more_events = rest.has_more_events
        if len(record.events) > MAX_REVIEWED_EVENTS:
            raise ApiError(
                "LIMIT_REACHED",
                f"the log has over {MAX_REVIEWED_EVENTS:,} events: use `cardclash audit replay`",
            )
        return record
