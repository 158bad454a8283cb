"""The client of a portal's backend. docs/portals/keys.md is its manual."""

import re
from collections.abc import AsyncGenerator, Sequence
from typing import Literal, Self, TypeAlias

from cardclash._internal.caller import Caller
from cardclash._internal.gateways import Gateways
from cardclash._internal.portal_feed import log_number, read_feed
from cardclash.retry import Retry
from cardclash.tls import Tls
from cardclash_proto.v1 import orders_pb2, sessions_pb2
from cardclash_proto.v1.account_pb2 import Session
from cardclash_proto.v1.feed_pb2 import FeedEvent, ReadFeedRequest, ReadFeedResponse
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub as Stub

By: TypeAlias = Literal["player_id", "user_id", "subject"]


class Portal:
    """Use it as `async with Portal("HOST:PORT", token) as portal`, on one event loop.

    `addresses` are gateways, tried in order. `token` is an API key's. `call` makes any unary call,
    with the token, the retries and the fail-over. `by` says which kind of id `player` is.
    """

    def __init__(
        self,
        addresses: str | Sequence[str],
        token: str,
        *,
        tls: Tls | None = None,
        retry: Retry | None = None,
    ) -> None:
        if not re.fullmatch(r"[!-~]+", token := token.strip()):
            raise ValueError("the token is empty, or has a character that no token has")
        self._caller = Caller(Gateways(addresses, tls), retry or Retry())
        self._caller.use(Session(access_token=token))
        self.call = self._caller.call

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._caller.closed = True
        await self._caller.gateways.close()

    async def create_session(
        self, *, user_id: str | None = None, subject: str | None = None, name: str = ""
    ) -> Session:
        """Log in the portal's own user, or the provider's. The first call makes its account."""
        if (user_id is None) == (subject is None):
            raise ValueError("give either user_id or subject")
        request = sessions_pb2.CreateSessionRequest(name=name)
        if user_id is not None:
            request.user_id = user_id
        if subject is not None:
            request.subject = subject
        return (await self.call(Stub, lambda s: s.CreateSession, request)).session

    def feed(
        self, log: Literal["matches", "ledger"], *, after: str = "", follow: bool = False
    ) -> AsyncGenerator[FeedEvent, None]:
        """The log's events in order: from its start, after a cursor, or after "now".

        It reconnects by itself. With `follow` it waits for more, through an outage of any length.
        """
        return read_feed(self._caller, log, after=after, follow=follow)

    async def feed_page(
        self, log: Literal["matches", "ledger"], *, after: str = "", limit: int = 100
    ) -> ReadFeedResponse:
        """One page of the same events, with the cursor that follows it."""
        request = ReadFeedRequest(log=log_number(log), after=after, limit=limit)
        return await self.call(Stub, lambda s: s.ReadFeed, request)

    async def credit(
        self, player: str, coins: int, *, order_id: str, by: By = "player_id"
    ) -> orders_pb2.CreditResponse:
        """Give a player the coins that it has bought. Repeating an order moves nothing."""
        request = orders_pb2.CreditRequest(order_id=order_id, coins=coins)
        setattr(request, by, player)
        return await self.call(Stub, lambda s: s.Credit, request)

    async def debit(
        self, player: str, coins: int, *, order_id: str, by: By = "player_id"
    ) -> orders_pb2.DebitResponse:
        """Take coins out, if the player has them all. Repeating an order moves nothing."""
        request = orders_pb2.DebitRequest(order_id=order_id, coins=coins)
        setattr(request, by, player)
        return await self.call(Stub, lambda s: s.Debit, request)
