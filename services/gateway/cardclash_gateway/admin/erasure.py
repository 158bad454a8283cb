"""The steps that staff's erasure and a player's own deletion share."""

from datetime import UTC, datetime

from cardclash_gateway.identity import store
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetStanding, Nothing, Standing
from cardclash_proto.v1.wallet_pb2 import GetBalanceRequest, GetBalanceResponse
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.periods import moment

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


class Erasure:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db = db
        self._bus = bus

    async def prepare(self, player_id: str) -> None:
        """Refuses during a match. Notes what must hold if a linked account's user comes back."""
        standing = await self._bus.call("matchmaker", GetStanding(player_id=player_id), Standing)
        if standing.match_id:
            raise ApiError("ALREADY_ACTIVE", "the player is in a match; erase it once that ends")
        account = await store.account_by_id(self._db, player_id)
        if account and account.link:
            await store.keep_former_link(self._db, account.link, await self._excluded(player_id))

    async def forget_at_matchmaker(self, player_id: str) -> None:
        await self._bus.call("matchmaker", ForgetPlayer(), Nothing, Caller(player_id=player_id))

    async def coins_of(self, player_id: str) -> GetBalanceResponse:
        caller = Caller(player_id=player_id)
        return await self._bus.call("wallet", GetBalanceRequest(), GetBalanceResponse, caller)

    async def _excluded(self, player_id: str) -> datetime | None:
        coins = await self.coins_of(player_id)
        if not coins.HasField("self_exclusion"):
            return None
        if coins.self_exclusion.for_good:
            return _NEVER
        return moment(coins.self_exclusion.until_ms)
