"""Wires up the wallet."""

from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_proto.v1 import admin_pb2, wallet_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.sweeper import Sweeper
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_wallet import metrics
from cardclash_wallet.accounts.credits import Credits
from cardclash_wallet.accounts.handlers import Accounts
from cardclash_wallet.ledger.audit import Audit
from cardclash_wallet.ledger.check import LedgerCheck
from cardclash_wallet.pots.handlers import Pots
from cardclash_wallet.settings import WalletSettings


async def serve(service: Service[WalletSettings]) -> None:
    settings, calls = service.settings, service.calls
    accounts = Accounts(service.db)
    credits = Credits(service.db, settings)
    pots = Pots(service.outbox, settings)
    sweeper = Sweeper(
        service.bus,
        service.outbox,
        service.inbox,
        "wallet.open_pots",
        lambda _: subjects.POT_OPENED,
        settings.sweep_s,
    )

    service.inbox.on(subjects.PAIRED, events_pb2.Pairing, pots.open)
    service.inbox.on(subjects.MATCH_ENDED, events_pb2.MatchEnded, pots.settle)
    calls.answer(calls_pb2.OpenAccounts, credits.open_accounts)
    calls.answer(calls_pb2.CheckFunds, accounts.check_funds)
    calls.answer(calls_pb2.Adjust, credits.adjust)
    calls.answer(wallet_pb2.GetBalanceRequest, accounts.balance)
    calls.answer(wallet_pb2.GetStatementRequest, accounts.statement)
    calls.answer(wallet_pb2.GetSettlementRequest, accounts.settlement)
    calls.answer(wallet_pb2.ClaimTopUpRequest, credits.claim_top_up)
    calls.answer(wallet_pb2.SetLossLimitRequest, accounts.set_loss_limit)
    calls.answer(admin_pb2.ListStuckRequest, sweeper.list_stuck)
    Audit(service.db).answer_on(calls)

    await wait_for("the house's grant", credits.open_house)
    await service.start_backend()
    service.every(settings.sweep_s, sweeper.sweep)
    service.every(settings.sweep_s, lambda: metrics.measure(service.db))
    service.every(settings.sweep_s, LedgerCheck(service.db).run)
    await service.until_signalled()
    await service.finish_backend()


def main() -> None:
    run_service("wallet", WalletSettings, serve)
