"""A tab's calls and commands: its token, its retries, and the gateway that it reaches."""

import asyncio
import itertools
import ssl
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from cardclash import CardClashError, UnreachableError
from cardclash.errors import unreachable
from cardclash_bench.page.habits import RETRIES_S, Habits
from cardclash_bench.page.http import Site
from cardclash_bench.page.socket import Socket
from cardclash_proto.v1 import account_pb2, history_pb2, matchmaking_pb2, play_pb2, wallet_pb2
from cardclash_proto.v1.play_pb2 import AttachRequest, Updates

_CALL_TIMEOUT_S = 15
_COMMAND_ATTEMPTS = 5
_COMMAND_RETRY_S = 0.3
_LONGEST_GAP_S = 20
_METHODS = {
    method.name: method
    for module in (account_pb2, history_pb2, matchmaking_pb2, play_pb2, wallet_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
_COMMANDS = {
    field.name: field.message_type.name.removesuffix("Request")
    for field in AttachRequest.DESCRIPTOR.fields
    if field.message_type
}
_WITHOUT_TOKEN = ("GetServerConfig", "Refresh", "SignInAsGuest")


def _path(name: str) -> str:
    return f"/{_METHODS[name].containing_service.full_name}/{name}"


class Calls:
    def __init__(
        self,
        addresses: Sequence[str],
        tls: ssl.SSLContext | None,
        habits: Habits,
        made: Counter[str],
    ) -> None:
        """`made` counts what is sent, by name. Several addresses stand in for a load balancer."""
        self.session = account_pb2.Session()
        self._sites = itertools.cycle([Site(address, tls) for address in addresses])
        self._site = next(self._sites)
        self._habits = habits
        self._made = made
        self._socket: Socket | None = None
        self._socket_is_open = asyncio.Event()

    def close(self) -> None:
        self._site.close()

    async def call(self, name: str, **fields: Any) -> Any:
        return await self._call(name, GetMessageClass(_METHODS[name].input_type)(**fields))

    async def command(self, request: AttachRequest) -> None:
        kind = request.WhichOneof("command") or ""
        for attempts_left in reversed(range(_COMMAND_ATTEMPTS)):
            if self._socket and not self._socket_is_open.is_set():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_GAP_S):
                        await self._socket_is_open.wait()
            if not (self._socket and self._socket_is_open.is_set()):
                break
            self._made[f"Attach {_COMMANDS[kind]}"] += 1
            if (error := await self._socket.send(request)) is None:
                return
            if error.reason != "UNAVAILABLE" or not attempts_left:
                raise error
            await asyncio.sleep(self._habits.retry_s(_COMMAND_RETRY_S, 0))
        await self._call(_COMMANDS[kind], getattr(request, kind))

    async def stream(self, take: Callable[[Updates], None], on_socket: bool) -> None:
        """Hands each message on, and raises why the stream ended."""
        self._made["Attach" if on_socket else "Watch"] += 1
        site, token = self._site, self.session.access_token
        try:
            if on_socket:
                self._socket = Socket(site, take, self._socket_is_open)
                await self._socket.run(token)
            async with aclosing(site.stream(_path("Watch"), b"", token)) as messages:
                async for data in messages:
                    take(Updates.FromString(data))
            raise unreachable(site.address, "the stream ended")
        except asyncio.CancelledError:  # as when it falls silent
            self._move_on(site)
            raise
        except CardClashError as error:
            if isinstance(error, UnreachableError):
                self._move_on(site)
            await self._renew_after(error)
            raise

    async def _call(self, name: str, request: Any) -> Any:
        for wait_s in RETRIES_S:
            try:
                return await self._attempt(name, request)
            except CardClashError as error:
                if error.reason != "UNAVAILABLE" and not await self._renew_after(error):
                    raise
                await asyncio.sleep(self._habits.retry_s(wait_s, error.retry_after_s))
        return await self._attempt(name, request)

    async def _attempt(self, name: str, request: Any) -> Any:
        self._made[name] += 1
        site, token = self._site, "" if name in _WITHOUT_TOKEN else self.session.access_token
        try:
            async with asyncio.timeout(_CALL_TIMEOUT_S):
                data = await site.call(_path(name), request.SerializeToString(), token)
        except TimeoutError:
            self._move_on(site)
            raise unreachable(site.address, "a call went unanswered") from None
        except UnreachableError:
            self._move_on(site)
            raise
        return GetMessageClass(_METHODS[name].output_type).FromString(data)

    async def _renew_after(self, error: CardClashError) -> bool:
        if error.reason != "TOKEN_EXPIRED":
            return False
        self.session = (
            await self.call("Refresh", refresh_token=self.session.refresh_token)
        ).session
        return True

    def _move_on(self, failed: Site) -> None:
        if failed is self._site:
            failed.close()
            self._site = next(self._sites)
