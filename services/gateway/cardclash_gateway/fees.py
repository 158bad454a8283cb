"""The fees on offer, which the matchmaker keeps, for those who ask and for every open stream."""

from collections.abc import Callable, Iterable

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import Client
from cardclash_proto.bus.v1.calls_pb2 import ClaimTopUpBelow, ListPauses
from cardclash_proto.v1.fees_pb2 import FeeOffer, GetFeesRequest, GetFeesResponse
from cardclash_proto.v1.play_pb2 import Update
from cardclash_proto.v1.wallet_pb2 import ClaimTopUpRequest, ClaimTopUpResponse, GetBalanceRequest
from cardclash_runtime.batcher import Batcher
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError, NotUpgradedError, UnavailableError

FEES_POLL_S = 1
_ASK_TIMEOUT_S = 1
_BETWEEN_ASKS_S = 0.02


class Fees:
    def __init__(
        self, bus: Bus, setting: Iterable[int], tell_everyone: Callable[[Update], None]
    ) -> None:
        self._bus = bus
        self._tell_everyone = tell_everyone
        self._offer = FeeOffer(fees=sorted(set(setting)))
        self._was_ever_answered = False
        self._is_answering = True
        # One question at a time, so that answers cannot overtake each other, and a crowd shares it.
        self.asking: Batcher[None, FeeOffer] = Batcher(self._ask, _BETWEEN_ASKS_S)

    async def poll(self) -> None:
        await self.asking.submit(None)

    async def offer(self) -> FeeOffer:
        """While the matchmaker is away, the last that it gave. Nobody waits for it meanwhile."""
        return await self.asking.submit(None) if self._is_answering else self._offer

    async def _ask(self, askers: list[None]) -> list[FeeOffer]:
        try:
            answer = await self._bus.call(
                "matchmaker",
                GetFeesRequest(),
                GetFeesResponse,
                timeout_s=_ASK_TIMEOUT_S,
                carrier=ListPauses,
            )
        except NotUpgradedError:
            self._is_answering = self._was_ever_answered = True
        except ApiError:
            self._is_answering = False
        else:
            self._is_answering = self._was_ever_answered = True
            before, self._offer = self._offer, answer.offer
            if answer.offer.fees != before.fees:
                self._tell_everyone(Update(fee_offer=answer.offer))
        return [self._offer] * len(askers)

    async def claim_top_up(self, request: ClaimTopUpRequest, client: Client) -> Message:
        """The wallet knows only the setting's lowest fee."""
        offer, caller = await self.offer(), client.as_caller(connected=False)
        if not self._was_ever_answered:
            raise UnavailableError("we cannot tell yet what the lowest fee is")
        if not offer.set_by_operator:
            return await self._bus.call("wallet", request, ClaimTopUpResponse, caller)
        claim = ClaimTopUpBelow(request_id=request.request_id, lowest_fee=offer.fees[0])
        return await self._bus.call(
            "wallet", claim, ClaimTopUpResponse, caller, carrier=GetBalanceRequest
        )
