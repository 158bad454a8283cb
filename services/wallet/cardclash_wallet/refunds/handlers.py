"""Refunds a match that has ended, and tells its players."""

import structlog

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.care_pb2 import OrderRefund
from cardclash_proto.v1 import care_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError
from cardclash_runtime.periods import floor_ms
from cardclash_wallet import metrics
from cardclash_wallet.accounts.handlers import tell_to_look_again, unless_refused
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import Books, player_account, player_id_of
from cardclash_wallet.pots.model import Answer
from cardclash_wallet.pots.store import find_answers
from cardclash_wallet.refunds import model, store
from cardclash_wallet.refunds.model import Allowance, Refund

log = structlog.get_logger()


class Refunds:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def answer_on(self, calls: Calls) -> None:
        calls.answer(OrderRefund, self.refund, carrier=ListSetAside)

    async def find(self, match_ids: list[str]) -> dict[str, api.MatchRefund]:
        found = await store.find(self._outbox.db, match_ids)
        return {match_id: _as_message(refund) for match_id, refund in found.items()}

    async def refund(self, request: OrderRefund, caller: Caller) -> api.RefundMatchResponse:
        match_id = request.match_id
        answer = (await find_answers(self._outbox.db, [match_id])).get(match_id)
        if answer is None or answer.refusals:
            raise ApiError("NOTHING_TO_REFUND", "that match had no fee")
        async with self._outbox.transaction() as tx:
            # Every refund waits for the house's lock, which guards both the key and the daily cap.
            books = await ledger.lock(tx.sql, [HOUSE_ACCOUNT, *answer.pot.payers])
            if earlier := (await store.find(tx.sql, [match_id])).get(match_id):
                return api.RefundMatchResponse(refund=_as_message(earlier), is_repeat=True)
            given = await _give(tx, books, answer, request)
        metrics.MATCH_REFUNDS.inc()
        metrics.REFUNDED_COINS.inc(given.coins)
        log.info("match refunded", match_id=match_id, coins=given.coins, transfer=given.transfer_id)
        return api.RefundMatchResponse(refund=given)


async def _give(
    tx: Transaction, books: Books, answer: Answer, request: OrderRefund
) -> api.MatchRefund:
    allowance = None
    if request.HasField("daily_coins"):
        given_today = await store.given_today(tx.sql, request.by)
        allowance = Allowance(player_account(request.by), request.daily_coins, given_today)
    erased = set(map(player_account, request.erased_ids))
    books = unless_refused(model.refund(books, answer, erased, allowance))
    await store.save(tx.sql, books, request.by, request.reason)
    given = _as_message((await store.find(tx.sql, [request.match_id]))[request.match_id])
    tell_to_look_again(tx, given.player_ids)
    return given


def _as_message(refund: Refund) -> api.MatchRefund:
    return api.MatchRefund(
        transfer_id=refund.transfer_id,
        player_ids=map(player_id_of, refund.accounts),
        coins=refund.coins,
        at_ms=floor_ms(refund.at),
        by=refund.given_by,
        reason=refund.reason,
    )
