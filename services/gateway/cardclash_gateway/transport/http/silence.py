"""Finds the connections whose peers have gone silent.

HTTP/1.1 has no pings, but a stream's heartbeats must be acknowledged by the peer's TCP, and Linux
tells when they are not. TCP_USER_TIMEOUT would act on that too, but it also resets a live peer that
has only stopped reading, which would then never be told that it was too slow.
"""

import socket
import struct
import sys
import time

CHECK_S = 1.5
# With the default heartbeat a silent peer is dropped within 9 s, as on gRPC.
_ACKNOWLEDGE_S = 2.5
# Of Linux's struct tcp_info: tcpi_retransmits, tcpi_probes and tcpi_last_ack_recv.
_TCP_INFO = struct.Struct("=2xBB52xI")


class Silence:
    __slots__ = ("_connection", "_soonest_s")

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._soonest_s = 0.0  # at which an acknowledgement can be overdue

    def has_lasted(self, heartbeat_s: float) -> bool:
        now_s = time.monotonic()
        if sys.platform != "linux" or now_s < self._soonest_s:
            return False
        try:
            info = self._connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        except (OSError, ValueError):
            return True  # it has just been closed
        retransmits, probes, since_ack_ms = _TCP_INFO.unpack(info)
        self._soonest_s = now_s - since_ack_ms / 1000 + heartbeat_s + _ACKNOWLEDGE_S
        return bool((retransmits or probes > 1) and now_s > self._soonest_s)
