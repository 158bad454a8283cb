"""Calls that join what the match service holds to what the wallet does."""

from collections.abc import Iterable

from cardclash_gateway.admin.model import require_reason
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity.store import account_by_id
from cardclash_gateway.notes.handlers import Notes
from cardclash_proto.bus.v1.admin_pb2 import DropEnded, GetPots, MatchIds, Pots
from cardclash_proto.bus.v1.calls_pb2 import Adjust, Adjusted
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import is_id


def _attach(records: Iterable[api.MatchRecord], pots: Pots) -> None:
    for record in records:
        if record.match_id in pots.pots:
            record.pot.CopyFrom(pots.pots[record.match_id])


class Books:
    def __init__(self, db: Database, bus: Bus, notes: Notes) -> None:
        self._db = db
        self._notes = notes
        self._bus = bus

    async def records(
        self, request: api.GetMatchRecordsRequest, client: Client
    ) -> api.GetMatchRecordsResponse:
        if not request.match_ids or not all(map(is_id, request.match_ids)):
            raise invalid("match_ids needs one or more lower-case UUIDs")
        # The pots first: the other way round, a match that ends in between looks paid while live.
        pots = await self._bus.call("wallet", GetPots(match_ids=request.match_ids), Pots)
        answer = await self._bus.call("match", request, api.GetMatchRecordsResponse)
        _attach(answer.records, pots)
        await self._notes.attach(answer.records)
        return answer

    async def export(
        self, request: api.ExportMatchesRequest, client: Client
    ) -> api.ExportMatchesResponse:
        answer = await self._bus.call("match", request, api.ExportMatchesResponse)
        match_ids = [record.match_id for record in answer.records]
        _attach(answer.records, await self._bus.call("wallet", GetPots(match_ids=match_ids), Pots))
        await self._notes.attach(answer.records)
        return answer

    async def scan(self, request: api.ScanLedgerRequest, client: Client) -> api.ScanLedgerResponse:
        answer = await self._bus.call("wallet", request, api.ScanLedgerResponse)
        named = DropEnded(match_ids=answer.other_match_ids, period=answer.period)
        answer.other_match_ids[:] = (await self._bus.call("match", named, MatchIds)).match_ids
        return answer

    async def adjust(
        self, request: api.AdjustBalanceRequest, client: Client
    ) -> api.AdjustBalanceResponse:
        require_reason(request.reason)
        adjust = Adjust(
            key=request.key, account=request.account, amount=request.amount, reason=request.reason
        )
        player_id = request.account.removeprefix("player:")
        if is_id(player_id) and (account := await account_by_id(self._db, player_id)):
            adjust.is_erased = account.erased_at is not None
        done = await self._bus.call("wallet", adjust, Adjusted)
        return api.AdjustBalanceResponse(transfer_id=done.transfer_id, balance=done.balance)
