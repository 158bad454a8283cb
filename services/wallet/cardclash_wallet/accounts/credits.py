"""Coins from and to the mint: grants and operators' adjustments, each once under its key."""

from datetime import timedelta

import structlog
from psycopg.errors import UniqueViolation

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_proto.bus.v1.calls_pb2 import Adjust, Adjusted, Caller, Nothing, OpenAccounts
from cardclash_proto.v1.wallet_pb2 import ClaimTopUpRequest, ClaimTopUpResponse
from cardclash_runtime.database.connections import Connection, Database, Row, columns
from cardclash_runtime.errors import ApiError, UnavailableError, invalid
from cardclash_runtime.ids import new_id
from cardclash_runtime.settings import MAX_COINS
from cardclash_wallet.accounts.handlers import opened
from cardclash_wallet.ledger.store import Books, TransferKind, player_account
from cardclash_wallet.settings import WalletSettings

log = structlog.get_logger()


class Credits:
    def __init__(self, db: Database, settings: WalletSettings) -> None:
        self._db = db
        self._settings = settings

    async def open_house(self) -> None:
        await self._open({HOUSE_ACCOUNT: self._settings.house_grant})

    async def open_accounts(self, request: OpenAccounts, caller: Caller) -> Nothing:
        grant = self._settings.welcome_grant
        welcome = request.welcome
        await self._open({player_account(p): grant if welcome[p] else 0 for p in welcome})
        return Nothing()

    async def _open(self, grants: dict[str, int]) -> None:
        """Only the call that makes an account gives its grant."""
        async with self._db.transaction() as sql:
            # A top-up on the day of sign-up would be a way round the limit on welcome grants.
            made = await sql.fetch(
                """
                INSERT INTO wallet.accounts (account, top_up_from)
                SELECT account, current_date + (coins = 0)::int
                FROM unnest($1::text[], $2::bigint[]) AS new (account, coins) ORDER BY account
                ON CONFLICT DO NOTHING RETURNING account""",
                *columns(grants.items(), 2),
            )
            owed = [(f"welcome:{name}", name, grants[name], "") for (name,) in made if grants[name]]
            if owed:
                await _credit(sql, await Books.lock(sql, [o[1] for o in owed]), "grant", owed)

    async def claim_top_up(self, request: ClaimTopUpRequest, caller: Caller) -> ClaimTopUpResponse:
        name, coins = player_account(caller.player_id), self._settings.daily_top_up
        key = f"top-up:{caller.player_id}:{request.request_id or new_id()}"
        async with self._db.transaction() as sql:
            books = await Books.lock(sql, [name])
            account = opened(books.accounts, name)
            if earlier := await _find(sql, key):
                return ClaimTopUpResponse(coins=earlier["amount"], balance=account.balance)
            if not coins:
                raise ApiError("TOP_UP_NOT_DUE", "this server gives no top-up")
            if account.balance + account.in_pots >= min(self._settings.fees):
                raise ApiError("TOP_UP_NOT_DUE", "you have enough coins for the lowest fee")
            if account.day < account.top_up_from:
                raise ApiError("TOP_UP_NOT_DUE", "your next top-up is tomorrow (UTC)")
            account.top_up_from = account.day + timedelta(days=1)
            await _credit(sql, books, "grant", [(key, name, coins, "")])
        return ClaimTopUpResponse(coins=coins, balance=account.balance)

    async def adjust(self, request: Adjust, caller: Caller) -> Adjusted:
        if not request.key or not request.reason:
            raise invalid("an adjustment needs a key and a reason")
        if not 0 < abs(request.amount) <= MAX_COINS:
            raise invalid(f"the amount must be 1 to {MAX_COINS:,} coins, either way")
        credit = f"adjustment:{request.key}", request.account, request.amount, request.reason
        try:
            async with self._db.transaction() as sql:
                books = await Books.lock(sql, [request.account])
                account = books.accounts.get(request.account)
                if account is None:
                    raise ApiError("NO_SUCH_PLAYER", "the wallet has no such account")
                if earlier := await _find(sql, credit[0]):
                    if tuple(earlier)[:4] != credit:
                        raise ApiError("REQUEST_ID_REUSED", "that key is another adjustment's")
                    return Adjusted(transfer_id=earlier["transfer_id"], balance=account.balance)
                if account.balance + request.amount < 0:
                    raise ApiError("INSUFFICIENT_FUNDS", f"the balance is only {account.balance}")
                [transfer_id] = await _credit(sql, books, "adjustment", [credit])
        except UniqueViolation as error:
            raise UnavailableError("another adjustment has just taken that key") from error
        log.info("adjusted", account=request.account, amount=request.amount, transfer=transfer_id)
        return Adjusted(transfer_id=transfer_id, balance=account.balance)


async def _find(sql: Connection, key: str) -> Row | None:
    return await sql.fetchrow(
        "SELECT key, account, amount, note, transfer_id FROM wallet.credits WHERE key = $1", key
    )


async def _credit(
    sql: Connection, books: Books, kind: TransferKind, credits: list[tuple[str, str, int, str]]
) -> list[int]:
    """Each of `credits` is a key, an account, an amount and a note."""
    for _, name, amount, _ in credits:
        books.transfer(kind, {name: amount})
    transfer_ids = await books.save()
    await sql.execute(
        "INSERT INTO wallet.credits (key, account, amount, note, transfer_id) "
        "SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::bigint[])",
        *columns(credits, 4),
        transfer_ids,
    )
    return transfer_ids
