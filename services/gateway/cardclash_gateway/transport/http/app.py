"""Sends each HTTP request to the API or to the client's files, and answers for CORS."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, TypeAlias

from cardclash_gateway.transport.http.files import Files, Response, plain
from cardclash_gateway.transport.http.rpc import Rpc

Event: TypeAlias = dict[str, Any]
Send: TypeAlias = Callable[[Event], Awaitable[None]]

_API_PREFIX = "/cardclash.v1."
_EXPOSED = "grpc-status, grpc-message, grpc-status-details-bin"
_PREFLIGHT_LIFE_S = 7200


class App:
    def __init__(self, rpc: Rpc, files: Files, cors_origins: Collection[str]) -> None:
        self._rpc: Callable[..., Awaitable[None]] = rpc
        self._files = files
        self._cors_origins = cors_origins

    async def __call__(self, scope: Event, receive: object, send: Send) -> None:
        # HTTP allows bytes in a header that are not UTF-8, and Connect's library fails on them.
        headers = {name.decode(): _ascii(value) for name, value in scope["headers"]}
        scope["headers"] = [(name, _ascii(value).encode()) for name, value in scope["headers"]]
        extra = {"x-content-type-options": "nosniff"}
        if scope["path"].startswith(_API_PREFIX):
            # Asks nginx and its kin to pass a stream's messages on as they come.
            extra |= {"x-accel-buffering": "no", **self._cors(headers)}

        async def send_with_extra(event: Event) -> None:
            if event["type"] == "http.response.start":
                event["headers"] = [*event["headers"], *_encoded(extra)]
            await send(event)

        if response := self._answer(scope["method"], scope["path"], headers):
            await _respond(response, send_with_extra)
        else:
            await self._rpc(scope, receive, send_with_extra)

    def _answer(self, method: str, path: str, headers: Mapping[str, str]) -> Response | None:
        """None for a call of the API."""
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


def _ascii(value: bytes) -> str:
    return value.decode("ascii", errors="backslashreplace")


def _encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers.items()]
