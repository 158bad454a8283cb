"""Keeps gRPC from stalling while the event loop is busy with other work.

grpc.aio's thread writes a byte to a socket for each piece of finished work. The loop reads one byte
a pass, but takes all the work. So under load the socket fills, and Linux then blocks that thread
until three quarters have been read. For some 200 passes no gRPC call or stream moves at all.
"""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_MORE_THAN_IT_HOLDS = 4096


@contextmanager
def draining_wake_ups() -> Iterator[None]:
    """Put this around the loop's first use of grpc.aio, which has no option for it."""
    loop = asyncio.get_running_loop()
    add_reader = loop.add_reader

    def add_draining_reader(wake_ups: socket.socket, take_work: Callable[[], None]) -> None:
        def read() -> None:
            with suppress(BlockingIOError):
                wake_ups.recv(_MORE_THAN_IT_HOLDS)
            take_work()

        add_reader(wake_ups, read)

    vars(loop)["add_reader"] = add_draining_reader
    try:
        yield
    finally:
        del vars(loop)["add_reader"]
