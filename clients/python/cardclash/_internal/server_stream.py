"""A server stream that opens, with its request as that then stands, whenever it is not open."""

import asyncio
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from cardclash._internal.caller import Caller, Metadata
from cardclash._internal.gateways import Connection, task_is_cancelled
from cardclash.errors import CardClashError, from_rpc, unreachable

_HEARTBEAT_S = 5

M = TypeVar("M", bound=Message)


class ServerStream(Generic[M]):
    def __init__(
        self, caller: Caller, stub: type, method: str, request: Message, response: type[M]
    ) -> None:
        self._caller = caller
        self._stub = stub
        self._method = method
        self._request = request
        self._response = response
        self._open: tuple[Connection, Any] | None = None

    def close(self) -> None:
        if self._open:
            self._open[1].cancel()
            self._open = None

    async def next(self, metadata: Metadata) -> M:
        self._caller.check_open()
        if self._open is None:
            connection = self._caller.gateways.connection()
            start = getattr(connection.stub(self._stub), self._method)
            self._open = connection, start(self._request, metadata=metadata)
        connection, call = self._open
        error: CardClashError = unreachable(connection.address, f"the {self._method} stream ended")
        try:
            async with asyncio.timeout(_HEARTBEAT_S + self._caller.retry.attempt_s):
                if isinstance(message := await call.read(), self._response):
                    return message
        except grpc.aio.AioRpcError as failure:
            error = from_rpc(failure, connection.address)
        except TimeoutError:
            error = unreachable(connection.address, f"the {self._method} stream went silent")
        except asyncio.CancelledError:
            if task_is_cancelled():
                raise
        self.close()
        # Moving would cut the player's own stream, which finds another gateway when it needs one.
        if error.reason == "UNAVAILABLE" and not connection.has_stream:
            await self._caller.gateways.fail_over(connection)
        raise error
