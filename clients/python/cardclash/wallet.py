"""A player's coins."""

from collections.abc import AsyncIterator

from cardclash._internal.caller import Caller, new_request_id
from cardclash.errors import InvalidRequestError
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import care_pb2
from cardclash_proto.v1 import wallet_pb2 as api
from cardclash_proto.v1.wallet_pb2_grpc import WalletServiceStub as Stub


class Wallet:
    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    async def balance(self) -> int:
        """The coins that the player can spend."""
        return (await self.overview()).balance

    async def overview(self) -> api.GetBalanceResponse:
        """The balance, the coins in pots and pools, the limits on play and the next top-up."""
        return await self._call(Stub, lambda s: s.GetBalance, api.GetBalanceRequest())

    def statement(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.StatementEntry]:
        """Every change to the balance, newest first."""

        async def fetch(token: str) -> api.GetStatementResponse:
            request = api.GetStatementRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.GetStatement, request)

        return paged(fetch, lambda page: page.entries)

    async def settlement(self, match_id: str) -> api.Settlement:
        request = api.GetSettlementRequest(match_id=match_id)
        return (await self._call(Stub, lambda s: s.GetSettlement, request)).settlement

    async def claim_top_up(self) -> api.ClaimTopUpResponse:
        request = api.ClaimTopUpRequest(request_id=new_request_id())
        return await self._call(Stub, lambda s: s.ClaimTopUp, request)

    async def set_loss_limit(self, coins: int | None) -> api.LossLimit:
        """None lifts the limit. A lower one holds at once, and a higher one from tomorrow."""
        request = (
            api.SetLossLimitRequest(unlimited=True)
            if coins is None
            else api.SetLossLimitRequest(coins=coins)
        )
        return (await self._call(Stub, lambda s: s.SetLossLimit, request)).loss_limit

    async def exclude_self(
        self, days: int | None = None, *, for_good: bool = False
    ) -> care_pb2.SelfExclusion:
        """Shuts off paid play, at once. Nobody can undo or shorten that."""
        if (days is not None) == for_good:
            raise InvalidRequestError("INVALID_REQUEST", "give either days or for_good=True")
        request = (
            care_pb2.ExcludeSelfRequest(for_good=True)
            if days is None
            else care_pb2.ExcludeSelfRequest(days=days)
        )
        return (await self._call(Stub, lambda s: s.ExcludeSelf, request)).self_exclusion

    async def net_results(self) -> care_pb2.GetNetResultsResponse:
        """What play has won or lost in each of the last 7 `days` and 8 `weeks`, newest first."""
        return await self._call(Stub, lambda s: s.GetNetResults, care_pb2.GetNetResultsRequest())
