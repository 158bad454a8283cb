"""Wires up the wallet."""

from cardclash_proto.bus.v1 import events_pb2
from cardclash_proto.v1 import admin_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_runtime.service.personal import Holdings
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.export.store import HOLDINGS
from cardclash_wallet.ledger.audit.handlers import Audit
from cardclash_wallet.ledger.check.handlers import LedgerCheck
from cardclash_wallet.orders.handlers import Orders
from cardclash_wallet.pools.backstop import SWEEPS_PER_CHECK, PoolBackstop
from cardclash_wallet.pools.handlers import Pools
from cardclash_wallet.pots.backstop import Backstop
from cardclash_wallet.pots.handlers import Pots
from cardclash_wallet.refunds.handlers import Refunds
from cardclash_wallet.results.handlers import Results
from cardclash_wallet.sealing.handlers import seal_transfers
from cardclash_wallet.settings import WalletSettings
from cardclash_wallet.stops.handlers import Stops


async def serve(service: Service[WalletSettings]) -> None:
    settings, calls = service.settings, service.calls
    accounts = Accounts(service.outbox, settings)
    pots = Pots(service.outbox, settings)
    pools = Pools(service.outbox)
    refunds = Refunds(service.outbox)
    backstop = Backstop(service.outbox, service.inbox, service.bus, settings.sweep_s)

    service.inbox.on(subjects.PAIRED, events_pb2.Pairing, pots.open)
    service.inbox.on(subjects.MATCH_ENDED, events_pb2.MatchEnded, pots.settle)
    calls.answer(admin_pb2.ListStuckRequest, backstop.list_stuck)
    accounts.answer_on(calls)
    pools.answer_on(calls)
    Orders(service.outbox).answer_on(calls)
    Stops(service.outbox).answer_on(calls)
    refunds.answer_on(calls)
    Results(service.db).answer_on(calls)
    Audit(service.db, refunds.find).answer_on(calls)
    seal_transfers(service)
    Holdings(service.db, HOLDINGS).answer_on(service.calls)

    await wait_for("the house's grant", accounts.open_house)
    await service.start_backend()
    service.every(settings.sweep_s, backstop.sweep)
    service.every(settings.sweep_s, pots.measure)
    service.every(settings.sweep_s, pools.measure)
    service.every(
        SWEEPS_PER_CHECK * settings.sweep_s, PoolBackstop(service.db, service.bus, pools).sweep
    )
    service.every(settings.sweep_s, LedgerCheck(service.db).run)
    await service.until_signalled()
    await service.finish_backend()


def main() -> None:
    run_service("wallet", WalletSettings, serve)
