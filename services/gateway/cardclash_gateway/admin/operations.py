"""Pausing new matches, finding and ending stuck work, and rebuilding the projections."""

from collections.abc import Iterator
from contextlib import suppress

from cardclash_gateway.admin.model import require_reason
from cardclash_gateway.edge.clients import Client
from cardclash_log.games import BY_API_GAME
from cardclash_proto.bus.v1 import calls_pb2 as calls
from cardclash_proto.bus.v1.admin_pb2 import GetPairing, ListUnreadable, OrderVoid
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.subjects import ServiceName
from cardclash_runtime.errors import NotUpgradedError, invalid

_CONSUMERS: tuple[ServiceName, ...] = ("matchmaker", "match", "wallet")
_WAITERS: tuple[ServiceName, ...] = ("matchmaker", "wallet")


def _scopes(pauses: calls.Pauses) -> Iterator[api.PauseScope]:
    for pause in pauses.pauses:
        yield api.PauseScope(**{field.name: value for field, value in pause.ListFields()})


class Operations:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    async def pauses(self, request: api.GetPausesRequest, client: Client) -> api.GetPausesResponse:
        pauses = await self._bus.call("matchmaker", calls.ListPauses(), calls.Pauses)
        return api.GetPausesResponse(pauses=_scopes(pauses))

    async def set_paused(
        self, request: api.SetPausedRequest, client: Client
    ) -> api.SetPausedResponse:
        if not request.HasField("paused"):
            raise invalid("paused is required")
        if request.scope.HasField("game") and request.scope.game not in BY_API_GAME:
            raise invalid("game is not one that this server knows")
        pause = calls.Pause(**{field.name: value for field, value in request.scope.ListFields()})
        change = calls.SetPause(pause=pause, paused=request.paused)
        return api.SetPausedResponse(
            pauses=_scopes(await self._bus.call("matchmaker", change, calls.Pauses))
        )

    async def stuck(self, request: api.ListStuckRequest, client: Client) -> api.ListStuckResponse:
        answer = api.ListStuckResponse()
        for service in _CONSUMERS:
            aside = await self._bus.call(service, calls.ListSetAside(), calls.SetAsideList)
            for event in aside.events:
                answer.stuck.add(
                    service=service,
                    kind="set_aside",
                    match_id=event.match_id,
                    detail=f"{event.consumer}: {event.error}",
                    since_ms=event.at_ms,
                )
        for service in _WAITERS:
            for waiting in (await self._bus.call(service, request, api.ListStuckResponse)).stuck:
                waiting.service = service
                answer.stuck.append(waiting)
        with suppress(NotUpgradedError):
            unreadable = await self._bus.call(
                "match", ListUnreadable(), api.ListStuckResponse, carrier=calls.ListSetAside
            )
            answer.stuck.extend(unreadable.stuck)
        return answer

    async def void(self, request: api.VoidMatchRequest, client: Client) -> api.VoidMatchResponse:
        require_reason(request.reason)
        wanted = GetPairing(match_id=request.match_id)
        pairing = await self._bus.call("matchmaker", wanted, Pairing, carrier=calls.ListPauses)
        order = OrderVoid(match_id=request.match_id, pairing=pairing)
        return await self._bus.call(
            "match", order, api.VoidMatchResponse, carrier=calls.ListSetAside
        )

    async def redrive(self, request: api.RedriveRequest, client: Client) -> api.RedriveResponse:
        answer, again = api.RedriveResponse(), calls.ListSetAside(redrive=True)
        for service in _CONSUMERS:
            answer.redriven += (await self._bus.call(service, again, calls.SetAsideList)).redriven
        return answer

    async def rebuild(
        self, request: api.RebuildHistoryRequest, client: Client
    ) -> api.RebuildHistoryResponse:
        step = calls.RebuildProgress(cursor=request.page_token)
        done = await self._bus.call("match", step, calls.ProgressRebuilt)
        return api.RebuildHistoryResponse(matches=done.matches, next_page_token=done.cursor)
