import asyncio
import socket

import uvloop

from cardclash_gateway.transport.http.silence import Silence


def test_a_connection_may_close_while_the_others_are_being_checked():
    async def check_before_and_after_closing():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            _, writer = await asyncio.open_connection(*listener.getsockname())
            connection = writer.get_extra_info("socket")
            before = Silence(connection).has_lasted(heartbeat_s=5)
            writer.close()
            await writer.wait_closed()
            await asyncio.sleep(0)
            return before, Silence(connection).has_lasted(heartbeat_s=5)

    assert uvloop.run(check_before_and_after_closing()) == (False, True)
