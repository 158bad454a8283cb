"""A portal's credits and debits. The wallet decides them, and holds each key to its cap."""

from typing import TypeAlias

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity.linked import LinkedAccounts
from cardclash_gateway.identity.model import Account, no_such_player
from cardclash_gateway.identity.store import account_by_id
from cardclash_proto.bus.v1.calls_pb2 import ListSetAside
from cardclash_proto.bus.v1.orders_pb2 import FillOrder, OrderFilled
from cardclash_proto.v1 import orders_pb2 as api
from cardclash_proto.v1.wallet_pb2 import ORDER_KIND_PURCHASE, ORDER_KIND_WITHDRAWAL, OrderKind
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import invalid

_Request: TypeAlias = api.CreditRequest | api.DebitRequest


class Orders:
    def __init__(self, db: Database, bus: Bus, linked: LinkedAccounts) -> None:
        self._linked = linked
        self._db = db
        self._bus = bus

    async def credit(self, request: api.CreditRequest, client: Client) -> api.CreditResponse:
        filled = await self._fill(ORDER_KIND_PURCHASE, request, client)
        return api.CreditResponse(order=filled.order, is_repeat=filled.is_repeat)

    async def debit(self, request: api.DebitRequest, client: Client) -> api.DebitResponse:
        filled = await self._fill(ORDER_KIND_WITHDRAWAL, request, client)
        return api.DebitResponse(order=filled.order, is_repeat=filled.is_repeat)

    async def _fill(
        self, kind: OrderKind.ValueType, request: _Request, client: Client
    ) -> OrderFilled:
        account = await self._account_of(request)
        order = FillOrder(
            order_id=request.order_id,
            player_id=account.id,
            kind=kind,
            coins=request.coins,
            placed_by=client.identity.player_id,
            is_erased=account.erased_at is not None,
        )
        if client.key:
            order.key_id, order.daily_coins = client.key.id, client.key.daily_coins
        caller = client.as_caller()
        return await self._bus.call("wallet", order, OrderFilled, caller, carrier=ListSetAside)

    async def _account_of(self, request: _Request) -> Account:
        if (field := request.WhichOneof("player")) is None:
            raise invalid("player_id, user_id or subject is required")
        if field == "player_id":
            account = await account_by_id(self._db, request.player_id)
        else:
            account = await self._linked.find(field, request.user_id or request.subject)
        if account is None:
            raise no_such_player()
        return account
