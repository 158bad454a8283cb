"""Operators' calls about stuck matches. They only ask the database, so any worker can answer."""

import asyncio

from cardclash_log.enums import END_REASONS
from cardclash_match.hosting import store
from cardclash_match.hosting.stand_ins import as_order, can_stand_in
from cardclash_proto.bus.v1.admin_pb2 import ListUnreadable, OrderVoid
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1.admin_pb2 import ListStuckResponse, VoidMatchResponse
from cardclash_proto.v1.match_pb2 import END_REASON_SERVER_RESTARTED
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import unix_ms

_MAX_LISTED = 100
# Together longer than a worker takes to find an order, and shorter than a caller waits.
_LOOKS = 12
_LOOK_EVERY_S = 0.2


class Voids:
    def __init__(self, db: Database) -> None:
        self._db = db

    def answer_on(self, calls: Calls) -> None:
        calls.answer(OrderVoid, self.order, carrier=ListSetAside)
        calls.answer(ListUnreadable, self.list_unreadable, carrier=ListSetAside)

    async def order(self, request: OrderVoid, caller: Caller) -> VoidMatchResponse:
        """Leaves an order for the match's worker, now or to come, and waits for the ending."""
        match_id = request.match_id
        for look in range(_LOOKS):
            workers, endings = await store.live_or_ended(self._db, [match_id])
            if endings:
                return await self._outcome(MatchEnded.FromString(endings[match_id]))
            if not workers:
                raise _no_such_match(request)
            if look == 0:
                await self._leave_order(request)
            await asyncio.sleep(_LOOK_EVERY_S)
        raise UnavailableError(
            "the order stands, but the match's worker has not carried it out: "
            "it is away, or is of release 0.1.0"
        )

    async def _leave_order(self, request: OrderVoid) -> None:
        if request.pairing.match_id != request.match_id:
            raise UnavailableError("the match is live, but the matchmaker does not know of it")
        if not can_stand_in(request.pairing):
            raise UnavailableError("only a worker of a later version knows this match's game")
        await store.order_void(self._db, request.match_id, as_order(request.pairing))

    async def _outcome(self, ended: MatchEnded) -> VoidMatchResponse:
        summary = ended.summary
        is_void = summary.ending.reason == END_REASON_SERVER_RESTARTED
        if is_void and await store.has_void_order(self._db, summary.id):
            return VoidMatchResponse(match=summary)
        how = END_REASONS.member[summary.ending.reason].value
        raise ApiError("MATCH_OVER", f"the match has already ended ({how}), and that stands")

    async def list_unreadable(self, request: ListUnreadable, caller: Caller) -> ListStuckResponse:
        answer = ListStuckResponse()
        for match_id, since in (await store.unreadable_since(self._db, _MAX_LISTED)).items():
            answer.stuck.add(
                service="match",
                kind="unreadable",
                match_id=match_id,
                detail=f"refund it with: cardclash admin void {match_id} --reason TEXT",
                since_ms=unix_ms(since),
            )
        return answer


def _no_such_match(request: OrderVoid) -> ApiError:
    if request.pairing.match_id:
        why = "the match has not started; a worker voids it if it arrives too late"
        return ApiError("NO_SUCH_MATCH", why)
    return ApiError("NO_SUCH_MATCH", "there is no match with that id")
