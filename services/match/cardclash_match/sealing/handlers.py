"""Seals endings, and gives their receipts and their feed."""

from collections.abc import Callable, Sequence

from cardclash_match.logs.replays import Replays
from cardclash_match.sealing.model import feed_match
from cardclash_match.sealing.store import ENDINGS, read_announcements, read_endings
from cardclash_match.settings import MatchSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1.admin_pb2 import GetMatchReceiptRequest, GetMatchReceiptResponse
from cardclash_proto.v1.feed_pb2 import FeedEvent
from cardclash_proto.v1.seal_pb2 import GetReceiptRequest, GetReceiptResponse
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.sealing.feed import Feed
from cardclash_runtime.sealing.handlers import start_sealing
from cardclash_runtime.sealing.wire import CARRIER
from cardclash_runtime.service.life_cycle import Service
from cardclash_seal.leaves import Ending


async def describe_endings(sql: Sql, endings: Sequence[Ending]) -> list[FeedEvent]:
    announced = await read_announcements(sql, [ending.match_id for ending in endings])
    return [
        FeedEvent(match=feed_match(ending, announced.get(ending.match_id, MatchEnded()).summary))
        for ending in endings
    ]


def seal_endings(
    service: Service[MatchSettings], replays: Replays, on_growth: Callable[[], None]
) -> None:
    proofs = start_sealing(service, ENDINGS, service.settings.match_seal_keys, on_growth)
    Feed(proofs, ENDINGS, describe_endings).answer_on(service.calls)

    async def receipt_of(match_id: str) -> str:
        if (receipt := await proofs.receipt(match_id)) is not None:
            return receipt
        if await read_endings(service.db, [match_id]):
            raise UnavailableError("the match has yet to be sealed")
        raise ApiError("NO_SUCH_MATCH", "no match with that id has ended")

    async def for_player(request: GetReceiptRequest, caller: Caller) -> GetReceiptResponse:
        await replays.own_seat(request.match_id, caller.player_id)
        return GetReceiptResponse(receipt=await receipt_of(request.match_id))

    async def for_staff(request: GetMatchReceiptRequest, caller: Caller) -> GetMatchReceiptResponse:
        return GetMatchReceiptResponse(receipt=await receipt_of(request.match_id))

    service.calls.answer(GetReceiptRequest, for_player, CARRIER)
    service.calls.answer(GetMatchReceiptRequest, for_staff, CARRIER)
