"""Watching other people's matches."""

from collections.abc import AsyncGenerator

from cardclash._internal.caller import Caller
from cardclash._internal.server_stream import ServerStream
from cardclash_log.updates import updated
from cardclash_proto.v1 import spectators_pb2 as api
from cardclash_proto.v1.match_pb2 import Match
from cardclash_proto.v1.spectators_pb2_grpc import SpectatorServiceStub as Stub


class Spectating:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def watch(self, match_id: str) -> AsyncGenerator[Match, None]:
        """The whole match as both sides have seen it, after each change. The last has the ending.

        It reconnects by itself. Raises PermissionDeniedError if the player may not watch, or may
        no longer.
        """
        caller, match = self._caller, Match()
        request = api.SpectateRequest(match_id=match_id)
        stream = ServerStream(caller, Stub, "Spectate", request, api.SpectateResponse)
        try:
            while not match.state.HasField("ending"):
                news = await caller.retry.run(lambda: caller.with_token(stream.next))
                if kind := news.WhichOneof("news"):
                    match = news.match if kind == "match" else updated(match, news.match_state)
                    yield match
        finally:
            stream.close()

    async def is_allowed(self) -> bool:
        """Whether friends may watch this player's matches."""
        request = api.GetSpectatingRequest()
        return (await self._caller.call(Stub, lambda s: s.GetSpectating, request)).allowed

    async def allow(self, allowed: bool) -> None:
        """Tournament matches can be watched whatever this is."""
        request = api.SetSpectatingRequest(allowed=allowed)
        await self._caller.call(Stub, lambda s: s.SetSpectating, request)
