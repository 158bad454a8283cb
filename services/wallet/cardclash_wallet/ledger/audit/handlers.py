"""Answers staff's calls about the ledger."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from datetime import datetime

from cardclash_proto.bus.v1.admin_pb2 import GetPots, Pots
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_proto.v1.care_pb2 import MatchRefund
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError, unknown_page_token
from cardclash_runtime.ids import now_ms
from cardclash_runtime.periods import bounds_ms, floor_ms, moment
from cardclash_wallet.ledger.audit import store
from cardclash_wallet.ledger.audit.pools import store as pools
from cardclash_wallet.ledger.wire import kind_number, order_kind

_LAST_TRANSFER = 2**63 - 1
_WRITERS_WAIT_S = 3.0
_WRITERS_POLL_S = 0.02


class Audit:
    def __init__(
        self, db: Database, find_refunds: Callable[[list[str]], Awaitable[dict[str, MatchRefund]]]
    ) -> None:
        self._db = db
        self._find_refunds = find_refunds

    def answer_on(self, calls: Calls) -> None:
        calls.answer(GetPots, self.pots)
        calls.answer(api.GetPoolRequest, self.pool, carrier=GetPots)
        calls.answer(api.ScanLedgerRequest, self.scan)
        calls.answer(api.CheckBalancesRequest, self.check_balances)

    async def pots(self, request: GetPots, caller: Caller) -> Pots:
        histories = await store.pot_histories(self._db, request.match_ids)
        answer = Pots(pots={match_id: _pot(history) for match_id, history in histories.items()})
        if adjusted := [match_id for match_id, history in histories.items() if history.is_adjusted]:
            for match_id, refund in (await self._find_refunds(adjusted)).items():
                answer.pots[match_id].refund.CopyFrom(refund)
        return answer

    async def pool(self, request: api.GetPoolRequest, caller: Caller) -> api.GetPoolResponse:
        after = _read_token(request.page_token)
        history, last = await pools.history(self._db, request.tournament_id, after)
        token = "" if last is None else str(last)
        return api.GetPoolResponse(pool=_pot(history), next_page_token=token)

    async def scan(self, request: api.ScanLedgerRequest, caller: Caller) -> api.ScanLedgerResponse:
        """`other_match_ids` still has the matches that ended in the period."""
        from_ms, to_ms = bounds_ms(request.period)
        after = _read_token(request.page_token)
        if request.HasField("after_transfer_id"):
            after = max(after, request.after_transfer_id)
        if not request.page_token:
            to_ms = min(to_ms, floor_ms(await self._settled_moment()))
            from_ms = min(from_ms, to_ms)
        answer = api.ScanLedgerResponse(period=api.Period(from_ms=from_ms, to_ms=to_ms), done=1)
        answer.server_time_ms = now_ms()
        is_bounded = request.HasField("through_transfer_id")
        through = request.through_transfer_id if is_bounded else _LAST_TRANSFER
        if (end := await store.page_end(self._db, after)) and end.transfer_id < through:
            through = end.transfer_id
            answer.next_page_token = str(through)
            answer.done = through / max(1, end.newest_transfer_id)
        page = store.Page(after, through, moment(from_ms), moment(to_ms))
        for total in await store.sums(self._db, page):
            answer.sums.add(
                holder=total.holder,
                kind=kind_number(total.kind),
                in_period=total.in_period,
                amount=total.amount,
                order_kind=order_kind(total.holder, total.amount) if total.is_order else None,
            )
        answer.other_match_ids.extend(await store.match_ids(self._db, page))
        answer.pool_ids.extend(await pools.ids(self._db, page))
        for flaw in await store.flaws(self._db, page):
            answer.flaws.add(**asdict(flaw))
        return answer

    async def _settled_moment(self) -> datetime:
        """The present, once every entry from before it has been committed or rolled back."""
        now = await store.now(self._db)
        writers = await store.writers(self._db)
        give_up_s = asyncio.get_running_loop().time() + _WRITERS_WAIT_S
        while writers:
            if asyncio.get_running_loop().time() > give_up_s:
                raise UnavailableError("a transfer is taking long to commit")
            await asyncio.sleep(_WRITERS_POLL_S)
            writers &= await store.writers(self._db)
        return now

    async def check_balances(
        self, request: api.CheckBalancesRequest, caller: Caller
    ) -> api.CheckBalancesResponse:
        balances = await store.balances(self._db, after=request.page_token)
        answer = api.CheckBalancesResponse()
        if len(balances) == store.ACCOUNTS_PER_PAGE:
            answer.next_page_token = balances[-1].account
        for balance in balances:
            coins, entered = balance.coins, balance.left_by_last_entry
            if coins != entered:
                detail = f"the balance is {coins}, but its last entry leaves {entered}"
                answer.flaws.add(code="wrong_balance", account=balance.account, detail=detail)
        supply = None if request.page_token else await store.supply(self._db)
        if supply and supply.held != supply.sealed:
            detail = (
                f"the players and the house hold {supply.held:,} coins, "
                f"but the sealed transfers leave them {supply.sealed:,}"
            )
            answer.flaws.add(code="wrong_supply", detail=detail)
        return answer


def _pot(history: store.PotHistory) -> api.Pot:
    pot = api.Pot(open=history.is_open, head=history.head)
    for entry in history.entries:
        pot.entries.add(
            transfer_id=entry.transfer_id,
            kind=kind_number(entry.kind),
            account=entry.account,
            amount=entry.amount,
            at_ms=floor_ms(entry.at),
        )
    return pot


def _read_token(token: str) -> int:
    """The last transfer of the page before."""
    try:
        after = int(token) if token else -_LAST_TRANSFER
    except ValueError:
        after = _LAST_TRANSFER
    if abs(after) >= _LAST_TRANSFER and token:
        raise unknown_page_token()
    return after
