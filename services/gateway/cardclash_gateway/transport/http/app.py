"""Sends each HTTP request to the API or to the client's files, and answers for CORS."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

from cardclash_gateway import api
from cardclash_gateway.edge import throttle
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Dispatcher, response_work
from cardclash_gateway.transport.http import seals
from cardclash_gateway.transport.http.files import Files, Response, plain
from cardclash_gateway.transport.http.prefix import prefix_of, without
from cardclash_gateway.transport.http.requests import (
    as_ascii,
    as_the_page_sent,
    peer_of,
    socket_refusal,
)
from cardclash_gateway.transport.http.rpc import PEER, Rpc
from cardclash_runtime.errors import ApiError

Event: TypeAlias = dict[str, Any]
Send: TypeAlias = Callable[[Event], Awaitable[None]]
Receive: TypeAlias = Callable[[], Awaitable[Event]]

_METHODS = {api.path_of(m): m for service in api.SERVICES for m in service.methods}
# However many there were. No browser sends a call in chunks.
_CHUNKS = 2 * throttle.CALL
# A file is only copied.
_FILE_BYTE = throttle.BYTE / 64
_API_PREFIX = "/cardclash.v1."
_EXPOSED = "grpc-status, grpc-message, grpc-status-details-bin"
_PREFLIGHT_LIFE_S = 7200


class App:
    def __init__(self, dispatcher: Dispatcher, settings: GatewaySettings, files: Files) -> None:
        self._dispatcher = dispatcher
        self._rpc: Callable[..., Awaitable[None]] = Rpc(dispatcher, settings.max_message_bytes)
        self._files = files
        self._cors_origins = settings.cors_origins
        self._prefix = prefix_of(settings.public_url)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        scope["path"] = without(self._prefix, scope["path"])
        scope["headers"] = as_the_page_sent(scope["headers"])
        peer, method = peer_of(scope["client"], scope["headers"]), _METHODS.get(scope["path"])
        extra = {"x-content-type-options": "nosniff"}
        if scope["path"].startswith(_API_PREFIX):
            # Asks nginx and its kin to pass a stream's messages on as they come.
            extra |= {"x-accel-buffering": "no", **self._cors(peer.headers)}
        try:
            charge = await self._dispatcher.take_turn(peer, method)
        except ApiError as error:
            await _respond(plain(429, str(error), **extra, **{"retry-after": "1"}), send)
            return
        is_json = "json" in peer.headers.get("content-type", "").lower()
        per_byte = throttle.JSON_REQUEST_BYTE if is_json else throttle.BYTE
        charge(_CHUNKS * ("transfer-encoding" in peer.headers))

        async def receive_and_charge() -> Event:
            event = await receive()
            charge(len(event.get("body", b"")) * per_byte)
            return event

        async def send_with_extra(event: Event) -> None:
            if event["type"] == "http.response.start":
                event["headers"] = [*event["headers"], *_encoded(extra)]
            elif method and not method.server_streaming:
                charge(response_work(method, len(event.get("body", b""))))
            await send(event)

        if scope["path"].startswith(seals.PREFIX) and scope["method"] in ("GET", "HEAD"):
            await _respond(
                await seals.answer(self._dispatcher, peer, scope["path"]), send_with_extra
            )
        elif response := self._answer(scope["method"], scope["path"], peer.headers):
            charge(len(response.body) * _FILE_BYTE)
            await _respond(response, send_with_extra)
        else:
            PEER.set(peer)
            # Connect's library fails on a header that is not UTF-8.
            scope["headers"] = [
                line if line[1].isascii() else (line[0], as_ascii(line[1]).encode())
                for line in scope["headers"]
            ]
            await self._rpc(scope, receive_and_charge, send_with_extra)

    def _answer(self, method: str, path: str, headers: Mapping[str, str]) -> Response | None:
        """None for a call of the API."""
        if headers.get("upgrade", "").lower() == "websocket":
            refusal = socket_refusal(path, headers, self._cors_origins)
            return refusal or plain(400, "a WebSocket needs the header `connection: upgrade`")
        if not path.startswith(_API_PREFIX):
            if method in ("GET", "HEAD"):
                return self._files.answer(path, headers)
            return plain(404, "no such service")
        if method == "OPTIONS":
            return self._preflight(headers)
        kind = headers.get("content-type", "").lower()
        if kind.startswith("application/grpc-web-text"):
            return plain(415, "grpc-web-text is not served: use binary gRPC-Web or Connect")
        if kind.startswith("application/grpc") and not kind.startswith("application/grpc-web"):
            return plain(415, "this port serves Connect and gRPC-Web; gRPC has its own")
        return None

    def _allows(self, headers: Mapping[str, str]) -> bool:
        origin = headers.get("origin")
        return bool(origin) and (origin in self._cors_origins or "*" in self._cors_origins)

    def _cors(self, headers: Mapping[str, str]) -> dict[str, str]:
        if not self._allows(headers):
            return {"vary": "origin"}
        return {
            "vary": "origin",
            "access-control-allow-origin": headers["origin"],
            "access-control-expose-headers": _EXPOSED,
        }

    def _preflight(self, headers: Mapping[str, str]) -> Response:
        if not self._allows(headers):
            return plain(403, "this origin is not in CARDCLASH_CORS_ORIGINS")
        allowed = {
            "access-control-allow-methods": "POST",
            "access-control-allow-headers": headers.get("access-control-request-headers", ""),
            "access-control-max-age": str(_PREFLIGHT_LIFE_S),
        }
        return Response(204, allowed)


async def _respond(response: Response, send: Send) -> None:
    headers = dict(response.headers)
    if response.body:
        headers["content-length"] = str(len(response.body))
    start = {"status": response.status, "headers": _encoded(headers)}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": response.body})


def _encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers.items()]
