"""Has the wallet open each new account, with its welcome grant."""

from contextlib import suppress

from cardclash_proto.bus.v1.calls_pb2 import Nothing, OpenAccounts
from cardclash_runtime.batcher import MAX_BATCH, Batcher
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Connection, Database
from cardclash_runtime.errors import ApiError

SWEEP_S = 1.0
_WALLET_TIMEOUT_S = 1.0


class Welcome:
    def __init__(self, db: Database, bus: Bus, grants_per_address: int) -> None:
        self._db = db
        self._bus = bus
        self._grants_per_address = grants_per_address
        self.openings: Batcher[tuple[str, bool], None] = Batcher(self._open, interval_s=0)

    async def is_due(self, sql: Connection, address: str | None) -> bool:
        """Counts one more account from this address."""
        if address is None:
            return True
        today: int = await sql.fetchval(
            "INSERT INTO gateway.welcomes AS w (address) VALUES ($1) "
            "ON CONFLICT (day, address) DO UPDATE SET accounts = w.accounts + 1 RETURNING accounts",
            address,
        )
        return today <= self._grants_per_address

    async def open_wallet(self, player_id: str, with_grant: bool) -> None:
        """Sign-in works while the wallet is down: the sweep finishes this later."""
        with suppress(ApiError):
            await self.openings.submit((player_id, with_grant))

    async def sweep(self) -> None:
        if rows := await self._db.fetch(
            f"SELECT id, welcome FROM gateway.accounts WHERE welcome IS NOT NULL LIMIT {MAX_BATCH}"
        ):
            await self._open([(player_id, with_grant) for player_id, with_grant in rows])

    async def _open(self, accounts: list[tuple[str, bool]]) -> list[None]:
        request = OpenAccounts(welcome=dict(accounts))
        await self._bus.call("wallet", request, Nothing, timeout_s=_WALLET_TIMEOUT_S)
        await self._db.fetch(
            "UPDATE gateway.accounts SET welcome = NULL WHERE id = ANY($1::uuid[])",
            list(request.welcome),
        )
        return [None] * len(accounts)
