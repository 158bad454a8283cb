"""Sets stops under the account's lock, so that each pot opens wholly before or after one."""

import structlog

from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.care_pb2 import GetHold
from cardclash_proto.v1 import care_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import unix_ms
from cardclash_runtime.periods import moment
from cardclash_wallet import metrics
from cardclash_wallet.accounts.handlers import opened, self_exclusion, tell_to_look_again
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import Account, player_account
from cardclash_wallet.stops import model, store

log = structlog.get_logger()


class Stops:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.ExcludeSelfRequest, self.exclude_self, carrier=ListSetAside)
        calls.answer(api.SetHoldRequest, self.set_hold, carrier=ListSetAside)
        calls.answer(GetHold, self.hold, carrier=ListSetAside)

    async def exclude_self(
        self, request: api.ExcludeSelfRequest, caller: Caller
    ) -> api.ExcludeSelfResponse:
        days = None if request.for_good else request.days
        if days is not None and not 1 <= days <= model.MAX_DAYS:
            raise invalid(f"give either days, from 1 to {model.MAX_DAYS:,}, or for_good")
        name = player_account(caller.player_id)
        async with self._outbox.transaction() as tx:
            before = opened((await ledger.lock(tx.sql, [name])).accounts, name)
            account = model.exclude(before, days, moment(await database_now_ms(tx.sql)))
            if account != before:
                await store.save_exclusion(tx.sql, account)
                tell_to_look_again(tx, [caller.player_id])
        if account != before:
            metrics.STOPS.labels("self_exclusion").inc()
            log.info("self-excluded", account=name, days=days)
        return api.ExcludeSelfResponse(self_exclusion=self_exclusion(account))

    async def set_hold(self, request: api.SetHoldRequest, caller: Caller) -> api.SetHoldResponse:
        name = player_account(request.player_id)
        async with self._outbox.transaction() as tx:
            before = opened((await ledger.lock(tx.sql, [name])).accounts, name)
            now = moment(await database_now_ms(tx.sql))
            held = request.held
            account = model.hold(before, request.reason, now) if held else model.release(before)
            await store.save_hold(tx.sql, account)
            tell_to_look_again(tx, [request.player_id])
        if held != bool(before.hold):
            metrics.STOPS.labels("hold" if held else "hold_lifted").inc()
        return _hold_of(account)

    async def hold(self, request: GetHold, caller: Caller) -> api.SetHoldResponse:
        name = player_account(request.player_id)
        return _hold_of(opened(await ledger.read_accounts(self._outbox.db, [name]), name))


def _hold_of(account: Account) -> api.SetHoldResponse:
    if (hold := account.hold) is None:
        return api.SetHoldResponse()
    return api.SetHoldResponse(hold=api.Hold(reason=hold.reason, at_ms=unix_ms(hold.at)))
