"""One player's client."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self

from cardclash._internal.caller import Caller, new_request_id
from cardclash._internal.followed_activity import FollowedTicket
from cardclash._internal.gateways import Gateways
from cardclash._internal.joining import begin
from cardclash._internal.portal_feed import read_feed
from cardclash._internal.seal_check import SealChecker
from cardclash._internal.tracker import Tracker
from cardclash.account import Account
from cardclash.activity import Ticket
from cardclash.boards import Boards
from cardclash.decks import Decks
from cardclash.enums import BotLevel, Mode
from cardclash.errors import CardClashError, RefusedError, UnavailableError, client_closed
from cardclash.feed import Feed
from cardclash.friends import Friends
from cardclash.history import History
from cardclash.lobbies import Lobbies
from cardclash.match import Match, match_for
from cardclash.receipts import Receipts
from cardclash.replays import Replays
from cardclash.retry import Retry
from cardclash.seals import Seals
from cardclash.spectating import Spectating
from cardclash.tls import Tls
from cardclash.tournaments import Tournaments
from cardclash.wallet import Wallet
from cardclash_proto.v1 import queue_pb2
from cardclash_proto.v1.account_pb2 import Session
from cardclash_proto.v1.common_pb2 import Player
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub

_CANCEL_WITHIN_S = 2


class Client:
    """Use it as `async with Client("HOST:PORT") as client`, on one event loop.

    `addresses` are gateways, tried in order. With `unary` it uses Watch and one call per command,
    in place of Attach. `access_token` is for a token that was issued elsewhere. `seals` says how
    receipts are checked.

    `call` makes any unary call, with the token, the retries and the fail-over:

        await client.call(WalletServiceStub, lambda stub: stub.GetBalance, GetBalanceRequest())
    """

    def __init__(
        self,
        addresses: str | Sequence[str] = "127.0.0.1:50051",
        *,
        tls: Tls | None = None,
        retry: Retry | None = None,
        unary: bool = False,
        auto_ready: bool = True,
        access_token: str | None = None,
        seals: Seals | None = None,
    ) -> None:
        self._caller = caller = Caller(Gateways(addresses, tls), retry or Retry())
        checker = SealChecker(caller, seals or Seals())
        self._tracker = Tracker(caller, checker, unary=unary, auto_ready=auto_ready)
        if access_token:
            caller.use(Session(access_token=access_token))
        self.call = caller.call
        self.read_feed = partial(read_feed, caller)  # `Portal.feed`, for an auditor
        self.account = Account(self._tracker)
        self.lobbies = Lobbies(self._tracker)
        self.tournaments = Tournaments(self._tracker)
        self.friends = Friends(caller)
        self.spectating = Spectating(caller)
        self.decks = Decks(caller)
        self.wallet = Wallet(caller)
        self.history = History(caller)
        self.boards = Boards(caller)
        self.replays = Replays(caller)
        self.receipts = Receipts(self._tracker)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def player(self) -> Player:
        """Who is signed in."""
        return self.account.session.profile.player

    @property
    def address(self) -> str:
        """The gateway in use."""
        return self._caller.gateways.address

    @property
    def connected(self) -> bool:
        return self._tracker.stream.connected

    @property
    def match(self) -> Match | None:
        """The player's live match. After `connect`, this is how a restarted program finds it."""
        match = self._tracker.match
        return match_for(self._tracker, match) if match and not match.ended else None

    def server_time_ms(self) -> int:
        """The server's time now, to compare with deadlines. It needs an open stream."""
        return int(self._tracker.stream.server_time_ms())

    async def connect(self) -> None:
        """Open the stream, and keep it open. Whatever needs the stream does this by itself."""
        await self._tracker.stream.open()

    async def disconnect(self) -> None:
        """Close the stream until the next `connect`. That leaves no match, but its clocks run."""
        await self._tracker.stream.close(UnavailableError("DISCONNECTED", "the stream was closed"))

    async def close(self) -> None:
        """The log-in stays valid. Whatever still waits on this client raises."""
        self._caller.closed = True
        await self._tracker.stop(client_closed())
        await self._caller.gateways.close()

    @asynccontextmanager
    async def updates(self) -> AsyncIterator[Feed]:
        """Every update while the block lasts: `async with client.updates() as updates`."""
        feed = Feed()
        self._tracker.listeners.append(feed.put)
        try:
            await self.connect()
            yield feed
        finally:
            self._tracker.listeners.remove(feed.put)

    async def join_queue(self, mode: Mode, *, fee: int, deck_id: str = "") -> Ticket:
        """Queue for a paid match. `deck_id` is for a game to which each player brings cards."""
        return await self._join(mode, fee, deck_id, gave_up=asyncio.Event())

    async def _join(self, mode: Mode, fee: int, deck_id: str, gave_up: asyncio.Event) -> Ticket:
        request = queue_pb2.JoinQueueRequest(
            request_id=new_request_id(), format=mode.at_fee(fee), deck_id=deck_id
        )

        def for_each_attempt(stub: MatchmakingServiceStub) -> Any:
            if gave_up.is_set():
                raise RefusedError("CANCELLED", "the wait was cancelled")
            return stub.JoinQueue

        async def join() -> queue_pb2.Ticket:
            answer: queue_pb2.JoinQueueResponse = await self.call(
                MatchmakingServiceStub, for_each_attempt, request
            )
            return answer.ticket

        return await self._begin(join)

    async def quick_match(self, mode: Mode, *, fee: int, deck_id: str = "") -> Match:
        """Queue and wait for the match. Cancelling the wait cancels the ticket, if it still can."""
        gave_up = asyncio.Event()
        joining = asyncio.ensure_future(self._join(mode, fee, deck_id, gave_up))
        try:
            # A Join that is on its way may still get a ticket, and so a match with a fee.
            return await (await asyncio.shield(joining)).match()
        except (asyncio.CancelledError, UnavailableError):
            gave_up.set()
            with suppress(CardClashError, TimeoutError):
                async with asyncio.timeout(_CANCEL_WITHIN_S):
                    await (await joining).cancel()
            raise

    async def practice(
        self, mode: Mode, *, level: BotLevel = BotLevel.EASY, deck_id: str = ""
    ) -> Match:
        """A free match against Blib Bot."""
        request = queue_pb2.StartPracticeRequest(
            request_id=new_request_id(),
            format=mode.at_fee(0),
            level=queue_pb2.BotLevel.ValueType(level),
            deck_id=deck_id,
        )

        async def start() -> queue_pb2.Ticket:
            answer = await self.call(MatchmakingServiceStub, lambda s: s.StartPractice, request)
            return answer.ticket

        return await (await self._begin(start)).match()

    async def _begin(self, call: Callable[[], Awaitable[queue_pb2.Ticket]]) -> Ticket:
        return Ticket(self._tracker, await begin(self._tracker, FollowedTicket, call))
