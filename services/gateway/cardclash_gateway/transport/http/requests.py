"""Who a request is from, and whether it may become a WebSocket."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from cardclash_gateway import api
from cardclash_gateway.transport.dispatcher import Peer
from cardclash_gateway.transport.http.files import Response, plain

ATTACH = api.PLAY.methods_by_name["Attach"]

_RELABELLED = (b"content-type", b"application/grpc")
_GRPC_WEB = (b"content-type", b"application/grpc-web+proto")


def as_ascii(value: bytes) -> str:
    """HTTP allows bytes in a header that are not UTF-8."""
    return value.decode("ascii", errors="backslashreplace")


def as_the_page_sent(lines: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Envoy's grpc_web filter relabels a page's call as gRPC, and changes nothing of its body.

    It passes on an answer in gRPC-Web as it is. Only the page's own mark tells such a call from a
    gRPC client's, which could not read that answer.
    """
    if _RELABELLED not in lines or all(name != b"x-grpc-web" for name, _ in lines):
        return lines
    return [_GRPC_WEB if line == _RELABELLED else line for line in lines]


def peer_of(address: Any, lines: Iterable[tuple[bytes, bytes]]) -> Peer:
    headers: dict[str, str] = {}
    for raw_name, raw_value in lines:
        name, value = raw_name.decode().lower(), as_ascii(raw_value)
        # Some proxies add an X-Forwarded-For line of their own instead of extending the client's.
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    host, port, *_ = address or ("", "")
    return Peer(host, str(port), headers)


def socket_refusal(
    path: str, headers: Mapping[str, str], other_origins: Collection[str]
) -> Response | None:
    if path != api.path_of(ATTACH):
        return plain(404, f"the only WebSocket is {api.path_of(ATTACH)}")
    origin = headers.get("origin")
    # Programs that are not browsers send none.
    if origin is None or origin in other_origins or "*" in other_origins:
        return None
    with suppress(ValueError):
        if urlsplit(origin).netloc == headers.get("host", "").lower():
            return None
    return plain(403, "this origin is not in CARDCLASH_CORS_ORIGINS")
