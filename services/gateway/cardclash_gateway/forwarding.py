"""Handlers that pass a request on to the service that owns it."""

from collections.abc import Callable

from google.protobuf.message import Message

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Handle
from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.identity.renames import Renames
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_proto.bus.v1.calls_pb2 import Befriend
from cardclash_proto.v1 import friends_pb2, history_pb2, ratings_pb2
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.subjects import ServiceName
from cardclash_runtime.errors import ApiError, invalid, overloaded
from cardclash_runtime.paging import Page

# Beyond these, a page of the leaderboard is left short. Its token still leads on.
_MAX_LEADERBOARD_READS = 20


class Forwarding:
    def __init__(
        self,
        bus: Bus,
        streams: OpenStreams,
        directory: Directory,
        renames: Renames,
        limits: Limits,
        is_overloaded: Callable[[], bool],
    ) -> None:
        self._bus = bus
        self._streams = streams
        self._directory = directory
        self._renames = renames
        self._limits = limits
        self._is_overloaded = is_overloaded

    def to(
        self, service: ServiceName, response: type[Message], carrier: type[Message] | None = None
    ) -> Handle:
        async def forward(request: Message, client: Client) -> Message:
            caller = client.as_caller(self._streams.is_connected(client.identity.player_id))
            caller.name = self._renames.name_of(client.identity)
            return await self._bus.call(service, request, response, caller, carrier=carrier)

        return forward

    def with_names(self, handle: Handle) -> Handle:
        async def name_players(request: Message, client: Client) -> Message:
            response = await handle(request, client)
            await self._directory.fill_names(response)
            return response

        return name_players

    def unless_overloaded(self, handle: Handle) -> Handle:
        async def shed(request: Message, client: Client) -> Message:
            try:
                if self._is_overloaded():
                    raise overloaded()
                return await handle(request, client)
            except ApiError as error:
                if error.reason != "OVERLOADED":
                    raise
                raise overloaded(self._limits.retries.wait_s(error.retry_after_s)) from None

        return shed

    def throttling_wrong_codes(self, handle: Handle) -> Handle:
        async def throttle(request: Message, client: Client) -> Message:
            rates = (
                (self._limits.wrong_codes, client.identity.player_id),
                (self._limits.address_wrong_codes, client.address),
            )
            # Paid first and refunded if right, or guesses sent all at once would all get through.
            paid, was_wrong = [], True
            try:
                for rate, key in rates:
                    rate.spend(key)
                    paid.append((rate, key))
                response = await handle(request, client)
                was_wrong = False
                return response
            except ApiError as error:
                was_wrong = error.reason == "NO_SUCH_LOBBY"
                raise
            finally:
                for rate, key in () if was_wrong else paid:
                    rate.give_back(key)

        return throttle

    async def add_friend(self, request: friends_pb2.AddFriendRequest, client: Client) -> Message:
        if request.WhichOneof("who") is None:
            raise invalid("give player_id or username")
        other = await self._directory.find(request.player_id, request.username)
        befriend = Befriend(player_id=other.id, name=other.name)
        return await self.to("matchmaker", friends_pb2.AddFriendResponse)(befriend, client)

    async def block(self, request: friends_pb2.BlockRequest, client: Client) -> Message:
        await self._directory.find(request.player_id)
        return await self.to("matchmaker", friends_pb2.BlockResponse)(request, client)

    async def ratings(self, request: ratings_pb2.GetRatingsRequest, client: Client) -> Message:
        if request.player_id:
            await self._directory.find(request.player_id)
        to_match = self.to("match", ratings_pb2.GetRatingsResponse, history_pb2.GetProgressRequest)
        return await to_match(request, client)

    async def leaderboard(
        self, request: history_pb2.GetLeaderboardRequest, client: Client
    ) -> Message:
        """Without suspended and erased players, whom the match service knows nothing about."""
        kind, size = history_pb2.GetLeaderboardResponse, Page(request).size
        page = kind(next_page_token=request.page_token)
        for _ in range(_MAX_LEADERBOARD_READS):
            rest = history_pb2.GetLeaderboardRequest(
                page_size=size - len(page.leaders), page_token=page.next_page_token
            )
            found = await self._bus.call("match", rest, kind, client.as_caller(False))
            hidden = await self._directory.suspended_among(one.player.id for one in found.leaders)
            page.leaders.extend(one for one in found.leaders if one.player.id not in hidden)
            page.next_page_token = found.next_page_token
            if len(page.leaders) == size or not page.next_page_token:
                break
        return page
