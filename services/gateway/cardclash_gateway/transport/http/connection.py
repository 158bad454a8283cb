"""An HTTP connection that is dropped when its peer goes silent or stalls.

HTTP/1.1 has no pings, but a stream's heartbeats must be acknowledged by the peer's TCP, and Linux
tells when they are not. TCP_USER_TIMEOUT would act on that too, but it also resets a live peer that
has only stopped reading, which would then never be told that it was too slow.
"""

import asyncio
import socket
import struct
import sys
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

# Longer than the 60 s for which load balancers usually keep an idle connection.
IDLE_S = 65
_CHECK_S = 1.5
# With the default heartbeat a silent peer is dropped within 9 s, as on gRPC.
_ACKNOWLEDGE_S = 2.5
# The kernel would otherwise hold megabytes for a peer that does not read.
_SEND_BUFFER_BYTES = 64 * 1024
# Of Linux's struct tcp_info: tcpi_retransmits, tcpi_probes and tcpi_last_ack_recv.
_TCP_INFO = struct.Struct("=2xBB52xI")


def connection_class(heartbeat_s: float) -> type[H11Protocol]:
    class Connection(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._socket = transport.get_extra_info("socket")
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
            self._waiting_on: object = None
            self._waited_s = 0.0
            self._timer: asyncio.TimerHandle = self.loop.call_later(_CHECK_S, self._check)

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _check(self) -> None:
            if _is_silent(self._socket, heartbeat_s + _ACKNOWLEDGE_S) or self._has_stalled():
                self.transport.abort()
            else:
                self._timer = self.loop.call_later(_CHECK_S, self._check)

        def _has_stalled(self) -> bool:
            """Whether the peer has long failed to finish a request or to read a response."""
            cycle = self.cycle
            has_request = cycle and not cycle.more_body and not cycle.response_complete
            if (has_request and not self.flow.write_paused) or cycle is not self._waiting_on:
                self._waiting_on, self._waited_s = cycle, 0
            self._waited_s += _CHECK_S
            return self._waited_s > IDLE_S + 2 * _CHECK_S

    return Connection


def _is_silent(connection: socket.socket, longest_s: float) -> bool:
    if sys.platform != "linux":
        return False
    try:
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
    except OSError:
        return True  # it has just been closed
    retransmits, probes, since_ack_ms = _TCP_INFO.unpack(info)
    return bool((retransmits or probes > 1) and since_ack_ms > 1000 * longest_s)
