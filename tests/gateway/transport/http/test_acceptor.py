import asyncio
import socket
import time
from contextlib import ExitStack

import pytest
import uvloop

from cardclash_gateway.transport.http.acceptor import Acceptor


@pytest.mark.parametrize("waiting", [500, 512])
def test_a_backlog_is_accepted_in_a_few_turns_and_its_age_is_reported(waiting):
    async def accept_all():
        made, delays_s, turns = [], [], 0

        class Noted(asyncio.Protocol):
            def connection_made(self, transport):
                made.append(transport.close())

        with ExitStack() as sockets:
            listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
            acceptor = Acceptor(listener, Noted, None, delays_s.append)
            acceptor.start()
            for _ in range(waiting):
                sockets.enter_context(socket.create_connection(listener.getsockname()))
            while len(made) < waiting:
                turns += 1
                time.sleep(0.01)  # a busy gateway's turn
                await asyncio.sleep(0)
            during_s = delays_s[:]
            sockets.enter_context(socket.create_connection(listener.getsockname()))
            while len(made) == waiting:
                await asyncio.sleep(0)
            acceptor.close()
        assert delays_s[-1] == 0, "the time since the backlog was taken for a delay"
        return turns, during_s

    turns, delays_s = uvloop.run(accept_all())
    assert turns < waiting / 16
    assert delays_s[0] == 0 and delays_s[-1] >= 0.01
