import asyncio
import socket
from unittest.mock import Mock

import grpc
import pytest
import uvloop

from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.grpc.server import GrpcServer
from cardclash_gateway.transport.grpc.wake_ups import draining_wake_ups


async def test_one_pass_of_the_loop_empties_a_full_socket_before_it_takes_the_work():
    loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
    left = loop.create_future()

    def take_work():
        loop.remove_reader(ours)
        try:
            left.set_result(ours.recv(1))
        except BlockingIOError:
            left.set_result(None)

    with ours, theirs:
        ours.setblocking(False)
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:
                theirs.send(b"1")
        with draining_wake_ups():
            loop.add_reader(ours, take_work)
        assert await left is None


def test_grpc_still_wakes_the_gateways_loop_by_a_socket_that_can_be_drained():
    async def main():
        loop = asyncio.get_running_loop()
        loop.add_reader = added = Mock(wraps=loop.add_reader)
        server = GrpcServer(GatewaySettings(grpc_servers=1), Mock(), Mock())
        async with grpc.aio.insecure_channel("unix:/nowhere") as channel:
            with pytest.raises(grpc.aio.AioRpcError):
                await channel.unary_unary("/any/call")(b"")
        await server.stop(0)
        added.assert_called_once()
        return added.call_args.args

    wake_ups, read = uvloop.run(main())
    assert not wake_ups.getblocking()
    assert read.__module__ == draining_wake_ups.__module__
