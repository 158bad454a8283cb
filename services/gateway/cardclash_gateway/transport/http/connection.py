"""An HTTP connection, with bounds on what reading a request can cost and on how long it stalls."""

import re
import socket
from collections.abc import Collection
from contextvars import Context
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from cardclash_gateway.transport.http.prefix import without
from cardclash_gateway.transport.http.requests import peer_of, socket_refusal
from cardclash_gateway.transport.http.silence import CHECK_S, Silence

# Longer than the 60 s for which load balancers usually keep an idle connection.
IDLE_S = 65
MAX_HEAD_BYTES = 64 * 1024
MAX_HEADERS = 100
MAX_CHUNKS = 100
# Of a body that is too large, this much is read, so that its sender gets to read the refusal.
_MAX_BODY_BYTES = 2 * 1024 * 1024
# Or a client could have one unreadable request after another parsed, as fast as it can connect.
_BAD_REQUEST_DELAY_S = 1.0
# The kernel would otherwise hold megabytes for a peer that does not read.
_SEND_BUFFER_BYTES = 64 * 1024
_END_OF_HEAD = re.compile(rb"\n\r?\n")


class _BoundedParser(h11.Connection):
    """h11 spends microseconds of Python on each header and chunk, and a read can hold 50,000."""

    _chunks = _body_bytes = 0
    _is_chunked = False

    def next_event(self) -> Any:
        if self.their_state is h11.IDLE:
            self._chunks = self._body_bytes = 0
            self._refuse_long_head()
        elif self._is_chunked and self.their_state is h11.SEND_BODY:
            self._refuse_long_trailers()
        event = super().next_event()
        if isinstance(event, h11.Data):
            self._chunks += event.chunk_start
            self._body_bytes += len(event.data)
            if self._chunks > MAX_CHUNKS or self._body_bytes > _MAX_BODY_BYTES:
                raise h11.RemoteProtocolError(f"a body may have at most {MAX_CHUNKS} chunks")
        elif isinstance(event, h11.Request):
            self._is_chunked = any(name == b"transfer-encoding" for name, _ in event.headers)
        return event

    def _refuse_long_head(self, start: int = 0) -> None:
        unread = self.trailing_data[0]
        end = found.start() if (found := _END_OF_HEAD.search(unread, start)) else len(unread)
        if end - start > MAX_HEAD_BYTES or unread.count(b"\n", start, end) > MAX_HEADERS:
            raise h11.RemoteProtocolError(f"a request may have at most {MAX_HEADERS} headers")

    def _refuse_long_trailers(self) -> None:
        if last_chunk := re.match(rb"(\r?\n)?0+(;.*|[ \t]*)\r\n", self.trailing_data[0]):
            self._refuse_long_head(last_chunk.end() - 1)


class Connection(H11Protocol):
    def __init__(self, other_origins: Collection[str], prefix: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._other_origins = other_origins
        self._prefix = prefix

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.conn = _BoundedParser(h11.SERVER, MAX_HEAD_BYTES)
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._silence = Silence(connection)
        self._waiting_on: object = None
        self._waited_s = 0.0
        self._is_unreadable = False

    def _should_upgrade(self) -> bool:
        """One that may not is refused as any other request is, in its turn."""
        if not super()._should_upgrade():
            return False
        headers = peer_of(self.client, self.headers).headers
        path = without(self._prefix, self.scope["path"])
        return socket_refusal(path, headers, self._other_origins) is None

    def handle_events(self) -> None:
        if self._is_unreadable:
            self.flow.pause_reading()
        else:
            super().handle_events()

    def on_response_complete(self) -> None:
        """An idle connection lets go of its last request, which its timer's context holds too."""
        Context().run(super().on_response_complete)
        if self.conn.their_state is h11.IDLE:
            self.cycle = self.scope = self.headers = self._waiting_on = None  # type: ignore[assignment]
            self._waited_s = 0

    def send_400_response(self, msg: str) -> None:
        self._is_unreadable = True
        self.flow.pause_reading()
        self.loop.call_later(_BAD_REQUEST_DELAY_S, self._refuse)

    def _refuse(self) -> None:
        if self.transport.is_closing() or self.conn.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            self.transport.close()
            return
        limits = f"{MAX_HEADERS} headers, {MAX_HEAD_BYTES} bytes of them, or {MAX_CHUNKS} chunks"
        super().send_400_response(f"The request is not valid HTTP, or has more than {limits}.")
        if self.cycle:
            self.cycle.disconnected = True

    def check(self, heartbeat_s: float) -> None:
        """Call it every `CHECK_S`."""
        if self._silence.has_lasted(heartbeat_s) or self._has_stalled():
            self.transport.abort()

    def _has_stalled(self) -> bool:
        """Whether the peer has long failed to finish a request or to read a response."""
        cycle = self.cycle
        has_request = cycle and not cycle.more_body and not cycle.response_complete
        if (has_request and not self.flow.write_paused) or cycle is not self._waiting_on:
            self._waiting_on, self._waited_s = cycle, 0
        self._waited_s += CHECK_S
        return self._waited_s > IDLE_S + 2 * CHECK_S
