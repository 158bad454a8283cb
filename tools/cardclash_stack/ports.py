"""Ports that stay ours from the moment they are chosen, through every restart of their child."""

import errno
import socket
import sys
from contextlib import ExitStack

from cardclash_stack.errors import StackError

LOOPBACK = "127.0.0.1"


class Ports(ExitStack):
    def reserve(self, port: int = 0, *, host: str = LOOPBACK, advice: str = "") -> int:
        """Reserve `port`, or any free one if it is 0."""
        try:
            if port:
                with _bound(host, port) as probe:
                    probe.listen()
            reservation = self.enter_context(_bound(host, port))
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise StackError(f"cannot listen on port {port} of {host}: {cause}{advice}") from None
        port = int(reservation.getsockname()[1])
        # Linux lets a child listen beside a socket that is only bound, and meanwhile gives the
        # port to no outgoing connection. Other systems would refuse the child.
        if sys.platform != "linux":
            reservation.close()
        return port


def _bound(host: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind((host.strip("[]"), port))
    except OSError:
        sock.close()
        raise
    return sock
