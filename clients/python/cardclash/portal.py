"""The client of a portal's backend. docs/portals/keys.md is its manual."""

import re
from collections.abc import Sequence
from typing import Self

from cardclash._internal.caller import Caller
from cardclash._internal.gateways import Gateways
from cardclash.retry import Retry
from cardclash.tls import Tls
from cardclash_proto.v1 import orders_pb2
from cardclash_proto.v1.account_pb2 import Session
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub as Stub


class Portal:
    """Use it as `async with Portal("HOST:PORT", token) as portal`, on one event loop.

    `addresses` are gateways, tried in order. `token` is an API key's. `call` makes any unary call,
    with the token, the retries and the fail-over.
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

    async def credit(
        self, player_id: str, coins: int, *, order_id: str
    ) -> orders_pb2.CreditResponse:
        """Give a player the coins that it has bought. Repeating an order moves nothing."""
        request = orders_pb2.CreditRequest(order_id=order_id, coins=coins, player_id=player_id)
        return await self.call(Stub, lambda s: s.Credit, request)

    async def debit(self, player_id: str, coins: int, *, order_id: str) -> orders_pb2.DebitResponse:
        """Take coins out, if the player has them all. Repeating an order moves nothing."""
        request = orders_pb2.DebitRequest(order_id=order_id, coins=coins, player_id=player_id)
        return await self.call(Stub, lambda s: s.Debit, request)
