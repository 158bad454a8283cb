"""What a player may ask about its own account, and its loss limit."""

from collections.abc import Mapping

from cardclash_proto.bus.v1.calls_pb2 import Caller, CheckFunds, FundsChecked
from cardclash_proto.v1 import wallet_pb2 as api
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError, invalid, reason_number
from cardclash_runtime.ids import unix_ms
from cardclash_runtime.paging import MAX_KEY, Page
from cardclash_runtime.settings import MAX_COINS
from cardclash_wallet.ledger.store import Account, Books, player_account, read_accounts


def opened(accounts: Mapping[str, Account], name: str) -> Account:
    if name not in accounts:
        raise UnavailableError("the account is still being opened")
    return accounts[name]


def _loss_limit(account: Account) -> api.LossLimit:
    return api.LossLimit(
        today=account.loss_limit, from_tomorrow=account.later_loss_limit, lost_today=account.lost
    )


class Accounts:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def check_funds(self, request: CheckFunds, caller: Caller) -> FundsChecked:
        async with self._db.connection() as sql:
            accounts = await read_accounts(sql, map(player_account, request.fees))
        answer = FundsChecked()
        for player_id, fee in request.fees.items():
            account = accounts.get(player_account(player_id))
            reason = account.cannot_pay(fee) if account else "UNAVAILABLE"
            if reason:
                # An open pot may be about to pay out, so a refusal now could be a false one.
                pending = account and account.in_pots
                answer.refusals[player_id] = reason_number("UNAVAILABLE" if pending else reason)
        return answer

    async def balance(
        self, request: api.GetBalanceRequest, caller: Caller
    ) -> api.GetBalanceResponse:
        name = player_account(caller.player_id)
        async with self._db.connection() as sql:
            account = opened(await read_accounts(sql, [name]), name)
        return api.GetBalanceResponse(
            balance=account.balance, in_pots=account.in_pots, loss_limit=_loss_limit(account)
        )

    async def statement(
        self, request: api.GetStatementRequest, caller: Caller
    ) -> api.GetStatementResponse:
        page = Page(request)
        rows = await self._db.fetch(
            """
            SELECT transfer_id, kind, amount, balance, match_id, at FROM wallet.entries
            WHERE account = $1 AND balance IS NOT NULL AND transfer_id < $2
            ORDER BY transfer_id DESC LIMIT $3""",
            player_account(caller.player_id),
            MAX_KEY if page.number is None else page.number,
            page.limit,
        )
        shown, token = page.cut(rows, lambda row: (row["transfer_id"], ""))
        answer = api.GetStatementResponse(next_page_token=token)
        for transfer_id, kind, amount, balance, match_id, at in shown:
            answer.entries.add(
                transfer_id=transfer_id,
                kind=api.TransferKind.Value(f"TRANSFER_KIND_{kind.upper()}"),
                amount=amount,
                balance=balance,
                match_id=match_id,
                at_ms=unix_ms(at),
            )
        return answer

    async def settlement(
        self, request: api.GetSettlementRequest, caller: Caller
    ) -> api.GetSettlementResponse:
        row = await self._db.fetch_one(
            """
            SELECT shares[array_position(payers, $2)], balance
            FROM wallet.settlements JOIN wallet.pots USING (match_id), wallet.accounts
            WHERE match_id = $1 AND $2 = ANY(payers) AND account = $2""",
            request.match_id,
            player_account(caller.player_id),
        )
        if row is None:
            raise ApiError("NOT_SETTLED", "you have no settled pot for that match")
        settlement = api.Settlement(match_id=request.match_id, coins=row[0], balance=row[1])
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
        async with self._db.transaction() as sql:
            books = await Books.lock(sql, [name])
            account = opened(books.accounts, name)
            account.later_loss_limit = limit
            if limit is not None and (account.loss_limit is None or limit < account.loss_limit):
                account.loss_limit = limit
            await books.save()
        return api.SetLossLimitResponse(loss_limit=_loss_limit(account))
