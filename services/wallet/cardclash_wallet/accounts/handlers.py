"""Answers the calls about an account: a player's own, and those of the gateway and matchmaker."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

import structlog
from psycopg.errors import UniqueViolation

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.calls_pb2 import (
    Adjust,
    Adjusted,
    Caller,
    CheckFunds,
    ClaimTopUpBelow,
    FundsChecked,
    Nothing,
    OpenAccounts,
)
from cardclash_proto.bus.v1.events_pb2 import Notice, Notices
from cardclash_proto.v1 import wallet_pb2 as api
from cardclash_proto.v1.care_pb2 import SelfExclusion
from cardclash_proto.v1.play_pb2 import CHANGE_COINS, Update
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Connection
from cardclash_runtime.errors import ApiError, UnavailableError, as_released, invalid, reason_number
from cardclash_runtime.ids import new_id, unix_ms
from cardclash_runtime.numbers import MAX_COINS
from cardclash_runtime.paging import MAX_KEY, Page
from cardclash_wallet import metrics
from cardclash_wallet.accounts import model, store
from cardclash_wallet.accounts.model import Credit, Refusal, TopUpOffer
from cardclash_wallet.ledger import store as ledger
from cardclash_wallet.ledger.model import Account, Books, TransferKind, player_account, player_id_of
from cardclash_wallet.ledger.wire import kind_number, order_kind
from cardclash_wallet.settings import WalletSettings

log = structlog.get_logger()


class Accounts:
    def __init__(self, outbox: Outbox, settings: WalletSettings) -> None:
        self._outbox = outbox
        self._db = outbox.db
        self._settings = settings
        self._top_up = TopUpOffer(settings.daily_top_up, lowest_fee=min(settings.fees))

    def answer_on(self, calls: Calls) -> None:
        calls.answer(OpenAccounts, self.open_accounts)
        calls.answer(CheckFunds, self.check_funds)
        calls.answer(Adjust, self.adjust)
        calls.answer(api.GetBalanceRequest, self.balance)
        calls.answer(api.GetStatementRequest, self.statement)
        calls.answer(api.GetSettlementRequest, self.settlement)
        calls.answer(api.ClaimTopUpRequest, self.claim_top_up)
        calls.answer(ClaimTopUpBelow, self.claim_top_up, carrier=api.GetBalanceRequest)
        calls.answer(api.SetLossLimitRequest, self.set_loss_limit)

    async def open_house(self) -> None:
        await self._open({HOUSE_ACCOUNT: self._settings.house_grant})

    async def open_accounts(self, request: OpenAccounts, caller: Caller) -> Nothing:
        coins, welcome = self._settings.welcome_grant, request.welcome
        granted = await self._open({player_account(p): coins if welcome[p] else 0 for p in welcome})
        metrics.count_mint("grant", granted)
        return Nothing()

    async def _open(self, coins: Mapping[str, int]) -> int:
        """Only the call that makes an account gives its grant. Returns the coins given."""
        days = {name: model.days_to_first_top_up(coins[name]) for name in coins}
        async with self._db.transaction() as sql:
            made = await store.create(sql, days)
            if grants := [model.welcome_grant(name, coins[name]) for name in made if coins[name]]:
                # Nobody else can see these accounts yet, but the audit waits on this lock.
                books = await ledger.lock(sql, [grant.account for grant in grants])
                await store.save(sql, model.grant(books, grants), grants)
        return sum(grant.amount for grant in grants)

    async def check_funds(self, request: CheckFunds, caller: Caller) -> FundsChecked:
        accounts = await ledger.read_accounts(self._db, map(player_account, request.fees))
        answer = FundsChecked()
        for player_id, fee in request.fees.items():
            account = accounts.get(player_account(player_id))
            if reason := model.why_cannot_queue(account, fee):
                answer.refusals[player_id] = reason_number(as_released(reason))
            if account and (stop := model.why_stopped(account)):
                answer.stops[player_id].CopyFrom(ApiError(stop.reason, stop.message).proto)
        return answer

    async def balance(
        self, request: api.GetBalanceRequest, caller: Caller
    ) -> api.GetBalanceResponse:
        name = player_account(caller.player_id)
        account = opened(await ledger.read_accounts(self._db, [name]), name)
        top_up_at = model.next_top_up_at(account)
        return api.GetBalanceResponse(
            balance=account.balance,
            in_pots=account.in_pots,
            in_pools=account.in_pools,
            loss_limit=_loss_limit(account),
            next_top_up_at_ms=unix_ms(top_up_at) if top_up_at else 0,
            self_exclusion=self_exclusion(account),
            on_hold=account.hold is not None,
        )

    async def statement(
        self, request: api.GetStatementRequest, caller: Caller
    ) -> api.GetStatementResponse:
        page = Page(request)
        before = MAX_KEY if page.number is None else page.number
        name = player_account(caller.player_id)
        lines = await store.statement(self._db, name, before, page.limit)
        shown, token = page.cut(lines, lambda line: (line.transfer_id, ""))
        answer = api.GetStatementResponse(next_page_token=token)
        for line in shown:
            answer.entries.add(
                transfer_id=line.transfer_id,
                kind=kind_number(line.kind),
                amount=line.amount,
                balance=line.balance,
                match_id=line.match_id,
                at_ms=unix_ms(line.at),
                grant=_grant_kind(line),
                reason=line.note,
                order_kind=order_kind(name, line.amount) if line.order_id else None,
                order_id=line.order_id,
                tournament_id=line.pool_id,
            )
        return answer

    async def settlement(
        self, request: api.GetSettlementRequest, caller: Caller
    ) -> api.GetSettlementResponse:
        match_id = request.match_id
        share = await store.find_share(self._db, player_account(caller.player_id), match_id)
        if share is None:
            raise ApiError("NOT_SETTLED", "you have no settled pot for that match")
        settlement = api.Settlement(match_id=match_id, coins=share.coins, balance=share.balance)
        return api.GetSettlementResponse(settlement=settlement)

    async def set_loss_limit(
        self, request: api.SetLossLimitRequest, caller: Caller
    ) -> api.SetLossLimitResponse:
        limit = request.coins if request.HasField("coins") else None
        if limit is None and not request.unlimited:
            raise invalid("give either coins or unlimited")
        if limit is not None and not 0 <= limit <= MAX_COINS:
            raise invalid(f"coins must be 0 to {MAX_COINS:,}")
        name = player_account(caller.player_id)
        async with self._changing(name) as sql:
            books = await ledger.lock(sql, [name])
            account = model.set_loss_limit(opened(books.accounts, name), limit)
            await store.save(sql, books.with_account(account))
        return api.SetLossLimitResponse(loss_limit=_loss_limit(account))

    async def claim_top_up(
        self, request: api.ClaimTopUpRequest | ClaimTopUpBelow, caller: Caller
    ) -> api.ClaimTopUpResponse:
        offer = self._top_up
        if isinstance(request, ClaimTopUpBelow):
            offer = TopUpOffer(offer.coins, request.lowest_fee)
        name, coins = player_account(caller.player_id), offer.coins
        key = f"top-up:{caller.player_id}:{request.request_id or new_id()}"
        async with self._changing(name) as sql:
            books = await ledger.lock(sql, [name])
            account = opened(books.accounts, name)
            if earlier := await store.find_credit(sql, key):
                return api.ClaimTopUpResponse(coins=earlier.credit.amount, balance=account.balance)
            books = unless_refused(model.top_up(books, name, offer))
            await store.save(sql, books, [Credit(key, name, coins)])
        metrics.count_mint("grant", coins)
        return api.ClaimTopUpResponse(coins=coins, balance=books.accounts[name].balance)

    async def adjust(self, request: Adjust, caller: Caller) -> Adjusted:
        if not request.key or not request.reason:
            raise invalid("an adjustment needs a key and a reason")
        if not 0 < abs(request.amount) <= MAX_COINS:
            raise invalid(f"the amount must be 1 to {MAX_COINS:,} coins, either way")
        name = request.account
        credit = Credit(f"adjustment:{request.key}", name, request.amount, request.reason)
        try:
            async with self._changing(name) as sql:
                books = await ledger.lock(sql, [name])
                earlier = await store.find_credit(sql, credit.key)
                outcome = model.adjust(
                    books, credit, earlier.credit if earlier else None, is_erased=request.is_erased
                )
                books = unless_refused(outcome)
                balance = books.accounts[name].balance
                if earlier:
                    return Adjusted(transfer_id=earlier.transfer_id, balance=balance)
                [transfer_id] = await store.save(sql, books, [credit])
        except UniqueViolation as error:
            raise UnavailableError("another adjustment has just taken that key") from error
        metrics.count_mint("adjustment", credit.amount)
        log.info("adjusted", account=name, amount=credit.amount, transfer=transfer_id)
        return Adjusted(transfer_id=transfer_id, balance=balance)

    @asynccontextmanager
    async def _changing(self, name: str) -> AsyncIterator[Connection]:
        """A transaction after which the account's player is told to look again."""
        async with self._outbox.transaction() as tx:
            yield tx.sql
            if name != HOUSE_ACCOUNT:
                tell_to_look_again(tx, [player_id_of(name)])


def tell_to_look_again(tx: Transaction, player_ids: Iterable[str]) -> None:
    notices = [Notice(player_id=id, update=Update(changed=CHANGE_COINS)) for id in player_ids]
    # The wallet's one subject that the gateways of every version hear.
    tx.announce(subjects.POT_SETTLED, Notices(notices=notices))


def self_exclusion(account: Account) -> SelfExclusion | None:
    if account.excluded_until == model.FOR_GOOD:
        return SelfExclusion(for_good=True)
    until = account.excluded_until
    return SelfExclusion(until_ms=unix_ms(until)) if until else None


def _grant_kind(line: store.StatementLine) -> api.GrantKind.ValueType:
    if line.kind is not TransferKind.GRANT or not line.key:
        return api.GRANT_KIND_UNSPECIFIED
    return api.GRANT_KIND_WELCOME if model.is_welcome_grant(line.key) else api.GRANT_KIND_TOP_UP


def opened(accounts: Mapping[str, Account], name: str) -> Account:
    if name not in accounts:
        raise UnavailableError("the account is still being opened")
    return accounts[name]


def unless_refused(outcome: Books | Refusal) -> Books:
    if isinstance(outcome, Refusal):
        raise ApiError(outcome.reason, outcome.message)
    return outcome


def _loss_limit(account: Account) -> api.LossLimit:
    return api.LossLimit(
        today=account.loss_limit, from_tomorrow=account.later_loss_limit, lost_today=account.lost
    )
