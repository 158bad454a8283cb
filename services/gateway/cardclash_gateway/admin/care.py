"""Holds and refunds. The wallet decides them, and holds each member of support to its cap."""

from cardclash_gateway.admin.model import require_reason
from cardclash_gateway.admin.staff import Staff
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity.model import no_such_player
from cardclash_gateway.identity.store import account_by_id
from cardclash_proto.bus.v1.calls_pb2 import ListSetAside
from cardclash_proto.bus.v1.care_pb2 import OrderRefund
from cardclash_proto.v1 import care_pb2 as api
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid


class Care:
    def __init__(self, db: Database, bus: Bus, staff: Staff, support_coins: int) -> None:
        self._db = db
        self._bus = bus
        self._staff = staff
        self._support_coins = support_coins

    async def set_hold(self, request: api.SetHoldRequest, client: Client) -> api.SetHoldResponse:
        require_reason(request.reason)
        if not request.HasField("held"):
            raise invalid("held is required")
        if request.player_id == client.identity.player_id and await self._staff.is_limited(client):
            raise ApiError("FORBIDDEN", "the account is your own, so a colleague must do this")
        if await account_by_id(self._db, request.player_id) is None:
            raise no_such_player()
        kind, caller = api.SetHoldResponse, client.as_caller()
        return await self._bus.call("wallet", request, kind, caller, carrier=ListSetAside)

    async def refund(
        self, request: api.RefundMatchRequest, client: Client
    ) -> api.RefundMatchResponse:
        require_reason(request.reason)
        match_id = request.match_id
        status = await match_status.ask(self._bus, [match_id])
        if status.live:
            raise ApiError("MATCH_LIVE", "the match has not ended; an operator can void it")
        if match_id not in status.ended:
            raise ApiError("NO_SUCH_MATCH", "there is no finished match with that id")
        order = OrderRefund(match_id=match_id, reason=request.reason, by=client.identity.player_id)
        if await self._staff.is_limited(client):
            order.daily_coins = self._support_coins
        for player in status.ended[match_id].summary.players:
            account = None if player.bot else await account_by_id(self._db, player.id)
            if account and account.erased_at:
                order.erased_ids.append(account.id)
        kind, caller = api.RefundMatchResponse, client.as_caller()
        return await self._bus.call("wallet", order, kind, caller, carrier=ListSetAside)
