"""Makes new accounts, and has the wallet open each of them, with its welcome grant."""

from contextlib import suppress

from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.identity import store
from cardclash_gateway.identity.model import Account, NewAccount, WalletOpening, earns_welcome_grant
from cardclash_proto.bus.v1.calls_pb2 import Nothing, OpenAccounts
from cardclash_runtime.batcher import Batcher
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id

SWEEP_S = 1.0
_WALLET_TIMEOUT_S = 1.0


class SignUps:
    def __init__(self, db: Database, bus: Bus, limits: Limits, grants_per_address: int) -> None:
        self._db = db
        self._bus = bus
        self._limits = limits
        self._grants_per_address = grants_per_address
        self.wallets: Batcher[WalletOpening, None] = Batcher(self._open_wallets, interval_s=0)

    async def create(self, new: NewAccount, address: str | None) -> Account:
        """Raises store.TakenError."""
        self._limits.sign_ups.spend(address)
        # No address means exempt from the limits, so there is nothing to count.
        if address is None and new.credentials is None:
            wallet = WalletOpening(new_id(), new.may_get_grant)
            account = await store.add_account(self._db, new, wallet)
        else:
            async with self._db.transaction() as sql:
                with_grant = address is None or earns_welcome_grant(
                    await store.count_sign_up(sql, address), self._grants_per_address
                )
                wallet = WalletOpening(new_id(), with_grant)
                account = await store.add_account(sql, new, wallet)
        # Signing up works while the wallet is down: the sweep finishes this later.
        with suppress(ApiError):
            await self.wallets.submit(wallet)
        return account

    async def sweep(self) -> None:
        if awaited := await store.awaited_wallets(self._db):
            await self._open_wallets(awaited)

    async def _open_wallets(self, wallets: list[WalletOpening]) -> list[None]:
        grants = {wallet.player_id: wallet.with_grant for wallet in wallets}
        request = OpenAccounts(welcome=grants)
        await self._bus.call("wallet", request, Nothing, timeout_s=_WALLET_TIMEOUT_S)
        await store.note_wallets_opened(self._db, grants)
        return [None] * len(wallets)
