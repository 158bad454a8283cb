"""gRPC-Web over HTTP/1.1, on up to six connections that are kept alive, as in a browser."""

import asyncio
import base64
import ssl
from collections.abc import AsyncGenerator
from contextlib import aclosing

import h11
from google.rpc import error_details_pb2, status_pb2

from cardclash import CardClashError
from cardclash.errors import from_reason, unreachable
from cardclash_proto.v1.errors_pb2 import ErrorReason

_CONNECTIONS = 6
_TRAILERS = 0x80
_PREFIX_BYTES = 5

# Each costs the gateway some time to read.
BROWSER_HEADERS = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 cardclash",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
}
_CALL_HEADERS = BROWSER_HEADERS | {
    "Connection": "keep-alive",
    "Accept": "*/*",
    "Content-Type": "application/grpc-web+proto",
    "X-Grpc-Web": "1",
    "X-User-Agent": "connect-es/2",
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Dest": "empty",
    "Sec-Ch-Ua": '"Chromium";v="140"',
    "Sec-Ch-Ua-Mobile": "?0",
    "Sec-Ch-Ua-Platform": '"Linux"',
}

_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter, h11.Connection]


class Site:
    """One browser's connections to one gateway."""

    def __init__(self, address: str, tls: ssl.SSLContext | None) -> None:
        self.address = address
        self.tls = tls
        self.origin = f"{'https' if tls else 'http'}://{address}"
        self._idle: list[_Connection] = []
        self._room = asyncio.Semaphore(_CONNECTIONS)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    async def call(self, path: str, request: bytes, token: str) -> bytes:
        async with aclosing(self.stream(path, request, token)) as messages:
            [response] = [message async for message in messages]
            return response

    async def stream(self, path: str, request: bytes, token: str) -> AsyncGenerator[bytes, None]:
        """Each message of the response. Raises its status unless that is OK."""
        body = bytes(1) + len(request).to_bytes(4) + request
        headers = {"Host": self.address, "Origin": self.origin, "Content-Length": str(len(body))}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        head = h11.Request(method="POST", target=path, headers=[*(headers | _CALL_HEADERS).items()])
        trailers, writer = {}, None
        async with self._room:
            try:
                connection = reader, writer, http = await self._connection()
                writer.write(http.send(head) + http.send(h11.Data(body)))
                http.send(h11.EndOfMessage())
                unread = b""
                while not isinstance(event := http.next_event(), h11.EndOfMessage):
                    if event is h11.NEED_DATA:
                        http.receive_data(await reader.read(2**16))
                    elif isinstance(event, h11.Response):
                        trailers = dict(event.headers)
                    elif isinstance(event, h11.Data):
                        unread += event.data
                        while len(unread) >= (end := _PREFIX_BYTES + int.from_bytes(unread[1:5])):
                            flags, message, unread = unread[0], unread[5:end], unread[end:]
                            if flags & _TRAILERS:
                                trailers = _fields(message)
                            else:
                                yield message
                    else:
                        raise ConnectionResetError("the connection closed")
                if http.their_state is h11.DONE:
                    http.start_next_cycle()
                    self._idle.append(connection)
                    writer = None
            except (OSError, h11.ProtocolError) as error:
                raise unreachable(self.address, str(error) or type(error).__name__) from None
            finally:
                if writer:
                    writer.close()
        if trailers.get(b"grpc-status") != b"0":
            raise self._refusal(trailers)

    async def _connection(self) -> _Connection:
        while self._idle:
            reader, writer, _ = connection = self._idle.pop()
            if not (reader.at_eof() or writer.is_closing()):
                return connection
            writer.close()
        host, _, port = self.address.rpartition(":")
        reader, writer = await asyncio.open_connection(host.strip("[]"), int(port), ssl=self.tls)
        return reader, writer, h11.Connection(h11.CLIENT)

    def _refusal(self, trailers: dict[bytes, bytes]) -> CardClashError:
        details = base64.b64decode(trailers.get(b"grpc-status-details-bin", b"") + b"==")
        status = status_pb2.Status.FromString(details)
        info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
        for detail in status.details:
            _ = detail.Unpack(info) or detail.Unpack(retry)
        if not info.reason:
            return unreachable(self.address, "it does not answer as a gateway's web port does")
        reason = ErrorReason.Value(f"ERROR_REASON_{info.reason}")
        return from_reason(reason, status.message, retry.retry_delay.ToMilliseconds() / 1000)


def _fields(trailers: bytes) -> dict[bytes, bytes]:
    lines = (line.partition(b":") for line in trailers.splitlines())
    return {name.lower(): value.strip() for name, _, value in lines}
