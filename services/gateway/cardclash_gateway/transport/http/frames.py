"""A WebSocket connection: picows's parser, fed no faster than its frames are wanted."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import picows
from picows.picows import WSProtocol  # type: ignore[attr-defined]

from cardclash_gateway.transport.http.connection import IDLE_S
from cardclash_gateway.transport.http.silence import CHECK_S, Silence

# At most 85 frames, after which the listener can have reading stop.
_SLICE_BYTES = 512
_READ_BUFFER_BYTES = 2048
_WRITE_BUFFER_BYTES = 4096

# Its lines are about each connection and each malformed frame, with which anyone could flood a log.
_SILENT = logging.LoggerAdapter(logging.Logger("picows", logging.CRITICAL))


class Frames(asyncio.Protocol):
    """uvicorn gives it a connection that asks for an upgrade, and then that request's bytes."""

    def __init__(
        self,
        upgrade: Callable[["Frames", picows.WSUpgradeRequest], object],
        max_frame_bytes: int,
        connections: set[Any],
    ) -> None:
        self.is_writable = True
        self._once_writable: list[Callable[[], object]] = []
        self._loop = asyncio.get_running_loop()
        self._connections = connections
        # picows's own server would need a port to itself.
        self._parser = WSProtocol(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=lambda request: upgrade(self, request),
            logger=_SILENT,
            disconnect_on_exception=True,
            websocket_handshake_timeout=None,
            enable_auto_ping=False,
            auto_ping_idle_timeout=0,
            auto_ping_reply_timeout=0,
            auto_ping_strategy=picows.WSAutoPingStrategy.PING_WHEN_IDLE,
            enable_auto_pong=False,
            max_frame_size=max_frame_bytes,
            extra_headers=None,
            read_buffer_init_size=_READ_BUFFER_BYTES,
        )
        self._unparsed = memoryview(b"")
        self._is_paused = False
        self._stalled_s = 0.0

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.Transport = transport
        self._silence = Silence(transport.get_extra_info("socket"))
        # What waits beyond the kernel's buffer is kept as updates, which are counted and bounded.
        transport.set_write_buffer_limits(high=_WRITE_BUFFER_BYTES)
        self._connections.add(self)
        self._parser.connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._connections.discard(self)
        self._parser.connection_lost(error)
        # picows's objects and the listener refer to this one.
        self._parser, self._once_writable = None, []

    def data_received(self, data: bytes) -> None:
        self._unparsed = memoryview(bytes(self._unparsed) + data if self._unparsed else data)
        self._parse()

    def _parse(self) -> None:
        while self._unparsed and not self._is_paused and not self.transport.is_closing():
            buffer = self._parser.get_buffer(_SLICE_BYTES)
            size = min(len(self._unparsed), len(buffer), _SLICE_BYTES)
            buffer[:size], self._unparsed = self._unparsed[:size], self._unparsed[size:]
            self._parser.buffer_updated(size)

    def pause(self) -> None:
        self._is_paused = True
        if not self.transport.is_closing():
            self.transport.pause_reading()

    def resume(self) -> None:
        self._is_paused = False
        self._parse()
        if not self._is_paused and not self.transport.is_closing():
            self.transport.resume_reading()

    def pause_writing(self) -> None:
        self.is_writable = False

    def resume_writing(self) -> None:
        self.is_writable = True
        while self._once_writable:
            self._loop.call_soon(self._once_writable.pop(0))

    def when_writable(self, write: Callable[[], object]) -> None:
        """Not before the loop's next turn, so that all of this turn's news shares one write."""
        if self.is_writable:
            self._loop.call_soon(write)
        else:
            self._once_writable.append(write)

    def check(self, heartbeat_s: float) -> None:
        """Call it every `CHECK_S`."""
        is_stalled = not self.is_writable or self.transport.is_closing()
        self._stalled_s = self._stalled_s + CHECK_S if is_stalled else 0
        if self._stalled_s > IDLE_S or self._silence.has_lasted(heartbeat_s):
            self.transport.abort()

    def shutdown(self) -> None:
        """uvicorn calls it when the gateway drains. The streams are handed over elsewhere."""
