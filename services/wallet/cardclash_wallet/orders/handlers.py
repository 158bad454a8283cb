"""Fills orders, and tells their players."""

import structlog
from psycopg.errors import UniqueViolation

from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.events_pb2 import Notice, Notices
from cardclash_proto.bus.v1.orders_pb2 import FillOrder, GetKeyUsage, KeyUsage, OrderFilled
from cardclash_proto.v1 import wallet_pb2 as api
from cardclash_proto.v1.play_pb2 import CHANGE_COINS, Update
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Connection
from cardclash_runtime.errors import ApiError
from cardclash_wallet import metrics
from cardclash_wallet.accounts import store as accounts
from cardclash_wallet.accounts.handlers import opened, unless_refused
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import player_account
from cardclash_wallet.orders import model, store
from cardclash_wallet.orders.model import Order, OrderKind

_KINDS = {api.OrderKind.Value(f"ORDER_KIND_{kind.name}"): kind for kind in OrderKind}

log = structlog.get_logger()


class Orders:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def answer_on(self, calls: Calls) -> None:
        calls.answer(FillOrder, self.fill, carrier=ListSetAside)
        calls.answer(GetKeyUsage, self.usage, carrier=ListSetAside)

    async def fill(self, request: FillOrder, caller: Caller) -> OrderFilled:
        name = player_account(request.player_id)
        order = Order(request.order_id, name, _KINDS[request.kind], request.coins)
        if refusal := model.why_malformed(order):
            raise ApiError(refusal.reason, refusal.message)
        try:
            async with self._outbox.transaction() as tx:
                filled = await _fill(tx.sql, order, request)
                if not filled.is_repeat:
                    tx.announce(subjects.POT_SETTLED, _notices(filled.order))
        except UniqueViolation:
            # An order for the same player would have waited for the account's lock.
            refusal = model.reused(order)
            raise ApiError(refusal.reason, refusal.message) from None
        metrics.ORDERS.labels("repeat" if filled.is_repeat else order.kind.value).inc()
        if not filled.is_repeat:
            amount, transfer = order.credit.amount, filled.order.transfer_id
            metrics.count_mint("order", amount)
            log.info("order filled", account=name, amount=amount, transfer=transfer, order=order.id)
        return filled

    async def usage(self, request: GetKeyUsage, caller: Caller) -> KeyUsage:
        answer = KeyUsage()
        for usage in await store.usage_today(self._outbox.db, request.key_ids):
            way = answer.credited if usage.kind is OrderKind.PURCHASE else answer.debited
            way[usage.key_id] = usage.coins
        return answer


async def _fill(sql: Connection, order: Order, request: FillOrder) -> OrderFilled:
    books = await ledger.lock(sql, [order.account])
    opened(books.accounts, order.account)
    earlier = await accounts.find_credit(sql, order.credit.key)
    books = unless_refused(
        model.fill(books, order, earlier.credit if earlier else None, is_erased=request.is_erased)
    )
    if earlier:
        transfer_id = earlier.transfer_id
    else:
        [transfer_id] = await accounts.save(sql, books, [order.credit])
        await store.record(sql, order, transfer_id, request.placed_by)
        # Last, because all of a key's orders wait for one row.
        await _hold_to_cap(sql, order, request)
    filled = api.Order(
        id=order.id,
        kind=request.kind,
        player_id=request.player_id,
        coins=order.coins,
        transfer_id=transfer_id,
        balance=books.accounts[order.account].balance,
    )
    return OrderFilled(order=filled, is_repeat=earlier is not None)


async def _hold_to_cap(sql: Connection, order: Order, request: FillOrder) -> None:
    if not request.key_id:
        return
    moved_today = await store.count_for_key(sql, request.key_id, order)
    if refusal := model.why_over_cap(order, moved_today, request.daily_coins):
        metrics.ORDERS.labels("over_cap").inc()
        raise ApiError(refusal.reason, refusal.message)


def _notices(order: api.Order) -> Notices:
    updates = Update(order=order), Update(changed=CHANGE_COINS)
    return Notices(notices=[Notice(player_id=order.player_id, update=one) for one in updates])
